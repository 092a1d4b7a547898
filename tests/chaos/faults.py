"""The kinds of fault, and traps that set one off at a point in an operation's progress."""

import threading
import time
from dataclasses import dataclass

KILLS = ("kill worker", "kill api", "kill temporal", "kill postgres")
AT_A_COMMIT = (*KILLS, "postgres lose-reply")
AT_TEMPORAL = ("temporal lose-reply", "temporal repeat")
AT_THE_API = ("api lose-reply", "api repeat")
IN_THE_PROVIDER = ("provider flake", "provider lose-reply", "provider crash")
KINDS = (*AT_A_COMMIT, *AT_TEMPORAL, *AT_THE_API, *IN_THE_PROVIDER)
# A kill stalls every cluster of the round, for as long as Temporal takes to notice.
WEIGHTS = dict.fromkeys(KINDS, 4) | dict.fromkeys((*KILLS, "provider crash"), 1)
WEIGHTS |= {"postgres lose-reply": 12, "temporal repeat": 6}


@dataclass
class Fault:
    kind: str
    after: int
    """How many of the operation's commits, calls to Temporal or changes are let through first."""
    at: float | None = None
    """When it struck."""
    place: str = ""

    def landed_in(self, ended_at):
        """A request is struck only once it has taken effect, so its operation exists."""
        return self.at is not None and (self.kind in AT_THE_API or self.at < ended_at)


def drawn(random, kinds, size):
    """For an operation that changes about `size` things."""
    chosen = random.choices(kinds, [WEIGHTS[kind] for kind in kinds], k=3 + min(size // 3, 5))
    return [Fault(kind, _place(random, kind, size)) for kind in chosen]


def _place(random, kind, size):
    # The moment between a request's record and its workflow's start is short, and matters most.
    if kind in AT_THE_API or random.random() < (0.6 if kind == "kill api" else 0.15):
        return 0
    return random.randrange(size if kind in IN_THE_PROVIDER else 6 + 4 * size)


class Traps:
    """Each waits for traffic that holds one of its marks, which are the names of an operation."""

    def __init__(self):
        self._set, self._lock = {}, threading.Lock()

    def lay(self, marks, faults):
        with self._lock:
            self._set[marks] = [[fault.after, fault] for fault in faults]

    def lift(self, marks):
        with self._lock:
            del self._set[marks]

    def spring(self, kinds, traffic, place, may=lambda _: True):
        """Count one step of progress, and give the fault that is due at it, if any."""
        with self._lock:
            ours = [
                trap
                for marks, traps in self._set.items()
                if any(mark in traffic for mark in marks)
                for trap in traps
                if trap[1].kind in kinds and trap[1].at is None
            ]
            due = next((fault for left, fault in ours if left <= 0 and may(fault)), None)
            for trap in ours:
                trap[0] -= 1
            if due:
                due.at, due.place = time.time(), place
            return due
