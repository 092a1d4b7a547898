"""A rollout's ticks. Each is recorded whole before anything is started or signalled."""

import contextlib
from datetime import timedelta

from temporalio import activity
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from boatyard.activities.abandoned import STARTS_WITHIN, close_abandoned
from boatyard.activities.work import installation
from boatyard.concurrency import together
from boatyard.decide.rollouts import summary, ticking
from boatyard.errors import BoatyardError, Passing, Refused
from boatyard.model.records import Author, OperationRecord
from boatyard.model.requests import Answer
from boatyard.model.rollouts import (
    Breakdown,
    Dispatch,
    News,
    Phase,
    RolloutCarried,
    RolloutRecord,
    RolloutRequest,
    RolloutState,
    Tick,
)
from boatyard.runtime.rollouts.change import Change
from boatyard.store.operations import Entry
from boatyard.store.rollouts import Picture, Start
from boatyard.telemetry import logs

SEND_WITHIN = timedelta(seconds=10)
LONGEST_REASON = 1000
TICKS_BETWEEN_ROLL_CALLS = 5


@activity.defn(name="open-rollout")
async def open_rollout(request: RolloutRequest) -> RolloutCarried:
    shelf, info = installation.get().store.rollouts, activity.info()
    record = await shelf.named(request.project, request.rollout)
    if record.workflow_id == info.workflow_id and not record.ended_at:
        record = await shelf.claim(record.uid, str(info.workflow_run_id))
    if record.ended_at or record.run_id != info.workflow_run_id:
        raise Refused(
            f"Rollout {record.name} is {record.progress.state}, as {record.workflow_id}. "
            "Only `boatyard rollout start`, or the API, starts another."
        )
    title = f"Rollout {record.name}: {record.title}"
    return RolloutCarried(uid=record.uid, title=title, tick=record.tick)


@activity.defn(name="advance-rollout")
async def advance_rollout(tick: Tick) -> News:
    store = installation.get().store
    if heard := [each.heard for each in tick.orders if each.heard]:
        await store.signals.hear(tick.rollout, heard)
    picture = await store.rollouts.picture(tick.rollout)
    logs.bind(project=picture.record.project)
    if picture.record.tick < tick.number and not picture.record.ended_at:
        await _decide(picture, tick)
        picture = await store.rollouts.picture(tick.rollout)
    record, board = picture.record, picture.board()
    unstarted = [each for each in picture.operations.values() if _is_to_start(each, picture)]
    await together(map(_launch, unstarted))
    # In order, since one operation may be told two things.
    uids = {each.workflow_id: each.operation for each in picture.participants.values()}
    for dispatch in record.headway.outbox:
        await _send(record, dispatch, uids.get(dispatch.workflow_id) or "")
    if tick.number % TICKS_BETWEEN_ROLL_CALLS == 0:
        await close_abandoned(activity.client(), store, picture.operations.values())
    progress = record.progress if record.ended_at else summary.progress_of(board)
    is_gate_unheard = progress.gate != record.progress.gate
    return News(
        tick=record.tick,
        progress=progress.model_copy(update={"clusters": summary.abridged(summary.table(board))}),
        looks=ticking.looks_due(board, record.uid, tick.looking),
        seconds=0 if is_gate_unheard else ticking.seconds_to_next(board),
    )


@activity.defn(name="abandon-rollout")
async def abandon_rollout(breakdown: Breakdown) -> None:
    shelf = installation.get().store.rollouts
    await shelf.end(breakdown.rollout, RolloutState.FAILED, breakdown.message)


async def _decide(picture: Picture, tick: Tick) -> None:
    store, record, board = installation.get().store, picture.record, picture.board()
    ticking.advance(board, tick, picture.operations, picture.revisions)
    starts = {}
    for name in board.starts:
        try:
            starts[name] = await _start_for(record, board.participants[name].uid)
        except Passing:
            raise
        except BoatyardError as error:
            # Its spec has changed since the look, which is repeated to judge that.
            board.move(board.participants[name], Phase.PENDING, str(error))
    progress = summary.progress_of(board)
    if progress.gate and progress.gate.id != tick.shown_gate:
        # Nobody is shown a gate before the workflow, which hears the answer, knows of it.
        unshown = {"state": RolloutState.RUNNING, "gate": None, "waiting_for": None}
        progress = progress.model_copy(update=unshown)
    await store.rollouts.commit(picture, board, progress, starts)


async def _start_for(record: RolloutRecord, cluster_uid: str) -> Start:
    boatyard = installation.get()
    store = boatyard.store
    change = await Change.of(store, record.document, await store.rollouts.script(record.uid))
    cluster = boatyard.managed(await store.clusters.get(cluster_uid))
    reason = ": ".join(filter(None, [f"Rollout {record.name}", record.reason]))[:LONGEST_REASON]
    author = Author(actor=record.actor, reason=reason, ticket=record.ticket)
    draft, request = change.draft(cluster), await change.request(cluster, keep=True)
    request = request.model_copy(update={"reason": reason, "ticket": record.ticket})
    entry = Entry(request.kind, request.title(), author, request, draft)
    return Start(entry, cluster.record.revision)


def _is_to_start(operation: OperationRecord, picture: Picture) -> bool:
    """An older record may be closed as abandoned at any moment, and is then made anew."""
    is_fresh = picture.now - operation.started_at < STARTS_WITHIN - 2 * SEND_WITHIN
    return operation.run_id is None and not operation.state.closed and is_fresh


async def _launch(operation: OperationRecord) -> None:
    assert operation.workflow_id
    try:
        with contextlib.suppress(WorkflowAlreadyStartedError):
            await activity.client().start_workflow(
                str(operation.kind),
                operation.arguments,
                id=operation.workflow_id,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                task_queue=activity.info().task_queue,
                static_summary=operation.title,
                rpc_timeout=SEND_WITHIN,
            )
    except RPCError as error:
        raise Passing(f"Temporal does not answer: {error.message}") from None


async def _send(record: RolloutRecord, dispatch: Dispatch, uid: str) -> None:
    signals = installation.get().store.signals
    handle, by = activity.client().get_workflow_handle(dispatch.workflow_id), record.workflow_id
    reason = dispatch.reason and dispatch.reason.replace("\0", "")[:LONGEST_REASON]
    try:
        if dispatch.signal == "cancel":
            await signals.announce_cancel(uid, why := f"{by}: {reason}")
            await handle.cancel(reason=why, rpc_timeout=SEND_WITHIN)
        else:
            receipt = await signals.announce(uid, dispatch.signal)
            answer = Answer(by=by, reason=reason, receipt=receipt)
            await handle.signal(dispatch.signal, answer, rpc_timeout=SEND_WITHIN)
    except RPCError as error:
        # It has ended, which the next tick sees.
        if error.status is not RPCStatusCode.NOT_FOUND:
            raise Passing(f"Temporal does not answer: {error.message}") from None
