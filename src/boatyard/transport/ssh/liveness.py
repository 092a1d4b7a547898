"""Tells a dead host from a busy one: however loaded, a kernel accepts a connection at once."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import asyncssh
from asyncssh import SSHClientConnection

from boatyard.transport.ssh.login import unanswered
from boatyard.transport.ssh.pool import link_to
from boatyard.transport.ssh.target import Endpoint
from boatyard.transport.ssh.trouble import Trouble

T = TypeVar("T")
PROMPT_SECONDS = 0.75
KNOCK_SECONDS = 3.25
"""Time for a third try, when two packets are lost."""
BUSY_SECONDS = 25
TICK = 0.25


async def unless_dead(endpoint: Endpoint, work: Coroutine[Any, Any, T]) -> T:
    """`work` must be short, and safe to abandon."""
    task = asyncio.create_task(work)
    knock = None
    try:
        if await _ends(task, PROMPT_SECONDS):
            return task.result()
        knock = asyncio.create_task(_knock(endpoint))
        await asyncio.wait([task, knock], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            knock.result()
        if not await _ends(task, BUSY_SECONDS):
            cause = f"{endpoint.place} accepts connections, but did nothing in {BUSY_SECONDS:g} s."
            raise Trouble(f"{cause} Check the host's load and its disks.", passing=True)
        return task.result()
    finally:
        for each in filter(None, (task, knock)):
            _abandon(each)


async def _knock(endpoint: Endpoint) -> None:
    async def directly() -> None:
        if endpoint.route:
            (await endpoint.route.open(endpoint.address, endpoint.port)).close()
            return
        _, writer = await asyncio.open_connection(endpoint.address, endpoint.port)
        writer.close()

    async def through(jump: SSHClientConnection) -> None:
        channel, _ = await jump.create_connection(
            asyncssh.SSHTCPSession[bytes], endpoint.address, endpoint.port
        )
        channel.close()

    if not endpoint.jump:
        await _promptly(endpoint, directly())
        return
    with link_to(endpoint.jump) as link:
        # Its own login may be slow, which says nothing of the host behind it.
        await unless_dead(endpoint.jump, link.open(lambda _: asyncio.sleep(0)))
        await link.open(lambda jump: _promptly(endpoint, through(jump)))


async def _promptly(endpoint: Endpoint, connecting: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(connecting)
    try:
        if not await _ends(task, KNOCK_SECONDS):
            raise TimeoutError
        task.result()
    except (asyncssh.Error, OSError) as error:
        raise unanswered(endpoint, error) from None
    finally:
        _abandon(task)


async def _ends(task: asyncio.Task[Any], seconds: float) -> bool:
    """Counted in ticks, so that a stall of this process is not held against the host."""
    for _ in range(round(seconds / TICK)):
        if (await asyncio.wait([task], timeout=TICK))[0]:
            return True
    return False


def _abandon(task: asyncio.Task[Any]) -> None:
    task.cancel()
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
