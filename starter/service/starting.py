"""Plans and starts operations. What is refused here leaves no trace in the cluster or its spec."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import TypeVar

from pydantic import Field

from boatyard.decide import admission
from boatyard.decide.differences import differences
from boatyard.decide.draining import nodes_to_drain
from boatyard.decide.planning import PLANNED
from boatyard.errors import Passing, Refused
from boatyard.model.access import Caller
from boatyard.model.cloud import Verb
from boatyard.model.documents import DocumentRecord
from boatyard.model.plan import Action, Course, Plan
from boatyard.model.progress import State
from boatyard.model.records import Author, ClusterRecord, Life, OperationRecord
from boatyard.model.requests import (
    REQUESTS,
    ApplyRequest,
    DrainRequest,
    Kind,
    Request,
    RollingOptions,
)
from boatyard.model.views import OperationView, PlanView
from boatyard.ports import Ability
from boatyard.runtime import sites
from boatyard.runtime.approvals import foresee
from boatyard.runtime.autoscaler import Autoscaler
from boatyard.runtime.managed import Managed
from boatyard.runtime.vetting import refuse_for, vet
from boatyard.spec import Cluster
from boatyard.spec.classes import AnyCluster
from boatyard.starter.service import policies, reading
from boatyard.starter.service.context import NO_WORKER, Service
from boatyard.starter.service.previews import described, has_work
from boatyard.starter.service.privileges import permitted
from boatyard.starter.service.providers import require_enabled
from boatyard.starter.service.scripts import unpacked
from boatyard.starter.service.submissions import Submission
from boatyard.store.operations import Entry
from boatyard.workflows import display

# Long enough for the supervisor to replace a worker that has just died.
WORKER_PATIENCE_SECONDS = 8
NOT_THE_CALLERS = ("by", "carried", "referral")
R = TypeVar("R", bound=Request)
RESIZING = {Verb.SCALE_POOL, Verb.REMOVE_MACHINE}


class Application(RollingOptions):
    """A spec, and how to apply it."""

    spec: AnyCluster
    beside: list[Submission] = Field(default_factory=list)
    """For a plan, the documents that would be stored first."""

    @property
    def options(self) -> ApplyRequest:
        names = self.spec.metadata
        given = {name: value for name, value in self if name not in ("spec", "beside")}
        return ApplyRequest(cluster=names.name, project=names.project, **given)


async def start(
    service: Service, request: Request, actor: str, uid: str | None = None
) -> OperationView:
    cluster = await service.boatyard.cluster(request.project, request.cluster)
    request = as_asked(request)
    order, request = request, await unpacked(cluster, request, keep=False)
    await vet(cluster, request)
    # With its site offline it waits, and is checked once that is back.
    is_put_off = await sites.outage(cluster)
    if isinstance(request, DrainRequest) and request.selector and not (request.queue or is_put_off):
        nodes_to_drain(request, (await cluster.observe()).nodes)
    busy = await _refuse_if_busy(service, cluster.record, request)
    # One that cancels the others must not do so for nothing.
    checked = request.kind in PLANNED or request.kind is Kind.RESTORE
    if checked and not is_put_off and (not busy or request.kind in admission.OVERRIDING):
        wanted = await cluster.wanted(request, cluster.record.document)
        refuse_for((await cluster.plan(request, wanted, Course())).grounds)
    await require_worker(service)
    request = await unpacked(cluster, order, keep=True)
    entry = entry_for(request, actor, uid=uid)
    operation = await service.store.operations.add(cluster.record.uid, entry)
    return await launch(service, operation, request, has_key=bool(uid))


async def preview_spec(
    service: Service,
    caller: Caller,
    given: AnyCluster,
    options: ApplyRequest,
    drafts: Sequence[DocumentRecord] = (),
) -> PlanView:
    cluster, wanted, exists = await _vetted(service, caller, given, options, drafts)
    if await _only_sets_policy(service, cluster, wanted, options):
        return await described(cluster, options, Kind.SET_POLICY, wanted, Plan())
    plan = await cluster.plan(options, wanted, Course())
    kind = _kind_for(cluster.record, wanted, plan)
    return await described(cluster, options, kind, wanted, plan, exists=exists)


async def apply(
    service: Service,
    given: AnyCluster,
    options: ApplyRequest,
    caller: Caller,
    uid: str | None = None,
) -> OperationView | None:
    """Start the operation that brings a cluster to this spec, or none if it is there."""
    cluster, wanted, exists = await _vetted(service, caller, given, options)
    actor = caller.name
    if await _only_sets_policy(service, cluster, wanted, options):
        return await policies.set_policy(service, cluster.record, wanted, options, actor, uid)
    plan = await cluster.plan(options, wanted, Course())
    kind = _kind_for(cluster.record, wanted, plan)
    # Behind another operation, today's plan says little about what will be needed.
    if exists and await _refuse_if_busy(service, cluster.record, _as(kind or Kind.APPLY, options)):
        kind = Kind.APPLY
    elif not sites.is_put_off(plan.findings):
        refuse_for(plan.grounds)
    if kind is None:
        return None
    await require_worker(service)
    request, operations = _as(kind, options), service.store.operations
    if exists:
        operation = await operations.add(cluster.record.uid, entry_for(request, actor, wanted, uid))
    else:
        operation = await operations.add_with_cluster(wanted, entry_for(request, actor, uid=uid))
    return await launch(service, operation, request, has_key=bool(uid))


async def _vetted(
    service: Service,
    caller: Caller,
    given: AnyCluster,
    options: ApplyRequest,
    drafts: Sequence[DocumentRecord] = (),
) -> tuple[Managed, Cluster, bool]:
    wanted = await permitted(service, caller, given, drafts)
    cluster, exists = await _cluster_for(service, wanted)
    cluster.drafts = drafts
    wanted = Autoscaler(cluster).respected_in(wanted)
    await vet(cluster, options, wanted)
    return cluster, wanted, exists


async def _only_sets_policy(
    service: Service, cluster: Managed, wanted: Cluster, options: Request
) -> bool:
    if options.queue or not await policies.fits_beside_parked(service, cluster.record, wanted):
        return False
    # With no workflow, there would be no gate.
    return await foresee(cluster, options, wanted, Plan()) is None


def as_asked(request: R) -> R:
    """Without what only Boatyard itself, or a start from Temporal, has to say."""
    return request.model_copy(update={n: None for n in NOT_THE_CALLERS if hasattr(request, n)})


def _kind_for(record: ClusterRecord, wanted: Cluster, plan: Plan) -> Kind | None:
    if record.life is Life.CREATING:
        return Kind.APPLY if Action.UPGRADE in plan.actions else Kind.CREATE
    if plan.actions == {Action.UPGRADE}:
        return Kind.UPGRADE
    verbs = {change.verb for step in plan.steps for change in step.all_changes}
    resizes = plan.actions and plan.actions <= {Action.ADD, Action.REMOVE} and verbs <= RESIZING
    # An exchange of machines also adds and removes, but must pass approvals and windows.
    if resizes and not any(step.why for step in plan.steps):
        return Kind.SCALE
    if sites.is_put_off(plan.findings):
        return Kind.APPLY
    return Kind.APPLY if has_work(plan) or differences(record.document, wanted) else None


def _as(kind: Kind, options: ApplyRequest) -> Request:
    """The options as a request of the narrower kind, unless that would lose its gates."""
    model = REQUESTS[kind]
    if options.approval and "approval" not in model.model_fields:
        return options
    return model(**{name: value for name, value in options if name in model.model_fields})


async def _cluster_for(service: Service, wanted: Cluster) -> tuple[Managed, bool]:
    project, name = wanted.metadata.project, wanted.metadata.name
    if record := await service.store.clusters.find(project, name):
        # What a terminated operation left shows only once its record is closed.
        await service.open_operations(record.uid)
        return service.boatyard.managed(record), True
    unborn = ClusterRecord(
        uid=str(uuid.uuid4()),
        project=project,
        name=name,
        life=Life.CREATING,
        revision=0,
        document=wanted.model_copy(),
    )
    cluster = service.boatyard.managed(unborn)
    cluster.require(Ability.CREATE)
    await require_enabled(service, wanted)
    return cluster, False


async def _refuse_if_busy(service: Service, record: ClusterRecord, request: Request) -> bool:
    """True if the cluster is busy and the request will wait."""
    others, _ = await service.open_operations(record.uid)
    holder = (await service.store.clusters.get(record.uid)).holder
    obstacle = admission.obstacle(request.kind, None, others, holder)
    waits = request.queue or request.kind in admission.OVERRIDING
    if obstacle and not (waits or admission.is_waited_for(obstacle)):
        raise Refused(admission.busy_message(record.name, obstacle))
    return obstacle is not None


async def require_worker(service: Service) -> None:
    for _ in range(WORKER_PATIENCE_SECONDS * 4):
        if await service.boatyard.has_worker():
            return
        await asyncio.sleep(0.25)
    raise Passing(f"{NO_WORKER} Nothing was changed.")


def entry_for(
    request: Request, actor: str, draft: Cluster | None = None, uid: str | None = None
) -> Entry:
    author = Author(actor=actor, reason=request.reason, ticket=request.ticket)
    return Entry(request.kind, request.title(), author, as_asked(request), draft, uid=uid)


async def launch(
    service: Service, operation: OperationRecord, request: Request, *, has_key: bool
) -> OperationView:
    """With no answer, Temporal may still have taken it. A repeat settles that, if one can come."""
    assert operation.workflow_id
    try:
        await service.start_workflow(
            str(request.kind),
            as_asked(request).model_dump(mode="json", exclude_defaults=True),
            operation.workflow_id,
            operation.uid,
            request.title(),
            display.HOW_TO_STEER,
        )
    except Passing as error:
        if not (await service.store.operations.get(operation.uid)).run_id:
            if has_key:
                raise unconfirmed(operation.workflow_id, error) from None
            await service.store.operations.end(operation, State.FAILED, str(error))
            raise Passing(f"{operation.workflow_id} was not started. {error}") from None
    return await service.view(await service.store.clusters.get(operation.cluster_uid), operation)


def unconfirmed(workflow_id: str, error: Passing) -> Passing:
    return Passing(f"{workflow_id} is recorded, but may not have started. {error}")


async def recall(service: Service, uid: str) -> OperationView:
    """For a request that comes again. Its first server may have died between record and start."""
    operation = await service.store.operations.get(uid)
    if operation.workflow_id and not (operation.run_id or operation.ended_at):
        return await launch(service, operation, operation.request, has_key=True)
    return await reading.operation(service, uid)
