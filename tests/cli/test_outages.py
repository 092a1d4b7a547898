"""The CLI behind a load balancer, one of whose servers has died."""

import contextlib
import http.server
import json
import threading

import pytest

from boatyard.errors import Passing
from boatyard.starter.cli import outages
from boatyard.starter.cli.connection import Api

NEWS = {"operation": {"id": "a", "stalled": None, "stage": "later"}, "events": [1]}


@contextlib.contextmanager
def balancer(*statuses):
    """It answers with these, where None hangs up, and then with NEWS."""
    left = list(statuses)

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if status := left.pop(0) if left else 200:
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(json.dumps(NEWS).encode() if status == 200 else b"<html>")

        do_GET = do_POST = answer

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Api(f"http://127.0.0.1:{server.server_port}", "token")
        server.shutdown()


@pytest.mark.parametrize(
    ("method", "path"), [("GET", "/clusters"), ("POST", "/plans/a"), ("POST", "/operations/a")]
)
def test_what_is_safe_to_repeat_is_repeated(method, path):
    with balancer(None, 502) as api:
        assert api.call(method, path, {}) == NEWS


def test_any_other_change_is_not():
    with balancer(502) as api, pytest.raises(Passing, match="502"):
        api.post("/tokens", {})


def test_only_a_long_silence_is_mentioned(monkeypatch):
    known = {"id": "a", "stalled": None}
    with balancer(None, 503) as api:
        monkeypatch.setattr(outages, "UNMENTIONED_SECONDS", 3600)
        looks = outages.Looks(api, "operation", known)
        assert looks.next(0) == (known, [])
        monkeypatch.setattr(outages, "UNMENTIONED_SECONDS", 0)
        assert "503" in looks.next(0)[0]["stalled"]
        assert looks.next(0) == (NEWS["operation"], [1])
