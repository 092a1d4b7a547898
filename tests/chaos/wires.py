"""Proxies on loopback that lose an answer after its request took effect, or repeat a request."""

import contextlib
import contextvars
import http.client
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import grpc

from boatyard.processes.listening import LOOPBACK
from tests.chaos.faults import AT_A_COMMIT, AT_TEMPORAL, AT_THE_API, KILLS
from tests.scale_out.gateway import Gateway
from tests.support.sites import Middle

# PostgreSQL's CommandComplete messages. The statements themselves are hidden once prepared.
WROTE = re.compile(rb"C\0\0\0.(INSERT|UPDATE|DELETE) [0-9 ]+\0", re.DOTALL)
ENDED = re.compile(rb"C\0\0\0.(COMMIT|ROLLBACK)\0", re.DOTALL)
CHANGING = ("Start", "Signal", "RequestCancel", "Respond")
_transaction = contextvars.ContextVar("transaction")


class DatabaseWire(Middle):
    """Its traps spring when a write is committed, and before the writer hears so."""

    def __init__(self, port, traps, rig):
        self.far_port, self.traps, self.rig = port, traps, rig
        super().__init__()

    async def _destination(self, reader, writer):
        _transaction.set(SimpleNamespace(sent=b"", wrote=False))
        return LOOPBACK, self.far_port

    async def _copy(self, reader, writer):
        is_request = writer.get_extra_info("peername") == (LOOPBACK, self.far_port)

        async def read(size):
            data = await reader.read(size)
            if is_request:
                _transaction.get().sent += data
            return data if is_request or self._passes(data) else b""

        await super()._copy(SimpleNamespace(read=read), writer)

    def _passes(self, reply):
        this, fault = _transaction.get(), None
        this.wrote = this.wrote or bool(WROTE.search(reply))
        if ended := ENDED.search(reply):
            if this.wrote and ended[1] == b"COMMIT":
                fault = self.traps.spring(AT_A_COMMIT, this.sent, "a commit", self._may)
            this.sent, this.wrote = b"", False
        if fault and fault.kind in KILLS:
            self.rig.strike(fault.kind.removeprefix("kill "))
        return not (fault and "postgres" in fault.kind)

    def _may(self, fault):
        return fault.kind not in KILLS or self.rig.is_up(fault.kind.removeprefix("kill "))


class TemporalWire(Gateway):
    """A task that a poll has taken is an effect too, so its answer may be lost."""

    barred = ()

    def __init__(self, folder, temporal, traps):
        self.traps = traps
        super().__init__(folder, temporal)

    def forward(self, method, request, context):
        reply, name, fault = (
            super().forward(method, request, context),
            method.rpartition("/")[2],
            None,
        )
        if name.startswith(CHANGING):
            fault = self.traps.spring(AT_TEMPORAL, request, name)
        elif name.startswith("Poll"):
            fault = self.traps.spring(["temporal lose-reply"], reply, name)
        if fault and fault.kind == "temporal repeat":
            return super().forward(method, request, context)
        if fault:
            context.abort(grpc.StatusCode.UNAVAILABLE, "connection reset by peer")
        return reply


class ApiWire(ThreadingHTTPServer):
    """Its traps know a request by its idempotency key. A repeat races the original."""

    daemon_threads = True

    def __init__(self, port, traps):
        self.far_port, self.traps = port, traps
        super().__init__((LOOPBACK, 0), _Relay)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        key, traps = self.headers.get("Idempotency-Key", "").encode(), self.server.traps
        with contextlib.suppress(OSError, http.client.HTTPException), ThreadPoolExecutor() as pool:
            first = pool.submit(self._ask, body)
            if repeat := traps.spring(AT_THE_API[1:], key, self.path):
                struck, repeat.at = repeat.at, None
                answer, content = self._ask(body)
                # If neither was heard, it stays set for the client's next try.
                repeat.at = struck if min(answer.status, first.result()[0].status) < 300 else None
            else:
                answer, content = first.result()
            if answer.status < 300 and traps.spring(AT_THE_API[:1], key, self.path):
                return
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def _ask(self, body):
        link = http.client.HTTPConnection(LOOPBACK, self.server.far_port, timeout=600)
        with contextlib.closing(link):
            link.request(self.command, self.path, body, dict(self.headers))
            answer = link.getresponse()
            return answer, answer.read()
