"""What the sweeps do about snapshots: start those that are due, and find what has gone wrong."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from temporalio import activity

from boatyard.activities.abandoned import close_abandoned
from boatyard.activities.launching import start_unasked
from boatyard.decide.backups import Backups, is_due
from boatyard.decide.notices import command
from boatyard.errors import Passing, Refused
from boatyard.model.health import Alarm, AlarmSeverity, Checkup
from boatyard.model.records import Life
from boatyard.model.requests import SnapshotRequest
from boatyard.runtime.backups import is_key_fetched
from boatyard.runtime.managed import Managed
from boatyard.spec.snapshots import SnapshotPolicy

ACTOR = "snapshot schedule"


def interval(cluster: Managed) -> timedelta | None:
    """Temporal counts these from the epoch, so a sweep comes as each minute of cron begins."""
    return timedelta(minutes=1) if cluster.record.spec.snapshots.schedule else None


async def start_if_due(cluster: Managed) -> None:
    record, store = cluster.record, cluster.store
    policy = record.spec.snapshots
    if record.life is not Life.CREATED:
        return
    last = await store.snapshot_tries.last_by(record.uid, ACTOR)
    if last and last.ended_at is None:
        await close_abandoned(activity.client(), store, [last])
        last = await store.operations.get(last.uid)
    if is_due(policy, last, datetime.now(UTC)) and await _is_ours(cluster):
        reason = f"The schedule is {policy.schedule} ({policy.time_zone})."
        request = SnapshotRequest(
            cluster=record.name, project=record.project, reason=reason, queue=True
        )
        await start_unasked(cluster, request, ACTOR)


async def _is_ours(cluster: Managed) -> bool:
    """Once it has been taken over, every try would fail. One that cannot be asked may be ours."""
    try:
        await cluster.require_owned()
    except Refused:
        return False
    except Passing:
        pass
    return True


async def examine(cluster: Managed, checkup: Checkup) -> Sequence[Alarm]:
    record, store = cluster.record, cluster.store
    if record.spec.snapshots == SnapshotPolicy():
        return []
    if not await _is_ours(cluster):
        text = "The cluster has been released or taken over, so no snapshot is taken here."
        step = command(record, "release")
        return [Alarm(id="backup-stopped", severity=AlarmSeverity.WARNING, text=text, next=step)]
    first = await store.snapshot_tries.first(record.uid)
    backups = Backups(
        record=record,
        snapshots=await store.snapshots.of(record.uid),
        first_tried_at=first.started_at if first else None,
        last_try=await store.snapshot_tries.last_ended(record.uid),
        is_key_fetched=await is_key_fetched(cluster),
    )
    return list(backups.alarms(checkup.at))
