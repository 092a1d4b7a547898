"""Runs the API until a signal, and then leaves without anyone noticing."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import Awaitable, Callable
from datetime import timedelta

import uvicorn
from starlette.types import ASGIApp

LOOK_SECONDS = 0.05
# For sockets to close, which is all that is left by then.
CLOSING_SECONDS = 1
log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    """Uvicorn alone would close the tunnels first, under the requests that use them."""

    def __init__(
        self, app: ASGIApp, grace: timedelta, hand_over: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__(
            uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=CLOSING_SECONDS)
        )
        self._grace, self._hand_over = grace.total_seconds(), hand_over

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn raises the signal again at the end, which would make a clean stop look like none.
        signal.signal(signal.SIGTERM, lambda *_: None)
        await super().serve(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for listening in self.servers:
            listening.close()
        log.info("Stopping. Requests in hand have %g s to finish", self._grace)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._grace):
                await asyncio.gather(self._finish_requests(), self._hand_over())
        await super().shutdown(sockets)

    async def _finish_requests(self) -> None:
        connections = self.server_state.connections
        # A websocket's has no cycle of request and response.
        requests = {each for each in connections if hasattr(each, "cycle")}
        for each in requests:
            each.shutdown()
        while requests & connections and not self.force_exit:
            await asyncio.sleep(LOOK_SECONDS)
