"""A SOAP session with a vCenter. Every method blocks."""

import asyncio
import contextlib
import functools
import ssl
import threading
from collections.abc import Callable, Sequence
from http.client import HTTPSConnection
from typing import Any, TypeVar

from pyVmomi import SoapStubAdapter, vim, vmodl

from boatyard.errors import Refused
from boatyard.machines.vsphere.credential import VsphereCredential
from boatyard.ports import Route

R = TypeVar("R")
Seen = dict[str, Any]
"""Properties by path, with the object itself under `ref`. One that is unset is absent."""

API = "vim.version.v7_0"
ANSWER_SECONDS = 60
IDLE_SECONDS = 20
_Collector = vmodl.query.PropertyCollector


class _Routed(HTTPSConnection):
    """pyVmomi could use a proxy, but a session outlives any one activity's."""

    def __init__(self, route: Route, *, context: ssl.SSLContext, **where: Any) -> None:
        super().__init__(context=context, **where)
        self._route, self._trust = route, context

    def connect(self) -> None:
        host = self.host.strip("[]")
        with asyncio.run(self._route.open(host, self.port)) as link:
            link.settimeout(self.timeout)
            self.sock = self._trust.wrap_socket(link, server_hostname=host)


class Session:
    def __init__(self, credential: VsphereCredential) -> None:
        self.credential = credential
        self.content: Any = None
        self._logins = 0
        self._lock = threading.Lock()
        self._stub = SoapStubAdapter(
            host=credential.server,
            port=credential.port,
            version=API,
            sslContext=credential.tls(),
            httpConnectionTimeout=ANSWER_SECONDS,
            connectionPoolTimeout=IDLE_SECONDS,
        )
        if credential.route:
            self._stub.scheme = functools.partial(_Routed, credential.route)

    def try_out(self) -> tuple[str, str]:
        """The vCenter's id and the user's name."""
        try:
            user = self._log_in()
            self.content.sessionManager.Logout()
        finally:
            self._stub.DropConnections()
        return self.content.about.instanceUuid, user

    def run(self, call: Callable[[], R]) -> R:
        """Logs in first, and again if the vCenter has forgotten the session."""
        if logins := self._logins:
            with contextlib.suppress(vim.fault.NotAuthenticated):
                return call()
        with self._lock:
            if self._logins == logins:
                self._log_in()
        return call()

    def at(self, path: str) -> Any:
        return self.content.searchIndex.FindByInventoryPath(path)

    def look(self, ref: Any, *paths: str) -> Seen | None:
        """None if it no longer exists."""
        try:
            return next(iter(self._retrieve(_Collector.ObjectSpec(obj=ref), type(ref), paths)))
        except (vmodl.fault.ManagedObjectNotFound, StopIteration):
            return None

    def children(self, folder: Any, kind: Any, *paths: str) -> list[Seen]:
        down = _Collector.TraversalSpec(type=vim.Folder, path="childEntity", skip=False)
        start = _Collector.ObjectSpec(obj=folder, skip=True, selectSet=[down])
        return self._retrieve(start, kind, paths)

    def _retrieve(self, start: Any, kind: Any, paths: Sequence[str]) -> list[Seen]:
        collector = self.content.propertyCollector
        wanted = _Collector.PropertySpec(type=kind, pathSet=list(paths))
        spec = _Collector.FilterSpec(objectSet=[start], propSet=[wanted])
        page, found = collector.RetrievePropertiesEx([spec], _Collector.RetrieveOptions()), []
        while page:
            for each in page.objects:
                # A lapsed session shows here, and not as a failure of the call.
                for missing in each.missingSet:
                    if isinstance(missing.fault, vim.fault.NoPermission):
                        raise missing.fault
                found.append({"ref": each.obj} | {p.name: p.val for p in each.propSet})
            page = page.token and collector.ContinueRetrievePropertiesEx(page.token)
        return found

    def _log_in(self) -> str:
        content = vim.ServiceInstance("ServiceInstance", self._stub).RetrieveContent()
        if content.about.apiType != "VirtualCenter":
            raise Refused(
                f"{self.credential.server} is an ESXi host, which cannot clone. Name its vCenter."
            )
        password = self.credential.password.get_secret_value()
        user = content.sessionManager.Login(self.credential.username, password)
        self.content = content
        self._logins += 1
        return str(user.userName)


@functools.lru_cache(maxsize=64)
def shared(credential: VsphereCredential) -> Session:
    """A vCenter allows few sessions, so a process keeps one for each credential and route."""
    return Session(credential)
