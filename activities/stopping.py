"""A worker that is stopping ends its waits early. Each goes on elsewhere, as after any slice."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from temporalio import activity


async def rest(seconds: float) -> bool:
    """Sleep, unless the worker is stopping. True if it is."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await activity.wait_for_worker_shutdown()
    return activity.is_worker_shutdown()


@contextlib.asynccontextmanager
async def slice_of(seconds: float | None) -> AsyncIterator[asyncio.Timeout]:
    """`asyncio.timeout`, which also expires when the worker begins to stop."""

    async def expire_on_stop() -> None:
        await activity.wait_for_worker_shutdown()
        if not timer.expired():
            timer.reschedule(asyncio.get_running_loop().time())

    async with asyncio.timeout(seconds) as timer:
        watching = asyncio.create_task(expire_on_stop())
        try:
            yield timer
        finally:
            watching.cancel()
