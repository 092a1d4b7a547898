"""How automatic repair fits in with other operations, quorum, holds and clouds."""

from dataclasses import replace

import pytest

from boatyard.decide import admission
from boatyard.decide.remediation import alarms, holding, verdicts
from boatyard.model.live import Roller
from boatyard.model.plan import Course
from boatyard.model.progress import NodeProgress, Progress, State
from boatyard.model.remediation import NodeHold
from boatyard.model.requests import REQUESTS, RemediateRequest
from boatyard.model.state import ClusterState, Node
from tests.decide import sky
from tests.decide.night import ACT, AT_ONCE, PRESSURE, Night, unready
from tests.decide.world import World, document, words


def test_the_control_plane_goes_first_and_one_node_at_a_time_even_while_a_person_is_asked():
    night = Night(AT_ONCE | {"mode": "ask"}, control=5)
    night.world.kill("workers-1", "control-4")
    night.world.reported["faults"] = {"demo-control-1": "has a crashing scheduler"}
    assert (night.minutes_to_repair(), night.patient) == (0, "control-4")
    assert night.minutes_to_repair(3) is None
    night.asks()
    assert (night.minutes_to_repair(), night.patient) == (0, "workers-1")
    night.asks()
    assert night.minutes_to_repair(3) is None
    assert "approve demo --operation 1 --gate g" in night.alarms["repair/control/3"].next

    night.world.dead.remove("demo-workers-1")
    night.look()
    assert [op.number for op, _ in verdicts.needless_questions(night.scene, night.book)] == [2]


def test_what_a_person_allows_their_own_drains_does_not_hold_for_an_automatic_repair():
    night = Night(drain={"disableEviction": True, "force": True})
    night.world.kill("workers-1")
    requests = night.look(), RemediateRequest(cluster="demo")
    policies = (request.drain_policy(night.cluster.spec) for request in requests)
    assert [(each.disable_eviction, each.force) for each in policies] == [(False,) * 2, (True,) * 2]


def test_nobody_is_refused_because_an_automatic_repair_runs():
    night = Night()
    night.world.kill("workers-1")
    night.minutes_to_repair()
    night.begin(RemediateRequest(cluster="demo"))
    assert list(map(admission.is_waited_for, night.operations)) == [True, False]


def test_a_node_that_an_upgrade_has_in_hand_is_neither_repaired_nor_counted():
    night = Night()
    busy = Progress(nodes=[NodeProgress(name="demo-workers-1", step="rebooting")])
    night.begin(REQUESTS["upgrade"](cluster="demo", to="1.34"), progress=busy)
    night.holder = "op1"
    night.world.kill("workers-1", "workers-2", "workers-3").cordon("workers-2", by="op1")
    assert night.look().node == "demo-workers-3"


def test_repair_is_suspended_during_a_restore_and_its_wait_begins_anew():
    night = Night(ACT)
    night.world.kill("workers-1")
    night.minutes_to_repair(4)
    night.begin(REQUESTS["restore"](cluster="demo", snapshot="s"))
    assert night.minutes_to_repair(30) is None
    night.end(State.SUCCEEDED)
    assert night.minutes_to_repair() == 5


def test_lost_quorum_offers_recovery_but_only_on_a_members_word():
    """R2: https://github.com/kubernetes-sigs/cluster-api/issues/4472"""
    night = Night(control=3)
    night.world.kill("control-1", "control-3")
    (alarm,) = alarms.during_outage(night.scene, [])
    assert alarm.next.startswith("boatyard machine start demo demo-control-1")
    assert "boatyard restore demo --from-member demo-control-2" in alarm.text
    assert "boatyard snapshot list demo" in alarm.text
    night.world.kill("control-2")
    assert list(alarms.during_outage(night.scene, [])) == []


def automatic(world, cluster, node):
    plan = world.plan("remediate", cluster, node=f"demo-{node}", referral={"slot": "s"})
    return words(plan), [each.id for each in plan.blockers]


def test_an_automatic_repair_never_revives_a_lone_member_and_makes_one_machine_at_most():
    cluster = document()
    world = World.running(cluster).kill("workers-1")
    assert automatic(world, cluster, "workers-1") == (["repair workers-1"], [])
    world.course = Course(batches=1)
    assert automatic(world, cluster, "workers-1") == ([], [])
    world.course = Course()
    assert automatic(world.kill("control-1"), cluster, "control-1") == ([], ["etcd-quorum-lost"])


@pytest.mark.parametrize(
    ("prepare", "parts"),
    [
        (lambda world: world, ["add demo-workers-4", "remove demo-workers-2"]),
        (lambda world: world.kill("workers-2"), ["remove demo-workers-2", "add demo-workers-4"]),
        (
            lambda w: w.supply("workers-2", lent=True),
            ["remove demo-workers-2", "add demo-workers-4"],
        ),
    ],
)
def test_a_node_that_serves_is_replaced_only_once_its_successor_has_joined(prepare, parts):
    world = prepare(World.running(document()))
    (step,) = world.plan("remediate", document(), node="demo-workers-2", replace=True).steps
    assert [f"{part.action} {part.nodes[0]}" for part in step.parts] == parts
    assert world.plan("remediate", document(), node="demo-control-1", replace=True).blockers


@pytest.mark.parametrize(
    ("kind", "arguments", "is_blocked"),
    [
        ("remediate", {}, False),
        ("remediate", {"node": "demo-workers-3"}, True),
        ("remove-machine", {"node": "demo-workers-3"}, True),
        ("scale", {"pool": "workers", "count": 2}, True),
        ("upgrade", {"to": "1.34"}, True),
    ],
)
def test_no_operation_takes_a_held_node(kind, arguments, is_blocked):
    night = Night()
    night.holds = {"demo-workers-3": NodeHold(node="demo-workers-3", actor="kim")}
    plan = night.world.kill("workers-3").plan(kind, night.cluster, **arguments)
    assert not plan.blockers
    held = holding.with_holds(plan, REQUESTS[kind](cluster="demo", **arguments), night.holds)
    assert [each.id for each in held.blockers] == ["node-held"] * is_blocked
    assert is_blocked or (held.steps, len(held.remarks)) == ([], 1)
    assert night.minutes_to_repair(3) is None


def hosted(night, *pools, sick, **live):
    seen = sky.facts(*pools, sick=sick, **live)
    born = {each.name: each.created for each in night.state.nodes} if night.state else {}
    nodes = [
        n.model_copy(update={"created": born.get(n.name, night.now)}) for n in seen.state.nodes
    ]
    night.state, night.live = ClusterState(nodes=nodes), seen.live


@pytest.mark.parametrize(
    ("pool", "live", "minutes", "verdict"),
    [
        ({}, {}, 0, "due"),
        ({"repairs_itself": True}, {}, 60, "due"),
        ({}, {"busy": "GKE's operation (auto repair nodes)"}, None, "left-to-cloud"),
        ({"rolled_by": Roller.OTHER}, {}, None, "irreplaceable"),
    ],
)
def test_a_cloud_is_left_to_what_it_repairs_itself(pool, live, minutes, verdict):
    night = Night(cluster=sky.document(remediation=AT_ONCE))
    hosted(night, sky.pool(**pool), sick=["a1"], **live)
    assert (night.minutes_to_repair(), night.verdicts) == (minutes, {"a1": verdict})


def test_in_a_clouds_pool_a_new_machine_inherits_the_count_and_an_old_one_does_not():
    night = Night(cluster=sky.document(remediation=AT_ONCE | {"maxAttempts": 1, "maxUnhealthy": 9}))
    hosted(night, sky.pool(), sick=["a1"])
    night.minutes_to_repair()
    night.end()
    after = sky.pool(count=3)
    hosted(night, replace(after, machines=after.machines[1:]), sick=["a2", "a3"])
    night.look()
    assert night.verdicts == {"a2": "due", "a3": "given-up"}


def test_a_clouds_node_that_still_serves_is_replaced_with_a_drain():
    cluster = sky.document(remediation={"conditions": [{"type": "DiskPressure"}]})
    seen = sky.facts(sky.pool())
    nodes = [seen.state.nodes[0].model_copy(update=PRESSURE), seen.state.nodes[1]]
    seen = replace(seen, state=ClusterState(nodes=nodes))
    (step,) = sky.plan(RemediateRequest(cluster="c", node="a1"), cluster, seen).steps
    assert [part.action for part in step.parts] == ["add", "remove", "add"]
    assert sky.plan(RemediateRequest(cluster="c", node="a2"), cluster, seen).steps == []


def imported(night, **nodes):
    night.state = ClusterState(nodes=[Node(name=n, uid=n, **nodes.get(n, {})) for n in "abc"])


def test_what_cannot_be_replaced_is_reported():
    night = Night(cluster=sky.document(pools=(), remediation=AT_ONCE))
    imported(night, a=unready("Unknown"))
    assert night.minutes_to_repair(3) is None
    assert "cannot replace it" in night.alarms["repair/a"].text


def test_a_fault_that_moves_with_the_pods_does_not_have_every_node_drained():
    policy = ACT | {"conditions": [{"type": "DiskPressure", "timeout": 0}], "drain": True}
    night = Night(cluster=sky.document(pools=(), remediation=policy))
    imported(night, a=PRESSURE)
    night.minutes_to_repair()
    assert night.operations[-1].request.referral.only_drains
    night.end(State.SUCCEEDED)
    imported(night, a={"cordoned": True}, b=PRESSURE)
    assert night.minutes_to_repair(90) is None
    assert night.alarms["repair/a"].next.startswith("boatyard uncordon demo a")
    imported(night, b=PRESSURE)
    assert night.minutes_to_repair() == 0
