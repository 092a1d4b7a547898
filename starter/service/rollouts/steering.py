"""Starts a rollout, and sends it signals. What is refused here changes nothing."""

import asyncio
from enum import StrEnum

from pydantic import Field

from boatyard.decide.rollouts.orders import objection
from boatyard.errors import NotFound, Passing, Refused, listing
from boatyard.model.records import Author
from boatyard.model.requests import Note, Remark
from boatyard.model.rollout_views import RolloutPlan, RolloutView
from boatyard.model.rollouts import (
    Order,
    Phase,
    RolloutAnswer,
    RolloutRecord,
    RolloutRequest,
    RolloutState,
    Verdict,
)
from boatyard.starter.service.context import Service, temporal_errors
from boatyard.starter.service.rollouts import reading
from boatyard.starter.service.rollouts.planning import RolloutOrder, propose
from boatyard.starter.service.starting import require_worker, unconfirmed
from boatyard.starter.service.steering import EFFECT_SECONDS, SEND_WITHIN
from boatyard.workflows import rollout_display, rollouts


class RolloutSignal(StrEnum):
    PAUSE = "pause"
    RESUME = "resume"
    APPROVE = "approve"
    REJECT = "reject"
    RETRY = "retry"
    SKIP = "skip"
    CANCEL = "cancel"


class RolloutSteering(Remark):
    gate: Note | None = None
    clusters: list[Note] = Field(default_factory=list, max_length=5000)
    """For `retry` and `skip`. By default, all that have failed."""


async def start(service: Service, order: RolloutOrder, actor: str, uid: str | None) -> RolloutView:
    shelf, proposal = service.store.rollouts, await propose(service, order)
    plan = proposal.view
    if any(each.name == plan.name and not each.ended_at for each in await shelf.all(plan.project)):
        raise Refused(
            f"Rollout {plan.name} is open. See `boatyard rollout status {plan.name}`, or choose "
            "another name."
        )
    _refuse_if_blocked(plan)
    await require_worker(service)
    author = Author(actor=actor, reason=order.reason, ticket=order.ticket)
    record = await shelf.add(
        proposal.document, plan.change, proposal.participants, author, order.script, uid
    )
    return await _launch(service, record, has_key=bool(uid))


async def recall(service: Service, uid: str) -> RolloutView:
    """For a request that comes again. Its first server may have died between record and start."""
    record = await service.store.rollouts.get(uid)
    if record.run_id or record.ended_at:
        return await reading.status(service, record)
    return await _launch(service, record, has_key=True)


async def _launch(service: Service, record: RolloutRecord, *, has_key: bool) -> RolloutView:
    request = RolloutRequest(rollout=record.name, project=record.project)
    try:
        await service.start_workflow(
            rollouts.NAME,
            request.model_dump(mode="json", exclude_defaults=True),
            record.workflow_id,
            record.uid,
            f"Roll out {record.title}",
            rollout_display.HOW_TO_STEER,
        )
    except Passing as error:
        if not (await service.store.rollouts.get(record.uid)).run_id:
            if has_key:
                raise unconfirmed(record.workflow_id, error) from None
            await service.store.rollouts.end(record.uid, RolloutState.FAILED, str(error))
            raise Passing(f"{record.workflow_id} was not started. {error}") from None
    return await reading.status(service, record)


async def steer(
    service: Service,
    record: RolloutRecord,
    signal: RolloutSignal,
    steering: RolloutSteering,
    actor: str,
) -> RolloutView:
    shelf = service.store.rollouts
    if record.ended_at:
        raise Refused(f"Rollout {record.name} has ended as {record.progress.state}.")
    answer = await _answer(service, record, signal, steering, actor)
    author = Author(actor=actor, reason=steering.reason, ticket=steering.ticket)
    subject = listing(answer.clusters) or answer.gate
    await shelf.audit(record, author, f"{signal} {subject}" if subject else signal)
    handle = service.temporal.get_workflow_handle(record.workflow_id)
    with temporal_errors():
        if signal is RolloutSignal.CANCEL:
            why = f"{actor}: {steering.reason}" if steering.reason else actor
            await service.store.signals.announce_cancel(record.uid, why)
            await handle.cancel(reason=why, rpc_timeout=SEND_WITHIN)
        else:
            receipt = await service.store.signals.announce(record.uid, signal)
            answer = answer.model_copy(update={"receipt": receipt})
            await handle.signal(signal, answer, rpc_timeout=SEND_WITHIN)

    # So that the next `status` shows the effect.
    for _ in range(EFFECT_SECONDS * 10 if await service.boatyard.has_worker() else 0):
        now = await shelf.get(record.uid)
        if now.headway.orders > record.headway.orders or now.ended_at:
            break
        await asyncio.sleep(0.1)
    return await reading.status(service, record)


async def _answer(
    service: Service,
    record: RolloutRecord,
    signal: RolloutSignal,
    steering: RolloutSteering,
    actor: str,
) -> RolloutAnswer:
    """It names the gate or the failures that there were when the person asked, never later ones."""
    board = (await service.store.rollouts.picture(record.uid)).board()
    for name in steering.clusters:
        if name not in board.participants:
            raise NotFound.among("cluster", name, board.participants, f"rollout {record.name}")
    shown = record.progress.gate.id if record.progress.gate else None
    gate, clusters = steering.gate, steering.clusters
    if signal in (RolloutSignal.APPROVE, RolloutSignal.REJECT):
        gate = gate or shown
    elif signal in (RolloutSignal.RETRY, RolloutSignal.SKIP):
        clusters = clusters or [each.name for each in board.those(Phase.FAILED)]
    answer = RolloutAnswer(gate=gate, clusters=clusters, by=actor, reason=steering.reason)
    # With no worker, an earlier pause or resume may be waiting to be heard.
    is_judged_later = signal in (RolloutSignal.PAUSE, RolloutSignal.RESUME)
    why = objection(board, Order(signal=signal, answer=answer, open_gate=shown))
    if why and not (is_judged_later and not await service.boatyard.has_worker()):
        raise Refused(f"Rollout {record.name} takes no {signal}: {why}.")
    return answer


def _refuse_if_blocked(plan: RolloutPlan) -> None:
    lines = [
        f"{each.cluster}: {finding}"
        for each in plan.clusters
        for finding in each.findings
        if each.state is Verdict.BLOCKED and finding.blocks
    ]
    if plan.blocked:
        last = "Nothing was changed. To leave a cluster out, add --exclude CLUSTER."
        raise Refused("\n".join([*lines, last]))
