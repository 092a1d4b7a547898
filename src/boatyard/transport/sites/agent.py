"""The agent: it keeps a tunnel to the API open, and connects to what its site allows."""

import asyncio
import contextlib
import logging
import random
import socket
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from websockets.asyncio.client import ClientConnection

from boatyard.decide.sites.allowing import Allowance, place_of
from boatyard.errors import BadInput, Passing
from boatyard.ports import RouteFailed
from boatyard.transport.sites import wire
from boatyard.transport.sites.dialing import Dialer, Untrusted
from boatyard.transport.sites.identity import NO_TOKEN, Keeping, derived, own_api
from boatyard.transport.ssh.carrier import serve_far_end

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15.0

log = logging.getLogger(__name__)


async def run_agent(dialer: Dialer, keeping: Keeping, token: str, limits: Sequence[str]) -> None:
    """Until the API refuses it. With `limits`, an address must be among those too."""
    own = {"its agent's --allow": Allowance(limits)} if limits else {}
    key, pause, has_connected = "", FIRST_PAUSE, False
    outgoing: set[asyncio.Task[None]] = set()
    while True:
        try:
            key = key or await asyncio.to_thread(keeping.key, token)
            async with contextlib.AsyncExitStack() as tunnel:
                dialing = dialer.connected("tunnel", key, token)
                link, welcome = await tunnel.enter_async_context(dialing)
                if not has_connected:
                    keeping.enrolled(token)
                pause, has_connected, site = FIRST_PAUSE, True, welcome["site"]
                log.info("Connected as agent %s of site %s", welcome["agent"], site)
                allowances = {f"site {site}": Allowance(welcome["allow"]), **own}
                serve = partial(serve_far_end, resolve=partial(_resolve, allowances))
                if await _serve(link, serve, tunnel, outgoing):
                    log.info("The API server is stopping. Connecting to another.")
                    continue
            log.warning("The tunnel has ended. Connecting again.")
        except Passing as error:
            if isinstance(error, Untrusted) and not has_connected:
                raise
            log.warning("%s Trying again.", error)
        await asyncio.sleep(pause * random.uniform(0.5, 1))
        pause = min(pause * 1.6, LONGEST_PAUSE)


async def register(dialer: Dialer, token: str, access: Path) -> None:
    """Hand an account's token to the API, and end. This is a Job's work, not the agent's."""
    if not token:
        raise BadInput(NO_TOKEN)
    bearer, ca = ((access / name).read_text() for name in ("token", "ca.crt"))
    offer = {"place": own_api(), "token": bearer.strip(), "ca": ca}
    async with dialer.connected("registration", derived(bearer, token), token, offer):
        log.info("The cluster is registered")


async def _serve(
    link: ClientConnection,
    serve: Callable[[socket.socket], Coroutine[Any, Any, None]],
    tunnel: contextlib.AsyncExitStack,
    outgoing: set[asyncio.Task[None]],
) -> bool:
    """True if it is asked to move. The tunnel then serves on, in `outgoing`, until it is closed."""
    asked = asyncio.get_running_loop().create_future()

    async def receive() -> bytes:
        while isinstance(message := await link.recv(), str):
            if message != wire.MOVE or asked.done():
                raise Passing(message)
            asked.set_result(None)
        return message

    async def serve_on(rest: contextlib.AsyncExitStack) -> None:
        with contextlib.suppress(Passing):
            async with rest:
                await serving

    serving = asyncio.create_task(wire.over_messages(receive, link.send, serve))
    try:
        await asyncio.wait([serving, asked], return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        serving.cancel()
        raise
    if not asked.done():
        await serving
        return False
    outgoing.add(task := asyncio.create_task(serve_on(tunnel.pop_all())))
    task.add_done_callback(outgoing.discard)
    return True


async def _resolve(allowances: dict[str, Allowance], host: str, port: int) -> list[str]:
    def refusal(who: str) -> RouteFailed:
        log.warning("Refused %r: %s does not allow it", place_of(host, port), who)
        return RouteFailed(f"{who} does not allow {place_of(host, port)}", forbidden=True)

    for who, allowance in allowances.items():
        if not allowance.may_permit(host, port):
            raise refusal(who)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise RouteFailed(f"the agent cannot resolve {host}") from None
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    for who, allowance in allowances.items():
        if not (addresses := [each for each in addresses if allowance.permits(host, each, port)]):
            raise refusal(who)
    return addresses
