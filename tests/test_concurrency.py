import asyncio

import pytest

from boatyard.concurrency import to_the_end


async def test_a_cancellation_waits_for_the_call_in_flight():
    began, release, ended = asyncio.Event(), asyncio.Event(), []

    async def call():
        began.set()
        await release.wait()
        ended.append(True)

    task = asyncio.create_task(to_the_end(call()))
    await began.wait()
    task.cancel()
    asyncio.get_running_loop().call_soon(release.set)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert ended == [True]
