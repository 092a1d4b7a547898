"""The two ends of a site's tunnel: SSH's direct-tcpip channels, each with its own flow control.

It runs inside a websocket whose ends have proved themselves already, so SSH itself proves nothing.
"""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from typing import Any, Self

import asyncssh

from boatyard.ports import RouteFailed
from boatyard.transport.ssh import hush
from boatyard.transport.ssh.forwarding import Far
from boatyard.transport.ssh.login import forbidden, reason

Resolve = Callable[[str, int], Awaitable[list[str]]]
"""Gives the addresses that may be tried, or raises RouteFailed."""
CONNECT_SECONDS = 20
# A quarter of the usual, since on a slow line all else queues behind what a transfer has in flight.
WINDOW = 1 << 19
BOTH_ENDS: dict[str, Any] = {
    "config": None,
    "gss_host": None,
    "encryption_algs": ["aes128-gcm@openssh.com"],
    "compression_algs": None,
    "keepalive_interval": 5,
    "keepalive_count_max": 3,
    "login_timeout": 60,
}


class TunnelLost(Exception):
    pass


class NearEnd:
    """The API's."""

    def __init__(self, connection: asyncssh.SSHClientConnection) -> None:
        self._connection = connection

    @classmethod
    async def over(cls, link: socket.socket) -> Self:
        hush()
        try:
            connection = await asyncssh.connect(
                "agent",
                sock=link,
                username="boatyard",
                known_hosts=None,
                client_keys=None,
                agent_path=None,
                x509_trusted_certs=None,
                x509_trusted_cert_paths=None,
                **BOTH_ENDS,
            )
        except (asyncssh.Error, OSError):
            raise TunnelLost from None
        return cls(connection)

    async def open(self, host: str, port: int) -> Far:
        try:
            return await self._connection.open_connection(host, port, window=WINDOW)
        except (asyncssh.Error, OSError) as error:
            if not isinstance(error, asyncssh.ChannelOpenError) or self._connection.is_closed():
                raise TunnelLost from None
            said = "".join(filter(str.isprintable, error.reason[:300]))
            raise RouteFailed(said, forbidden=forbidden(error)) from None

    async def ping(self) -> None:
        """With no time limit: keep-alives end a tunnel that is silent, and not a slow one."""
        with contextlib.suppress(RouteFailed):
            # The agent refuses port 0 at once.
            await self.open("", 0)

    def close(self) -> None:
        self._connection.abort()

    async def closed(self) -> None:
        await self._connection.wait_closed()


async def serve_far_end(link: socket.socket, resolve: Resolve) -> None:
    """The agent's, until the tunnel ends."""
    hush()
    try:
        connection = await asyncssh.run_server(
            link,
            server_factory=lambda: _FarEnd(resolve),
            server_host_keys=[asyncssh.generate_private_key("ssh-ed25519")],
            **BOTH_ENDS,
        )
    except (asyncssh.Error, OSError):
        return
    try:
        await connection.wait_closed()
    finally:
        connection.abort()


class _FarEnd(asyncssh.SSHServer):
    """Whatever it does not override is refused: shells, files, listeners and Unix sockets."""

    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._connection = conn

    def begin_auth(self, username: str) -> bool:
        return False

    def connection_requested(
        self, dest_host: str, dest_port: int, orig_host: str, orig_port: int
    ) -> Any:
        if not 0 < dest_port < 1 << 16:
            return False
        channel = self._connection.create_tcp_channel(window=WINDOW)
        return channel, self._connect(dest_host, dest_port)

    async def _connect(self, host: str, port: int) -> object:
        cause, code = "it has no address", asyncssh.OPEN_CONNECT_FAILED
        try:
            for address in (addresses := await self._resolve(host, port)):
                try:
                    async with asyncio.timeout(CONNECT_SECONDS / len(addresses)):
                        return await self._connection.forward_connection(address, port)
                except (asyncssh.ChannelOpenError, TimeoutError) as error:
                    cause = reason(error)
        except RouteFailed as error:
            cause = str(error)
            code = asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED if error.forbidden else code
        raise asyncssh.ChannelOpenError(code, cause)
