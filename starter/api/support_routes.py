"""Support bundles."""

import contextlib

from boatyard.errors import Passing
from boatyard.model.access import ProjectRole
from boatyard.model.records import Author
from boatyard.model.support import SupportBundle, SupportOrder
from boatyard.starter.api.guards import Permits, Served, make_router
from boatyard.starter.service.support.gathering import Gathering
from boatyard.store.trail import cluster_subject

router = make_router("health")


@router.post("/support-bundles")
async def gather_support_bundle(
    service: Served, permit: Permits, order: SupportOrder
) -> SupportBundle:
    """Gives the redacted files of a support bundle. For a cluster it takes an operator, and else an
    administrator."""
    caller, project, subject = permit.caller, None, "api"
    if order.cluster:
        permit.require(ProjectRole.OPERATOR, order.project, order.cluster)
        project, subject = order.project, cluster_subject(order.project, order.cluster)
    else:
        caller.require_administrator("have a support bundle that names no cluster")
    gathering = Gathering(service.boatyard.home, service.store, service.temporal)
    bundle = await gathering.bundle(order, administrator=caller.administrator)
    # A bundle is most needed when the store is down.
    with contextlib.suppress(Passing):
        await service.store.trail.add(project, subject, Author(actor=caller.name), "support bundle")
    return bundle
