"""Plain JSON over the official client's connection, whose models cost several times the CPU."""

import base64
import contextlib
import copy
import json
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import aiohttp

from boatyard.errors import BoatyardError, Passing
from boatyard.home import unnamed_file
from boatyard.ports import Kubeconfig

Object = dict[str, Any]
JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
METADATA = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, {JSON}"
CALL_TIMEOUT = aiohttp.ClientTimeout(total=20)
WATCH_SECONDS = 300
CERTIFICATE = re.compile(rb"-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+")
PASSING_STATUSES = (HTTPStatus.CONFLICT, HTTPStatus.GONE, HTTPStatus.TOO_MANY_REQUESTS)


@dataclass(frozen=True)
class Reply:
    status: int
    body: Object
    request: str

    @property
    def ok(self) -> bool:
        return self.status < HTTPStatus.MULTIPLE_CHOICES

    @property
    def message(self) -> str:
        return str(self.body.get("message", ""))

    def checked(self) -> Object:
        if self.ok:
            return self.body
        said = f"Kubernetes answered {self.request} with {self.status}: {self.message.rstrip('.')}."
        if self.status in PASSING_STATUSES or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise Passing(said)
        if self.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            said += " Check the kubeconfig's credentials and their rights."
        raise BoatyardError(said)


class Kube:
    def __init__(self, server: str, connection: Any, authorization: str | None) -> None:
        self.server = server
        self.place = server
        """Where errors say that the API is."""
        self.kubeconfig: Kubeconfig = {}
        """Leads another program the same way, for as long as this is open."""
        self.is_routed = False
        """Its proxy is the way into a site, whose refusals say why."""
        self._connection = connection
        self._headers = {"Authorization": authorization} if authorization else {}
        self.renew_token: Callable[[], Awaitable[str | None]] | None = None
        self.certificates: dict[str, bytes] = {}
        """The kubeconfig's `authority` and `client` as PEM, and once it answers, `api-server`."""

    async def send(
        self, method: str, path: str, body: Object | None = None, kind: str = JSON, **query: str
    ) -> Reply:
        with self._network_errors():
            async with await self._open(method, path, query, body, kind, CALL_TIMEOUT) as response:
                return await _reply(response, f"{method} {path}")

    async def get(self, path: str, **query: str) -> Object:
        return (await self.send("GET", path, None, JSON, **query)).checked()

    async def find(self, path: str) -> Object | None:
        reply = await self.send("GET", path)
        return None if reply.status == HTTPStatus.NOT_FOUND else reply.checked()

    async def items(self, path: str, **query: str) -> list[Object]:
        return (await self.listing(path, **query))[0]

    async def summaries(self, path: str, **query: str) -> list[Object]:
        """The metadata alone, of objects that are large or secret."""
        with self._network_errors():
            opened = await self._open("GET", path, query, None, JSON, CALL_TIMEOUT, METADATA)
            async with opened as response:
                listed = (await _reply(response, f"GET {path}")).checked()
        return [each["metadata"] for each in listed["items"] or ()]

    async def pages(self, path: str, size: int = 500, **query: str) -> AsyncIterator[Object]:
        """For a collection that may be too large to hold."""
        while True:
            page = await self.get(path, limit=str(size), **query)
            yield page
            if not page["metadata"].get("continue"):
                return
            query = {**query, "continue": page["metadata"]["continue"]}

    async def lines(self, path: str, prefixes: tuple[str, ...], **query: str) -> list[str]:
        """Of a text, such as the metrics. A failing health check answers with one too."""
        starts = tuple(prefix.encode() for prefix in prefixes)
        with self._network_errors():
            async with await self._open("GET", path, query, None, JSON, CALL_TIMEOUT) as response:
                is_report = response.content_type == "text/plain" and (
                    response.status == HTTPStatus.INTERNAL_SERVER_ERROR
                )
                if not (response.ok or is_report):
                    (await _reply(response, f"GET {path}")).checked()
                return [
                    line.decode(errors="replace").rstrip()
                    async for line in response.content
                    if line.startswith(starts)
                ]

    async def mirror(
        self,
        path: str,
        objects: dict[str, Object],
        changed: Callable[[Object], None],
        version: str = "",
        **query: str,
    ) -> None:
        """Keep `objects`, by UID, equal to a collection, until cancelled or disconnected.

        Give the `version` of the listing that they came from, if there was one.
        """
        while True:
            if not version:
                items, version = await self.listing(path, **query)
                before = dict(objects)
                objects.clear()
                objects.update((item["metadata"]["uid"], item) for item in items)
                for item in (before | objects).values():
                    changed(item)
            async for kind, item in self._watch(path, {**query, "resourceVersion": version}):
                if kind == "DELETED":
                    objects.pop(item["metadata"]["uid"], None)
                else:
                    objects[item["metadata"]["uid"]] = item
                changed(item)
            version = ""

    async def listing(self, path: str, **query: str) -> tuple[list[Object], str]:
        """The items, and the version to watch from."""
        items: list[Object] = []
        async for page in self.pages(path, 500, **query):
            items += page["items"]
        return items, page["metadata"]["resourceVersion"]

    async def _watch(self, path: str, query: dict[str, str]) -> AsyncIterator[tuple[str, Object]]:
        query = {**query, "watch": "1", "timeoutSeconds": str(WATCH_SECONDS)}
        timeout = aiohttp.ClientTimeout(total=WATCH_SECONDS + 30)
        with self._network_errors():
            async with await self._open("GET", path, query, None, JSON, timeout) as response:
                if not response.ok:
                    (await _reply(response, f"WATCH {path}")).checked()
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        return
                    yield event["type"], event["object"]

    async def _open(
        self,
        method: str,
        path: str,
        query: dict[str, str],
        body: Object | None,
        kind: str,
        timeout: aiohttp.ClientTimeout,
        accept: str = JSON,
    ) -> aiohttp.ClientResponse:
        async def request() -> aiohttp.ClientResponse:
            answer = await self._connection.request(
                method,
                f"{self.server}{path}?{urlencode(query)}",
                headers={**self._headers, "Accept": accept, "Content-Type": kind},
                body=body,
                _request_timeout=timeout,
            )
            response: aiohttp.ClientResponse = answer.response
            return response

        first = await request()
        if first.status != HTTPStatus.UNAUTHORIZED or not self.renew_token:
            return first
        first.release()
        if token := await self.renew_token():
            self._headers = {"Authorization": f"Bearer {token}"}
        return await request()

    @contextlib.contextmanager
    def _network_errors(self) -> Iterator[None]:
        api = f"The Kubernetes API at {self.place}"
        try:
            yield
        except aiohttp.ClientConnectorCertificateError:
            raise BoatyardError(
                f"{api} shows a certificate that the kubeconfig does not trust."
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            if self.is_routed and isinstance(error, aiohttp.ClientHttpProxyError):
                kind = BoatyardError if error.status == HTTPStatus.FORBIDDEN else Passing
                raise kind(
                    f"{api} is out of reach: {error.message}. See `boatyard site list`."
                ) from None
            raise Passing(f"{api} does not answer ({type(error).__name__}).") from None


@contextlib.asynccontextmanager
async def open_kube(kubeconfig: Kubeconfig) -> AsyncIterator[Kube]:
    from kubernetes.aio.client import Configuration, rest
    from kubernetes.aio.config import ConfigException, kube_config

    settings = Configuration()
    try:
        with contextlib.ExitStack() as keys:
            loader = kube_config.KubeConfigLoader(_with_files(kubeconfig, keys))
            await loader.load_and_set(settings)
            if not (settings.api_key or settings.cert_file):
                _refuse_silent_plug_in(kubeconfig)
            # As kubectl does: no proxy for loopback, and no RFC 5280 pedantry about old CAs.
            local = urlsplit(settings.host).hostname in ("127.0.0.1", "::1", "localhost")
            settings.client_session_kwargs = {"trust_env": not local}
            settings.disable_strict_ssl_verification = True
            connection = rest.RESTClientObject(settings)
            files = {"authority": settings.ssl_ca_cert, "client": settings.cert_file}
            certificates = {name: _public(file) for name, file in files.items() if file}
    except (ConfigException, ssl.SSLError, ValueError) as error:
        raise BoatyardError(f"The kubeconfig cannot be used: {error}") from None
    kube = Kube(settings.host, connection, settings.api_key.get("BearerToken"))
    kube.certificates, kube.kubeconfig = certificates, kubeconfig
    connection.ssl_context.sslobject_class = _Witness
    connection.ssl_context.seen = certificates
    try:
        yield kube
    finally:
        await connection.close()


class _Witness(ssl.SSLObject):
    """Keeps the server's certificate, which aiohttp forgets once a short answer is read."""

    def do_handshake(self) -> None:
        super().do_handshake()
        if shown := self.getpeercert(binary_form=True):
            vars(self.context)["seen"]["api-server"] = ssl.DER_cert_to_PEM_cert(shown).encode()


def _public(file: str) -> bytes:
    """The certificates in a file that may also hold a key."""
    with Path(file).open("rb") as content:
        # On macOS, /dev/fd goes on from where the last reader stopped.
        content.seek(0)
        return b"\n".join(CERTIFICATE.findall(content.read()))


def _refuse_silent_plug_in(kubeconfig: Kubeconfig) -> None:
    """When a plug-in fails, the library goes on with no credentials at all."""
    for entry in kubeconfig.get("users") or ():
        if plug_in := entry["user"].get("exec"):
            raise BoatyardError(
                f"The kubeconfig's exec plug-in `{plug_in.get('command')}` gave no credentials. "
                "It must be installed, and work, where Boatyard's server and workers run."
            )


def _with_files(kubeconfig: Kubeconfig, files: contextlib.ExitStack) -> Kubeconfig:
    """Left to itself, the library keeps private keys in temporary files until the process ends."""
    kubeconfig = copy.deepcopy(kubeconfig)
    for kind in ("cluster", "user"):
        for entry in kubeconfig.get(f"{kind}s") or ():
            for key in ("certificate-authority", "client-certificate", "client-key"):
                if data := entry[kind].pop(f"{key}-data", None):
                    entry[kind][key] = files.enter_context(unnamed_file(base64.b64decode(data)))
    return kubeconfig


async def _reply(response: aiohttp.ClientResponse, request: str) -> Reply:
    if response.content_type == JSON:
        return Reply(response.status, await response.json(), request)
    text = await response.text(errors="replace")
    if response.ok:
        raise BoatyardError(f"{response.url.origin()} answers, but not as a Kubernetes API does.")
    return Reply(response.status, {"message": text[:200].strip()}, request)
