"""Cookies, and what keeps other sites from using them."""

import contextlib
import ipaddress
import re
from datetime import timedelta
from typing import Literal

from fastapi import Response
from fastapi.requests import HTTPConnection

from boatyard.errors import BadInput, Forbidden
from boatyard.starter.service.sign_in_settings import SignInSettings
from boatyard.store import Store

Cookie = Literal["session", "attempt"]


class Browsers:
    def __init__(self, store: Store, settings: SignInSettings) -> None:
        self.store, self.settings = store, settings
        self._installation = ""

    def require_known_host(self, connection: HTTPConnection) -> None:
        """A page can point a name of its own at this server, and so become of the same origin."""
        name = _host_name(connection.headers.get("Host", ""))
        public = _host_name(self.settings.public_url.partition("://")[2])
        with contextlib.suppress(ValueError):
            ipaddress.ip_address(name.strip("[]"))
            return
        if not name or name not in ("localhost", public):
            raise BadInput(
                "This server does not know itself by the name in the Host header. Set "
                "BOATYARD_PUBLIC_URL to its address, and have any proxy pass that header on."
            )

    def require_console(self, connection: HTTPConnection) -> None:
        """No other origin can send the header, since CORS never grants it."""
        headers = connection.headers
        scheme = "https" if connection.scope["scheme"] in ("https", "wss") else "http"
        own = (None, self.settings.public_url or None, f"{scheme}://{headers.get('Host')}")
        is_own = headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
        if not is_own or headers.get("Origin") not in own:
            raise Forbidden(
                "The request came from another site. If it is the console's, set "
                "BOATYARD_PUBLIC_URL to the console's address."
            )
        if headers.get("Boatyard-Console") != "1":
            raise Forbidden("A browser's request needs the header Boatyard-Console: 1.")

    async def read(self, connection: HTTPConnection, cookie: Cookie) -> str:
        if "Cookie" not in connection.headers:
            return ""
        return connection.cookies.get(await self._name(connection, cookie), "")

    async def write(
        self,
        connection: HTTPConnection,
        response: Response,
        cookie: Cookie,
        value: str = "",
        lifetime: timedelta = timedelta(),
    ) -> None:
        """With no value, the browser forgets it."""
        response.set_cookie(
            await self._name(connection, cookie),
            value,
            max_age=int(lifetime.total_seconds()),
            secure=self._is_secure(connection),
            httponly=True,
            # An attempt comes back from the provider's site.
            samesite="lax" if cookie == "attempt" else "strict",
        )

    async def _name(self, connection: HTTPConnection, cookie: Cookie) -> str:
        """Cookies ignore ports, so two installations on one host would overwrite each other's."""
        self._installation = self._installation or await self.store.passes.installation()
        # With this prefix, no neighbouring domain can set it.
        prefix = "__Host-" if self._is_secure(connection) else ""
        return f"{prefix}boatyard-{cookie}-{self._installation}"

    def _is_secure(self, connection: HTTPConnection) -> bool:
        is_public = self.settings.public_url.startswith("https:")
        return is_public or connection.scope["scheme"] in ("https", "wss")


def _host_name(host: str) -> str:
    return re.sub(r":\d*$", "", host.lower())
