"""The routes of `adopt` and `release`. Keys travel in bodies, and never reach Temporal."""

from boatyard.model.records import Author
from boatyard.spec.values import Name
from boatyard.starter.api.guards import ADMINS, CLUSTER, Actor, Calling, Live, Served, make_router
from boatyard.starter.service.adopting import discovering, releasing, taking
from boatyard.starter.service.adopting.orders import (
    AdoptionView,
    AdoptOrder,
    DraftOrder,
    Handover,
    Released,
    ReleaseOrder,
)
from boatyard.starter.service.steering import Overriding

router = make_router("clusters")


@router.post("/projects/{project}/adoption-drafts", dependencies=ADMINS)
async def draft_adoption(
    service: Served, caller: Calling, project: Name, order: DraftOrder
) -> AdoptionView:
    """Writes a spec for the running cluster of a server, and changes nothing."""
    return await discovering.discover(service, caller, project, order)


@router.post("/projects/{project}/adoptions", dependencies=ADMINS)
async def adopt_cluster(
    service: Served, caller: Calling, project: Name, order: AdoptOrder
) -> AdoptionView:
    """Takes over a running cluster. If `adopted` is false, nothing changed; unless it was a dry
    run, `findings` says why."""
    return await taking.adopt(service, caller, project, order)


@router.post(CLUSTER + "/hand-over", dependencies=ADMINS)
async def hand_over_cluster(
    service: Served, cluster: Live, actor: Actor, why: Overriding
) -> Handover:
    """Gives a cluster's spec, kubeconfig and keys, and the receipt that its release needs."""
    return await releasing.hand_over(service, cluster, Author.of(actor, why), override=why.override)


@router.post(CLUSTER + "/release", dependencies=ADMINS, response_model_exclude_defaults=True)
async def release_cluster(
    service: Served, cluster: Live, actor: Actor, order: ReleaseOrder
) -> Released:
    """Forgets a cluster, which keeps running. One with machines needs its hand-over's receipt."""
    author = Author.of(actor, order)
    return await releasing.release(service, cluster, author, order.receipt, override=order.override)
