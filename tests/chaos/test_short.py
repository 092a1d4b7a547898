"""A short round, with a fault at each place where one can be."""

from tests.chaos.faults import Fault
from tests.chaos.grounds import Memory
from tests.chaos.lane import Lane
from tests.chaos.rig import Rig
from tests.chaos.rounds import Tally, play

# The kills come together, so that one wait for Temporal's timeouts serves them all.
PLAN = {
    "create": {"api lose-reply": 0, "postgres lose-reply": 6, "temporal repeat": 4},
    "scale": {"api repeat": 0, "provider lose-reply": 1, "temporal lose-reply": 0},
    "delete": {"kill api": 0, "kill postgres": 5, "kill temporal": 9, "kill worker": 9},
}


class Small(Memory):
    def __init__(self, rig, name):
        super().__init__(rig, name)
        self.cluster.spec["pools"][0]["count"] = 1


def grow(lane):
    lane.pool["count"] = 3
    lane.apply("scale", 4)


grow.workflows = ["scale"]


def test_a_short_round(tmp_path):
    def plan(kind):
        return [Fault(*each) for each in PLAN[kind].items()]

    tally = Tally()
    with Rig(tmp_path) as rig:
        play(rig, [Lane(rig, Small, "short", 1, plan)], [grow], tally)
    assert tally.complaints == []
    assert tally.faults.keys() == {kind for faults in PLAN.values() for kind in faults}
