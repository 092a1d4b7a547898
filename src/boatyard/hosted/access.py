"""The way into a hosted cluster's Kubernetes API, whose tokens last only minutes."""

import base64
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from boatyard.hosted.site import Site
from boatyard.model.live import KubeAccess
from boatyard.model.records import ClusterRecord
from boatyard.ports import Kubeconfig, Route
from boatyard.transport.kube import api

EXEC_API = "client.authentication.k8s.io/v1"
KEPT_AT_MOST, RENEWED_BEFORE = timedelta(minutes=10), timedelta(minutes=3)


@dataclass(frozen=True)
class _Kept:
    access: KubeAccess
    until: datetime
    basis: tuple[object, ...]
    """A replaced credential or a changed endpoint must not be served from here."""


_kept: dict[str, _Kept] = {}


@contextlib.asynccontextmanager
async def connect(
    site: Site[Any, Any, Any], ask: Callable[[], Awaitable[KubeAccess]], route: Route | None
) -> AsyncIterator[api.KubernetesApi]:
    basis = (site.credential, site.spec.config)

    async def renewed() -> KubeAccess:
        access, now = await ask(), datetime.now(UTC)
        for uid in [uid for uid, each in _kept.items() if each.until < now]:
            del _kept[uid]
        until = min(
            now + KEPT_AT_MOST, (access.expires_at or now + timedelta(days=1)) - RENEWED_BEFORE
        )
        _kept[site.uid] = _Kept(access, until, basis)
        return access

    async def renew_token() -> str | None:
        return (await renewed()).token

    kept = _kept.get(site.uid)
    fresh = kept and kept.basis == basis and datetime.now(UTC) < kept.until
    access = kept.access if kept and fresh else await renewed()
    try:
        async with api.connect(_kubeconfig(site.name, access, _proof(access)), route) as connection:
            connection.kube.renew_token = renew_token
            yield connection
    except Exception:
        # A cluster that was made anew has another address.
        _kept.pop(site.uid, None)
        raise


def lasting_kubeconfig(cluster: ClusterRecord, access: KubeAccess) -> Kubeconfig:
    """It holds no token, which would expire, but has kubectl ask Boatyard for one each time."""
    if access.token is None:
        return _kubeconfig(cluster.name, access, _proof(access))
    plug_in = {
        "apiVersion": EXEC_API,
        "command": "boatyard",
        "args": ["kubeconfig", cluster.name, "--project", cluster.project, "--exec-credential"],
        "interactiveMode": "Never",
    }
    return _kubeconfig(cluster.name, access, {"exec": plug_in})


def exec_credential(access: KubeAccess) -> dict[str, Any]:
    ends = access.expires_at and access.expires_at.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    status = {
        "token": access.token,
        "clientCertificateData": access.client_certificate,
        "clientKeyData": access.client_key,
        "expirationTimestamp": ends,
    }
    given = {key: value for key, value in status.items() if value}
    return {"apiVersion": EXEC_API, "kind": "ExecCredential", "status": given}


def _proof(access: KubeAccess) -> dict[str, Any]:
    if access.token:
        return {"token": access.token}
    return {
        "client-certificate-data": _encoded(access.client_certificate or ""),
        "client-key-data": _encoded(access.client_key or ""),
    }


def _kubeconfig(name: str, access: KubeAccess, user: dict[str, Any]) -> Kubeconfig:
    trust = {"certificate-authority-data": _encoded(access.ca)} if access.ca else {}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": {"server": access.server, **trust}}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }


def _encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
