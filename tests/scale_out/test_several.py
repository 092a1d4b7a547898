"""Several API servers and workers on PostgreSQL."""

import contextlib
import json
import resource
import socketserver
import threading
import uuid
from types import SimpleNamespace

import httpx
import limits
import psutil
import pytest

from boatyard.model.requests import SnapshotRequest
from boatyard.processes.listening import LOOPBACK
from boatyard.starter.api.tally import Tally
from boatyard.starter.service.starting import entry_for
from tests.support.plant import Plant
from tests.support.postgres import running_postgres
from tests.support.sites import Site
from tests.support.waiting import until


class Host(socketserver.ThreadingTCPServer):
    """What a `memory-far` cluster asks before each change. It keeps one call waiting."""

    daemon_threads = True

    def __init__(self, cluster):
        super().__init__((LOOPBACK, 0), None)
        self.agent, self.from_agent = None, []
        self.held_call, self.holds_for, self.holder = None, None, None
        self.released = threading.Event()
        cluster.spec["provider"] = "memory-far"
        with cluster.world.edit() as state:
            state["host"] = self.server_address
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, link, peer):
        pid, _, call = link.makefile().readline().strip().partition(" ")
        if self.agent:
            own = psutil.Process(self.agent.process.pid).net_connections()
            self.from_agent.append(peer in [tuple(each.laddr) for each in own])
        if call == self.held_call and not self.released.is_set():
            if self.holds_for not in (None, int(pid)):
                # The step is tried again, sooner or later by the worker that is wanted.
                return
            self.holder = int(pid)
            self.released.wait()
        with contextlib.suppress(OSError):
            link.sendall(b"y")

    def server_close(self):
        self.released.set()
        self.shutdown()
        super().server_close()


@contextlib.contextmanager
def few_files():
    """As a container allows them, for the processes that start meanwhile."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(1024, before[0]), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.fixture(scope="module")
def plant(temporal, tmp_path_factory):
    with running_postgres() as postgres:
        database = {"BOATYARD_DATABASE_URL": postgres.new_database()}
        with Plant(tmp_path_factory.mktemp("several"), temporal, **database) as plant:
            # All at once, on an empty database.
            with few_files():
                plant.servers = [plant.server(), plant.server()]
                plant.workers = {each.pid: each for each in (plant.worker(), plant.worker())}
            plant.ready()
            yield plant


def test_a_window_ends(monkeypatch):
    tally, rate, clock = Tally(), limits.parse("2/minute"), [1e9]
    monkeypatch.setattr("boatyard.starter.api.tally.time", SimpleNamespace(monotonic=clock.pop))

    def hit_at(second):
        clock[:] = [1e9 + second]
        return tally.hit(rate, "ann")

    assert list(map(hit_at, (0, 1, 20, 60, 61, 62))) == [None, None, 40, None, None, 58]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="It takes Linux.")
def test_each_process_may_open_files_for_all_the_work_that_it_takes_on(plant):
    for child in plant.children:
        if child.poll() is None:
            soft, hard = resource.prlimit(child.pid, resource.RLIMIT_NOFILE)
            assert soft == min(65536, hard)


@pytest.mark.slow
def test_servers_share_a_rate_limit(plant):
    hourly, one, other = limits.parse("3/hour"), Tally(), Tally()

    async def count(store):
        assert [one.hit(hourly, "ann"), one.hit(hourly, "ann")] == [None, None]
        await one.share(store.request_counts)
        await other.share(store.request_counts)
        assert [other.hit(hourly, "ann"), other.hit(hourly, "bob")] == [None, None]
        assert 0 < other.hit(hourly, "ann") <= 3600
        return await store.request_counts.exchange("the test", {})

    def is_told_by_both_servers():
        for server in plant.servers:
            httpx.get(f"{server.url}/v1/whoami", trust_env=False, timeout=90)
        told = plant.in_store(lambda store: store.request_counts.exchange("the test", {}))
        return sum(any("address" in key for key in each) for each in told) == 2

    plant.in_store(count)
    until(is_told_by_both_servers)


@pytest.mark.slow
def test_a_request_whose_server_died_between_record_and_start_is_started_by_its_repeat(plant):
    cluster = plant.describe("half", workers=0).set_up()
    uid = str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(["admin", "again"])))

    async def record(store):
        entry = entry_for(SnapshotRequest(cluster=cluster.name), "admin", uid=uid)
        await store.operations.add((await store.clusters.named("default", cluster.name)).uid, entry)

    plant.in_store(record)
    headers = {"Authorization": f"Bearer {plant.api.token}", "Idempotency-Key": "again"}
    with httpx.Client(headers=headers, trust_env=False, timeout=120) as http:
        for server in plant.servers:
            answer = http.post(
                f"{server.url}/v1/operations/snapshot", json={"cluster": cluster.name}
            )
            assert answer.json()["id"] == uid
    plant.wait(answer.json(), "succeeded")


@pytest.mark.slow
def test_killing_a_worker_and_a_server_in_mid_upgrade_goes_unnoticed(plant):
    near, far = plant.describe("near", workers=1), plant.describe("far", workers=1)
    direct, walled = Host(near), Host(far)
    site = Site(plant, f"{LOOPBACK}:{walled.server_address[1]}")
    far.spec["site"] = site.name
    with direct, walled, site.agent().connected() as walled.agent:
        site.wait(online=True)
        commands = []
        for cluster, host in ((far, walled), (near, direct)):
            cluster.set_up()
            host.held_call, host.holds_for = f"converge {cluster.worker(1)}", walled.holder
            commands.append(plant.spawn("upgrade", cluster.name, "--to", "1.33.2", "--yes"))
            until(lambda host=host: host.holder, "the middle of the upgrade", seconds=240)

        # The balancer has led the commands and the agent to the first server.
        assert "is connected" in plant.servers[0].log.read_text()
        for victim in (plant.servers[0], plant.workers[walled.holder]):
            victim.kill()
            victim.wait()
        direct.released.set()
        walled.released.set()

        for command, cluster in zip(commands, (far, near), strict=True):
            said = command.communicate(timeout=240)[0]
            assert command.returncode == 0, said
            for trouble in ("error", "traceback", "the api at", "no worker"):
                assert trouble not in said.lower(), said
            assert cluster.installs() == ["control-1 1.33.2", "workers-1 1.33.2"]
            assert cluster.cordoned() == []
        assert "is connected" in plant.servers[1].log.read_text()
        assert set(walled.from_agent) == {True}
