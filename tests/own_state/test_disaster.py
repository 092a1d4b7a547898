"""Boatyard and its Temporal are destroyed in the middle of an upgrade, and restored elsewhere."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.support.memory import MemoryCluster
from tests.support.receiver import SECRET, Receiver, store_credential
from tests.support.settling import forget_machine, settle, settle_a_surge
from tests.support.waiting import until
from tests.support.yard import Yard

pytestmark = pytest.mark.slow


@pytest.fixture
def bucket(s3):
    return s3.bucket()


@pytest.fixture
def yards(tmp_path, bucket):
    """Two homes. The machines of their clusters are in neither."""
    settings = {
        "BOATYARD_BACKUP_URL": f"s3://{bucket.name}/own",
        "BOATYARD_BACKUP_CREDENTIAL": bucket.name,
        "BOATYARD_HISTORY_RETENTION": "30d",
    }
    both = [Yard(tmp_path / name, **settings) for name in ("old", "new")]
    (machines := tmp_path / "machines").mkdir()
    for yard in both:
        (yard.home.folder() / "memory").symlink_to(machines)
    yield both
    for yard in both:
        if yard.home.path.exists():
            yard.run("down")


def schedules(yard):
    listed = json.loads(yard.temporal("schedule", "list", "--output=json"))
    return {each["scheduleId"].rpartition("/")[2] for each in listed or ()}


def job(yard, name):
    return next(each for each in yard.api.get("/state/jobs") if each["name"] == name)


def await_backup(yard):
    """One that the Schedule begins after now."""
    now = datetime.now(UTC)

    def is_newer():
        at = job(yard, "backup")["succeededAt"]
        return at and datetime.fromisoformat(at) > now

    until(is_newer, "a backup")


def destroy(yard):
    processes = yard.processes()
    for process in processes:
        os.kill(process.pid, signal.SIGKILL)
    until(lambda: not any(process.alive for process in processes), "the stack to die")
    shutil.rmtree(yard.home.path)


def test_an_upgrade_is_finished_by_a_boatyard_that_is_restored_elsewhere(yards, bucket):
    old, new = yards
    old.env["BOATYARD_BACKUP_INTERVAL"] = "5s"
    old.run("up")
    with Receiver() as receiver:
        receiver.answer = lambda _: 503
        store_credential(old, "chat", "webhook", url=receiver.url, secret=SECRET)
        snapshots = {"s3": bucket.place(old, "snapshots"), "schedule": "0 0 1 1 *"}
        spec = {"workers": 2, "snapshots": snapshots, "notifications": [{"credential": "chat"}]}
        cluster = MemoryCluster(old, "demo", **spec).set_up()
        first, second = (f"drain {cluster.worker(number)}" for number in (1, 2))
        cluster.world.inject(second, "hold")
        upgrade = cluster.start_held(first, "upgrade", "--to", "1.34")
        await_backup(old)

        # The upgrade gets further than any backup knows.
        bucket.deny("PutObject")
        until(lambda: job(old, "backup")["failure"], "a backup to fail")
        cluster.world.clear(first)
        until(lambda: f"held {second}" in cluster.world.calls("held"), second)
        shutil.copy(old.home.path / "master.key", new.home.path)
        destroy(old)
        bucket.deny()
        cluster.world = MemoryCluster(new, "demo").world
        cluster.world.clear(second)
        assert cluster.world.cordoned() == [cluster.worker(2)]

        keys = json.dumps(bucket.fields)
        restored = new.json("state", "restore", "-f", "-", stdin=keys)
        assert upgrade["workflowId"] in restored["lost"]
        assert "not empty" in new.run("state", "restore", "-f", "-", stdin=keys, status=1).stderr
        receiver.requests.clear()
        receiver.answer = lambda _: 200
        cluster.yard = new
        new.run("up")

        def settled():
            history = new.api.get("/projects/default/clusters/demo/history")
            return [each for each in history if each["kind"] == "settle" and each["endedAt"]]

        (settling,) = until(settled, "the cluster to be settled")
        assert settling["state"] == "succeeded", settling["message"]
        assert cluster.world.cordoned() == []
        assert settling["number"] > 1000
        assert (new.look(upgrade)["state"], new.look(upgrade)["error"]) == ("failed", "Lost")
        until(lambda: schedules(new) == {"snapshots", "state-backup", "retention"}, "the Schedules")
        for news in (b"create/default/demo/1", b"Lost with the installation"):
            until(lambda news=news: any(news in each.body for each in receiver.requests), news)

        cluster.run("upgrade", "--to", "1.34", "--yes")
    assert cluster.installs() == [
        f"{name} 1.34.1" for name in ("control-1", "workers-1", "workers-2")
    ]
    assert cluster.world.cordoned() == []
    with closing(sqlite3.connect(new.home.path / "boatyard.db", 60)) as db:
        assert db.execute("SELECT DISTINCT version FROM machines").fetchall() == [("1.34.1",)]


@pytest.mark.long
def test_a_running_stack_is_rotated_backed_up_and_pruned(yards, bucket, tmp_path):
    yard = yards[0]
    yard.env["BOATYARD_BACKUP_INTERVAL"] = "off"
    yard.run("up")
    assert "BOATYARD_BACKUP_CREDENTIAL" in yard.run("state", "backup", status=1).stderr
    assert "There is no credential" in job(yard, "backup")["failure"]
    cluster = MemoryCluster(yard, "demo", workers=0, snapshots={"s3": bucket.place(yard)}).set_up()
    cluster.run("snapshot create", "--name", "early")
    early, before = yard.json("state", "backup"), yard.processes()

    assert "is now under the master key" in yard.run("state", "rotate-key").stdout
    cluster.run("restore", "early", "--yes")
    late = yard.json("state", "backup")
    assert yard.processes() == before
    assert early["key"] != late["key"]
    assert yard.json("state", "list") == [early, late]
    assert yard.json("state", "verify", early["name"])["clusters"] == 1

    apart = {"BOATYARD_HOME": str(tmp_path / "apart"), "BOATYARD_MASTER_KEY": yard.home.master_key}
    offline = {"stdin": json.dumps(bucket.fields), **apart}
    assert late["name"] in yard.run("state", "list", "-f", "-", **offline).stdout
    assert "can be restored" in yard.run("state", "verify", "-f", "-", **offline).stdout
    refused = yard.run("state", "verify", early["name"], "-f", "-", status=1, **offline)
    assert f"needs the master key {early['key']}" in refused.stderr

    for verb in ("hold", "unhold", "hold"):
        cluster.run(f"machine {verb}", cluster.control(1))
    with closing(sqlite3.connect(yard.home.path / "boatyard.db", 60)) as db, db:
        db.execute("UPDATE operations SET ended_at = '2020-01-01 00:00:00.000000'")
    count = len(cluster.json("history"))
    yard.temporal("schedule", "trigger", "-s", "sweep/boatyard/retention")
    until(lambda: len(cluster.json("history")) < count, "old history to go")
    until(lambda: job(yard, "retention")["succeededAt"], "its record")


def test_a_surge_that_was_left_is_taken_back(create):
    cluster = create(workers=1)
    assert settle_a_surge(cluster)["state"] == "succeeded"
    assert cluster.nodes("cordoned") == {cluster.control(1): False, cluster.worker(1): False}
    assert cluster.worker(2) not in cluster.world.read()["machines"]


def test_a_machine_that_was_made_after_the_backup_is_managed_again(create):
    cluster = create(workers=1)
    forget_machine(cluster, cluster.worker(1))
    assert settle(cluster)["message"] == f"{cluster.name} is settled."
    cluster.run("upgrade", "--to", "1.33.2", "--yes")
    assert cluster.installs() == ["control-1 1.33.2", "workers-1 1.33.2"]
