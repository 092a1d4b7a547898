"""Automatic repair on paper: a cluster, a clock, and a sweep that looks once a minute."""

from datetime import UTC, datetime, timedelta

from boatyard.decide.remediation import alarms, verdicts
from boatyard.decide.remediation.scene import Scene
from boatyard.model.plan import Gate
from boatyard.model.progress import Outcome, Progress, State
from boatyard.model.records import ClusterRecord, Life, OperationRecord
from boatyard.model.remediation import Casebook
from boatyard.model.state import Condition
from tests.decide.world import World, document

NOON, MINUTE = datetime(2030, 1, 1, 12, tzinfo=UTC), timedelta(minutes=1)
ACT = {"mode": "act"}
AT_ONCE = ACT | {"conditions": [{"type": "Ready", "timeout": 0}]}
PRESSURE = {"conditions": [Condition(type="DiskPressure", status="True")]}


class Night:
    def __init__(self, remediation=AT_ONCE, cluster=None, **spec):
        self.cluster = cluster or document(remediation=remediation, **spec)
        self.world = None if cluster else World.running(self.cluster)
        self.now, self.book, self.operations, self.holds = NOON, Casebook(), [], {}
        self.state = self.live = self.holder = None

    @property
    def scene(self):
        names = {"uid": "u", "project": "default", "name": "demo", "holder": self.holder}
        return Scene(
            record=ClusterRecord(life=Life.CREATED, revision=1, document=self.cluster, **names),
            state=self.state or self.world.state,
            now=self.now,
            book=self.book,
            holds=self.holds,
            live=self.live,
            open=[each for each in self.operations if not each.ended_at],
            ended=[each for each in self.operations if each.ended_at],
        )

    def look(self):
        """Returns the repair that the sweep would start."""
        self.now += MINUTE
        scene = self.scene
        self.book = Casebook.model_validate_json(verdicts.review(scene).model_dump_json())
        return verdicts.next_repair(scene, self.book)

    def minutes_to_repair(self, most=200):
        """It is started, too."""
        for minutes in range(most):
            if request := self.look():
                self.begin(request)
                return minutes
        return None

    def begin(self, request, **facts):
        number = len(self.operations) + 1
        fields = {
            "uid": f"op{number}",
            "number": number,
            "kind": request.kind,
            "workflow_id": f"{request.kind}/{number}",
            "arguments": request.model_dump(mode="json", exclude_defaults=True),
            "state": State.RUNNING,
            "progress": Progress(),
        }
        fixed = {"cluster_uid": "u", "title": "", "actor": "a", "revision": 1, "started_at": NOON}
        self.operations.append(OperationRecord(**fixed | fields | facts))

    def change(self, **facts):
        self.operations[-1] = self.operations[-1].model_copy(update=facts)

    def end(self, state=State.FAILED, **facts):
        self.now += timedelta(seconds=1)
        ending = {"state": state, "committed": True, "outcome": Outcome(message="It broke.")}
        self.change(**ending | {"ended_at": self.now} | facts)

    def asks(self):
        gate = Gate(id="g", question="Repair it?")
        self.change(state=State.AWAITING_APPROVAL, progress=Progress(gate=gate, gates=[gate]))

    @property
    def patient(self):
        return self.operations[-1].request.node.removeprefix("demo-")

    @property
    def verdicts(self):
        return {case.node.removeprefix("demo-"): case.verdict for case in self.book.cases}

    @property
    def alarms(self):
        return {each.id: each for each in alarms.alarms(self.scene, self.book)}


def unready(status):
    return {"problem": "is not Ready", "conditions": [Condition(type="Ready", status=status)]}
