"""Gives a drain one slice of an activity's time, and what it must remember between slices."""

import asyncio
import time
from collections.abc import Collection, Sequence

from boatyard.activities.stopping import slice_of
from boatyard.activities.work import LONGEST_SLICE, SHORTEST_SLICE, Work
from boatyard.concurrency import alongside
from boatyard.model.state import Node
from boatyard.model.tasks import Waiting
from boatyard.ports import ClusterApi
from boatyard.spec import DrainPolicy, Taint

CLOCKS_KEPT = 200
IDLE_SECONDS = 1.8


class Slice:
    """The `Drainer` of an activity."""

    def __init__(self, work: Work, *, machine_is_off: bool) -> None:
        self.work, self.machine_is_off = work, machine_is_off
        self.operation = work.operation.uid
        self.clocks = dict(work.task.clocks)
        self._origin = time.monotonic() - work.task.waited
        self._news_at = time.monotonic()

    @property
    def token(self) -> str:
        return self.work.token

    def note(self, waiting_for: str) -> None:
        if waiting_for != self.work.waiting_for:
            self._news_at = time.monotonic()
        self.work.note(waiting_for)

    async def guard(self) -> None:
        await self.work.guard()

    def waited(self, part: str) -> float:
        now = time.monotonic() - self._origin
        # Put back last, so that those in use are the ones that are kept.
        began = self.clocks[part] = self.clocks.pop(part, now)
        return now - began

    async def will_mark(self) -> None:
        await self.work.store.marks.record(self.work.record.uid, self.operation)

    async def let_go(
        self, workload: str, up: Collection[str], wanted: Sequence[str], keep: int
    ) -> list[str]:
        return await self.work.store.departures.let_go(self.operation, workload, up, wanted, keep)

    async def end_when_idle(self, timer: asyncio.Timeout) -> None:
        """A drain that is moving is not cut off early, since it must then list everything again."""
        last = time.monotonic() + LONGEST_SLICE
        await asyncio.sleep(min(max(self.work.task.waited, SHORTEST_SLICE), LONGEST_SLICE))
        while (left := min(self._news_at + IDLE_SECONDS, last) - time.monotonic()) > 0:
            await asyncio.sleep(left)
        if not timer.expired():
            timer.reschedule(asyncio.get_running_loop().time())

    def remainder(self) -> Waiting:
        return Waiting(
            waiting_for=self.work.waiting_for or "",
            waited=time.monotonic() - self._origin,
            clocks=dict(list(self.clocks.items())[-CLOCKS_KEPT:]),
        )


async def drain(
    work: Work, api: ClusterApi, node: Node, taints: Sequence[Taint] = ()
) -> Waiting | None:
    drainer = Slice(work, machine_is_off=not node.ready and await _is_off(work, node))
    drainer.note(work.waiting_for or f"pods to leave {node.name}")
    # Each part of a drain has a deadline of its own, which it keeps itself.
    try:
        async with slice_of(None) as timer:
            draining = api.drain(node, policy_of(work), drainer, taints)
            await alongside(draining, drainer.end_when_idle(timer))
    except TimeoutError:
        if not timer.expired():
            raise
        return drainer.remainder()
    return None


def policy_of(work: Work) -> DrainPolicy:
    return work.operation.request.drain_policy(work.record.spec)


async def _is_off(work: Work, node: Node) -> bool:
    machine = await work.store.machines.named(work.record.uid, node.name)
    instance = await work.cluster.instance(machine) if machine else None
    return instance is not None and not instance.powered
