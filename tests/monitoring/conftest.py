import contextlib
import secrets

import httpx
import pytest

from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.worker.launcher import TEMPORAL_TUNING
from tests.support import programs
from tests.support.foreground import answers, process
from tests.support.waiting import until
from tests.support.yard import BOATYARD, Yard


class Watched(Yard):
    """Two servers and a worker, each with metrics and a JSON log at the lowest level."""

    def __init__(self, folder):
        self.port, self.temporal_port, self.other_port, *ports = free_ports(6)
        self.addresses = {
            name: f"{LOOPBACK}:{port}"
            for name, port in zip(("api", "other", "worker"), ports, strict=True)
        }
        super().__init__(
            folder,
            BOATYARD_URL=f"http://{LOOPBACK}:{self.port}",
            BOATYARD_TOKEN=secrets.token_hex(16),
            BOATYARD_LOG_FORMAT="json",
            BOATYARD_LOG_LEVEL="DEBUG",
            TEMPORAL_ADDRESS=f"{LOOPBACK}:{self.temporal_port}",
        )
        self.children = {}

    def ask(self, name, path):
        return httpx.get(f"http://{self.addresses[name]}{path}", trust_env=False, timeout=60)

    @contextlib.contextmanager
    def running(self):
        temporal = [programs.temporal(), "server", "start-dev", "--headless", f"--ip={LOOPBACK}"]
        commands = {
            "temporal": [*temporal, f"--port={self.temporal_port}", *TEMPORAL_TUNING[2:]],
            "worker": [BOATYARD, "worker"],
            "api": [BOATYARD, "server", f"--port={self.port}"],
            "other": [BOATYARD, "server", f"--port={self.other_port}"],
        }
        with contextlib.ExitStack() as stack:
            for name, argv in commands.items():
                env = self.env | {"BOATYARD_METRICS_ADDRESS": self.addresses.get(name, "")}
                self.children[name] = stack.enter_context(process(argv, env, self.home.log(name)))
            for address in self.addresses.values():
                until(lambda: answers(f"http://{address}/readyz"), address)  # noqa: B023
            until(lambda: answers(f"{self.api.url}/readyz?worker=true"), "the API")
            yield self


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    with Watched(tmp_path_factory.mktemp("watched")).running() as yard:
        yield yard
