"""What every request passes before its body is read: who sends it, how often, and how much."""

import math
import os
import re

import limits
from fastapi import status
from fastapi.requests import HTTPConnection
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from boatyard.errors import BadInput, BoatyardError, Forbidden, TooLarge, TooOften, Unidentified
from boatyard.model.access import Caller
from boatyard.starter.api import codec_routes, refusals
from boatyard.starter.api.browsers import Browsers
from boatyard.starter.api.tally import Tally
from boatyard.starter.service.identity import Identities
from boatyard.starter.service.sign_in_settings import SignInSettings
from boatyard.telemetry import logs

MIB = 1 << 20
WEBHOOK = re.compile(r"/v1/projects/[^/]+/gitrepos/[^/]+/webhook")
# These check the keys of agents.
AGENTS = ("/v1/agents/tunnel", "/v1/agents/registration")
# These carry the folders of add-ons.
BULKY = ("/v1/documents", "/v1/plans/documents", "/v1/plans/apply", "/v1/operations/apply")
# Probes and tools reach these by any name, and they tell nothing that is not public.
PUBLIC = ("/healthz", "/readyz", "/openapi.json")
# These set the session's cookie.
CONSOLES = ("/auth/session", "/auth/logout")
# Each of these makes a row in the store for a stranger.
BEGINNINGS, BEGINNING_RATE = ("/auth/login", "/auth/logins"), limits.parse("300/minute")
USUAL_RATE = "6000/minute"
WRONG_TOKENS = limits.parse("30/minute")


class Door:
    """All of /v1 needs a token or a session, except the webhook, which checks a signature."""

    def __init__(
        self,
        app: ASGIApp,
        identities: Identities,
        rate: limits.RateLimitItem,
        settings: SignInSettings,
        tally: Tally,
    ) -> None:
        self.app, self.identities, self.rate = app, identities, rate
        self.settings, self.browsers = settings, Browsers(identities.store, settings)
        self.tally, self.temporal_ui = tally, codec_routes.ui_origin()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        connection, most = HTTPConnection(scope), largest_body(scope["path"])
        connection.state.door = self
        try:
            await self._admit(connection, most)
        except BoatyardError as error:
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": status.WS_1008_POLICY_VIOLATION})
            else:
                answer: JSONResponse = await refusals.answer(connection, error)
                await answer(scope, receive, send)
        else:
            await RequestBodyLimitMiddleware(self.app, most)(scope, receive, send)

    def count_wrong(self, connection: HTTPConnection) -> None:
        """This also limits what a stranger can add to the audit trail."""
        self._count(WRONG_TOKENS, "address", refusals.address_of(connection))

    async def _admit(self, connection: HTTPConnection, most: int) -> None:
        # A route's pattern also takes its path with a newline at the end.
        path, address = connection.scope["path"].rstrip("\n"), refusals.address_of(connection)
        if path in AGENTS and connection.scope["type"] == "websocket":
            self._count(self.rate, "address", address)
        elif path.startswith("/v1/") and not WEBHOOK.fullmatch(path):
            try:
                caller = connection.state.caller = await self._identify(connection)
            except Unidentified:
                # Never before the token is tried, since a whole office may share the address.
                is_guess = "Authorization" in connection.headers
                self._count(WRONG_TOKENS if is_guess else self.rate, "address", address)
                raise
            logs.bind(actor=caller.name)
            self._count(self.rate, "caller", caller.name if caller.token else "")
        else:
            self._count(self.rate, "address", address)
            if path not in PUBLIC and not WEBHOOK.fullmatch(path):
                self.browsers.require_known_host(connection)
            if path in CONSOLES:
                self._require_console(connection)
            elif path in BEGINNINGS:
                self._count(BEGINNING_RATE, "beginnings", address)
        if int(connection.headers.get("Content-Length") or 0) > most:
            raise TooLarge(f"The request is over {most // MIB} MiB, the most that it may have.")

    async def _identify(self, connection: HTTPConnection) -> Caller:
        if "Authorization" not in connection.headers:
            if not (session := await self.browsers.read(connection, "session")):
                raise Unidentified("Sign in, run `boatyard login`, or set BOATYARD_TOKEN.")
            self.browsers.require_known_host(connection)
            if not self._is_temporal_ui(connection):
                self._require_console(connection)
            return await self.identities.of_session(session)
        scheme, _, token = connection.headers.get("Authorization", "").partition(" ")
        given = token.strip() if scheme.lower() == "bearer" else ""
        return await self.identities.of(given, connection.headers.get("Boatyard-User", ""))

    def _is_temporal_ui(self, connection: HTTPConnection) -> bool:
        is_codec = self.temporal_ui and connection.scope["path"] in codec_routes.PATHS
        return bool(is_codec) and connection.headers.get("Origin") == self.temporal_ui

    def _require_console(self, connection: HTTPConnection) -> None:
        try:
            self.browsers.require_console(connection)
        except Forbidden:
            self.count_wrong(connection)
            raise

    def _count(self, rate: limits.RateLimitItem, *who: str) -> None:
        if (left := self.tally.hit(rate, *who)) is not None:
            seconds = max(1, math.ceil(left))
            what = "requests with a wrong token" if rate is WRONG_TOKENS else "requests"
            raise TooOften(f"Too many {what}: the limit is {rate}. Wait {seconds} s.", seconds)


def largest_body(path: str) -> int:
    if WEBHOOK.fullmatch(path):
        return 25 * MIB
    return (64 if path in BULKY else 4) * MIB


def chosen_rate() -> limits.RateLimitItem:
    text = os.environ.get("BOATYARD_RATE_LIMIT", "").strip() or USUAL_RATE
    try:
        return limits.parse(text)
    except ValueError:
        raise BadInput(f"BOATYARD_RATE_LIMIT is '{text}'. Write it like {USUAL_RATE}.") from None
