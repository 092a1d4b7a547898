"""The cluster's one address, in front of whichever API servers are ready."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path

from boatyard.processes.listening import LOOPBACK
from boatyard.providers.local.health import answers
from boatyard.providers.local.layout import Layout, loopback_url

CHECK_SECONDS = 1


class Balancer:
    def __init__(self, layout: Callable[[], Layout], pki: Path) -> None:
        self.layout, self.pki = layout, pki
        self.ready: list[int] = []
        self.clients: dict[asyncio.StreamWriter, int] = {}

    async def run(self) -> None:
        async with await asyncio.start_server(self._serve, LOOPBACK, self.layout().port):
            while True:
                await self._check()
                await asyncio.sleep(CHECK_SECONDS if self.ready else 0.2)

    async def _check(self) -> None:
        machines = self.layout().machines.values()
        ports = [
            m.control.api_port for m in machines if m.powered and m.control and m.control.voting
        ]
        results = await asyncio.gather(
            *(answers(f"{loopback_url(port)}/readyz", self.pki) for port in ports)
        )
        self.ready = [port for port, ready in zip(ports, results, strict=True) if ready]
        # An API server that has lost its etcd keeps its connections, so move its clients on.
        for client, port in list(self.clients.items()):
            if self.ready and port not in self.ready:
                client.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            if not self.ready:
                await self._check()
            for port in self.ready:
                try:
                    answer, request = await asyncio.open_connection(LOOPBACK, port)
                except OSError:
                    continue
                self.clients[writer] = port
                await asyncio.gather(_pipe(reader, request), _pipe(answer, writer))
                del self.clients[writer]
                return


async def _pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.closing(sink), contextlib.suppress(OSError):
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
