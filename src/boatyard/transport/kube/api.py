"""`ClusterApi` on a real API server."""

import asyncio
import contextlib
import copy
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager
from http import HTTPStatus
from urllib.parse import quote, urlsplit

from boatyard.decide.markings import wanted_markings
from boatyard.errors import BoatyardError, Passing
from boatyard.model.actions import JobOrder, JobState
from boatyard.model.evidence import Evidence, Inquiry
from boatyard.model.gates import Application
from boatyard.model.pods import PodVerdict
from boatyard.model.state import ClusterState, Condition, Node
from boatyard.model.workloads import Berth, Workloads
from boatyard.ports import ClusterApi, Drainer, Kubeconfig, Route
from boatyard.spec import DrainPolicy, Pool, Role, Taint
from boatyard.transport.kube import jobs
from boatyard.transport.kube.applications import read_applications
from boatyard.transport.kube.client import MERGE_PATCH, Kube, Object, open_kube
from boatyard.transport.kube.describing import describe_node
from boatyard.transport.kube.drain import Drain, survey
from boatyard.transport.kube.evidence.inquiring import gather
from boatyard.transport.kube.marks import Marks
from boatyard.transport.kube.pods import pods_on, remove_pod
from boatyard.transport.kube.workloads import read_berth, read_workloads
from boatyard.transport.sites.proxy import proxy_to

CORDONED_BY = "boatyard/cordoned-by"
MANAGED = "boatyard/managed"
ROLE_PREFIX = "node-role.kubernetes.io/"
LOOK_SECONDS = 8
FINALIZER_SECONDS = 20


class KubernetesApi(Marks):
    def __init__(self, kube: Kube) -> None:
        self.kube = kube

    async def version(self) -> str:
        return str((await self.kube.get("/version"))["gitVersion"]).removeprefix("v")

    async def nodes(self) -> list[Node]:
        return [read_node(node) for node in await self.kube.items("/api/v1/nodes")]

    async def node(self, name: str) -> Node | None:
        found = await self.kube.find(_path(name))
        return read_node(found) if found else None

    async def describe_node(self, name: str) -> dict[str, str]:
        return await describe_node(self.kube, name)

    async def workloads(self) -> Workloads:
        return await read_workloads(self.kube, await self._berths())

    async def evidence(self, inquiry: Inquiry) -> Evidence:
        return await gather(self.kube, inquiry, self._berths, self.version)

    async def _berths(self) -> list[Berth]:
        return [read_berth(n, read_node(n)) for n in await self.kube.items("/api/v1/nodes")]

    async def applications(self) -> list[Application]:
        return await read_applications(self.kube)

    async def run_job(self, order: JobOrder) -> JobState:
        return await jobs.run(self.kube, order)

    async def remove_job(self, order: JobOrder) -> None:
        await jobs.remove(self.kube, order)

    async def set_cordon(self, node: Node, *, cordoned: bool, by: str | None = None) -> None:
        metadata = {"uid": node.uid, "annotations": {CORDONED_BY: by}}
        await self._patch(node, {"metadata": metadata, "spec": {"unschedulable": cordoned or None}})

    async def configure(self, node: Node, pool: Pool) -> None:
        # Taints are one list, which the node controller edits too: lose the race and read again.
        for _ in range(10):
            found = await self.kube.get(_path(node.name))
            seen = read_node(found)
            wanted = wanted_markings(seen, pool)
            as_found = dict(zip(seen.taints, found["spec"].get("taints", ()), strict=True))
            patch = {
                "metadata": {
                    "uid": node.uid,
                    "resourceVersion": found["metadata"]["resourceVersion"],
                    "labels": dict.fromkeys(seen.labels) | wanted.labels,
                    "annotations": {
                        MANAGED: json.dumps(wanted.managed) if wanted.managed else None
                    },
                },
                "spec": {"taints": [as_found.get(t) or t.model_dump() for t in wanted.taints]},
            }
            reply = await self.kube.send("PATCH", _path(node.name), patch, MERGE_PATCH)
            if reply.status != HTTPStatus.CONFLICT:
                break
        reply.checked()

    async def judge_pods(self, node: Node, policy: DrainPolicy) -> list[PodVerdict]:
        return [verdict for _, verdict in await survey(self.kube, node, policy)]

    async def drain(
        self, node: Node, policy: DrainPolicy, watcher: Drainer, taints: Sequence[Taint] = ()
    ) -> None:
        await Drain(self.kube, node, policy, watcher, taints).run()

    async def purge(self, node: Node) -> None:
        await self._send_if_there("DELETE", node, {"preconditions": {"uid": node.uid}})
        for pod in await self.kube.items("/api/v1/pods", **pods_on(node)):
            await remove_pod(self.kube, pod, grace_seconds=0)
        # A finalizer may keep it for a moment, in which a successor could not take its name.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FINALIZER_SECONDS):
                while (found := await self.node(node.name)) and found.uid == node.uid:
                    await asyncio.sleep(0.25)

    async def _patch(self, node: Node, patch: Object) -> None:
        await self._send_if_there("PATCH", node, patch, MERGE_PATCH)

    async def _send_if_there(self, method: str, node: Node, body: Object, *kind: str) -> None:
        reply = await self.kube.send(method, _path(node.name), body, *kind)
        if reply.status != HTTPStatus.NOT_FOUND:
            reply.checked()


@contextlib.asynccontextmanager
async def connect(
    kubeconfig: Kubeconfig, route: Route | None = None
) -> AsyncIterator[KubernetesApi]:
    async with _routed(kubeconfig, route) as led, open_kube(led) as kube:
        if route:
            kube.place, kube.is_routed = f"{kube.place} (through site {route.name})", True
        yield KubernetesApi(kube)


@contextlib.asynccontextmanager
async def _routed(kubeconfig: Kubeconfig, route: Route | None) -> AsyncIterator[Kubeconfig]:
    """By a proxy, which keeps the server's name, and which Helm follows too."""
    if route is None:
        yield kubeconfig
        return
    led = copy.deepcopy(kubeconfig)
    cluster = led["clusters"][0]["cluster"]
    try:
        server = urlsplit(cluster["server"])
        host, port = server.hostname or "", server.port or 443
    except ValueError:
        raise BoatyardError("The kubeconfig's server is not an https:// address.") from None
    if server.scheme != "https" or cluster.get("insecure-skip-tls-verify"):
        raise BoatyardError(
            f"The kubeconfig does not verify its server, so the agent of site {route.name} could "
            "read its credentials. Give it an https:// address and its certificate authority."
        )
    async with proxy_to(route, host, port) as cluster["proxy-url"]:
        yield led


async def look(connection: AbstractAsyncContextManager[ClusterApi]) -> ClusterState:
    """The version and the nodes, or why they cannot be had."""
    try:
        async with asyncio.timeout(LOOK_SECONDS), connection as api:
            return ClusterState(version=await api.version(), nodes=await api.nodes())
    except TimeoutError:
        error: BoatyardError = Passing(f"The Kubernetes API took over {LOOK_SECONDS}s to answer.")
    except BoatyardError as raised:
        error = raised
    return ClusterState(unreachable=str(error))


def read_node(node: Object) -> Node:
    metadata, spec, status = node["metadata"], node.get("spec", {}), node.get("status", {})
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    ready: Object = next((c for c in status.get("conditions", ()) if c["type"] == "Ready"), {})
    reason = f" ({ready['reason']})" if ready.get("reason") else ""
    cordoned = bool(spec.get("unschedulable"))
    return Node(
        name=metadata["name"],
        uid=metadata["uid"],
        provider_id=spec.get("providerID"),
        roles=[role for role in Role if ROLE_PREFIX + role in labels] or [Role.WORKER],
        version=status.get("nodeInfo", {}).get("kubeletVersion", "").removeprefix("v") or None,
        problem=None if ready.get("status") == "True" else f"is not Ready{reason}",
        conditions=[
            Condition.model_validate(each | {"since": each.get("lastTransitionTime")})
            for each in status.get("conditions", ())
        ],
        created=metadata.get("creationTimestamp"),
        cordoned=cordoned,
        cordoned_by=annotations.get(CORDONED_BY) if cordoned else None,
        labels=labels,
        taints=[
            Taint(key=taint["key"], value=taint.get("value", ""), effect=taint["effect"])
            for taint in spec.get("taints", ())
        ],
        managed=json.loads(annotations.get(MANAGED, "[]")),
    )


def _path(name: str) -> str:
    return f"/api/v1/nodes/{quote(name, safe='')}"
