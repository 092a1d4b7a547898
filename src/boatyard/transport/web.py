"""One request to an address that a user chose. It follows no redirect and quotes no secret."""

import asyncio
import contextlib
import socket
import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from boatyard import __version__
from boatyard.errors import Passing
from boatyard.model.actions import ActionFailed
from boatyard.ports import Route, RouteFailed
from boatyard.spec.addresses import is_loopback, is_private_to_worker, leads_to_loopback
from boatyard.spec.values import duration_text
from boatyard.transport.sites.proxy import LOOPBACK, port_to

MOST_READ = 1 << 20
LONGEST_QUOTE = 300
PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)


@dataclass(frozen=True)
class Request:
    method: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)
    ca_certificate: str | None = field(default=None, repr=False)
    secrets: Sequence[str] = field(default=(), repr=False)
    """Blotted out of whatever is said of the request."""

    @property
    def place(self) -> str:
        """Without the query, where tokens often are."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc}{self.blot(parts.path)}"

    def blot(self, text: str) -> str:
        for secret in sorted(filter(None, self.secrets), key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        return text


@dataclass(frozen=True)
class Answer:
    request: Request
    status: int
    body: bytes = field(repr=False)
    retry_after: timedelta | None = None

    @property
    def ok(self) -> bool:
        return HTTPStatus.OK <= self.status < HTTPStatus.MULTIPLE_CHOICES

    @property
    def may_pass(self) -> bool:
        return self.status in PASSING_STATUSES or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR

    def __str__(self) -> str:
        text = " ".join(self.request.blot(self.body.decode(errors="replace")).split())
        said = "".join(filter(str.isprintable, text[:LONGEST_QUOTE])).rstrip(".")
        if HTTPStatus.MULTIPLE_CHOICES <= self.status < HTTPStatus.BAD_REQUEST:
            said = "a redirect, which is never followed"
        return f"{self.request.place} answered {self.status}{f': {said}' if said else ''}."


async def send(request: Request, timeout: timedelta, route: Route | None = None) -> Answer:
    """Passing if there is no answer, and ActionFailed if there can be none."""
    proxy = None if route else _proxy(request.url, urlsplit(request.url).hostname or "")
    # Written as loopback, it took an administrator.
    may_loop = leads_to_loopback(request.url)
    trusted = ssl.create_default_context(cadata=ca) if (ca := request.ca_certificate) else True
    try:
        # As aiohttp reads it, which turns other digits and dots into those of ASCII.
        _refuse_if_private_to_worker(URL(request.url).raw_host or "", may_loop=may_loop)
        # With a proxy, only its own name is looked up here.
        resolver = _GuardedResolver(may_loop=may_loop or bool(proxy))
        async with (
            asyncio.timeout(timeout.total_seconds() if route else None),
            _aimed(request, route) as aim,
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=resolver, ssl=trusted),
                timeout=aiohttp.ClientTimeout(total=timeout.total_seconds(), ceil_threshold=1e9),
                headers={"User-Agent": f"boatyard/{__version__}"},
            ) as session,
            session.request(
                request.method,
                **aim,
                params=request.query,
                data=request.body,
                allow_redirects=False,
                proxy=proxy,
            ) as response,
        ):
            return Answer(request, response.status, await _read(response), _retry_after(response))
    except TimeoutError:
        raise Passing(f"{request.place} did not answer in {duration_text(timeout)}.") from None
    except aiohttp.ClientConnectorCertificateError:
        raise ActionFailed(
            f"{request.place} shows a certificate that is not trusted. Give its CA as the "
            "caCertificate of a credential."
        ) from None
    except RouteFailed as error:
        kind = ActionFailed if error.forbidden else Passing
        raise kind(f"{request.place} is out of reach: {error}. See `boatyard site list`.") from None
    except ValueError:
        raise ActionFailed(f"{request.place} is no address that can be called.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Passing(f"{request.place} does not answer ({type(error).__name__}).") from None


@contextlib.asynccontextmanager
async def _aimed(request: Request, route: Route | None) -> AsyncIterator[dict[str, Any]]:
    """Through a site it goes to loopback, and keeps the name that it asks for and verifies."""
    if route is None:
        yield {"url": request.url, "headers": request.headers}
        return
    url = URL(request.url)
    async with port_to(route, url.raw_host or "", url.port or 0) as port:
        yield {
            "url": url.with_host(LOOPBACK).with_port(port),
            "headers": {**request.headers, "Host": url.host_port_subcomponent},
            "server_hostname": url.raw_host if url.scheme == "https" else None,
        }


def _refuse_if_private_to_worker(host: str, *, may_loop: bool) -> None:
    if is_private_to_worker(host) or (is_loopback(host) and not may_loop):
        raise ActionFailed(f"{host} is private to the worker's machine. Call another address.")


class _GuardedResolver(aiohttp.ThreadedResolver):
    """Judges the very addresses that are then connected to."""

    def __init__(self, *, may_loop: bool) -> None:
        super().__init__()
        self.may_loop = may_loop

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        for each in found:
            _refuse_if_private_to_worker(each["host"], may_loop=self.may_loop)
        return found


def _proxy(url: str, host: str) -> str | None:
    """Not aiohttp's `trust_env`, which would also send the logins in the worker's .netrc."""
    if host in ("127.0.0.1", "::1", "localhost") or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(urlsplit(url).scheme)


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = b""
    while len(body) < MOST_READ and (piece := await response.content.read(MOST_READ - len(body))):
        body += piece
    return body


def _retry_after(response: aiohttp.ClientResponse) -> timedelta | None:
    seconds = response.headers.get("Retry-After", "")
    return timedelta(seconds=int(seconds)) if seconds.isdecimal() and len(seconds) < 9 else None
