"""Bytes between the parts: the relay's short messages, and joining two streams."""

import asyncio
import contextlib
import hashlib
import hmac
import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, Protocol

from boatyard.concurrency import together

MOVE = "move"
"""The text with which a server that is stopping asks an agent for a tunnel to another."""
CHUNK = 1 << 17
Message = dict[str, Any]
Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]


class Reader(Protocol):
    async def read(self, n: int, /) -> bytes: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> None: ...
    def write_eof(self) -> None: ...
    def close(self) -> None: ...
    async def drain(self) -> None: ...


def framed(**message: object) -> bytes:
    body = json.dumps(message).encode()
    return len(body).to_bytes(2) + body


async def unframed(read: Callable[[int], Awaitable[bytes]]) -> Message:
    """It reads no byte past the message, since what follows is the caller's."""

    async def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := await read(size - len(data))):
                raise ConnectionResetError
            data += more
        return data

    message = json.loads(await exactly(int.from_bytes(await exactly(2))))
    if not isinstance(message, dict):
        raise ValueError
    return message


def proof(secret: str, challenge: object, host: object, port: object) -> str:
    """Only who can read the store, and has the master key, knows a tunnel's secret."""
    asked = json.dumps([challenge, host, port]).encode()
    return hmac.new(secret.encode(), asked, hashlib.sha256).hexdigest()


async def splice(near: tuple[Reader, Writer], far: tuple[Reader, Writer]) -> None:
    async def copy(reader: Reader, writer: Writer) -> None:
        while data := await reader.read(CHUNK):
            writer.write(data)
            await writer.drain()
        writer.write_eof()

    # Each end learns of a failure as it would on any network: its connection closes.
    with contextlib.closing(far[1]), contextlib.suppress(Exception):
        await together([copy(near[0], far[1]), copy(far[0], near[1])])


@contextlib.asynccontextmanager
async def listening(host: str, port: int, handle: Handler) -> AsyncIterator[int]:
    """Gives the port. Its connections end with the block."""
    handlers: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        handlers.add(handler := asyncio.create_task(handle(reader, writer)))
        handler.add_done_callback(handlers.discard)
        handler.add_done_callback(lambda _: writer.close())

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    # Its connections inherit this, which asyncio sets only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = await asyncio.start_server(accept, sock=listener, backlog=1024)
    try:
        yield listener.getsockname()[1]
    finally:
        server.close()
        for handler in handlers:
            handler.cancel()
        await asyncio.gather(*handlers, return_exceptions=True)


async def over_messages(
    receive: Callable[[], Awaitable[bytes]],
    send: Callable[[bytes], Awaitable[None]],
    use: Callable[[socket.socket], Coroutine[Any, Any, None]],
) -> None:
    """Lend a websocket to `use` as a socket, until either ends. Empty bytes are its end."""
    ours, theirs = socket.socketpair()
    reader, writer = await asyncio.open_connection(sock=ours)

    async def inwards() -> None:
        with contextlib.suppress(OSError):
            while data := await receive():
                writer.write(data)
                await writer.drain()

    async def outwards() -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(CHUNK):
                await send(data)

    tasks = [asyncio.create_task(each) for each in (use(theirs), inwards(), outwards())]
    try:
        for done in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            done.result()
    finally:
        writer.transport.abort()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
