import pytest

from boatyard.decide import quorum
from boatyard.model.plan import Course
from boatyard.model.state import Member, Membership
from tests.decide.world import World, document, words

CLUSTER = document(control=3)


def members(letters):
    """One letter each: healthy or dead voters, and learners."""
    return [
        Member(name=f"m{n}", healthy=letter != "d", learner=letter == "l")
        for n, letter in enumerate(letters)
    ]


@pytest.mark.parametrize(
    ("letters", "held"),
    [("h", True), ("hd", False), ("hhd", True), ("hhdd", False), ("hl", True), ("hdl", False)],
)
def test_quorum_is_a_majority_of_voters(letters, held):
    assert quorum.has_quorum(members(letters)) is held


@pytest.mark.parametrize(
    ("letters", "name", "remedy"),
    [
        ("hhh", "m0", None),
        ("hh", "m0", None),
        ("dhh", "m0", None),
        ("lh", "m0", None),
        ("h", "a-worker", None),
        ("hhd", "m0", "Repair m2 first"),
        ("h", "m0", "only member"),
        ("hl", "m0", "only member"),
        ("ddh", "m0", "Bring them back"),
    ],
)
def test_a_member_may_leave_only_if_quorum_survives(letters, name, remedy):
    objection = quorum.objection_to_removing(name, members(letters))
    assert remedy in objection.remedy if remedy else objection is None


def test_etcd_is_repaired_first_then_the_control_plane_then_workers():
    world = World.running(CLUSTER).kill("workers-1", "control-3")
    world.machines.reverse()
    world.reported["faults"] = {"demo-control-1": "has a crashing scheduler"}
    order = ["repair control-3", "repair control-1", "repair workers-1"]
    assert words(world.plan("remediate", CLUSTER)) == order
    assert words(world.plan("remediate", CLUSTER, node="demo-workers-1")) == order[2:]
    world.course = Course(repaired=["demo-control-3"])
    assert words(world.plan("remediate", CLUSTER)) == order[1:]


def test_a_replacement_that_was_begun_is_finished_leaver_first():
    world = World.running(CLUSTER).kill("control-2", "workers-1")
    world.reserve("demo-control-4", CLUSTER.spec.pool("control"), "1.33.4")
    world.change("control-2", membership=Membership.LEAVING)
    assert words(world.plan("remediate", CLUSTER)) == [
        "remove control-2",
        "add control-4 1.33.4",
        "repair workers-1",
    ]


def test_a_leaving_member_stays_while_quorum_needs_it():
    world = World.running(CLUSTER).kill("control-3")
    world.change("control-2", membership=Membership.LEAVING)
    assert words(world.plan("remediate", CLUSTER)) == ["repair control-3", "remove control-2"]


@pytest.mark.parametrize("kind", ["remediate", "scale"])
def test_the_successor_of_a_pools_only_node_does_not_overtake_a_paused_upgrade(kind):
    world, wanted = World.running(document(workers=1)), document("1.34", workers=1)
    world.change("control-1", version="1.34.4").change("workers-1", membership=Membership.GONE)
    world.reserve("demo-workers-2", wanted.spec.pool("workers"), "1.33.4")
    assert words(world.plan(kind, wanted)) == ["add workers-2 1.33.4"]
