"""The state of an in-memory cluster. It is kept in a file, so it outlives a worker."""

import asyncio
import contextlib
import os
import signal
import time

from boatyard.errors import BoatyardError, Passing

# Tests import this as a part of their package, and Boatyard as a module of a plug-in.
if __package__:
    from tests.memory import memory_journal as journal
else:
    import memory_journal as journal


class World:
    """Faults are keyed by `call` or `call node`:

    - `hold`: the call waits until the fault is cleared.
    - `fail`: it fails for good, until cleared.
    - `flake`: it fails once with a passing error, before it has any effect.
    - `lose-reply`: it takes effect, and then fails once with a passing error.
    - `crash`: it takes effect, and then the worker is killed, once.

    With `silent` in its state, a look at the cluster hangs until a real API client would give up.

    `traps` gives faults by how many changes come first, whichever they are. If there is a list of
    `moments`, it gains the state after each change.
    """

    def __init__(self, home, cluster):
        self.file = home.folder("memory") / f"{cluster}.json"

    def read(self):
        return journal.copy(self.peek())

    def peek(self):
        """As `read`, but not a copy, and so not to be changed."""
        return journal.latest(self.file)

    def edit(self):
        return journal.rewriting(self.file)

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
        return [call for call in self.peek()["calls"] if call.split()[0] in kinds]

    def cordoned(self):
        return sorted(name for name, node in self.peek()["nodes"].items() if node["cordoned"])

    def fault(self, call, node):
        faults = self.peek()["faults"]
        key = next((key for key in (f"{call} {node}", call) if key in faults), None)
        return key, faults.get(key)

    @contextlib.asynccontextmanager
    async def change(self, call, node="", watcher=None):
        """One changing call, which is logged and may be made to go wrong."""
        self._spring_trap(call, node)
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
        with journal.amending(self.file) as state:
            yield state
            state["calls"].append(f"{call} {node}".strip())
            if "moments" in state:
                seen = {table: dict(state[table]) for table in journal.TABLES}
                seen |= {"members": state["members"], "call": state["calls"][-1]}
                state["moments"].append(journal.copy(seen))
        if fault == "lose-reply":
            raise Passing(f"The reply to {call} was lost.")
        if fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)

    def _spring_trap(self, call, node):
        if not self.peek().get("traps"):
            return
        with self.edit() as state:
            traps = state["traps"]
            if due := next((trap for trap in traps if trap["after"] <= 0), None):
                traps.remove(due)
                state["faults"][f"{call} {node}"] = due["fault"]
                state["sprung"].append(due | {"at": time.time(), "place": f"{call} {node}"})
            for trap in traps:
                trap["after"] -= 1
