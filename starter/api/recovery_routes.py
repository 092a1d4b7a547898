"""The routes of `recover`. A recovery key travels in a body, and never reaches Temporal."""

from boatyard.model import views
from boatyard.model.access import Caller, ProjectRole
from boatyard.rules import canonical
from boatyard.spec.values import Name
from boatyard.starter.api.guards import OPERATORS, Calling, Permit, Permits, Served, make_router
from boatyard.starter.api.repeating import Attempted
from boatyard.starter.service import privileges, recovering, starting
from boatyard.starter.service.context import Service
from boatyard.starter.service.recovering import ArchiveView, RecoverOrder, Source

router = make_router("snapshots")


@router.post("/projects/{project}/snapshot-searches", dependencies=OPERATORS)
async def search_snapshots(
    service: Served, caller: Calling, project: Name, source: Source
) -> list[ArchiveView]:
    """Lists the snapshots in a bucket, or for an administrator in a folder, recorded here or
    not."""
    if source.place.s3 is None:
        caller.require_administrator("look for snapshots in a folder on the worker")
    return await recovering.search(service, project, source)


@router.post("/plans/recover")
async def plan_recover(service: Served, permit: Permits, order: RecoverOrder) -> views.PlanView:
    """Says what rebuilding a lost cluster from a snapshot would do."""
    await _require(service, permit, order)
    return await recovering.preview(service, order)


@router.post("/operations/recover")
async def start_recover(
    service: Served, permit: Permits, attempt: Attempted, order: RecoverOrder
) -> views.OperationView:
    """Rebuilds a lost cluster from a snapshot. With a `source`, it takes an administrator."""
    caller = await _require(service, permit, order)
    return await attempt.once(
        lambda uid: recovering.start(service, order, caller.name, uid),
        lambda uid: starting.recall(service, uid),
    )


async def _require(service: Service, permit: Permit, order: RecoverOrder) -> Caller:
    caller = permit.require(ProjectRole.OPERATOR, order.project, order.cluster)
    if order.source:
        # Its sender may have written the snapshot, with any UID, spec, hosts and power commands.
        caller.require_administrator("recover from snapshots that this Boatyard has no record of")
    if order.spec:
        names = {"project": order.project, "name": order.cluster}
        metadata = order.spec.metadata.model_copy(update=names)
        wanted = canonical(order.spec).model_copy(update={"metadata": metadata})
        await privileges.require_for(service, caller, wanted)
    return caller
