import re
from itertools import islice

import pytest

from boatyard.decide.machines import combine, free_slots, fresh_names
from boatyard.decide.markings import wanted_markings
from boatyard.model.state import ClusterState, Instance, Membership, Node
from boatyard.spec import Pool, Taint
from tests.decide.world import World, document


def test_a_successor_takes_a_free_slot_and_a_new_name():
    world = World.running(document(workers=10))
    world.machines = [m.model_copy(update={"slot": m.slot - 1}) for m in world.machines]
    world.change("workers-10", membership=Membership.GONE)
    world.change("workers-2", membership=Membership.LEAVING)
    assert next(fresh_names("demo", "workers", world.machines)) == "demo-workers-11"
    assert list(islice(free_slots("workers", world.machines), 3)) == [1, 9, 10]


@pytest.mark.parametrize("cluster", ["c" * 63, "c" * 14 + "-" + "c" * 48])
def test_the_longest_names_still_make_a_label_value(cluster):
    name = next(islice(fresh_names(cluster, "p" * 40, []), 99_999, None))
    assert re.fullmatch(r"c+-p{40}-100000", name)
    assert len(name) <= 63


def test_shortening_never_gives_two_pools_the_same_name():
    cluster, world = "c" * 52 + "-gpu", World()
    for name in ("a", "g-a"):
        pool = Pool(name=name, roles=["worker"], count=1)
        world.reserve(next(fresh_names(cluster, name, world.machines)), pool, "1.33.4")
    assert len({machine.name for machine in world.machines}) == 2


@pytest.mark.parametrize(
    ("seen", "powered", "problem"),
    [
        ({"nodes": [Node(name="demo-control-1")]}, True, None),
        ({"nodes": [Node(name="demo-control-1", problem="is NotReady")]}, True, "is NotReady"),
        ({"nodes": [Node(name="demo-control-1")]}, False, "is powered off"),
        ({"nodes": [Node(name="demo-control-1")]}, None, "has no machine"),
        ({"faults": {"demo-control-1": "crashes"}}, True, "crashes"),
        ({}, True, "has not registered"),
        ({"unreachable": "refused"}, True, "cannot be seen"),
    ],
)
def test_a_nodes_problem_is_the_deepest_cause_known(seen, powered, problem):
    (machine,) = World.running(document(workers=0)).machines
    instances = [] if powered is None else [Instance(id=machine.id, powered=powered)]
    (node,) = combine(ClusterState(**seen), [machine], instances).nodes
    assert (node.machine, node.pool, node.problem) == (machine, "control", problem)


def test_marking_replaces_our_labels_and_taints_and_keeps_the_rest():
    ours, theirs = Taint(key="t", effect="NoSchedule"), Taint(key="t", effect="NoExecute")
    node = Node(
        name="n",
        labels={"old": "1", "theirs": "1"},
        taints=[ours, theirs],
        managed=["old", "t:NoSchedule"],
    )
    wanted = wanted_markings(node, Pool(name="p", roles=["worker"], count=1, labels={"new": "2"}))
    assert (wanted.labels, wanted.taints) == ({"theirs": "1", "new": "2"}, [theirs])
    assert wanted.managed == ["new"]
