"""One cluster's way through a round: its operations, their faults, and the checks after each."""

import contextlib
import json
import random
import re
import traceback
import uuid

from boatyard.model.requests import REQUESTS
from tests.chaos import checks, faults, stories
from tests.support.rollouts import document_of
from tests.support.waiting import until

OPERATIONS = """
    SELECT o.number, o.kind, o.state, o.workflow_id, o.outcome ->> 'message' AS message, o.ended_at
    FROM operations o JOIN clusters c ON c.uid = o.cluster_uid
    WHERE c.name = %s AND o.number > %s AND o.workflow_id IS NOT NULL ORDER BY o.number"""
HELD = {
    "a lease": "SELECT holder FROM clusters WHERE uid = %s AND holder IS NOT NULL",
    "a surge": "SELECT ledger FROM clusters WHERE uid = %s AND ledger ->> 'surges' != '{}'",
    "cordons to undo": "SELECT node FROM cordons WHERE cluster_uid = %s",
    "open operations": "SELECT kind FROM operations WHERE cluster_uid = %s AND ended_at IS NULL",
}
PRIVATE_KEY = re.compile(r"PRIVATE KEY-----(?:\n|\\n)(?:[^\n\\]{64}(?:\n|\\n))?([\w+/]{40})")


class Broken(Exception):
    """A check's complaints."""


class Lane:
    def __init__(self, rig, ground, name, seed, plan=None):
        """`plan` gives the faults for a kind of operation, in place of the dice."""
        self.rig, self.client, self.name, self.plan = rig, rig.client, name, plan
        self.ground, self.random = ground(rig, name), random.Random(f"{seed} {name}")
        self.spec, self.patience = self.ground.cluster.spec, ground.patience
        self.pool = self.spec["pools"][1]
        self.landed, self.done, self.complaints, self.secrets = [], [], [], set()
        self._number, self._uid = 0, None

    def live(self, chapters):
        try:
            for chapter in (stories.create, *chapters):
                chapter(self)
                self._check_at_rest(sum(pool["count"] for pool in self.spec["pools"]))
                self._gather_secrets()
            stories.delete(self)
            self._check_at_rest(0)
        except Broken as broken:
            self.complaints += [f"{self.name}: {each}" for each in broken.args]
        except Exception:
            self.complaints.append(f"{self.name}: {traceback.format_exc(limit=-4)}")
        for complaint in self.complaints:
            self.rig.tell(complaint)

    def nodes(self, pool):
        return sorted(name for name in self.ground.nodes() if f"-{pool}-" in name)

    def workers(self):
        return self.nodes("workers")

    def any_worker(self):
        return self.random.choice(self.workers())

    def runs(self, version):
        self.ground.move_in()
        assert {found for found, _ in self.ground.nodes().values()} == {version}
        self.spec["version"] = version

    def do(self, kind, size, *, gentle=True, **arguments):
        request = REQUESTS[kind](cluster=self.name, **arguments)
        self.await_one(kind, size, lambda key: self.client.start(request, key=key), gentle=gentle)

    def apply(self, kind, size, *, gentle=True):
        document = document_of(self.ground.cluster, name=self.name)
        self.await_one(kind, size, lambda key: self.client.apply(document, key=key), gentle=gentle)

    def await_one(self, kind, size, start, *, gentle=True):
        """A gentle operation is one that promises to keep budgets and quorum."""
        drawn = self.plan(kind) if self.plan else faults.drawn(self.random, self.ground.kinds, size)
        key, before = f"{self.name}-{len(self.done):03}", self._size() if gentle else None
        watching = self.ground.watching(kind) if gentle else contextlib.nullcontext()
        with watching as moments, self._trapped(key, drawn):
            started = start(key)
            operations = until(self._ended, f"the {kind} to end", self.patience)
        self._number = operations[-1].number
        landed = [each for each in drawn if each.landed_in(operations[-1].ended_at.timestamp())]
        self.landed += landed
        self.done.append(kind)
        struck = "; ".join(f"{each.kind} at {each.place}, after {each.after}" for each in landed)
        self.rig.tell(f"{operations[-1].workflow_id} {operations[-1].state}: {struck or '-'}")
        _require(checks.endings(kind, operations))
        if started:
            self.client.wait(started, timeout=self.patience)
        if gentle:
            workers, machines = zip(before, self._size(), strict=True)
            least = self.ground.least_serving(min(workers))
            _require(checks.limits(moments, least, max(machines) + (kind == "roll")))

    def _size(self):
        return len(self.workers()), len(self.ground.machines())

    @contextlib.contextmanager
    def _trapped(self, key, drawn):
        uid = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(["admin", key]))
        marks = tuple(str(each).encode() for each in (self.name, uid, self._uid) if each)
        self.rig.traps.lay(marks, drawn)
        try:
            with self.ground.trapped(drawn):
                yield
        finally:
            self.rig.traps.lift(marks)

    def _ended(self):
        found = self.rig.rows(OPERATIONS, self.name, self._number)
        return all(each.ended_at for each in found) and found

    def _check_at_rest(self, wanted):
        rows = self.rig.rows
        ((self._uid,),) = rows("SELECT uid FROM clusters WHERE name = %s", self.name)
        living = "SELECT name FROM machines WHERE cluster_uid = %s AND membership != 'gone'"
        nodes = self.ground.nodes() if wanted else {}
        seen = checks.Remains(
            wanted=wanted,
            recorded=[each.name for each in rows(living, self._uid)],
            machines=self.ground.machines(),
            nodes=list(nodes),
            cordoned=[name for name, (_, cordoned) in nodes.items() if cordoned],
            marked=self.ground.marked() if wanted else [],
            held={what: rows(query, self._uid) for what, query in HELD.items()},
        )
        _require([*checks.machines(seen), *checks.leftovers(seen)])
        if unasked := rows(OPERATIONS, self.name, self._number):
            raise Broken(f"Nobody asked for {unasked}.")

    def _gather_secrets(self):
        """As the story goes, since rotations replace them and a delete forgets them."""
        kept = self.rig.in_store(lambda store: store.secrets.all(self._uid))
        self.secrets |= {
            f"join-token-of-{self._uid}",
            *PRIVATE_KEY.findall(" ".join(kept.values())),
        }
        self.secrets |= {*json.loads(kept.get("encryption-keys", '{"keys": {}}'))["keys"].values()}
        for path in self.rig.home.path.glob(f"local/{self._uid}/pki/*.key"):
            self.secrets |= {*PRIVATE_KEY.findall(path.read_text())}


def _require(complaints):
    if found := list(complaints):
        raise Broken(*found[:5])
