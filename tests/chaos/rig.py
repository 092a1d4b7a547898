"""An installation whose every process may be killed, and is then started again."""

import contextlib
import shutil
import subprocess
import sys
import threading
import time

import psycopg
from psycopg.rows import namedtuple_row

from boatyard.client import Client
from boatyard.errors import Passing
from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.processes.units import Units
from boatyard.worker.launcher import TEMPORAL_TUNING
from tests.chaos.faults import Traps
from tests.chaos.wires import ApiWire, DatabaseWire, TemporalWire
from tests.lab.background import repeatedly
from tests.support import programs
from tests.support.foreground import answers, process
from tests.support.plant import Plant, listens
from tests.support.postgres import running_postgres
from tests.support.receiver import SECRET, Receiver, store_credential
from tests.support.waiting import until

PATIENCE = 600


class Rig(Plant):
    """One worker and one server, so that a kill cannot fall on an idle one.

    Its own settings lead straight to each part. Only Boatyard and `client` go through the wires.
    """

    def __init__(self, folder):
        self.api_port, self.temporal_port = free_ports(2)
        super().__init__(folder, f"{LOOPBACK}:{self.temporal_port}")
        self.balancer.ports.append(self.api_port)
        self.traps, self.parts, self.deaths = Traps(), {}, []
        self._up, self._link, self._asking = set(), None, threading.Lock()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            enter = stack.enter_context
            self.postgres = enter(running_postgres())
            url = self.env["BOATYARD_DATABASE_URL"] = self.postgres.new_database()
            database = enter(DatabaseWire(self.postgres.port, self.traps, self))
            temporal = enter(TemporalWire(self.folder, self.temporal_address, self.traps))
            wired_url = url.replace(f":{self.postgres.port}/", f":{database.port}/")
            self._wired = temporal.settings | {"BOATYARD_DATABASE_URL": wired_url}
            front = enter(ApiWire(self.api_port, self.traps))
            self.client = enter(Client(front.url, self.api.token, project="default", retries=60))
            stack.callback(shutil.copy, self.postgres.log, self.folder / "postgres.log")
            self.receiver = enter(Receiver())
            stack.callback(lambda: self._link and self._link.close())
            stack.callback(super().__exit__)
            self.parts["postgres"] = self.postgres.server
            for name in ("temporal", "worker", "api"):
                self._start(name)
            enter(repeatedly(self._keep, every=0.1))
            self.await_all()
            store_credential(self, "chat", "webhook", url=self.receiver.url, secret=SECRET)
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def supervise(self):
        """What the processes of a `local` cluster need. They are never killed."""
        argv = [sys.executable, "-m", "boatyard.worker.supervisor", str(self.home.path)]
        units = Units(self.home)
        self.stack.enter_context(process(argv, self.env, self.folder / "supervisor.log"))
        until(lambda: units.supervisor, "the supervisor")

    def tell(self, news):
        line = f"{time.strftime('%T')} {news}"
        print(line, flush=True)
        with (self.folder / "story.log").open("a") as log:
            print(line, file=log)

    def is_up(self, name):
        return name in self._up and self.parts[name].poll() is None

    def await_all(self):
        until(lambda: all(map(self.is_up, self.parts)), "every process to be up", PATIENCE)

    def strike(self, name):
        self._up.discard(name)
        (self.postgres if name == "postgres" else self.parts[name]).kill()

    def rows(self, query, *values):
        """Straight from PostgreSQL, as soon as it is there."""

        def ask():
            with self._asking, contextlib.suppress(psycopg.OperationalError):
                if not self._link or self._link.closed:
                    url = self.env["BOATYARD_DATABASE_URL"]
                    self._link = psycopg.connect(url, autocommit=True, row_factory=namedtuple_row)
                return [self._link.execute(query, values).fetchall()]

        return until(ask, "PostgreSQL", PATIENCE)[0]

    def in_store(self, use):
        def ask():
            with contextlib.suppress(Passing):
                return [Plant.in_store(self, use)]

        return until(ask, "the store", PATIENCE)[0]

    def _start(self, name):
        if name == "postgres":
            self.parts[name] = self.postgres.server = self.postgres.spawn()
        elif name == "temporal":
            argv = [programs.temporal(), "server", "start-dev", "--headless", f"--ip={LOOPBACK}"]
            argv += [f"--port={self.temporal_port}", f"--db-filename={self.folder}/temporal.db"]
            with (self.folder / "temporal.log").open("a") as log:
                self.parts[name] = subprocess.Popen(
                    [*argv, *TEMPORAL_TUNING], env=self.env, stdout=log, stderr=log
                )
            self.children.append(self.parts[name])
        else:
            arguments = ["worker"] if name == "worker" else ["server", f"--port={self.api_port}"]
            self.parts[name] = self._spawn(arguments, self._wired)

    def _keep(self):
        """As systemd would. One that had come up must not end unless it is killed."""
        for name, child in self.parts.items():
            if (status := child.poll()) is not None:
                if name in self._up and status != -9:
                    self.deaths.append(f"The {name} ended by itself, with status {status}.")
                self._up.discard(name)
                self._start(name)
            elif name not in self._up and self._answers(name) and child.poll() is None:
                self._up.add(name)

    def _answers(self, name):
        if name == "worker":
            return "is polling" in self.parts[name].log.read_text()
        if name == "api":
            return answers(f"http://{LOOPBACK}:{self.api_port}/readyz")
        return self.postgres.answers() if name == "postgres" else listens(self.temporal_port)
