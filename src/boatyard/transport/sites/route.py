"""`Route` through an agent, for workers and for the API's own reads."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from dataclasses import dataclass

from boatyard.decide.sites.allowing import place_of
from boatyard.errors import SiteOffline
from boatyard.model.sites import Tunnel
from boatyard.ports import RouteFailed
from boatyard.store.tunnels import Tunnels
from boatyard.transport.sites import wire

RELAY_SECONDS = 15
# For a line that is slow. The relay itself hangs up sooner if the tunnel is silent.
ANSWER_SECONDS = 90


@dataclass(frozen=True)
class SiteRoute:
    """Everyone uses the oldest tunnel that answers, so only the loss of that one disturbs them."""

    shelf: Tunnels
    project: str
    name: str

    async def open(self, host: str, port: int) -> socket.socket:
        for tunnel in await self.shelf.to(self.project, self.name):
            if link := await _through(tunnel, host, port):
                return link
        raise RouteFailed(f"site {self.name} is offline")

    async def tunnel(self) -> Tunnel:
        """The one in use, which has just answered; or SiteOffline."""
        known = await self.shelf.to(self.project, self.name)
        for tunnel in known:
            if await answers(tunnel):
                return tunnel
        if known:
            place = place_of(known[-1].host, known[-1].port)
            raise self.offline(f"its agent does not answer through the API server at {place}")
        raise self.offline("no agent of it is connected")

    async def require(self, tunnel: Tunnel) -> None:
        if not await answers(tunnel):
            raise self.offline("its tunnel was cut just now")

    @contextlib.asynccontextmanager
    async def steady(self) -> AsyncIterator[Tunnel]:
        """To a cut tunnel every host looks dead, so what the block saw counts only if it held."""
        tunnel = await self.tunnel()
        try:
            yield tunnel
        except SiteOffline:
            raise
        except Exception:
            await self.require(tunnel)
            raise
        await self.require(tunnel)

    def offline(self, cause: str) -> SiteOffline:
        return SiteOffline(f"Site {self.name} is offline: {cause}.")


async def answers(tunnel: Tunnel) -> bool:
    """All the way to the agent, and back."""
    if link := await _through(tunnel, "", 0):
        link.close()
    return link is not None


async def _through(tunnel: Tunnel, host: str, port: int) -> socket.socket | None:
    """None if the tunnel is gone. RouteFailed is the word of the site."""
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as failing:
        try:
            async with asyncio.timeout(RELAY_SECONDS):
                found = await loop.getaddrinfo(tunnel.host, tunnel.port, type=socket.SOCK_STREAM)
                family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
                link = failing.enter_context(socket.socket(family, proto=socket.IPPROTO_TCP))
                link.setblocking(False)
                await loop.sock_connect(link, address)
                greeting = await wire.unframed(lambda size: loop.sock_recv(link, size))
            async with asyncio.timeout(ANSWER_SECONDS):
                proof = wire.proof(tunnel.secret, greeting.get("challenge"), host, port)
                request = wire.framed(tunnel=tunnel.id, host=host, port=port, proof=proof)
                await loop.sock_sendall(link, request)
                answer = await wire.unframed(lambda size: loop.sock_recv(link, size))
        except (OSError, ValueError):
            return None
        if "error" in answer:
            raise RouteFailed(answer["error"], forbidden=answer["forbidden"])
        failing.pop_all()
    return link
