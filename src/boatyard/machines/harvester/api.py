"""Requests to Harvester's Kubernetes API, at the account's pace and with errors classed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from typing import NamedTuple, TypeVar

from boatyard.errors import BoatyardError, Passing, Refused, Throttled, Unauthenticated
from boatyard.machines.harvester.credential import HarvesterCredential
from boatyard.machines.harvester.settings import HarvesterSettings
from boatyard.machines.vm.site import VmSite
from boatyard.transport.kube.api import connect
from boatyard.transport.kube.client import JSON, MERGE_PATCH, Kube, Object, Reply

R = TypeVar("R")
Site = VmSite[HarvesterSettings, HarvesterCredential]
HARVESTER = "/apis/harvesterhci.io/v1beta1"
PAGE = 250
LONGEST_REASON = 1200
MORE_QUOTA = "Raise the namespace's quota, or use fewer or smaller machines."


class Denied(Refused):
    """The credential lacks a permission."""


class Kind(NamedTuple):
    api: str
    plural: str

    def path(self, namespace: str | None, name: str | None = None) -> str:
        within = ("namespaces", namespace) if namespace else ()
        return "/".join(filter(None, (self.api, *within, self.plural, name)))


VMS = Kind("/apis/kubevirt.io/v1", "virtualmachines")
INSTANCES = Kind("/apis/kubevirt.io/v1", "virtualmachineinstances")
IMAGES = Kind(HARVESTER, "virtualmachineimages")
NETWORKS = Kind("/apis/k8s.cni.cncf.io/v1", "network-attachment-definitions")
CLASSES = Kind("/apis/storage.k8s.io/v1", "storageclasses")
CLAIMS = Kind("/api/v1", "persistentvolumeclaims")
SECRETS = Kind("/api/v1", "secrets")
QUOTAS = Kind("/api/v1", "resourcequotas")
HOSTS = Kind("/api/v1", "nodes")


async def get(site: Site, path: str) -> Object | None:
    async def request(kube: Kube) -> Object | None:
        reply = await kube.send("GET", path)
        # A proxy's own 404 must not pass for a machine that is gone.
        return None if reply.body.get("reason") == "NotFound" else _checked(reply)

    return await site.read(_run, site.credential, request)


async def every(site: Site, path: str, labels: dict[str, str] | None = None) -> list[Object]:
    return (await lists(site, [path], labels))[0]


async def lists(
    site: Site, paths: Sequence[str], labels: dict[str, str] | None = None
) -> list[list[Object]]:
    """Over one connection."""
    selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())

    async def pages(kube: Kube, path: str) -> list[Object]:
        items, query = [], {"labelSelector": selector, "limit": str(PAGE)}
        while True:
            page = _checked(await kube.send("GET", path, None, JSON, **query))
            items += page["items"]
            if not (link := page["metadata"].get("continue")):
                return items
            query["continue"] = link

    async def request(kube: Kube) -> list[list[Object]]:
        return [await pages(kube, path) for path in paths]

    return await site.read(_run, site.credential, request)


async def create(site: Site, path: str, body: Object, *, dry_run: bool = False) -> bool:
    """False if the name is taken."""
    query = {"fieldValidation": "Strict"} | ({"dryRun": "All"} if dry_run else {})

    async def request(kube: Kube) -> bool:
        reply = await kube.send("POST", path, body, JSON, **query)
        return reply.body.get("reason") != "AlreadyExists" and bool(_checked(reply))

    return await (site.read if dry_run else site.write)(_run, site.credential, request)


async def patch(site: Site, kind: Kind, found: Object, change: Object) -> None:
    """Of this very object, and not of another that has taken its name."""
    known = found["metadata"]
    body = change | {"metadata": change.get("metadata", {}) | {"uid": known["uid"]}}

    async def request(kube: Kube) -> None:
        path = kind.path(known["namespace"], known["name"])
        _checked(await kube.send("PATCH", path, body, MERGE_PATCH))

    await site.write(_run, site.credential, request)


async def delete(site: Site, kind: Kind, found: Object) -> None:
    known = found["metadata"]

    async def request(kube: Kube) -> None:
        path = kind.path(known["namespace"], known["name"])
        reply = await kube.send("DELETE", path, {"preconditions": {"uid": known["uid"]}})
        if reply.body.get("reason") not in ("NotFound", "Conflict"):
            _checked(reply)

    if "deletionTimestamp" not in known:
        await site.write(_run, site.credential, request)


def user_name(credential: HarvesterCredential) -> str:
    async def request(kube: Kube) -> str:
        reply = await kube.send("GET", HARVESTER)
        if reply.status == HTTPStatus.NOT_FOUND:
            raise Refused(
                f"{credential.server} is not Harvester: it has no harvesterhci.io API. "
                "Use the kubeconfig of the Harvester cluster itself."
            )
        _checked(reply)
        group = "authentication.k8s.io/v1"
        review = {"apiVersion": group, "kind": "SelfSubjectReview"}
        reply = await kube.send("POST", f"/apis/{group}/selfsubjectreviews", review)
        # Kubernetes before 1.28 cannot say.
        known = reply.body["status"]["userInfo"]["username"] if reply.ok else None
        return str(known or credential.chosen["users"][0]["name"])

    return _run(credential, request)


def _run(credential: HarvesterCredential, request: Callable[[Kube], Awaitable[R]]) -> R:
    """In a loop of its own, since an account runs each call in a thread."""

    async def connected() -> R:
        async with connect(credential.chosen, credential.route) as api:
            return await request(api.kube)

    return asyncio.run(connected())


def _checked(reply: Reply) -> Object:
    if reply.ok:
        return reply.body
    raise _error(reply)


def _error(reply: Reply) -> BoatyardError:
    said = " ".join(reply.message.split())[:LONGEST_REASON].rstrip(".") or f"status {reply.status}"
    refusal = f"Harvester refused {reply.request}: {said}."
    if reply.status == HTTPStatus.UNAUTHORIZED:
        return Unauthenticated(
            f"Harvester refused the credential: {said}. Its token may have expired. "
            "Replace it with `boatyard credential update`."
        )
    if reply.status == HTTPStatus.TOO_MANY_REQUESTS:
        return Throttled(f"Harvester limits calls: {said}.")
    if "exceeded quota" in said or "due to resource quota" in said:
        return Refused(f"{refusal} {MORE_QUOTA}")
    # Harvester's webhooks give status 500 to refusals too.
    is_verdict = "denied the request" in said
    if not is_verdict and (
        reply.status in (HTTPStatus.CONFLICT, HTTPStatus.GONE) or reply.status >= 500
    ):
        return Passing(f"Harvester answered {reply.request} with {reply.status}: {said}.")
    if reply.status == HTTPStatus.FORBIDDEN and " cannot " in said:
        return Denied(f"{refusal} Give its user the role in docs/harvester.md.")
    return Refused(f"{refusal} Mend that, in the spec or in Harvester, and run the command again.")
