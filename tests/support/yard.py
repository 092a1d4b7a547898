"""Drives one Boatyard home through the installed command, as a user does."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import psutil

from boatyard.errors import Passing
from boatyard.home import Home, cache_folder
from boatyard.processes.units import Units
from boatyard.starter.cli.connection import Api, cluster_path
from boatyard.worker.stack import GROUP, Stack
from tests.support import programs
from tests.support.isolation import isolated
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
BOATYARD = str(Path(sys.executable).with_name("boatyard"))
ENDED = ("succeeded", "failed", "canceled")


def clean_environment(**settings):
    """The caller's Boatyard, Temporal and clouds stay out of reach; download settings do not."""
    shared = ("BOATYARD_CHANNEL", "BOATYARD_PROGRAMS")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in shared or not name.startswith(("BOATYARD_", "TEMPORAL_", "KUBECONFIG"))
    }
    inherited.pop("CI", None)
    # A sweep would use up the faults that tests inject, so only a spec that asks for it gets one.
    usual = {"BOATYARD_CACHE": str(cache_folder()), "BOATYARD_HEALTH_INTERVAL": "off"}
    usual["BOATYARD_STOP_GRACE"] = "1s"
    return isolated(inherited) | usual | settings


class Yard:
    def __init__(self, folder, **settings):
        self.folder, self.home = folder, Home(folder / "my home 100%")
        usual = {"BOATYARD_HOME": str(self.home.path), "PYTHONPATH": str(ROOT / "tests" / "memory")}
        self.env = clean_environment(**usual | settings)
        self.printed, self.closed_histories = [], {}

    def run(self, *arguments, status=0, stdin="", **env):
        done = subprocess.run(
            [BOATYARD, *map(str, arguments)],
            env=self.env | env,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        done.text = done.stdout + done.stderr
        if "kubeconfig" not in arguments:
            self.printed.append(done.text)
        assert done.returncode == status, done.text
        assert "Traceback" not in done.text or "--debug" in arguments
        return done

    def spawn(self, *arguments, **env):
        return subprocess.Popen(
            [BOATYARD, *map(str, arguments)],
            env=self.env | env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def json(self, *arguments, **how):
        return json.loads(self.run(*arguments, "-o", "json", **how).stdout)

    @property
    def api(self):
        if url := self.env.get("BOATYARD_URL"):
            return Api(url, self.env["BOATYARD_TOKEN"])
        return Api(Stack.of(self.home).api, self.home.token, self.home)

    @property
    def temporal_address(self):
        return self.env.get("TEMPORAL_ADDRESS") or Stack.of(self.home).temporal

    def temporal(self, *arguments):
        """Temporal's own CLI, with no help from Boatyard."""
        argv = [programs.temporal(), *arguments, f"--address={self.temporal_address}"]
        done = subprocess.run(argv, env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def signal(self, operation, name, *data):
        given = [f"--input={json.dumps(each)}" for each in data]
        self.temporal("workflow", "signal", "-w", operation["workflowId"], "--name", name, *given)

    def process(self, unit, group=GROUP):
        return Units(self.home).runs(group)[unit].process

    def processes(self):
        units = Units(self.home)
        runs = [run for group in units.groups() for run in units.runs(group).values()]
        return [
            process for process in [units.supervisor, *(run.process for run in runs)] if process
        ]

    def kill(self, unit):
        victim = self.process(unit)
        os.kill(victim.pid, signal.SIGKILL)
        until(lambda: self.process(unit) not in (None, victim), f"another {unit}")

    @contextlib.contextmanager
    def suspended(self, unit):
        """Never in the middle of a write to the store, which would lock everyone else out."""
        process = psutil.Process(self.process(unit).pid)
        try:
            with contextlib.closing(sqlite3.connect(self.home.path / "boatyard.db", 60)) as db:
                db.execute("BEGIN IMMEDIATE")
                process.suspend()
                until(lambda: process.status() == psutil.STATUS_STOPPED, f"{unit} to stop")
            yield
        finally:
            process.resume()

    def look(self, operation):
        """The operation as it is now, or None while the API is down."""
        with contextlib.suppress(Passing):
            return self.api.call_once("GET", f"/operations/{operation['id']}", None)["operation"]

    def wait(self, operation, state=None, holds=lambda _: True):
        def reached():
            seen = self.look(operation)
            fits = seen and state in (None, seen["state"]) and holds(seen)
            assert fits or not seen or seen["state"] not in ENDED, seen
            return fits and seen

        return until(reached, f"{operation['workflowId']} to be {state}", seconds=360)

    def waits_for(self, operation, words):
        return self.wait(operation, holds=lambda seen: words in (seen["waitingFor"] or ""))

    def events(self, operation):
        return [
            event["message"] for event in self.api.get(f"/operations/{operation['id']}")["events"]
        ]


class Handle:
    """One cluster of a yard."""

    project = None

    def __init__(self, yard, name, provider, version, control=1, workers=3, **spec):
        self.yard, self.name = yard, name
        pools = [
            {"name": "control", "roles": ["etcd", "control-plane"], "count": control},
            {"name": "workers", "roles": ["worker"], "count": workers},
        ]
        self.spec = {"provider": provider, "version": version, "pools": pools, **spec}

    @property
    def file(self):
        path = self.yard.folder / f"{self.name}.json"
        metadata = {"name": self.name} | ({"project": self.project} if self.project else {})
        header = {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": metadata}
        path.write_text(json.dumps(header | {"spec": self.spec}, indent=1))
        return path

    def worker(self, number):
        return f"{self.name}-workers-{number}"

    def control(self, number):
        return f"{self.name}-control-{number}"

    def apply(self, *arguments, **how):
        return self.yard.run("apply", "-f", self.file, *arguments, **how)

    def set_up(self):
        """Create it for a test of something else. `apply` takes a second to load the models."""
        document = json.loads(self.file.read_text())
        self.yard.wait(self.yard.api.post("/operations/apply", {"spec": document}), "succeeded")
        return self

    def run(self, command, *arguments, **how):
        return self.yard.run(*command.split(), self.name, *self._where, *arguments, **how)

    def json(self, command, *arguments, **how):
        return self.yard.json(*command.split(), self.name, *self._where, *arguments, **how)

    @property
    def _where(self):
        return ["--project", self.project] if self.project else []

    def start(self, command, *arguments):
        return self.json(command, *arguments, "--no-wait", "--yes")

    def status(self):
        return self.yard.api.get(cluster_path(self.project or "default", self.name))

    def nodes(self, key):
        return {node["name"]: node[key] for node in self.status()["nodes"]}

    def cordoned(self):
        return [name for name, cordoned in self.nodes("cordoned").items() if cordoned]
