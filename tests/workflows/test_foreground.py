"""`server` and `worker` against a Temporal of the user's own."""

import pytest

from tests.support.foreground import process, short_history_yard
from tests.support.histories import histories
from tests.support.local import LocalCluster
from tests.support.memory import MemoryCluster
from tests.support.waiting import until
from tests.support.yard import BOATYARD


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    with short_history_yard(tmp_path_factory.mktemp("foreground")) as running:
        yield running


def test_approvals_pauses_and_progress_carry_over_continue_as_new(yard):
    cluster = MemoryCluster(yard, "long", workers=5)
    cluster.apply()
    held = f"drain {cluster.worker(3)}"
    cluster.world.inject(held, "hold")
    upgrade = cluster.start("upgrade", "--to", "1.34", "--approval", "canary")
    yard.wait(upgrade, "awaiting-approval")
    cluster.run("approve")
    yard.waits_for(upgrade, held)
    cluster.run("pause")
    cluster.world.clear(held)
    yard.wait(upgrade, "paused")
    cluster.run("resume")
    output = cluster.run("watch").stdout

    assert histories(yard, f"WorkflowId='{upgrade['workflowId']}'", at_least=3)
    assert (output.count("Waiting for approval"), output.count(": upgraded to")) == (1, 6)
    assert len(cluster.world.calls("converge")) == 6
    assert len(cluster.world.calls("save")) == 1
    assert [entry["kind"] for entry in cluster.json("history")] == ["create", "upgrade"]


@pytest.mark.slow
def test_a_roll_reboots_each_node_once_across_continue_as_new(yard):
    cluster = MemoryCluster(yard, "patched", workers=5)
    cluster.apply()
    roll = cluster.start("roll", "--reboot")
    yard.wait(roll, "succeeded")
    assert histories(yard, f"WorkflowId='{roll['workflowId']}'", at_least=2)
    assert cluster.world.calls("drain") == [f"drain {node}" for node in cluster.nodes("ready")]
    assert len(cluster.world.calls("power-reboot")) == 6


def test_a_local_cluster_is_refused_without_a_supervisor(yard):
    assert "boatyard up" in LocalCluster(yard, "lonely").apply(status=1).stderr


def test_snapshots_are_refused_while_a_worker_has_another_folder(yard, tmp_path):
    cluster = MemoryCluster(yard, "split", workers=0)
    cluster.apply()
    elsewhere = yard.env | {
        "BOATYARD_HOME": str(tmp_path),
        "BOATYARD_DATABASE_URL": yard.home.database_url,
        "BOATYARD_TASK_QUEUE": "idle",
    }
    assert "BOATYARD_MASTER_KEY is not set" in yard.run("worker", status=1, **elsewhere).stderr
    log = tmp_path / "worker.log"
    with process(
        [BOATYARD, "worker"], elsewhere | {"BOATYARD_MASTER_KEY": yard.home.master_key}, log
    ):
        until(lambda: "polling" in log.read_text())
        assert "share one folder" in cluster.run("snapshot create", status=1).stderr
    cluster.run("snapshot create")
