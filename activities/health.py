"""The health sweep's visit to one cluster: one look, which every part then examines."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

from temporalio import activity

from boatyard.activities import addon_watch, remediation, snapshot_watch
from boatyard.activities.abandoned import close_abandoned
from boatyard.concurrency import alongside
from boatyard.decide import checkups
from boatyard.decide.alarms import Found
from boatyard.decide.machines import is_founded
from boatyard.decide.notices import command
from boatyard.decide.sighting import sighting
from boatyard.decide.symptoms import Symptoms
from boatyard.model.health import Alarm, AlarmSeverity, Checkup, Health
from boatyard.model.records import Life
from boatyard.runtime import checking
from boatyard.runtime.managed import Managed
from boatyard.store.health import TURN_LASTS

Examiner = Callable[[Managed, Checkup], Awaitable[Sequence[Alarm] | None]]
"""Gives all its alarms that hold now, or None if it cannot tell. It may start an operation."""

EXAMINERS: dict[str, Examiner] = {
    "repair": remediation.examine,
    "backup": snapshot_watch.examine,
    "add-on": addon_watch.examine,
}
EXAMINE_SECONDS = 60
log = logging.getLogger(__name__)


async def check(cluster: Managed) -> None:
    store, uid, interval = cluster.store, cluster.record.uid, checking.interval(cluster)
    before = await store.health.of(uid)
    if not (interval and checkups.is_due(before.checked_at, interval, datetime.now(UTC))):
        return
    # A terminated operation would otherwise excuse its nodes for ever.
    await close_abandoned(activity.client(), store, await store.operations.open(uid))
    if await _is_unborn(cluster) or not await store.health.take_turn(uid, before.checked_at):
        return

    async def keep_turn() -> None:
        while True:
            await asyncio.sleep(TURN_LASTS.total_seconds() / 3)
            await store.health.keep_turn(uid)

    seen, found = await alongside(_examine(cluster, before), keep_turn())
    await store.health.record(uid, seen.model_copy(update={"interval": interval}), found)


async def _is_unborn(cluster: Managed) -> bool:
    """A creation that failed with a control plane running has left a cluster to look after."""
    if cluster.record.life is not Life.CREATING:
        return False
    return bool(cluster.record.holder) or not is_founded(await cluster.machines())


async def _examine(cluster: Managed, before: Health) -> tuple[Health, dict[str, Found]]:
    checkup = await checking.check_up(cluster)
    cluster = Managed(checkup.record, cluster.store, cluster.environment)
    theirs = {name: await _ask(name, cluster, checkup) for name in EXAMINERS}
    certificates = await checking.certificates(cluster, checkup, before.certificates)
    own = Symptoms(checkup, certificates.expiries if certificates else {}).found()
    running = {each.uid for each in checkup.operations}
    seen = Health(
        checked_at=checkup.at,
        unreachable=checkup.state.unreachable,
        certificates=certificates,
        support=await checking.cloud_support(cluster, checkup, before.support),
        sighting=sighting(checkup.record, checkup.state, checkup.live, running),
    )
    return seen, {"health": own, **theirs}


async def _ask(name: str, cluster: Managed, checkup: Checkup) -> Found:
    """One part's failure costs no other's alarms, and must not pass for good health."""
    failure = f"check-failed/{name}"
    try:
        async with asyncio.timeout(EXAMINE_SECONDS):
            alarms = await EXAMINERS[name](cluster, checkup)
    except Exception as error:
        log.exception("The %s check of %s failed", name, cluster.record.name)
        alarm = Alarm(
            id=failure,
            severity=AlarmSeverity.ERROR,
            text=f"The {name} check failed with {type(error).__name__}. See the worker's log.",
            next=command(cluster.record, "status"),
            wait=cluster.record.spec.health.alarm_after,
        )
        return Found([alarm], lambda other: other != failure)
    return Found(undecided=lambda other: other != failure) if alarms is None else Found(alarms)
