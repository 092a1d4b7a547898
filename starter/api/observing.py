"""Gives each request an id, a line in the log, and a count by its route."""

import logging
import os
import re
import time
from http import HTTPMethod

from fastapi import status
from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from boatyard.telemetry import logs

HEADER, GIVEN_ID = "X-Request-Id", re.compile(r"[\w.-]{1,64}", re.ASCII)
REQUESTS = Counter("boatyard_api_requests", "Requests to the API.", ["method", "route", "status"])
DURATION = Histogram(
    "boatyard_api_request_duration_seconds",
    "Until the answer began.",
    ["route"],
    buckets=(0.025, 0.1, 0.25, 1, 2.5, 10, 60),
)
PROBES = ("/healthz", "/readyz")
log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        given = Headers(scope=scope).get(HEADER, "")
        request_id = given if GIVEN_ID.fullmatch(given) else os.urandom(8).hex()
        logs.begin(request_id=request_id)
        began, answered = time.monotonic(), scope["type"] != "http"

        async def answer(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                MutableHeaders(scope=message)[HEADER] = request_id
                _tell(scope, message["status"], time.monotonic() - began)
            await send(message)

        try:
            await self.app(scope, receive, answer)
        except Exception:
            if not answered:
                _tell(scope, status.HTTP_500_INTERNAL_SERVER_ERROR, time.monotonic() - began)
            raise


def _tell(scope: Scope, code: int, seconds: float) -> None:
    """Never the path or the query: a stranger chooses those, and they may hold a secret."""
    route = getattr(scope.get("route"), "path", "none")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    REQUESTS.labels(method, route, code).inc()
    DURATION.labels(route).observe(seconds)
    if code >= status.HTTP_500_INTERNAL_SERVER_ERROR and route not in PROBES:
        level = logging.WARNING
    else:
        is_routine = method in ("GET", "HEAD") and code < status.HTTP_400_BAD_REQUEST
        level = logging.DEBUG if is_routine or route in PROBES else logging.INFO
    fields = {"event": "request", "status": code, "seconds": round(seconds, 3)}
    log.log(level, "%s %s", method, route, extra={"fields": fields})
