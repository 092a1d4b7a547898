"""Which of a cluster's operations are old, and needed by nothing."""

from collections.abc import Collection, Iterator
from datetime import datetime

import sqlalchemy as sa

from boatyard.model.requests import Kind
from boatyard.model.returning import Origin
from boatyard.store import tables
from boatyard.store.tables import clusters, operations, participants, revisions, rollouts

READ_BACK = {
    (Kind.AUTOSCALE, Kind.SCALE): 100,
    (Kind.REMEDIATE, Kind.RESTORE, Kind.RECOVER, Kind.ROLLBACK, Kind.DELETE): 30,
}
"""How many of the newest the autoscaler's cool-downs, and the limits on repairs, are read from."""
_op = operations.c


def expired(db: sa.Connection, cluster_uid: str, before: datetime, most: int) -> list[str]:
    """The oldest first."""
    rolling = sa.select(sa.func.min(rollouts.c.started_at)).join(participants)
    rolling = rolling.where(
        participants.c.cluster_uid == cluster_uid, rollouts.c.ended_at.is_(None)
    )
    before = min(before, db.scalar(rolling) or before)
    needed = {
        *_newest(db, cluster_uid),
        *_still_referred_to(db, cluster_uid),
        *_of_needed_revisions(db, cluster_uid),
    }
    old = sa.select(_op.uid).where(_op.cluster_uid == cluster_uid, _op.ended_at < before)
    found = db.scalars(old.order_by(_op.number).limit(most + len(needed)))
    return [uid for uid in found if uid not in needed][:most]


def _newest(db: sa.Connection, cluster_uid: str) -> Iterator[str]:
    """The last of each kind tells what is paused or due, and the very last what number is next."""
    ended = (_op.cluster_uid == cluster_uid, _op.ended_at.is_not(None))
    last = sa.select(sa.func.max(_op.number)).where(*ended).group_by(_op.kind, _op.unasked)
    yield from db.scalars(sa.select(_op.uid).where(*ended, _op.number.in_(last)))
    ran = sa.select(_op.uid).where(*ended, _op.workflow_id.is_not(None))
    yield from db.scalars(ran.order_by(_op.ended_at.desc()).limit(1))
    if not db.scalar(sa.select(clusters.c.live_name).where(clusters.c.uid == cluster_uid)):
        return
    # The alarm for a cluster that has never had a good snapshot counts from the first try.
    yield from db.scalars(ran.where(_op.kind == Kind.SNAPSHOT).order_by(_op.number).limit(1))
    for kinds, count in READ_BACK.items():
        yield from db.scalars(
            ran.where(_op.kind.in_(kinds)).order_by(_op.number.desc()).limit(count)
        )


def _still_referred_to(db: sa.Connection, cluster_uid: str) -> Iterator[str | None]:
    """By an undo log, an agent, or a snapshot, through which a rollback finds its upgrade."""
    for table in (tables.cordons, tables.marks):
        yield from db.scalars(sa.select(table.c.operation_uid).filter_by(cluster_uid=cluster_uid))
    agents = sa.select(tables.site_agents.c.operation_uid)
    yield from db.scalars(agents.filter_by(cluster_uid=cluster_uid, revoked_at=None))
    shelf = sa.select(tables.snapshots.c.taken_by, tables.snapshots.c.origin)
    for row in db.execute(shelf.filter_by(cluster_uid=cluster_uid)):
        yield from (row.taken_by, Origin.model_validate(row.origin).operation)


def _of_needed_revisions(db: sa.Connection, cluster_uid: str) -> Collection[str]:
    """From the oldest spec that is current, that an open operation builds on, or that a snapshot
    may bring back. A rollback also looks up how the version was written before."""
    own = revisions.c.cluster_uid == cluster_uid
    current = sa.select(clusters.c.revision).where(clusters.c.uid == cluster_uid)
    in_use = sa.select(_op.revision).where(_op.cluster_uid == cluster_uid, _op.ended_at.is_(None))
    first = min([*db.scalars(current), *db.scalars(in_use)])
    shelf = tables.snapshots.c
    taken = db.scalar(
        sa.select(sa.func.min(shelf.taken_at)).where(shelf.cluster_uid == cluster_uid)
    )
    makers = sa.select(revisions.c.operation_uid).where(own)
    if taken is None:
        return db.scalars(makers.where(revisions.c.number >= first)).all()
    then = sa.select(sa.func.max(revisions.c.number)).join(operations)
    first = min(first, db.scalar(then.where(own, _op.ended_at <= taken)) or 0)
    versioned = sa.cast(revisions.c.differences, sa.Text).contains('"spec.version"')
    return db.scalars(makers.where((revisions.c.number >= first) | versioned)).all()
