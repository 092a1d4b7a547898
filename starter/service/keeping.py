"""Changes that touch only Boatyard's own records, and so need no workflow."""

import json
from typing import Any

from boatyard.errors import NotFound, Refused
from boatyard.hosted.access import exec_credential
from boatyard.model.access import Caller
from boatyard.model.records import Author, ClusterRecord
from boatyard.model.requests import Kind, Remark
from boatyard.ports import Kubeconfig
from boatyard.providers.imported import KUBECONFIG
from boatyard.runtime.managed import Managed
from boatyard.spec import Cluster, ClusterSpec, Metadata
from boatyard.spec.values import Name
from boatyard.starter.service.context import Service
from boatyard.starter.service.providers import require_enabled
from boatyard.store.operations import Entry
from boatyard.transport.kube import api
from boatyard.transport.kube.kubeconfig import check_self_contained, privilege_in, server_of


class Import(Remark):
    kubeconfig: dict[str, Any]
    """With one context, and with its files already read in."""
    site: Name | None = None


async def import_cluster(
    service: Service, metadata: Metadata, order: Import, caller: Caller
) -> ClusterRecord:
    """Importing a cluster again, at the same address, replaces its kubeconfig."""
    store, name = service.store, metadata.name
    check_self_contained(order.kubeconfig)
    if what := privilege_in(order.kubeconfig):
        caller.require_administrator(f"import a kubeconfig with {what}")
    try:
        known = await service.boatyard.cluster(metadata.project, name)
    except NotFound:
        known = None
    if known and not await _is_same(known, order.kubeconfig):
        raise Refused(f"Another cluster is called {name} already. Choose a different name.")
    if known and order.site not in (None, known.record.spec.site):
        raise Refused(f"Cluster {name} is not in site {order.site}. Move it by applying its spec.")
    spec = ClusterSpec(provider="imported", site=known.record.spec.site if known else order.site)
    if spec.site:
        await store.sites.named(metadata.project, spec.site)
    document = Cluster(api_version="boatyard/v1", kind="Cluster", metadata=metadata, spec=spec)
    if not known:
        await require_enabled(service, document)
    route = service.boatyard.environment.route(document)
    if why := (await api.look(api.connect(order.kubeconfig, route))).unreachable:
        raise Refused(f"Cluster {name} was not imported. {why}")

    author = Author.of(caller.name, order)
    entry, secret = Entry(Kind.IMPORT, f"Import {name}", author), json.dumps(order.kubeconfig)
    if known:
        await store.secrets.put(known.record.uid, KUBECONFIG, secret)
        operation = await store.operations.add(known.record.uid, entry)
    else:
        operation = await store.secrets.add_with_cluster(document, entry, KUBECONFIG, secret)
    return await store.clusters.get(operation.cluster_uid)


async def hand_out_kubeconfig(cluster: Managed, actor: str) -> Kubeconfig:
    kubeconfig = await cluster.provider.access(cluster.record)
    await cluster.store.operations.audit(
        cluster.record.uid, Author(actor=actor), "kubeconfig", None
    )
    return kubeconfig


async def hand_out_token(cluster: Managed, actor: str) -> dict[str, Any]:
    if cluster.cloud is None:
        raise Refused(f"The kubeconfig of {cluster.record.name} needs no token. Fetch it again.")
    access = await cluster.cloud.fresh_access(cluster.record)
    await cluster.store.operations.audit(cluster.record.uid, Author(actor=actor), "token", None)
    return exec_credential(access)


async def _is_same(known: Managed, kubeconfig: Kubeconfig) -> bool:
    if known.record.spec.provider != "imported":
        return False
    return server_of(await known.provider.access(known.record)) == server_of(kubeconfig)
