"""How an agent gets to the API: one websocket, over TLS, and through any proxy."""

import asyncio
import contextlib
import json
import socket
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidProxy, WebSocketException

from boatyard import __version__
from boatyard.decide.sites.allowing import is_loopback
from boatyard.errors import BadInput, Passing, Unidentified

ANSWER_SECONDS = 30


class Untrusted(Passing):
    pass


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """The agent's key is for this address alone."""
        return exc


@dataclass(frozen=True)
class Dialer:
    url: str
    ca: str = field(default="", repr=False)
    site: str = ""
    """If given, the API refuses an identity of any other."""
    allow_http: bool = False

    def __post_init__(self) -> None:
        check_url(self.url, allow_http=self.allow_http)
        self._trust()

    @contextlib.asynccontextmanager
    async def connected(
        self, purpose: str, key: str, token: str, first: object = None
    ) -> AsyncIterator[tuple[ClientConnection, dict[str, Any]]]:
        """With the API's welcome. Unidentified is final, and Passing is worth another try."""
        parts = urlsplit(self.url)
        is_tls = parts.scheme == "https"
        headers = {
            "Authorization": f"Bearer {key}",
            "Boatyard-Enrolment": token,
            "Boatyard-Site": quote(self.site),
            "Boatyard-Host": quote(socket.gethostname()),
        }
        place = f"{'wss' if is_tls else 'ws'}://{parts.netloc}{parts.path.rstrip('/')}"
        try:
            async with _Connect(
                f"{place}/v1/agents/{purpose}",
                additional_headers=headers,
                user_agent_header=f"boatyard/{__version__}",
                ssl=self._trust() if is_tls else None,
                proxy=True if is_tls or not is_loopback(parts.hostname or "") else None,
                compression=None,
                open_timeout=ANSWER_SECONDS,
                close_timeout=1,
                # The tunnel has keep-alives of its own, which also cross a proxy that ends TLS.
                ping_interval=None,
            ) as link:
                if first:
                    await link.send(json.dumps(first))
                welcome = json.loads(await asyncio.wait_for(link.recv(), ANSWER_SECONDS))
                if "error" in welcome:
                    raise (Passing if welcome["passing"] else Unidentified)(welcome["error"])
                yield link, welcome
        except ssl.SSLCertVerificationError as error:
            raise Untrusted(
                f"The API at {self.url} shows a certificate that is not trusted "
                f"({error.verify_message}). Give its authority with --ca-file."
            ) from None
        except (InvalidProxy, ImportError):
            # Their words would quote the proxy's password.
            raise BadInput("HTTPS_PROXY is not an http:// or https:// proxy. Mend it.") from None
        except (OSError, EOFError, ValueError, WebSocketException) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Passing(f"The API at {self.url} does not answer: {cause}.") from None

    def _trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        try:
            if self.ca:
                context.load_verify_locations(cadata=self.ca)
        except (ssl.SSLError, ValueError, TypeError):
            raise BadInput("The API's authority is not a certificate. Give it as PEM.") from None
        return context


def check_url(url: str, *, allow_http: bool = False) -> None:
    try:
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and not set(url) & set(" @?#")
        is_sound = is_plain and parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and parts.hostname):
        raise BadInput("The API's address is not a URL like https://boatyard.example.com.")
    if parts.scheme == "http" and not (allow_http or is_loopback(parts.hostname)):
        raise BadInput(
            f"{url} is plain HTTP, over which anyone on the way could take the agent's place. "
            "Use https://. Only `boatyard agent --allow-http` does without."
        )
