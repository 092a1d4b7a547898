"""An operation's record and its lease."""

from datetime import timedelta

from temporalio import activity
from temporalio.service import RPCError, RPCStatusCode

from boatyard.activities import fleet_watch
from boatyard.activities.abandoned import close_abandoned
from boatyard.activities.approvals import gate_before_start
from boatyard.activities.cordons import give_back
from boatyard.activities.failures import error_name
from boatyard.activities.hooks import hook_points
from boatyard.activities.settling import catch_up_first
from boatyard.activities.sites import end_left_nodes
from boatyard.activities.sweeps import Schedules
from boatyard.activities.work import Work, installation, working
from boatyard.decide import admission
from boatyard.errors import BoatyardError, Passing, Refused, listing
from boatyard.model.plan import Gate
from boatyard.model.progress import Opened, State, Ticket
from boatyard.model.records import Author
from boatyard.model.requests import REQUESTS, Kind
from boatyard.model.signals import stranger
from boatyard.model.tasks import Admission, Closing, Opening, Report, Task
from boatyard.runtime.vetting import vet, vet_life
from boatyard.store.operations import Entry
from boatyard.telemetry.operations import tell_start, tell_steps

LONGEST_QUEUE = timedelta(hours=24)


@activity.defn(name="open-operation")
async def open_operation(opening: Opening) -> Opened:
    """Validate and record a request, wherever it was started from."""
    boatyard, workflow_id = installation.get(), activity.info().workflow_id
    assert workflow_id
    store, request = boatyard.store, REQUESTS[opening.kind].model_validate(opening.arguments)
    operation = await store.operations.claim(workflow_id, opening.run_id)
    if operation is None:
        record = await store.clusters.named(request.project, request.cluster)
        author = Author(actor=stranger(request.by), reason=request.reason, ticket=request.ticket)
        entry = Entry(
            opening.kind,
            request.title(),
            author,
            request,
            None,
            workflow_id,
            opening.run_id,
            unasked=opening.is_child,
        )
        operation = await store.operations.add(record.uid, entry)
    tell_start(operation)
    try:
        cluster = boatyard.managed(await store.clusters.get(operation.cluster_uid))
        await vet(cluster, request, operation.draft)
        gate = await gate_before_start(cluster, operation)
    except Passing:
        raise
    except BoatyardError as error:
        await store.operations.end(operation, State.FAILED, str(error), error_name(error))
        raise
    return Opened(
        operation=operation.uid,
        hooks=hook_points(operation, cluster.record),
        gate=gate,
        is_crowded=operation.kind is Kind.CREATE and not await store.crowd.has_room_for_all(),
    )


@activity.defn(name="take-lease")
async def take_lease(task: Task) -> Admission:
    """Wait for the cluster, then for what its last holder left running, and undo what it left."""
    async with working(task) as work:
        if gate := await gate_before_start(work.cluster, work.operation):
            return Admission(gate=gate)
        remedy = "Run the command again once the cluster is free."
        trying = work.poll(lambda: _try_for(work))
        if waiting := await work.within(LONGEST_QUEUE, trying, "the lease", remedy):
            return Admission(waiting=waiting)
        ticket = await work.store.leases.held_by(work.operation.uid)
    async with working(Task(ticket=ticket or task.ticket)) as work:
        # A rule may have been set, or the cluster labelled, during the wait.
        if gate := await gate_before_start(work.cluster, work.operation):
            return Admission(gate=gate)
        if ticket is None:
            return Admission(ticket=task.ticket)
        vet_life(work.cluster, work.operation.kind)
        await end_left_nodes(work)
        await catch_up_first(work)
        await give_back(work, own=False)
    # Afresh, since the spec may have been revised while the operation waited.
    hooks = hook_points(work.operation, work.record)
    return Admission(ticket=ticket.model_copy(update={"hooks": hooks}))


@activity.defn(name="release-lease")
async def release_lease(task: Task) -> None:
    await installation.get().store.leases.release(task.ticket.operation)


@activity.defn(name="cancel-open-operations")
async def cancel_open_operations(task: Task) -> list[str] | Gate:
    """Those that it cancelled, or the gate that it must pass before it may."""
    async with working(task) as work:
        me, canceled = work.operation, []
        if gate := await gate_before_start(work.cluster, me):
            return gate
        # Others may have begun while it waited for its approvals.
        has_waited = bool(await work.store.approvals.gates(me.uid))
        for other in await work.store.operations.open(work.record.uid):
            is_behind = other.number > me.number and not (has_waited and other.admitted)
            if is_behind or other.uid == me.uid or other.workflow_id is None:
                continue
            why = f"{me.workflow_id}, started by {me.actor}"
            author = Author(actor=me.actor, reason=why, ticket=me.ticket)
            await work.store.operations.audit(work.record.uid, author, "cancel", other.uid)
            await work.store.signals.announce_cancel(other.uid, why)
            try:
                await activity.client().get_workflow_handle(other.workflow_id).cancel(reason=why)
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:
                    raise Passing(f"Temporal does not answer: {error.message}") from None
            canceled.append(other.workflow_id)
        return canceled


@activity.defn(name="report-progress")
async def report_progress(report: Report) -> None:
    await installation.get().store.operations.report(report)
    tell_steps(report.events)


@activity.defn(name="close-operation")
async def close_operation(closing: Closing) -> None:
    boatyard = installation.get()
    tell_steps(closing.events)
    await boatyard.store.operations.close(closing)
    # The operation may have given its cluster a need for recurring work.
    _, record = await boatyard.store.operations.with_cluster(closing.operation)
    cluster = boatyard.managed(record)
    client, task_queue = activity.client(), activity.info().task_queue
    await Schedules(boatyard, client, task_queue).ensure(cluster)
    await fleet_watch.hasten(boatyard.store, cluster.record.project, client, task_queue)


async def _try_for(work: Work) -> str | None:
    store, me = work.store, work.operation
    others = [
        other for other in await store.operations.open(work.record.uid) if other.uid != me.uid
    ]
    await close_abandoned(activity.client(), store, others)
    answer = await store.leases.take(me.uid)
    if not isinstance(answer, Ticket):
        waits = me.request.queue or me.admitted or me.kind in admission.OVERRIDING
        if not (waits or admission.is_waited_for(answer)):
            raise Refused(admission.busy_message(work.record.name, answer))
        return f"{answer.workflow_id} to finish with the cluster"
    if lingering := await store.leases.lingering(work.record.uid):
        return f"the activities of {listing(lingering)} to stop"
    return None
