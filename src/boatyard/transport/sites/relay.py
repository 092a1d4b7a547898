"""An API server's part: it holds agents' tunnels, and lets Boatyard's other processes use them.

Until the first agent connects, it listens on nothing and asks nothing of the store.
"""

import asyncio
import contextlib
import hmac
import logging
import os
import secrets
import socket
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from boatyard.concurrency import to_the_end, woken
from boatyard.decide.sites.allowing import Allowance, place_of
from boatyard.errors import BadInput, BoatyardError, Passing, explain
from boatyard.model.sites import AgentRecord, SiteRecord, Tunnel
from boatyard.ports import RouteFailed
from boatyard.store.tunnels import Tunnels
from boatyard.transport.sites import wire

if TYPE_CHECKING:
    from boatyard.transport.ssh.carrier import NearEnd

RENEW_SECONDS, REQUEST_SECONDS = 1, 30
MOVE_SECONDS, LOOK_SECONDS = 10, 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Held:
    site: SiteRecord
    tunnel: Tunnel
    end: "NearEnd"
    allowance: Allowance
    users: set[asyncio.StreamWriter] = field(default_factory=set)


class Relay:
    def __init__(self, shelf: Tunnels, host: str) -> None:
        self._shelf, self._host, self._id = shelf, host, secrets.token_hex(8)
        self._port = chosen_port()
        self._held: dict[str, _Held] = {}
        self._place: tuple[str, int] | None = None
        self._starting, self._news = asyncio.Lock(), asyncio.Event()
        self.leaving = asyncio.Event()
        self._running = contextlib.AsyncExitStack()

    async def hold(self, site: SiteRecord, agent: AgentRecord, link: socket.socket) -> None:
        """Until the tunnel ends, or the store no longer has it."""
        from boatyard.transport.ssh.carrier import NearEnd, TunnelLost

        host, port = await self._start()
        names = {"id": secrets.token_hex(8), "agent_id": agent.id, "secret": secrets.token_hex(32)}
        tunnel = Tunnel(**names, host=host, port=port)
        try:
            end = await NearEnd.over(link)
        except TunnelLost:
            return
        held = _Held(site, tunnel, end, Allowance(site.settings.allow))
        try:
            await to_the_end(self._shelf.open(site, tunnel, self._id))
            self._held[tunnel.id] = held
            log.info("Agent %s of site %s/%s is connected", agent.id, site.project, site.name)
            await end.closed()
        finally:
            self._held.pop(tunnel.id, None)
            end.close()
            for user in held.users:
                user.transport.abort()
            with contextlib.suppress(Passing):
                await to_the_end(self._shelf.close(tunnel.id))

    async def hand_over(self) -> None:
        """Have the agents dial again, and wait until each site has a tunnel to another server."""
        self.leaving.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MOVE_SECONDS):
                for held in list(self._held.values()):
                    while held.tunnel.id in self._held and not await self._has_heir(held.site):
                        await asyncio.sleep(LOOK_SECONDS)

    async def _has_heir(self, site: SiteRecord) -> bool:
        tunnels = await self._shelf.to(site.project, site.name)
        return any((each.host, each.port) != self._place for each in tunnels)

    def review(self) -> None:
        """Look at the store now, and not at the next tick."""
        self._news.set()

    async def aclose(self) -> None:
        await self._running.aclose()

    async def _start(self) -> tuple[str, int]:
        async with self._starting:
            if self._place is None:
                try:
                    host = await asyncio.to_thread(_advertised, self._host)
                    listening = wire.listening(self._host, self._port, self._serve)
                    self._place = host, await self._running.enter_async_context(listening)
                except OSError as error:
                    raise Passing(
                        f"The API cannot open its relay: {explain(error)} "
                        "Check its BOATYARD_RELAY_HOST and BOATYARD_RELAY_PORT."
                    ) from None
                self._running.callback(asyncio.create_task(self._keep()).cancel)
            return self._place

    async def _keep(self) -> None:
        while True:
            await woken(self._news, RENEW_SECONDS)
            held = dict(self._held)
            try:
                kept = await self._shelf.renew(self._id, list(held)) if held else set()
            except BoatyardError as error:
                log.warning("%s", error)
                continue
            for gone in held.keys() - kept:
                held[gone].end.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A challenge; a request with its proof; an answer; and then the connection's own bytes."""
        from boatyard.transport.ssh.carrier import TunnelLost

        with contextlib.suppress(OSError, ValueError, RecursionError, TunnelLost):
            writer.write(wire.framed(challenge=(challenge := secrets.token_hex(16))))
            asked = await asyncio.wait_for(wire.unframed(reader.read), REQUEST_SECONDS)
            held = self._held.get(str(asked.get("tunnel")))
            host, port = asked.get("host", ""), asked.get("port", 0)
            wanted = wire.proof(held.tunnel.secret, challenge, host, port) if held else ""
            given = str(asked.get("proof")).encode()
            if not (held and hmac.compare_digest(wanted.encode(), given)):
                return
            held.users.add(writer)
            try:
                await self._carry(held, host, port, reader, writer)
            except RouteFailed as error:
                writer.write(wire.framed(error=str(error), forbidden=error.forbidden))
            finally:
                held.users.discard(writer)

    async def _carry(
        self,
        held: _Held,
        host: str,
        port: int,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        if not port:
            await held.end.ping()
            writer.write(wire.framed())
            return
        if not held.allowance.may_permit(host, port):
            cause = f"site {held.site.name} does not allow {place_of(host, port)}"
            raise RouteFailed(cause, forbidden=True)
        far = await held.end.open(host, port)
        writer.write(wire.framed())
        await wire.splice((reader, writer), far)


def chosen_port() -> int:
    text = os.environ.get("BOATYARD_RELAY_PORT", "").strip() or "0"
    if not (text.isascii() and text.isdecimal() and int(text) < 1 << 16):
        raise BadInput(f"BOATYARD_RELAY_PORT is {text!r}. Write a port, or leave it unset.")
    return int(text)


def _advertised(listening_on: str) -> str:
    if given := os.environ.get("BOATYARD_RELAY_HOST", "").strip():
        return given
    is_everywhere = listening_on in ("", "0.0.0.0", "::")
    return socket.gethostbyname(socket.gethostname()) if is_everywhere else listening_on
