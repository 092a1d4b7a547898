"""What a fleet costs that is only being checked, when a tenth of it does not answer.

Cluster API's creates slowed as its fleet grew, since its periodic checks used up what requested
work needed: https://github.com/kubernetes-sigs/cluster-api/issues/8052
"""

import statistics
import time

from benchmarks.scale.creating import create_many
from benchmarks.scale.figures import Figures
from benchmarks.scale.stack import (
    OLD,
    Stack,
    moment,
    require,
    require_built,
    running,
    shares,
    turns_of,
)
from tests.support.memory import MemoryCluster

FEW, CREATES, LISTS = 10, 9, 5
MOST_PERCENT, MOST_RATIO, LIST_WITHIN = 10, 1.5, 1
# The creates that are timed on the small fleet fit in here, just before a round.
LEAD_SECONDS = 20


def measure(figures: Figures, stack: Stack) -> None:
    """Three rounds pass: the first reads certificates, and the last has creates beside it."""
    fleet, interval = list(stack.clusters), stack.interval
    silent, lead = _silence_a_tenth(fleet), min(LEAD_SECONDS, interval / 3)
    first = (time.time() // interval + 1) * interval
    second, third = first + interval, first + 2 * interval

    # One whole interval, which ends in time to prepare for the third round.
    _sleep_until(second - interval / 3)
    before = stack.processor_seconds()
    _sleep_until(third - interval / 3)
    spent = stack.spent_since(before)
    checks = _require_checked(stack, fleet, silent, second)
    figures.show(
        f"a round of {len(fleet)} checks", max(checks) - second, "s", "until the last began"
    )
    percent = sum(spent.values()) / interval * 100
    figures.judge(f"{len(fleet)} idle clusters, of one core", percent, "%", MOST_PERCENT)
    print(" ", shares(spent, interval, "%", 100))

    lists = [_time_list(stack, len(fleet)) for _ in range(LISTS)]
    figures.judge("boatyard list", statistics.median(lists), "s", LIST_WITHIN)
    print(" ", turns_of(lists))
    _compare_creates(figures, stack, lead)


def _compare_creates(figures: Figures, stack: Stack, lead: float) -> None:
    """As a round begins, which is the worst time; and with few clusters before and after that."""
    count = len(stack.clusters)
    with running(stack.interval) as small:
        create_many(small, FEW)
        _silence_a_tenth(small.clusters)
        begins = ((time.time() + lead) // stack.interval + 1) * stack.interval
        _sleep_until(begins - lead)
        few = _time_creates(small, CREATES // 2)
        _sleep_until(begins)
        many = _time_creates(stack, CREATES)
        _sleep_until(begins + stack.interval / 3)
        between = _time_creates(stack, CREATES)
        few += _time_creates(small, CREATES - len(few))
    usual = statistics.median(few)
    figures.show(f"a create among {FEW} clusters", usual, "s")
    for when, times in (("during a round", many), ("between rounds", between)):
        seconds = statistics.median(times)
        figures.show(f"a create among {count}, {when}", seconds, "s")
        figures.judge(f"  against {FEW}, {when}", seconds / usual, "times", MOST_RATIO)


def _silence_a_tenth(fleet: list[MemoryCluster]) -> set[str]:
    for cluster in fleet[::10]:
        with cluster.world.edit() as state:
            state["silent"] = True
    return {cluster.name for cluster in fleet[::10]}


def _require_checked(
    stack: Stack, fleet: list[MemoryCluster], silent: set[str], since: float
) -> list[float]:
    """When each was checked. A round that skipped clusters would look cheap."""
    listed, times = {each["name"]: each for each in stack.api.get("/clusters")}, []
    for name in (cluster.name for cluster in fleet):
        phase, health = listed[name]["phase"], listed[name]["health"]
        times.append(moment(health["checkedAt"]) if health["checkedAt"] else 0)
        require(times[-1] >= since - 2, f"The round passed {name} by.")
        expected = ("unreachable", "critical") if name in silent else ("ready", "healthy")
        require((phase, health["result"]) == expected, f"{name} is {phase}, and {health}.")
    return times


def _time_list(stack: Stack, count: int) -> float:
    began = time.perf_counter()
    printed = stack.yard.run("list").stdout
    seconds = time.perf_counter() - began
    require(len(printed.splitlines()) == count + 1, f"`list` does not show {count} clusters.")
    return seconds


def _time_creates(stack: Stack, count: int) -> list[float]:
    """From the request, since the API checks and plans before it records an operation."""
    times = []
    for _ in range(count):
        began = time.time()
        times.append(moment(stack.finish(stack.start_create(), pause=0.5)["endedAt"]) - began)
        require_built(stack.clusters[-1], 1, OLD)
    return times


def _sleep_until(then: float) -> None:
    time.sleep(max(then - time.time(), 0))
