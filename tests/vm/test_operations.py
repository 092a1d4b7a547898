"""Whole operations on virtual machines, through the installed command and a real Temporal."""

import json
import os
import signal

import pytest

from tests.support.secrecy import places_that_leak
from tests.support.settling import forget_machine, settle
from tests.vm.pond import TOKEN

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(describe, yard, pond):
    cluster = describe(workers=2, remediation={"restartTimeout": "1s"})
    values = json.dumps(pond.credential)
    yard.run("credential", "create", cluster.name, "--type", "pond", "-f", "-", stdin=values)
    machine = {"driver": "memory-vms", "credential": cluster.name} | pond.guests.settings
    for pool in cluster.spec["pools"]:
        pool |= {"machine": dict(machine), "zones": ["a", "b"]}
    return cluster


def names(cluster, pond):
    return sorted(each["name"].removeprefix(f"{cluster.name}-") for each in pond.vms)


def test_k2_a_create_that_crashes_and_fails_leaks_nothing_and_goes_on(cluster, yard, pond):
    def crash():
        pond.after_making = lambda: None
        os.kill(yard.process("worker").pid, signal.SIGKILL)

    workers = cluster.spec["pools"][1]["machine"]
    workers["image"] = "nothing"
    said = cluster.apply(status=1).text
    assert "No image nothing" in said
    assert not pond.things
    del workers["image"]
    assert "never the real one" in yard.run("plan", "-f", cluster.file).stdout

    pond.after_making, pond.quota = crash, 2
    cluster.world.inject(f"start {cluster.worker(1)}", "fail")
    cluster.world.inject(f"start {cluster.worker(2)}", "fail")
    said = cluster.apply(status=1).text
    assert "QuotaExceeded for [secret], with [user data]" in said
    assert "as injected" in said
    with cluster.world.edit() as state:
        state["faults"] = {}
    pond.quota = 3
    cluster.apply()
    assert names(cluster, pond) == ["control-1", "workers-1", "workers-2"]
    assert len(pond.guests.all) == 3

    cluster.world.set_machine(cluster.worker(1), kubelet=False, hung=True)
    pond.guest(cluster.worker(1)).stop()
    assert cluster.nodes("problem")[cluster.worker(1)] == "does not answer SSH"
    cluster.run("remediate")
    assert pond.guest(cluster.worker(1)).starts == 2, "it is rebooted through its provider"

    keys = [guest.setup.host_key.splitlines()[3] for guest in pond.guests.all]
    data = [each["data"][100:160] for each in pond.vms]
    cluster.run("export")
    assert places_that_leak(yard, [TOKEN, *keys, *data, "BEGIN OPENSSH PRIVATE"]) == []
    cluster.run("delete", "--yes")
    assert pond.things == {}


def test_a_changed_setting_rolls_every_pool_and_a_dropped_one_goes(cluster, yard, pond):
    cluster.apply()
    for pool in cluster.spec["pools"]:
        pool["machine"] |= {"size": "large", "region": "south"}
    cluster.spec["pools"][1]["machine"]["spot"] = True
    cluster.apply("--yes")
    assert names(cluster, pond) == ["control-2", "workers-3", "workers-4"]
    assert pond.most == 4, "one more than the cluster has"
    assert {each["region"] for each in pond.things.values()} == {"south"}
    assert {pond.vm(cluster.worker(number))["zone"] for number in (3, 4)} == {"a", "b"}
    leaving = [c for c in cluster.world.calls("dismiss", "leave") if cluster.control(1) in c]
    assert [call.split()[0] for call in leaving[:2]] == ["dismiss", "leave"]
    yard.run("plan", "-f", cluster.file, "--detailed-exitcode")

    assert "cannot stop" in cluster.run("machine stop", cluster.worker(3), "--yes", status=1).text
    del cluster.spec["pools"][1]
    cluster.apply("--yes")
    assert names(cluster, pond) == ["control-2"]
    cluster.run("delete", "--yes")
    assert pond.things == {}
    yard.run("credential", "delete", cluster.name, "--yes")


def test_a_roll_puts_each_new_machine_in_the_zone_of_the_one_that_it_replaces(cluster, pond):
    cluster.spec["pools"][1] |= {"count": 4, "upgrade": {"maxSurge": 2}}
    cluster.apply()
    cluster.run("roll", "--replace", "--pool=workers", "--yes")
    assert [pond.vm(cluster.worker(number))["zone"] for number in (5, 6, 7, 8)] == [*"aabb"]
    cluster.run("delete", "--yes")


def lent(*hosts):
    return {"machine": {"driver": "memory-hosts", "hosts": list(hosts)}, "zones": None}


def test_pools_move_between_lent_hosts_and_virtual_machines(cluster, yard, pond):
    def hosts():
        boxes = cluster.world.read()["machines"].values()
        return sorted(box["host"] for box in boxes if "host" in box)

    control, workers = cluster.spec["pools"]
    virtual = {key: control[key] for key in ("machine", "zones")}
    control |= lent("one")
    cluster.apply()
    assert (hosts(), names(cluster, pond)) == (["one"], ["workers-1", "workers-2"])

    control |= virtual
    workers |= lent("two", "three")
    cluster.apply("--yes")
    assert (hosts(), names(cluster, pond)) == (["three", "two"], ["control-2"])
    assert list(cluster.nodes("ready").values()) == [True] * 3
    yard.run("plan", "-f", cluster.file, "--detailed-exitcode")
    cluster.run("delete", "--yes")
    assert (hosts(), pond.things) == ([], {})


def test_a_driver_that_was_given_up_before_it_made_a_node_leaves_nothing(cluster, yard, pond):
    control, workers = cluster.spec["pools"]
    pond.quota = 0
    assert "QuotaExceeded" in cluster.apply(status=1).text
    control |= lent("one")
    workers["count"] = 0
    cluster.apply()
    assert [each["kind"] for each in pond.things.values()] == ["network"]
    workers |= lent("two")
    cluster.apply()
    cluster.run("delete", "--yes")
    assert pond.things == {}
    yard.run("credential", "delete", cluster.name, "--yes")


def test_a_machine_whose_key_was_lost_with_boatyard_is_drained_and_replaced(cluster, pond):
    cluster.spec["pools"][1]["count"] = 1
    cluster.apply()
    forget_machine(cluster, lost := cluster.worker(1))
    assert f"cannot log in to {lost}" in settle(cluster)["message"]
    assert names(cluster, pond) == ["control-1", "workers-1"]
    cluster.apply("--yes")
    assert names(cluster, pond) == ["control-1", "workers-2"]
    assert f"drain {lost}" in cluster.world.calls("drain")
    assert lost not in cluster.nodes("cordoned")
