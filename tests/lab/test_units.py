"""The units of deploy/systemd, under a real systemd. Temporal runs in the lab's hub.

The tests are steps, as in the other lives.
"""

import json
import secrets

import pytest

from boatyard.worker.launcher import TEMPORAL_TUNING
from tests.lab import units
from tests.lab.evidence import traces
from tests.lab.lab import Lab
from tests.lab.units import Unit, configure
from tests.memory.memory_world import World
from tests.support import programs
from tests.support.foreground import answers, process
from tests.support.memory import MemoryCluster
from tests.support.waiting import until
from tests.support.yard import Yard

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1200)]

ROLES = ("server", "worker", "agent")
PATIENCE = 180


class WorldOnHost(World):
    """The in-memory cluster's file is in the home of the units."""

    def __init__(self, host, cluster):
        self.host, self.cluster = host, cluster

    def peek(self):
        return json.loads(self._call("peek()"))

    def inject(self, key, fault):
        self._call(f"inject({key!r}, {fault!r})")

    def clear(self, key):
        self._call(f"clear({key!r})")

    def _call(self, call):
        code = "import json; from memory_world import World; from boatyard.home import Home\n"
        code += f"print(json.dumps(World(Home.current(), {self.cluster!r}).{call}))"
        settings = f"BOATYARD_HOME=/var/lib/boatyard PYTHONPATH={units.PLUG_INS}"
        as_owner = "setpriv --reuid=boatyard --regid=boatyard --clear-groups"
        return self.host.run(f"{settings} {as_owner} {units.PYTHON} -", stdin=code)


@pytest.fixture(scope="module")
def lab():
    with Lab("units") as lab:
        yield lab.up(1)
    assert not traces(lab)


@pytest.fixture(scope="module")
def installed(lab, tmp_path_factory):
    (host,), folder, hub = lab.hosts, tmp_path_factory.mktemp("units"), lab.network.gateway
    token = secrets.token_hex(32)
    yard = Yard(folder, BOATYARD_URL=f"http://{host.address}:8440", BOATYARD_TOKEN=token)
    # On all of the hub's addresses, since its services reach each other over loopback.
    temporal = [programs.temporal(), "server", "start-dev", "--headless", "--ip=0.0.0.0"]
    temporal += TEMPORAL_TUNING[2:]
    with process(lab.network.in_hub(*temporal), yard.env, folder / "temporal.log"):
        units.install(lab, host, folder)
        configure(
            host,
            "boatyard",
            TEMPORAL_ADDRESS=f"{hub}:7233",
            BOATYARD_HEALTH_INTERVAL="off",
            PYTHONPATH=units.PLUG_INS,
        )
        configure(host, "server", BOATYARD_TOKEN=token, SERVER_OPTIONS="--host 0.0.0.0 --port 8440")
        yield yard


@pytest.fixture
def host(lab, installed):
    """The journals are printed, which pytest shows only for a failure."""
    yield lab.hosts[0]
    print(lab.hosts[0].run("journalctl --no-pager --lines=150 --unit='boatyard-*'", check=False))


@pytest.fixture
def cluster(host, installed):
    cluster = MemoryCluster(installed, "units")
    cluster.world = WorldOnHost(host, cluster.name)
    return cluster


def wait_until_ready(host, yard):
    probe = "curl --silent --fail --output /dev/null http://127.0.0.1:{}/readyz && echo yes"
    for port in (9440, 9441):
        ready = probe.format(port)
        until(lambda ready=ready: host.run(ready, check=False), f"port {port}", PATIENCE)
    until(lambda: answers(f"{yard.api.url}/readyz"), "the API", PATIENCE)


def test_the_server_and_the_worker_create_a_cluster(host, installed, cluster):
    host.run("systemctl enable --now boatyard-server boatyard-worker")
    wait_until_ready(host, installed)
    cluster.apply()
    assert list(cluster.nodes("ready").values()) == [True] * 4


def test_the_agent_enrols(host, installed):
    installed.run("site", "create", "lab", "--allow", f"{host.address}:22")
    token = installed.run("site", "token", "lab").stdout.strip()
    configure(host, "agent", BOATYARD_URL="http://127.0.0.1:8440", BOATYARD_ENROLMENT_TOKEN=token)
    Unit(host, "agent").systemctl("enable", "--now")
    until(lambda: "Connected as" in Unit(host, "agent").journal, "the agent", PATIENCE)
    # The agent says so at the server's welcome, a moment before the server records the tunnel.
    until(lambda: installed.json("site", "list")[0]["online"], "the site to be online", PATIENCE)
    configure(host, "agent", BOATYARD_ENROLMENT_TOKEN="")


@pytest.mark.parametrize("role", ROLES)
def test_each_runs_confined(host, role):
    pid = Unit(host, role).pid
    lines = host.run(f"cat /proc/{pid}/status").splitlines()
    status = {name.rstrip(":"): values for name, *values in map(str.split, lines)}
    assert "0" not in status["Uid"]
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])
    assert int(*status["CapBnd"], 16) == 0
    options = host.run(f"findmnt --task {pid} --noheadings --output VFS-OPTIONS --mountpoint /")
    assert options.split()[-1].startswith("ro")


def test_all_come_back_from_a_kill_and_the_agent_needs_no_token(host, installed):
    everyone, agent = [Unit(host, role) for role in ROLES], Unit(host, "agent")
    before, connections = [unit.pid for unit in everyone], agent.journal.count("Connected as")
    assert all(before)
    host.run(f"kill -KILL {' '.join(map(str, before))}")
    until(lambda: all(unit.pid not in (0, *before) for unit in everyone), "all three", PATIENCE)
    wait_until_ready(host, installed)
    until(lambda: agent.journal.count("Connected as") > connections, "the agent", PATIENCE)
    assert [each["name"] for each in installed.json("list")] == ["units"]


def test_all_stop_by_themselves_in_mid_upgrade_and_the_upgrade_goes_on(host, installed, cluster):
    held = f"drain {cluster.worker(2)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    host.run("systemctl stop boatyard-agent boatyard-server boatyard-worker")
    for role in ROLES:
        # Had systemd lost patience, this would be `failed` and `timeout`.
        assert Unit(host, role).show("ActiveState", "Result") == ["inactive", "success"]
    # 1 is an exit, which a death by the signal is not.
    assert Unit(host, "worker").show("ExecMainCode", "ExecMainStatus") == ["1", "0"]

    cluster.world.clear(held)
    host.run("systemctl start boatyard-server boatyard-worker")
    installed.wait(upgrade, "succeeded")
    assert len(cluster.installs()) == 4


def test_a_wrong_setting_stops_the_server_for_good_with_its_name(host):
    server = Unit(host, "server")
    configure(host, "server", BOATYARD_TOKEN="short")
    server.systemctl("restart")
    until(lambda: server.show("ActiveState") == ["failed"], "the server to give up", PATIENCE)
    until(lambda: "BOATYARD_TOKEN has fewer" in server.journal, "its complaint")
