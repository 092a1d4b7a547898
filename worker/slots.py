"""How many activities a worker takes on. Temporal ranks only those that no worker has taken."""

import asyncio
import time

from temporalio.worker import (
    CustomSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
)

from boatyard.concurrency import woken

HOLDS_SECONDS, TICK_SECONDS = 2, 0.1
# Bounds the worker's memory.
IN_HAND_PER_SLOT = 10


class Slots(CustomSlotSupplier):
    """An activity that has run for a while is waiting for something, and goes on without its slot.

    Otherwise one project's drains, boots or hooks could keep every other step out for hours.
    Temporal calls all but `reserve_slot` from threads of its own.
    """

    def __init__(self, count: int) -> None:
        self._count, self._loop = count, asyncio.get_running_loop()
        self._held: dict[SlotPermit, float | None] = {}
        """With when its activity began, if it has one yet."""
        self._slotless: set[SlotPermit] = set()
        self._line, self._freed = asyncio.Lock(), asyncio.Event()
        self._tick_at = 0.0

    def free(self) -> int:
        """Safe to call from any thread."""
        return self._count - sum(began is not None for began in list(self._held.values()))

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        async with self._line:
            while len(self._held) >= self._count:
                await woken(self._freed, self._tick_at - time.monotonic())
                if (late := time.monotonic() - self._tick_at) >= 0:
                    self._tick_at = time.monotonic() + TICK_SECONDS
                    # A late tick means that steps are slow for want of processor: more would harm.
                    if late < TICK_SECONDS / 2:
                        self._unseat_oldest()
            permit = SlotPermit()
            self._held[permit] = None
            return permit

    def try_reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit | None:
        """This would let an activity past the queue, and so past its rank."""
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        self._loop.call_soon_threadsafe(self._begin, ctx.permit)

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._release, ctx.permit)

    def _begin(self, permit: SlotPermit) -> None:
        if permit in self._held:
            self._held[permit] = time.monotonic()

    def _release(self, permit: SlotPermit) -> None:
        self._slotless.discard(permit)
        self._held.pop(permit, None)
        self._freed.set()

    def _unseat_oldest(self) -> None:
        if len(self._slotless) >= self._count * (IN_HAND_PER_SLOT - 1):
            return
        due = time.monotonic() - HOLDS_SECONDS
        if permit := next((p for p, began in self._held.items() if began and began < due), None):
            del self._held[permit]
            self._slotless.add(permit)
