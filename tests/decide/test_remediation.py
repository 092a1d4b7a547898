"""When a node is repaired unasked: conditions, modes, attempts and limits."""

import pytest

from boatyard.decide.differences import changes_only_policy
from boatyard.decide.remediation import freezing, verdicts
from boatyard.decide.remediation.ailments import policy_of
from boatyard.model.progress import State
from boatyard.model.requests import RemediateRequest
from boatyard.model.state import Condition, Membership
from tests.decide.night import ACT, AT_ONCE, MINUTE, PRESSURE, Night, unready
from tests.decide.world import document


@pytest.mark.parametrize(
    ("conditions", "seen", "minutes"),
    [
        (None, unready("False"), 5),
        (None, unready("Unknown"), 5),
        (None, PRESSURE, None),
        ([{"type": "Ready", "status": "Unknown", "timeout": "2m"}], unready("Unknown"), 2),
        ([{"type": "Ready", "status": "Unknown", "timeout": "2m"}], unready("False"), None),
        ([{"type": "DiskPressure", "timeout": "7m"}], PRESSURE, 7),
        ([{"type": "DiskPressure", "status": False}], PRESSURE, None),
        ([{"type": "DiskPressure"}], unready("False"), None),
    ],
)
def test_which_conditions_count_and_for_how_long(conditions, seen, minutes):
    night = Night(ACT | {"conditions": conditions})
    night.world.markings["demo-workers-1"] = seen
    assert night.minutes_to_repair(20) == minutes


def test_each_condition_has_its_own_clock_and_a_recovery_stops_it():
    night = Night(
        ACT | {"conditions": [{"type": "Ready"}, {"type": "DiskPressure", "timeout": "1h"}]}
    )
    night.world.markings["demo-workers-1"] = PRESSURE
    assert night.minutes_to_repair(30) is None
    night.world.kill("workers-1")
    assert night.minutes_to_repair(4) is None
    night.world.dead.clear()
    night.look()
    night.world.kill("workers-1")
    assert night.minutes_to_repair() == 5


def test_a_pool_overrides_the_cluster_key_by_key():
    own = {"count": 3, "remediation": {"mode": "report", "maxUnhealthy": 2}}
    cluster = document(workers=own, remediation=ACT | {"unhealthyRange": "[1-9]", "backoff": "1m"})
    workers, control = (policy_of(cluster.spec, name) for name in ("workers", "control"))
    assert (workers.mode, workers.backoff, freezing.bounds(workers, 3)) == (
        "report",
        MINUTE,
        (0, 2),
    )
    assert (control.mode, freezing.bounds(control, 3)) == ("act", (1, 9))
    assert changes_only_policy(document(), cluster)


@pytest.mark.parametrize(("mode", "asks"), [("report", None), ("ask", True), ("act", False)])
def test_the_mode_says_whether_to_repair_and_whether_to_ask(mode, asks):
    night = Night(AT_ONCE | {"mode": mode})
    night.world.kill("workers-1")
    request = night.look()
    assert (request and request.referral.asks) is asks


def test_a_condition_that_only_the_policy_knows_is_reported():
    night = Night({"conditions": [{"type": "GpuLost", "timeout": "1m"}, {"type": "Ready"}]})
    night.world.kill("workers-2")
    night.world.markings["demo-workers-1"] = {
        "conditions": [Condition(type="GpuLost", status="True")]
    }
    night.look()
    assert night.alarms == {}
    assert night.minutes_to_repair(9) is None
    assert [each.text[:35] for each in night.alarms.values()] == [
        "demo-workers-1 reports GpuLost=True"
    ]


@pytest.mark.parametrize(
    ("policy", "down", "softened"),
    [
        (ACT, ["workers-1", "control-2"], True),
        (ACT, ["workers-1", "workers-2"], False),
        ({"mode": "ask"}, ["workers-1"], False),
        (ACT | {"conditions": [{"type": "DiskPressure"}]}, ["workers-1"], False),
    ],
)
def test_only_a_node_that_will_be_repaired_unasked_is_a_mere_warning(policy, down, softened):
    night = Night(policy, control=3)
    night.world.kill(*down).markings["demo-workers-1"] = PRESSURE
    night.look()
    found = {name: each.severity for name, each in night.alarms.items() if name[:5] == "node/"}
    assert found == {f"node/demo-{name}": "warning" for name in down if softened}


def test_the_warning_gives_way_to_the_health_checks_alarm_once_a_repair_has_failed():
    night = Night()
    night.world.kill("workers-1")
    night.minutes_to_repair()
    night.world.change("workers-1", membership=Membership.LEAVING)
    night.look()
    assert "boatyard watch" in night.alarms["node/demo-workers-1"].next
    night.end()
    night.look()
    assert list(night.alarms) == ["repair/workers/1"]


@pytest.mark.parametrize(
    ("facts", "minutes", "softened"),
    [
        ({"queued": True}, 5, True),
        ({"queued": True}, 15, False),
        ({"admitted": True}, 15, True),
        ({"state": State.PAUSED}, 0, False),
    ],
)
def test_a_repair_that_gets_nowhere_no_longer_keeps_the_alarm_quiet(facts, minutes, softened):
    night = Night()
    night.world.kill("workers-1")
    night.minutes_to_repair()
    night.change(started_at=night.now, **facts)
    night.now += minutes * MINUTE
    night.look()
    assert ("node/demo-workers-1" in night.alarms) is softened


def test_machines_that_are_joining_get_the_start_up_timeout_and_freeze_nothing_meanwhile():
    night = Night(AT_ONCE | {"startupTimeout": "10m"}, workers=4)
    night.world.change("workers-2", "workers-3", "workers-4", membership=Membership.JOINING)
    assert night.minutes_to_repair(9) is None
    assert night.book.freezes == []
    night.world.change("workers-2", "workers-3", membership=Membership.JOINED)
    assert (night.minutes_to_repair(), night.patient) == (1, "workers-4")


def test_attempts_are_counted_by_slot_with_ever_longer_rests_and_then_end():
    """R3: https://github.com/kubernetes-sigs/cluster-api/issues/2976"""
    night, rests = Night(AT_ONCE | {"maxAttempts": 6, "startupTimeout": "1s"}), []
    night.world.kill("workers-1")
    for number in range(4, 12):
        if (minutes := night.minutes_to_repair()) is None:
            break
        rests.append(minutes + 1)
        night.end()
        old = next(m for m in night.world.live if m.name == f"demo-{night.patient}")
        night.world.change(old.name, membership=Membership.GONE)
        new = {
            "id": str(number),
            "name": f"demo-workers-{number}",
            "membership": Membership.JOINING,
        }
        night.world.machines.append(old.model_copy(update=new))
    assert rests == [1, 5, 10, 20, 40, 40]
    (alarm,) = night.alarms.values()
    assert alarm.severity == "critical"
    assert "given up after 6 attempts to repair it. The last failed: It broke." in alarm.text

    night.begin(RemediateRequest(cluster="demo"))
    night.end(State.SUCCEEDED)
    assert night.minutes_to_repair() == 0, "a person's repair begins the count anew"


@pytest.mark.parametrize(("healthy_for", "verdict"), [(50, "given-up"), (70, "due")])
def test_the_count_is_forgotten_after_an_hour_of_health(healthy_for, verdict):
    night = Night(AT_ONCE | {"maxAttempts": 1})
    night.world.kill("workers-1")
    night.minutes_to_repair()
    night.end(State.SUCCEEDED)
    night.world.dead.clear()
    night.minutes_to_repair(healthy_for)
    assert night.alarms == {}
    night.world.kill("workers-1")
    night.look()
    assert night.verdicts == {"workers-1": verdict}


def test_a_rejected_repair_is_not_offered_again_until_the_node_has_been_well():
    night = Night(AT_ONCE | {"mode": "ask"})
    night.world.kill("workers-1")
    night.minutes_to_repair()
    night.end(State.CANCELED, committed=False, error="Rejected")
    assert night.minutes_to_repair() is None
    assert night.alarms["repair/workers/1"].next.startswith(
        "boatyard remediate demo demo-workers-1"
    )
    night.world.dead.clear()
    night.look()
    night.world.kill("workers-1")
    assert night.minutes_to_repair() == 0


@pytest.mark.parametrize(
    ("limits", "size", "down", "verdict"),
    [
        ({}, 1, 1, "due"),
        ({}, 3, 2, "frozen"),
        ({}, 10, 4, "due"),
        ({}, 10, 5, "frozen"),
        ({"maxUnhealthy": "100%"}, 3, 3, "due"),
        ({"maxUnhealthy": 2}, 10, 3, "frozen"),
        ({"maxUnhealthy": 1, "unhealthyRange": "[2-3]"}, 10, 1, "below-range"),
        ({"maxUnhealthy": 1, "unhealthyRange": "[2-3]"}, 10, 3, "due"),
        ({"maxUnhealthy": 9, "unhealthyRange": "[2-3]"}, 10, 4, "frozen"),
        ({"mode": "report"}, 3, 3, "reported"),
    ],
)
def test_a_pool_is_repaired_only_within_its_limits(limits, size, down, verdict):
    night = Night(AT_ONCE | limits, workers=size)
    night.world.kill(*(f"workers-{n + 1}" for n in range(down)))
    assert bool(night.look()) is (verdict == "due")
    assert set(night.verdicts.values()) == {verdict}
    assert ("repairs-frozen/pool/workers" in night.alarms) is (verdict == "frozen")


def test_a_later_failure_freezes_the_first_and_a_thaw_starts_the_wait_anew():
    """R4: https://github.com/kubernetes-sigs/cluster-api/issues/5451"""
    night = Night(ACT)
    night.world.kill("workers-1")
    assert night.minutes_to_repair(4) is None
    night.world.kill("workers-2")
    assert night.minutes_to_repair(30) is None
    night.world.dead.remove("demo-workers-2")
    assert night.minutes_to_repair() == 4


@pytest.mark.parametrize(
    ("zones", "down", "frozen"),
    [("aabb", "12", ["zone/a"]), ("aabb", "13", []), ("abcc", "1", []), ("aa  ", "12", [])],
)
def test_a_whole_zone_freezes(zones, down, frozen):
    night = Night(AT_ONCE | {"maxUnhealthy": "100%"}, workers=4)
    for number, zone in enumerate(zones, 1):
        night.world.supply(f"workers-{number}", zone=zone.strip() or None)
    night.world.kill(*(f"workers-{number}" for number in down))
    assert bool(night.look()) is not bool(frozen)
    assert [each.id for each in night.book.freezes] == frozen


def test_small_pools_that_fail_together_freeze_the_cluster():
    night = Night(workers=1, pools=[{"name": name, "count": 1} for name in "ab"])
    night.world.kill("workers-1", "a-1")
    assert night.look()
    night.world.kill("b-1")
    assert not night.look()
    assert list(night.alarms) == ["repairs-frozen/cluster"]


def test_a_repair_under_way_is_called_off_by_a_freeze():
    night = Night()
    night.world.kill("workers-1")
    request = night.look()
    assert verdicts.objection(night.scene, request, begun=False) is None
    night.world.kill("workers-2")
    assert "frozen" in verdicts.objection(night.scene, request, begun=True)
    night.world.dead.clear()
    assert "recovered" in verdicts.objection(night.scene, request, begun=False)
