"""The routes that plan, start, follow and steer operations."""

from typing import Annotated

from fastapi import Query

from boatyard.model.access import ProjectRole
from boatyard.model.requests import REQUESTS, Kind, Request
from boatyard.model.views import (
    HistoryEntry,
    OperationNews,
    OperationReport,
    OperationView,
    PlanView,
)
from boatyard.starter.api.guards import (
    CLUSTER,
    VIEWERS,
    Live,
    LiveOrDeleted,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.api.repeating import Attempted
from boatyard.starter.service import documents, previews, reading, reporting, starting, steering
from boatyard.starter.service.scripts import RollOrder
from boatyard.starter.service.starting import Application
from boatyard.store.operations import no_operation

WHICH = Query(alias="id", description="A workflow id, the number that ends it, or a UID.")
After = Annotated[int, Query(ge=0, lt=2**31, description="Only the events after this number.")]
router = make_router("operations")


@router.get(CLUSTER + "/history", dependencies=VIEWERS, responses=PAGED)
async def get_history(service: Served, cluster: LiveOrDeleted, page: Paged) -> list[HistoryEntry]:
    """Lists a cluster's operations, the newest first, even after it is deleted."""
    found = await reading.history(service, cluster, page.limit + 1, page.number)
    return page.head(found, lambda each: each.number)


@router.get(CLUSTER + "/operation", dependencies=VIEWERS)
async def get_current_operation(
    service: Served, cluster: LiveOrDeleted, which: Annotated[str | None, WHICH] = None
) -> OperationView:
    """Gives a cluster's current operation, or the one that `id` names."""
    if which is not None:
        return await reporting.named_operation(service, cluster, which)
    return await reading.current_operation(service, cluster)


@router.get(CLUSTER + "/report", dependencies=VIEWERS)
async def get_report(
    service: Served, cluster: LiveOrDeleted, which: Annotated[str, WHICH]
) -> OperationReport:
    """Gives the whole record of one operation: its plan, decisions and events."""
    return await reporting.report(service, cluster, which)


@router.post(CLUSTER + "/signals/{signal}", dependencies=VIEWERS)
async def send_signal(
    service: Served,
    permit: Permits,
    cluster: Live,
    signal: steering.Signal,
    order: steering.Steering,
) -> OperationView:
    """Steers an open operation. Approving and rejecting are for approvers, overrides for admins,
    the rest for operators."""
    record = cluster.record
    role = steering.role_for(signal, override=order.override)
    caller = permit.require(role, record.project, record.name)
    return await steering.steer(service, record, signal, order, caller.name)


@router.post("/plans/apply")
async def plan_apply(service: Served, permit: Permits, application: Application) -> PlanView:
    """Says what applying a spec would do. For operators, since a spec has the project's credentials
    sent to the hosts that it names."""
    options = application.options
    permit.require(ProjectRole.OPERATOR, options.project, options.cluster)
    for project in documents.projects_of(application.beside):
        permit.require(ProjectRole.OPERATOR, project)
    drafts = await documents.drafts_of(service, permit.caller, application.beside)
    return await starting.preview_spec(service, permit.caller, application.spec, options, drafts)


@router.post("/operations/apply")
async def start_apply(
    service: Served, permit: Permits, attempt: Attempted, application: Application
) -> OperationView | None:
    """Creates a cluster, or brings it to a spec. The answer is null if there is nothing to
    change."""
    options = application.options
    caller = permit.require(ProjectRole.OPERATOR, options.project, options.cluster)
    return await attempt.once(
        lambda uid: starting.apply(service, application.spec, options, caller, uid),
        lambda uid: starting.recall(service, uid),
    )


@router.get("/operations/{uid}")
async def get_operation(
    service: Served, permit: Permits, uid: str, after: After = 0
) -> OperationNews:
    """Gives an operation's state, and its events after the number `after`."""
    operation = await service.store.operations.get(uid)
    record = await service.store.clusters.get(operation.cluster_uid)
    permit.require_sight(record.project, no_operation(uid))
    return await reading.news(service, record, uid, after)


def _add_routes_for(kind: Kind, model: type[Request]) -> None:
    """The body is the workflow's own argument."""

    async def start(
        service: Served, permit: Permits, attempt: Attempted, request: Request
    ) -> OperationView:
        caller = permit.require(ProjectRole.OPERATOR, request.project, request.cluster)
        return await attempt.once(
            lambda uid: starting.start(service, request, caller.name, uid),
            lambda uid: starting.recall(service, uid),
        )

    async def plan(service: Served, permit: Permits, request: Request) -> PlanView:
        permit.require(ProjectRole.VIEWER, request.project, request.cluster)
        return await previews.preview(service, request)

    start.__annotations__["request"] = plan.__annotations__["request"] = model
    start.__doc__ = REQUESTS[kind].__doc__
    plan.__doc__ = f"Says what `{kind}` would do, and changes nothing."
    router.post(f"/operations/{kind}", name=f"start_{kind}")(start)
    if kind in previews.PREVIEWED:
        router.post(f"/plans/{kind}", name=f"plan_{kind}")(plan)


for _kind, _model in REQUESTS.items():
    if _kind not in (Kind.APPLY, Kind.CREATE, Kind.AUTOSCALE, Kind.RECOVER, Kind.SETTLE):
        _add_routes_for(_kind, RollOrder if _kind is Kind.ROLL else _model)
