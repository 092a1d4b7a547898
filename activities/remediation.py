"""Automatic repair's part in the health sweep. It decides, and starts at most one operation."""

import contextlib
from dataclasses import replace
from datetime import timedelta

from temporalio import activity
from temporalio.service import RPCError

from boatyard.activities.launching import start_unasked
from boatyard.decide import checkups
from boatyard.decide.admission import OVERRIDING
from boatyard.decide.planning import outage_finding
from boatyard.decide.remediation import alarms, verdicts
from boatyard.decide.remediation.cases import with_clocks_stopped
from boatyard.decide.remediation.scene import Scene
from boatyard.model.health import Alarm, Checkup
from boatyard.model.records import Author, Life, OperationRecord
from boatyard.model.requests import Kind
from boatyard.runtime.managed import Managed

ACTOR = "remediation"
OPERATIONS_READ = 30
ANSWER_WITHIN = timedelta(seconds=5)


async def examine(cluster: Managed, checkup: Checkup) -> list[Alarm] | None:
    record, store = checkup.record, cluster.store
    if record.life is not Life.CREATED:
        return None
    before = await store.repairs.casebook(record.uid)
    scene = Scene(
        record=record,
        state=checkup.state,
        now=checkup.at,
        book=before,
        holds=await store.repairs.holds(record.uid),
        live=checkup.live,
        open=checkup.operations,
    )
    if outage_finding(scene.state):
        if (stopped := with_clocks_stopped(before)) != before:
            await store.repairs.save_casebook(record.uid, stopped)
        standing = (await store.health.of(record.uid)).alarms
        return list(alarms.during_outage(scene, standing))
    if not (before.cases or scene.ailments):
        return list(alarms.alarms(scene, before))

    is_stale = checkups.is_stale(await store.health.of(record.uid), checkup.at)
    scene = replace(
        scene,
        book=with_clocks_stopped(before) if is_stale else before,
        ended=await store.operations.ended(
            record.uid, [Kind.REMEDIATE, *OVERRIDING], OPERATIONS_READ
        ),
    )
    book = verdicts.review(scene)
    if book != before:
        await store.repairs.save_casebook(record.uid, book)
    for repair, why in verdicts.needless_questions(scene, book):
        await _withdraw(cluster, repair, why)
    if request := verdicts.next_repair(scene, book):
        await start_unasked(cluster, request, ACTOR)
    return list(alarms.alarms(scene, book))


async def _withdraw(cluster: Managed, repair: OperationRecord, why: str) -> None:
    assert repair.workflow_id
    # The next sweep tries again.
    with contextlib.suppress(RPCError):
        handle = activity.client().get_workflow_handle(repair.workflow_id)
        await cluster.store.signals.announce_cancel(repair.uid, reason := f"{ACTOR}: {why}")
        await handle.cancel(reason=reason, rpc_timeout=ANSWER_WITHIN)
        author = Author(actor=ACTOR, reason=why)
        await cluster.store.operations.audit(cluster.record.uid, author, "cancel", repair.uid)
