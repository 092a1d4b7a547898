"""What the sweeps do about add-ons: look at sources and clusters, and start syncs."""

import functools
import logging
import os
from collections.abc import Callable, Sequence
from datetime import timedelta

from pydantic import ValidationError
from temporalio import activity

from boatyard.activities.abandoned import close_abandoned
from boatyard.activities.launching import start_sweep, start_unasked
from boatyard.concurrency import each_of
from boatyard.decide.addons.moves import Mover, Wish
from boatyard.decide.admission import LEASE_FREE
from boatyard.decide.notices import command
from boatyard.errors import BadInput, BoatyardError, listing
from boatyard.model.addons import AddonState
from boatyard.model.documents import DocumentRecord
from boatyard.model.health import Alarm, AlarmSeverity, Checkup
from boatyard.model.progress import State
from boatyard.model.records import Life
from boatyard.model.requests import Kind, SyncAddonsRequest
from boatyard.runtime.addons import polling
from boatyard.runtime.addons.survey import Survey, fitter_for, installer_for
from boatyard.runtime.installation import Installation
from boatyard.runtime.library import BUNDLING, Library
from boatyard.runtime.managed import Managed
from boatyard.spec.health import HealthPolicy
from boatyard.store import Store

ADDONS, SOURCES = "addons", "sources"
SETTING, ACTOR = "BOATYARD_ADDON_INTERVAL", "add-on sync"
POLLS_AT_ONCE = 4
ALARMING = {
    AddonState.FAILED: (AlarmSeverity.ERROR, "addon list"),
    AddonState.INVALID: (AlarmSeverity.ERROR, "addon list"),
    AddonState.NOT_READY: (AlarmSeverity.WARNING, "addon list"),
    AddonState.MODIFIED: (AlarmSeverity.WARNING, "addon diff"),
}
log = logging.getLogger(__name__)


@functools.cache
def usual_interval() -> timedelta | None:
    text = os.environ.get(SETTING, "").strip() or "1m"
    try:
        return HealthPolicy.model_validate({"interval": text}).interval
    except ValidationError:
        raise BadInput(f"{SETTING} is {text!r}. Write whole seconds, like 30s or 5m.") from None


async def concerned(store: Store) -> Callable[[Managed], bool]:
    projects, having = await store.documents.projects_with(BUNDLING), await store.addons.clusters()
    return lambda each: each.record.project in projects or each.record.uid in having


async def look_at(cluster: Managed) -> None:
    record, store = cluster.record, cluster.store
    if record.life is not Life.CREATED:
        return
    # Before the documents, so that what a deletion notes after they were read is not written over.
    before = await store.addons.of(record.uid)
    if (fitter := await fitter_for(cluster, skips_unread=True)) is None or await _is_busy(cluster):
        return
    try:
        async with installer_for(cluster) as installer:
            survey = await (await Survey.of(fitter, installer)).inspected()
    except BoatyardError as error:
        log.info("The add-ons of %s were not looked at: %s", record.name, error)
        away = [each.model_copy(update={"is_out_of_reach": True}) for each in before.values()]
        await store.addons.replace(record.uid, before, away)
        return
    mover = Mover(survey.situation, Wish(is_automatic=True))
    steps = mover.steps(survey.version)
    is_news = await store.addons.replace(record.uid, before, mover.explained())
    if steps and is_news and not await _is_busy(cluster):
        reason = listing(map(str, steps), 5, "; ")
        request = SyncAddonsRequest(
            cluster=record.name, project=record.project, automatic=True, queue=True, reason=reason
        )
        await start_unasked(cluster, request, ACTOR)


async def _is_busy(cluster: Managed) -> bool:
    """An operation that is parked for weeks must not keep commits from the cluster."""
    store, uid = cluster.store, cluster.record.uid
    await close_abandoned(activity.client(), store, await store.operations.open(uid))
    holder = (await store.clusters.get(uid)).holder
    return bool(holder) or any(
        each.kind is Kind.SYNC_ADDONS
        or (each.kind not in LEASE_FREE and each.state is State.RUNNING and not each.admitted)
        for each in await store.operations.open(uid)
    )


async def polling_interval(boatyard: Installation) -> timedelta | None:
    records = await boatyard.store.documents.all(kinds=polling.POLLED)
    return min(filter(None, map(polling.interval, records)), default=None)


async def poll_sources(boatyard: Installation) -> None:
    async def poll(record: DocumentRecord) -> None:
        try:
            if await polling.poll(boatyard, record):
                await start_sweep(activity.client(), activity.info().task_queue, ADDONS)
        except Exception:
            log.exception("The poll of %s failed", record)

    records = await boatyard.store.documents.all(kinds=polling.POLLED)
    await each_of(filter(polling.is_due, records), poll, POLLS_AT_ONCE)


async def examine(cluster: Managed, checkup: Checkup) -> Sequence[Alarm]:
    record, store, alarms = cluster.record, cluster.store, []
    standings = await store.addons.of(record.uid)
    for each in standings.values():
        if each.state in ALARMING:
            severity, verb = ALARMING[each.state]
            alarm = Alarm(
                id=f"addon/{each.name}",
                severity=severity,
                text=f"Add-on {each.name} is {each.state}. {each.message or ''}".rstrip(),
                next=command(record, verb),
                wait=record.spec.health.alarm_after,
            )
            alarms.append(alarm)
    sources = (
        (await Library.of(store, record.project)).of_kind(*polling.POLLED) if standings else []
    )
    for source in sources:
        if source.trouble and any(parcel.name in standings for parcel in source.parcels):
            alarm = Alarm(
                id=f"source/{source.kind}/{source.name}",
                severity=AlarmSeverity.WARNING,
                text=source.trouble,
                next=f"boatyard document list --project {record.project}",
                wait=record.spec.health.alarm_after,
            )
            alarms.append(alarm)
    return alarms
