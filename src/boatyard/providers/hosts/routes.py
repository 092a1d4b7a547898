"""The ways to a cluster's API: its endpoint, each API server, and each of those through SSH."""

import contextlib
import copy
import functools
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from boatyard.errors import BoatyardError
from boatyard.model.records import ClusterRecord
from boatyard.model.state import Membership
from boatyard.ports import Kubeconfig
from boatyard.providers.hosts.config import API_PORT, ApiAccess, place
from boatyard.providers.hosts.site import Notes, Reached
from boatyard.providers.hosts.waiting import first_of
from boatyard.transport.kube import api, tunnel

Way = Callable[[], AbstractAsyncContextManager[api.KubernetesApi]]
# A read from etcd, which an API server that has lost its member cannot answer.
PROOF = "/api/v1/namespaces/default"


@contextlib.asynccontextmanager
async def by_any(cluster: ClusterRecord, ways: dict[str, Way]) -> AsyncIterator[api.KubernetesApi]:
    async with AsyncExitStack() as held:
        tries = {name: functools.partial(_try, way) for name, way in ways.items()}
        yield await first_of(f"{cluster.uid}/api", tries, held)


async def _try(way: Way, stack: AsyncExitStack) -> api.KubernetesApi:
    connection = await stack.enter_async_context(way())
    await connection.kube.find(PROOF)
    return connection


def ways_to(
    site: Notes,
    boxes: Sequence[Reached],
    kubeconfig: Kubeconfig,
    access: ApiAccess,
    endpoint: str | None,
    loopback: str,
) -> dict[str, Way]:
    """With an `endpoint`, which is the kubeconfig's, that goes first."""
    if not boxes:
        raise BoatyardError(f"Cluster {site.cluster.name} has no control plane.")
    connect = functools.partial(api.connect, route=site.environment.route(site.cluster.document))
    # One that is leaving stops serving at any moment.
    boxes = [box for box in boxes if box.machine.membership is not Membership.LEAVING] or boxes
    ways: dict[str, Way] = {}
    if endpoint and access is not ApiAccess.SSH:
        name = f"The Kubernetes API at {endpoint}"
        ways[name] = functools.partial(connect, kubeconfig)
    for box in boxes:
        name = f"The Kubernetes API on {box.name}"
        if access is ApiAccess.DIRECT:
            ways[name] = functools.partial(connect, _at(kubeconfig, box.host.address))
        else:
            local = _at(kubeconfig, loopback)
            ways[name] = functools.partial(tunnel.connect_through, box.host, local)
    return ways


async def from_outside(site: Notes, kubeconfig: Kubeconfig, boxes: Sequence[Reached]) -> Kubeconfig:
    """For a cluster with no endpoint: the first server that is on, at its public address if any."""
    for box in boxes:
        instance = await site.environment.machines.instance(site.cluster, box.machine)
        if instance and instance.answers:
            return _at(kubeconfig, instance.public_address or box.host.address)
    return kubeconfig


def _at(kubeconfig: Kubeconfig, address: str) -> Kubeconfig:
    moved = copy.deepcopy(kubeconfig)
    moved["clusters"][0]["cluster"] |= {
        "server": f"https://{place(address, API_PORT)}",
        "tls-server-name": tunnel.SERVER_NAME,
    }
    return moved
