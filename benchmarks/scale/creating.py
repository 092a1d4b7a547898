"""Creating many one-node clusters, all asked for at once."""

import contextlib
import statistics
import time
from dataclasses import dataclass

from benchmarks.scale.figures import Figures
from benchmarks.scale.stack import OLD, Stack, moment, require_built, running, shares, turns_of

FIRST_WITHIN, ALL_WITHIN, MOST_MEGABYTES, MOST_RATIO = 60, 600, 400, 1.3
SMALL_TURNS = 3


@dataclass(frozen=True)
class Burst:
    first: float
    last: float
    megabytes: float
    spent: dict[str, float]


def create_many(stack: Stack, count: int) -> Burst:
    """No request waits for an earlier create, so any pacing is Boatyard's own."""
    with stack.weighing_the_worker() as weights:
        began, before = time.time(), stack.processor_seconds()
        started = [stack.start_create() for _ in range(count)]
        ends = [moment(stack.finish(each)["endedAt"]) - began for each in started]
        spent = stack.spent_since(before)
    for cluster in stack.clusters[-count:]:
        require_built(cluster, 1, OLD)
    return Burst(min(ends), max(ends), max(weights), spent)


def measure(
    figures: Figures, count: int, turns: int, interval: int, keeper: contextlib.ExitStack
) -> Stack:
    """Each turn has a new stack. The last is left running, with its `count` clusters."""
    tenth, small, large = max(count // 10, 1), list[Burst](), list[Burst]()
    rounds = max(turns, SMALL_TURNS)

    def take_turn(stack: Stack, size: int) -> Burst:
        burst = create_many(stack, size)
        remark = f"the first in {burst.first:.1f} s, the worker at {burst.megabytes:.0f} MB"
        figures.show(f"a turn of {size} creates", burst.last, "s", remark)
        return burst

    # In turns, since the machine's speed drifts.
    for left in range(rounds, 0, -1):
        with running(interval) as stack:
            small.append(take_turn(stack, tenth))
        if left <= turns:
            with contextlib.ExitStack() as passing:
                stack = (passing if left > 1 else keeper).enter_context(running(interval))
                large.append(take_turn(stack, count))
    each = {}
    for size, bursts in ((tenth, small), (count, large)):
        times = [burst.last / size for burst in bursts]
        each[size] = statistics.median(times)
        figures.show(f"time per cluster, of {size}", each[size], "s", turns_of(times))
        spent = bursts[-1].spent
        what = "  processor time for each"
        figures.show(what, sum(spent.values()) / size, "s", shares(spent, size))
    figures.judge(f"creating {count} clusters", each[count] * count, "s", ALL_WITHIN)
    figures.judge("the first of them", max(b.first for b in large), "s", FIRST_WITHIN)
    figures.judge(
        "the worker at its largest", max(b.megabytes for b in large), "MB", MOST_MEGABYTES
    )
    ratio = each[count] / each[tenth]
    figures.judge(f"time per cluster, {count} against {tenth}", ratio, "times", MOST_RATIO)
    return stack
