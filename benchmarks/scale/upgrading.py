"""Upgrading one large cluster, at the default pace of one node at a time."""

import asyncio
import statistics
from collections import Counter
from dataclasses import dataclass

from temporalio.client import Client

from benchmarks.scale.figures import Figures
from benchmarks.scale.stack import (
    NEW,
    require,
    require_built,
    running,
    seconds_of,
    shares,
    turns_of,
)

MOST_EVENTS, MOST_RATIO = 10_000, 1.3


@dataclass(frozen=True)
class Upgrade:
    seconds: float
    spent: dict[str, float]
    histories: list[int]
    """The length of each on the stack, the create's included."""


def upgrade(nodes: int, interval: int, max_unavailable: str | None) -> Upgrade:
    with running(interval) as stack:
        stack.finish(stack.start_create(workers=nodes - 1))
        cluster, before = stack.clusters[0], stack.processor_seconds()
        pace = ["--max-unavailable", max_unavailable] if max_unavailable else []
        operation = stack.finish(cluster.start("upgrade", "--to", NEW, *pace), pause=2)
        spent = stack.spent_since(before)
        require_built(cluster, nodes, NEW)
        for call in ("drain", "installed"):
            done = Counter(each.split()[1] for each in cluster.world.calls(call))
            require(len(done) == nodes, f"Only {len(done)} of {nodes} nodes had the call {call}.")
        histories = asyncio.run(_histories(stack.yard.temporal_address, nodes))
        return Upgrade(seconds_of(operation), spent, histories)


def measure(
    figures: Figures, nodes: int, turns: int, interval: int, max_unavailable: str | None
) -> None:
    tenth = max(nodes // 10, 1)
    runs: dict[int, list[Upgrade]] = {tenth: [], nodes: []}
    # The small one before and after each large one, since the machine's speed drifts.
    for size in [tenth, nodes] * turns + [tenth]:
        runs[size].append(done := upgrade(size, interval, max_unavailable))
        remark = f"the longest history has {max(done.histories)} events"
        figures.show(f"a turn of {size} nodes", done.seconds, "s", remark)
    each = {}
    for size, upgrades in runs.items():
        times, spent = [one.seconds / size for one in upgrades], upgrades[-1].spent
        each[size] = statistics.median(times)
        figures.show(f"time per node, of {size}", each[size], "s", turns_of(times))
        what = "  processor time for each"
        figures.show(what, sum(spent.values()) / size, "s", shares(spent, size))
    longest = max(length for one in runs[nodes] for length in one.histories)
    figures.judge("the longest history", longest, "events", MOST_EVENTS)
    ratio = each[nodes] / each[tenth]
    figures.judge(f"time per node, {nodes} against {tenth}", ratio, "times", MOST_RATIO)


async def _histories(address: str, nodes: int) -> list[int]:
    """Temporal lists a run's length only once it has noted its end, a moment after."""
    client, query = await Client.connect(address), 'WorkflowType != "sweep"'
    for _ in range(60):
        runs = [run async for run in client.list_workflows(query)]
        children = sum(run.workflow_type == "upgrade-node" for run in runs)
        if children == nodes and all(run.close_time for run in runs):
            break
        await asyncio.sleep(0.5)
    require(all(run.history_length for run in runs), "Temporal still has a run open.")
    require(children == nodes, f"Temporal knows of {children} nodes' upgrades, and not {nodes}.")
    return [run.history_length for run in runs]
