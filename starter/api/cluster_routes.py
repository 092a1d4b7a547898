"""The routes that list, show and import clusters."""

from typing import Annotated

from fastapi import Query

from boatyard.model import views
from boatyard.model.access import ProjectRole
from boatyard.model.records import Author
from boatyard.model.requests import Remark
from boatyard.runtime.library import labels_of
from boatyard.spec import Cluster, Metadata
from boatyard.spec.labels import Selector, matches
from boatyard.spec.values import Name
from boatyard.starter.api.guards import (
    ADMINS,
    CLUSTER,
    OPERATORS,
    VIEWERS,
    Actor,
    Calling,
    Live,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import autoscaling, importing, keeping, reading, statuses
from boatyard.starter.service.bootstrapping import BootstrapOrder, BootstrapView, hand_out

SELECTOR = Query(description="Only the clusters with these labels, as in `env=prod,tier!=edge`.")
router = make_router("clusters")


@router.get("/clusters", responses=PAGED)
async def list_clusters(
    service: Served,
    permit: Permits,
    page: Paged,
    project: str | None = None,
    selector: Annotated[Selector, SELECTOR] = "",
) -> list[views.StatusView]:
    """Gives the status of each cluster in one project, or in all the caller's."""
    if project:
        permit.require(ProjectRole.VIEWER, project)
    found = [r for r in await service.store.clusters.all(project) if permit.caller.sees(r.project)]
    found = [r for r in found if not selector or matches(selector, labels_of(r.document))]
    return await statuses.statuses(service, page.of(found, lambda r: f"{r.project} {r.name}"))


@router.get(CLUSTER, dependencies=VIEWERS)
async def get_status(service: Served, cluster: Live) -> views.StatusView:
    """Gives a cluster's phase, nodes, health and open operation."""
    return await statuses.status(service, cluster)


@router.put(CLUSTER + "/kubeconfig", dependencies=OPERATORS)
async def import_cluster(
    service: Served, caller: Calling, project: Name, name: Name, order: keeping.Import
) -> views.StatusView:
    """Imports a running cluster by its kubeconfig."""
    record = await keeping.import_cluster(
        service, Metadata(name=name, project=project), order, caller
    )
    return await statuses.status(service, service.boatyard.managed(record))


@router.post("/projects/{project}/discoveries", dependencies=OPERATORS)
async def discover_clusters(
    service: Served, caller: Calling, project: Name, search: importing.Search
) -> list[views.FoundView]:
    """Lists the clusters that a credential can see in its cloud."""
    return await importing.discover(service, caller, project, search)


@router.post(CLUSTER + "/import", dependencies=OPERATORS)
async def import_hosted_cluster(
    service: Served, caller: Calling, project: Name, name: Name, order: importing.HostedImport
) -> views.ImportView:
    """Reads a cluster's spec from its cloud and records it, with no change to the cloud."""
    return await importing.take_over(service, Metadata(name=name, project=project), order, caller)


@router.get(CLUSTER + "/spec", dependencies=VIEWERS, response_model_exclude_defaults=True)
async def get_spec(cluster: Live) -> Cluster:
    """Gives the spec that is recorded for a cluster."""
    return cluster.record.document


@router.get(CLUSTER + "/machines", dependencies=VIEWERS, responses=PAGED)
async def list_machines(cluster: Live, page: Paged) -> list[views.MachineView]:
    """Lists the machines that a cluster's nodes run on."""
    return page.among(await reading.machines(cluster), lambda each: each.name)


@router.post(CLUSTER + "/bootstrap-data", dependencies=ADMINS)
async def issue_bootstrap_data(cluster: Live, actor: Actor, order: BootstrapOrder) -> BootstrapView:
    """Gives the data with which a machine of your own joins as a worker. It holds a join token."""
    return await hand_out(cluster, order, actor)


@router.post(CLUSTER + "/autoscaler/pause", dependencies=OPERATORS)
async def pause_autoscaler(cluster: Live, actor: Actor, why: Remark) -> views.AutoscalerView:
    """Stops Boatyard's autoscaler for a cluster at once. No apply lifts that."""
    return await autoscaling.switch(cluster, Author.of(actor, why), paused=True)


@router.post(CLUSTER + "/autoscaler/resume", dependencies=OPERATORS)
async def resume_autoscaler(cluster: Live, actor: Actor, why: Remark) -> views.AutoscalerView:
    """Lifts that pause, but not the spec's `autoscaler.paused`."""
    return await autoscaling.switch(cluster, Author.of(actor, why), paused=False)
