"""The embedded stack."""

import json
import os
import shutil
import signal
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from boatyard.errors import Refused
from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.processes.units import Units
from boatyard.worker.launcher import bring_up
from boatyard.worker.stack import Stack
from tests.support import programs
from tests.support.memory import MemoryCluster
from tests.support.waiting import until


def test_two_commands_at_once_start_one_stack_and_down_stops_it(own_yard):
    yard = own_yard
    rivals = [yard.spawn("list") for _ in range(2)]
    assert ["No clusters yet" in rival.communicate()[0] for rival in rivals] == [True, True]
    running, addresses = yard.processes(), yard.json("up")
    assert sorted(addresses) == ["api", "temporal", "temporalUi"]
    assert yard.processes() == running
    assert yard.home.log("worker").read_text().count("polling") == 1
    namespace = json.loads(
        yard.temporal("operator", "namespace", "describe", "-n", "default", "-o", "json")
    )
    assert namespace["config"]["workflowExecutionRetentionTtl"] == f"{90 * 86400}s"
    assert "single-user" in yard.run("doctor").stdout

    with socket.create_server((LOOPBACK, 0)) as other:
        assert "is taken" in yard.run("up", "--ui-port", other.getsockname()[1], status=1).stderr
    assert yard.processes() == running

    yard.run("down")
    assert [process for process in running if process.alive] == []
    assert "Nothing was running" in yard.run("down").stdout

    port = Stack.of(yard.home).api_port
    with socket.create_server((LOOPBACK, port)):
        assert f"Port {port}" in yard.run("up", status=1).stderr
        assert f"Port {port}" in yard.run("doctor", status=1).stdout
        assert "taken" in yard.run("server", "--port", port, status=1).stderr
        (other,) = free_ports(1)
        assert yard.json("up", "--api-port", other) == addresses | {
            "api": f"http://{LOOPBACK}:{other}"
        }


def test_a_dead_api_is_restarted_and_the_command_waits_for_it(yard):
    yard.kill("api")
    yard.run("list")


@pytest.mark.slow
def test_a_killed_supervisor_leaves_no_orphans_and_a_new_version_restarts_the_stack(own_yard):
    yard = own_yard
    yard.run("up")
    supervisor, *units = yard.processes()
    os.kill(supervisor.pid, signal.SIGKILL)
    until(lambda: not supervisor.alive)
    yard.run("list")
    assert yard.processes()[1:] == units

    replace(Stack.of(yard.home), version="0.0.1").save(yard.home)
    yard.run("list")
    assert not any(process.alive for process in units)

    supervisor, *units = yard.processes()
    os.kill(supervisor.pid, signal.SIGKILL)
    yard.run("down")
    assert not any(process.alive for process in units)


@pytest.mark.slow
def test_a_stopped_worker_gives_one_clear_message(own_yard):
    yard, cluster = own_yard, MemoryCluster(own_yard, "idle")
    cluster.apply()
    drain = cluster.start_held(f"drain {cluster.worker(1)}", "drain", cluster.worker(1))
    with yard.suspended("worker"):
        yard.waits_for(drain, "No worker is running")
        assert "No worker is running" in cluster.run("snapshot create", status=1).stderr
        assert "No worker is running" in yard.run("doctor", status=1).stdout
        assert "boatyard watch idle" in cluster.run("watch", status=1).stderr
    cluster.world.clear(f"drain {cluster.worker(1)}")
    cluster.run("watch")


@pytest.mark.slow
def test_a_home_keeps_to_the_database_that_it_first_ran_on(own_yard):
    assert "postgresql://" in own_yard.run("up", status=2, BOATYARD_DATABASE_URL="nonsense").stderr
    own_yard.run("up", BOATYARD_DATABASE_URL=f"sqlite:///{own_yard.folder}/elsewhere.db")
    own_yard.run("down")
    assert "first started with BOATYARD_DATABASE_URL" in own_yard.run("up", status=2).stderr


def test_a_pipeline_does_not_start_an_empty_boatyard(own_yard):
    assert "BOATYARD_URL" in own_yard.run("list", status=1, CI="true").stderr
    assert Units(own_yard.home).supervisor is None


def test_a_server_that_is_not_there_is_named(own_yard):
    url = f"http://{LOOPBACK}:{free_ports(1)[0]}"
    assert url in own_yard.run("list", status=1, BOATYARD_URL=url, BOATYARD_TOKEN="x").stderr


def test_a_failed_download_gives_one_clear_message(own_yard, tmp_path):
    nowhere = {
        "BOATYARD_CHANNEL": (tmp_path / "empty").as_uri(),
        "BOATYARD_CACHE": str(tmp_path / "cache"),
    }
    assert "Could not download Temporal" in own_yard.run("up", status=1, **nowhere).stderr


def test_a_program_that_will_not_run_is_reported_and_nothing_is_left(own_yard, tmp_path):
    program = tmp_path / "temporal"
    program.write_text("#!/no/such/interpreter\n")
    program.chmod(0o755)
    message = own_yard.run("up", status=1, BOATYARD_PROGRAMS=str(tmp_path)).stderr
    assert f"temporal does not start: No such file or directory at {program}" in message
    assert own_yard.processes() == []


def test_the_stack_is_not_started_on_a_full_disk(own_yard, monkeypatch):
    full = shutil.disk_usage(own_yard.folder)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(Refused, match="The disk is full"):
        bring_up(own_yard.home, fetch=programs.fetched)
    assert own_yard.processes() == []


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="this system has no /dev/full")
def test_a_full_disk_gives_one_clear_message_and_no_snapshot(yard, create, tmp_path):
    cluster = create(workers=0, snapshots={"folder": str(tmp_path)})
    first = cluster.json("snapshot create", "--name", "first")["location"]
    # The file is named for its operation, which must not begin before the disk has filled.
    with yard.suspended("worker"):
        second = yard.api.post("/operations/snapshot", {"cluster": cluster.name, "name": "second"})
        partial = Path(first).with_name(f".second.{second['id'][:8]}.snapshot.partial")
        partial.symlink_to("/dev/full")
    assert "The disk is full" in yard.wait(second, "failed")["message"]
    assert [each["name"] for each in cluster.json("snapshot list")] == ["first"]
    assert list(Path(first).parent.iterdir()) == [Path(first)]
