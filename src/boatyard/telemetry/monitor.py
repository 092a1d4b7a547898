"""Serves /metrics, /healthz and /readyz from a thread, which answers even if the loop is stuck."""

import asyncio
import contextlib
import errno
import logging
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from http import HTTPStatus
from typing import Any

from prometheus_client import Gauge, Histogram, MetricsHandler, disable_created_metrics

from boatyard import __version__
from boatyard.errors import BoatyardError, Passing, Refused
from boatyard.telemetry.address import SETTING, Address

PULSE_SECONDS, STUCK_SECONDS, READY_SECONDS = 1, 30, 4
BUILD = Gauge("boatyard_build_info", "One for each running process.", ["role", "version"])
READY = Gauge("boatyard_ready", "Whether /readyz would answer 200.")
LAG = Histogram(
    "boatyard_event_loop_lag_seconds",
    "How late the process comes to what is due.",
    buckets=(0.01, 0.1, 0.5, 1, 5, 30),
)
# A server's. Without Temporal it still gives statuses, kubeconfigs and bundles, and takes agents.
WITHOUT_TEMPORAL = "/readyz?temporal=false"
Check = Callable[[], Coroutine[Any, Any, object]]
log = logging.getLogger(__name__)


class Monitor:
    """A process is alive from its start, and ready only while it is `serving`."""

    def __init__(self, *, is_served: bool = False) -> None:
        self.is_served = is_served
        self.chores: list[Callable[[], None]] = []
        """Done at each pulse."""
        self._due: float | None = None
        self._ready: Callable[[bool], None] | None = None
        self._alive: Callable[[], None] | None = None

    def start_pulse(self) -> None:
        moment = time.monotonic()
        if self._due is not None:
            LAG.observe(max(moment - self._due, 0))
        self._due = moment + PULSE_SECONDS
        asyncio.get_running_loop().call_later(PULSE_SECONDS, self.start_pulse)
        for chore in self.chores:
            chore()

    @contextlib.contextmanager
    def serving(
        self,
        ready: Check,
        alive: Callable[[], None] | None = None,
        *,
        without_temporal: Check | None = None,
    ) -> Iterator[None]:
        """Each check raises what is wrong. `alive` is for what a restart would mend."""
        loop = asyncio.get_running_loop()

        def ask(temporal: bool) -> None:
            check = ready if temporal else without_temporal or ready
            answer = asyncio.run_coroutine_threadsafe(check(), loop)
            try:
                answer.result(READY_SECONDS)
            except TimeoutError:
                answer.cancel()
                raise Passing(f"The process did not answer within {READY_SECONDS}s.") from None

        self._ready, self._alive = ask, alive
        try:
            yield
        finally:
            self._ready = self._alive = None

    def require_alive(self) -> None:
        if self._due is not None and (late := time.monotonic() - self._due) > STUCK_SECONDS:
            raise Passing(f"The event loop has been stuck for {late:.0f}s. Restart the process.")
        if alive := self._alive:
            alive()

    def require_ready(self, *, temporal: bool = True) -> None:
        self.require_alive()
        if not (ready := self._ready):
            raise Passing("The process is starting or stopping.")
        ready(temporal)

    def is_ready(self) -> bool:
        try:
            self.require_ready()
        except BoatyardError:
            return False
        return True


@contextlib.contextmanager
def monitored(role: str, address: Address | None) -> Iterator[Monitor]:
    """With no address, nothing listens."""
    monitor = Monitor(is_served=address is not None)
    if address is None:
        yield monitor
        return
    disable_created_metrics()  # type: ignore[no-untyped-call]
    BUILD.labels(role, __version__).set(1)
    READY.set_function(monitor.is_ready)
    try:
        server = _Server(address, monitor)
    except OSError as error:
        cause = "the port is taken" if error.errno == errno.EADDRINUSE else error.strerror
        raise Refused(
            f"Metrics cannot be served on {address}: {cause}. "
            f"Choose another address with --metrics-address or {SETTING}."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        log.info("Metrics and health are served on %s", address)
        try:
            yield monitor
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: Address, monitor: Monitor) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self.checks: dict[str, Callable[[], None]] = {
            "/healthz": monitor.require_alive,
            "/readyz": monitor.require_ready,
            WITHOUT_TEMPORAL: partial(monitor.require_ready, temporal=False),
        }
        super().__init__((address.host, address.port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        log.warning("A request for metrics or health failed", exc_info=True)


class _Handler(MetricsHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        # A probe that has given up is no news.
        with contextlib.suppress(ConnectionError):
            if path == "/metrics":
                super().do_GET()
            elif check := self.server.checks.get(self.path) or self.server.checks.get(path):
                try:
                    check()
                except BoatyardError as error:
                    self._answer(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
                else:
                    self._answer(HTTPStatus.OK, "ok")
            else:
                self._answer(HTTPStatus.NOT_FOUND, "Ask for /metrics, /healthz or /readyz.")

    def _answer(self, status: HTTPStatus, text: str) -> None:
        body = f"{text}\n".encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
