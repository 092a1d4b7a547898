"""A route as a proxy or a port on loopback, for clients and programs. It leads to one address."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from http import HTTPStatus

from boatyard.errors import BoatyardError
from boatyard.ports import Route, RouteFailed
from boatyard.transport.sites import wire

LOOPBACK = "127.0.0.1"


@contextlib.asynccontextmanager
async def proxy_to(route: Route | None, host: str, port: int) -> AsyncIterator[str | None]:
    """Its URL. A refusal's reason phrase says why, and has status 403 if that will not pass."""

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        assert route
        with contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            if not (await reader.readuntil(b"\r\n\r\n")).startswith(b"CONNECT "):
                return
            try:
                far = await asyncio.open_connection(sock=await route.open(host, port))
            except (RouteFailed, BoatyardError) as error:
                is_final = isinstance(error, RouteFailed) and error.forbidden
                status = HTTPStatus.FORBIDDEN if is_final else HTTPStatus.BAD_GATEWAY
                writer.write(_answer(status, str(error).rstrip(".")))
            else:
                writer.write(_answer(HTTPStatus.OK, "OK"))
                await wire.splice((reader, writer), far)

    if route is None:
        yield None
        return
    async with wire.listening(LOOPBACK, 0, handle) as near:
        yield f"http://{LOOPBACK}:{near}"


@contextlib.asynccontextmanager
async def port_to(route: Route, host: str, port: int) -> AsyncIterator[int]:
    """For one connection, whose far part is opened first: RouteFailed is the caller's to see."""
    far = await asyncio.open_connection(sock=await route.open(host, port))
    unused = [far]

    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if unused:
            await wire.splice((reader, writer), unused.pop())

    with contextlib.closing(far[1]):
        async with wire.listening(LOOPBACK, 0, handle) as near:
            yield near


def _answer(status: HTTPStatus, reason: str) -> bytes:
    return f"HTTP/1.1 {status.value} {' '.join(reason.split())}\r\n\r\n".encode("ascii", "replace")
