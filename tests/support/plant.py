"""An installation as in production: any number of servers and workers, behind one address."""

import asyncio
import contextlib
import secrets
import socket
import subprocess

from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.store import Store
from boatyard.worker.launcher import TEMPORAL_TUNING
from tests.support import programs
from tests.support.foreground import answers, process
from tests.support.memory import MemoryCluster
from tests.support.sites import Middle
from tests.support.waiting import until
from tests.support.yard import BOATYARD, Yard, clean_environment


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def running_temporal(folder, *flags):
    """Gives its address. It keeps nothing on disk."""
    (port,) = free_ports(1)
    argv = [programs.temporal(), "server", "start-dev", "--headless", f"--ip={LOOPBACK}"]
    argv += [f"--port={port}", *TEMPORAL_TUNING[2:], *flags]
    with process(argv, clean_environment(), folder / "temporal.log"):
        until(lambda: "Server:" in (folder / "temporal.log").read_text(), "Temporal")
        yield f"{LOOPBACK}:{port}"


class Balancer(Middle):
    """Leads to the first of `ports` that listens."""

    def __init__(self):
        self.ports = []
        super().__init__()

    async def _destination(self, reader, writer):
        return next(((LOOPBACK, port) for port in self.ports if listens(port)), None)


class Plant(Yard):
    """It shares a Temporal with others, so it has a task queue and names of its own."""

    def __init__(self, folder, temporal, **settings):
        self.name, self.balancer, self.children = f"p{secrets.token_hex(3)}", Balancer(), []
        usual = {
            "BOATYARD_URL": f"http://{LOOPBACK}:{self.balancer.port}",
            "BOATYARD_TOKEN": secrets.token_hex(16),
            "BOATYARD_MASTER_KEY": secrets.token_hex(16),
            "BOATYARD_DATABASE_URL": f"sqlite:///{folder}/store.db",
            "BOATYARD_TASK_QUEUE": self.name,
            "TEMPORAL_ADDRESS": temporal,
        }
        super().__init__(folder, **usual | settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            child.kill()
            child.wait()
        self.balancer.__exit__()

    def worker(self, **env):
        return self._spawn(["worker"], env)

    def server(self, **env):
        (port,) = free_ports(1, self.balancer.ports)
        self.balancer.ports.append(port)
        child = self._spawn(["server", f"--port={port}"], env)
        child.port, child.url = port, f"http://{LOOPBACK}:{port}"
        return child

    def ready(self):
        """Once every process that was not stopped does its work."""

        def works(child):
            assert child.poll() is None, child.log.read_text()
            if hasattr(child, "url"):
                return answers(f"{child.url}/readyz?worker=true")
            return "is polling" in child.log.read_text()

        for child in self.children:
            if child.returncode is None:
                until(lambda child=child: works(child), child.log.name, seconds=240)

    def describe(self, name, **spec):
        return MemoryCluster(self, f"{self.name}-{name}", **spec)

    def in_store(self, use):
        async def opened():
            keys = (self.env["BOATYARD_DATABASE_URL"], self.env["BOATYARD_MASTER_KEY"])
            with contextlib.closing(await Store.open(*keys)) as store:
                return await use(store)

        return asyncio.run(opened())

    def _spawn(self, arguments, env):
        log = self.folder / f"{arguments[0]}{len(self.children)}.log"
        with log.open("w") as output:
            child = subprocess.Popen(
                [BOATYARD, *arguments], env=self.env | env, stdout=output, stderr=output
            )
        child.log = log
        self.children.append(child)
        return child


def stop(child):
    child.terminate()
    assert child.wait(120) == 0, child.log.read_text()
    assert "Traceback" not in child.log.read_text(), child.log.read_text()
