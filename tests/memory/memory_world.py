"""The state of an in-memory cluster. It is kept in a file, so it outlives a worker."""

import asyncio
import contextlib
import json
import os
import signal

from filelock import FileLock

from boatyard.errors import BoatyardError, Passing
from boatyard.home import write_private

EMPTY = {"machines": {}, "nodes": {}, "members": [], "data": {}, "calls": [], "faults": {}}


class World:
    """Faults are keyed by `call` or `call node`:

    - `hold`: the call waits until the fault is cleared.
    - `fail`: it fails for good, until cleared.
    - `flake`: it fails once with a passing error, before it has any effect.
    - `lose-reply`: it takes effect, and then fails once with a passing error.
    - `crash`: it takes effect, and then the worker is killed, once.
    """

    def __init__(self, home, cluster):
        self.file = home.folder("memory") / f"{cluster}.json"

    def read(self):
        return json.loads(self.file.read_text() if self.file.exists() else json.dumps(EMPTY))

    @contextlib.contextmanager
    def edit(self):
        with FileLock(f"{self.file}.lock", poll_interval=0.002):
            state = self.read()
            yield state
            write_private(self.file, json.dumps(state))

    def inject(self, key, fault):
        with self.edit() as state:
            state["faults"][key] = fault

    def clear(self, key):
        with self.edit() as state:
            del state["faults"][key]

    def set_machine(self, name, **facts):
        with self.edit() as state:
            state["machines"][name].update(facts)

    def calls(self, *kinds):
        return [call for call in self.read()["calls"] if call.split()[0] in kinds]

    def cordoned(self):
        return sorted(name for name, node in self.read()["nodes"].items() if node["cordoned"])

    def fault(self, call, node):
        faults = self.read()["faults"]
        key = next((key for key in (f"{call} {node}", call) if key in faults), None)
        return key, faults.get(key)

    @contextlib.asynccontextmanager
    async def change(self, call, node="", watcher=None):
        """One changing call, which is logged and may be made to go wrong."""
        if self.fault(call, node)[1] == "hold":
            with self.edit() as state:
                state["calls"].append(f"held {call} {node}".strip())
            if watcher:
                watcher.note(f"the test to release {call} {node}")
            while self.fault(call, node)[1] == "hold":
                await asyncio.sleep(0.05)
        key, fault = self.fault(call, node)
        if fault == "fail":
            raise BoatyardError(f"{call} of {node} failed, as injected.")
        if fault:
            self.clear(key)
        if fault == "flake":
            raise Passing(f"{call} flaked.")
        with self.edit() as state:
            yield state
            state["calls"].append(f"{call} {node}".strip())
        if fault == "lose-reply":
            raise Passing(f"The reply to {call} was lost.")
        if fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
