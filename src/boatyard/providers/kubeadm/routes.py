"""The way to a cluster's API."""

import contextlib
from collections.abc import AsyncIterator

from boatyard.providers.hosts.routes import by_any, ways_to
from boatyard.providers.kubeadm.settings import loopback
from boatyard.providers.kubeadm.site import Site
from boatyard.transport.kube.api import KubernetesApi


@contextlib.asynccontextmanager
async def connect(site: Site) -> AsyncIterator[KubernetesApi]:
    config, kubeconfig, boxes = site.config, await site.kubeconfig(), await site.believed()
    # The endpoint may lead to one that is not believed.
    trusted = config.endpoint.host and len(boxes) == len(await site.boxes(control=True))
    endpoint = config.endpoint.place if trusted else None
    ways = ways_to(site, boxes, kubeconfig, config.api_access, endpoint, loopback(config))
    async with by_any(site.cluster, ways) as api:
        yield api
