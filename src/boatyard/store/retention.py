"""Removes what is older than its retention. Each call is one batch, which the audit trail notes."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from boatyard.model.notices import Notice
from boatyard.model.records import Author
from boatyard.store import expiry, tables
from boatyard.store.database import Shelf, reads, writes
from boatyard.store.deliveries import IS_PENDING
from boatyard.store.master_keys import SUBJECT
from boatyard.store.tables import audit, metadata, operations, request_keys, rollouts
from boatyard.store.trail import note

AUTHOR = Author(actor="retention")


class Retention(Shelf):
    """Those that remove return how many went."""

    @reads
    def clusters_with_history(self, db: sa.Connection, before: datetime) -> list[str]:
        query = sa.select(operations.c.cluster_uid).where(operations.c.ended_at < before)
        return list(db.scalars(query.distinct()))

    @reads
    def expired(self, db: sa.Connection, uid: str, before: datetime, most: int) -> list[str]:
        return expiry.expired(db, uid, before, most)

    @writes
    def remove_operations(self, db: sa.Connection, uids: Sequence[str], before: datetime) -> int:
        return _noted(db, "history", "operations", _remove(db, operations, uids), before)

    @writes
    def remove_rollouts(self, db: sa.Connection, before: datetime, most: int) -> int:
        """The last of each name stays, for `rollout status` and for the next one's number."""
        other = rollouts.alias()
        has_heir = sa.exists().where(
            other.c.project == rollouts.c.project,
            other.c.name == rollouts.c.name,
            other.c.number > rollouts.c.number,
        )
        query = sa.select(rollouts.c.uid).where(rollouts.c.ended_at < before, has_heir)
        count = _remove(db, rollouts, db.scalars(query.limit(most)).all())
        return _noted(db, "history", "rollouts", count, before)

    @writes
    def remove_notifications(self, db: sa.Connection, before: datetime, most: int) -> int:
        deliveries = tables.deliveries
        query = sa.select(deliveries.c.number, deliveries.c.notice).where(~IS_PENDING)
        oldest = db.execute(query.order_by(deliveries.c.number).limit(most)).all()
        old = [row.number for row in oldest if Notice.model_validate(row.notice).at < before]
        count = db.execute(deliveries.delete().where(deliveries.c.number.in_(old))).rowcount
        return _noted(db, "history", "notifications", count, before)

    @writes
    def remove_request_keys(self, db: sa.Connection, before: datetime, most: int) -> int:
        """Those of requests that were refused. The others go with what they started."""
        idle = [~sa.exists().where(t.c.uid == request_keys.c.uid) for t in (operations, rollouts)]
        count = _remove_some(db, request_keys.c.uid, most, request_keys.c.at < before, *idle)
        return _noted(db, "history", "idempotency keys", count, before)

    @writes
    def remove_agents(self, db: sa.Connection, before: datetime, most: int) -> int:
        agents = tables.site_agents.c
        count = _remove_some(db, agents.id, most, agents.revoked_at < before)
        return _noted(db, "history", "revoked agents", count, before)

    @writes
    def remove_audit(self, db: sa.Connection, before: datetime, most: int) -> int:
        """Not the entries of what is still open, nor the last, or SQLite would reuse its id."""
        is_open = sa.or_(
            sa.exists().where(
                operations.c.uid == audit.c.operation_uid, operations.c.ended_at.is_(None)
            ),
            sa.exists().where(
                rollouts.c.workflow_id == audit.c.subject, rollouts.c.ended_at.is_(None)
            ),
        )
        last = db.scalar(sa.select(sa.func.max(audit.c.id))) or 0
        count = _remove_some(db, audit.c.id, most, audit.c.at < before, audit.c.id < last, ~is_open)
        return _noted(db, "audit", "entries", count, before)


def _remove(db: sa.Connection, table: sa.Table, uids: Sequence[str]) -> int:
    """With all the rows that belong to them."""
    keys = (key for each in metadata.sorted_tables for key in each.foreign_keys)
    owned = [key.parent for key in keys if key.column.table is table]
    for column in (*owned, tables.signals.c.target, request_keys.c.uid):
        db.execute(column.table.delete().where(column.in_(uids)))
    return db.execute(table.delete().where(table.c.uid.in_(uids))).rowcount


def _remove_some(
    db: sa.Connection, key: sa.Column[object], most: int, *which: sa.ColumnElement[bool]
) -> int:
    found = db.scalars(sa.select(key).where(*which).order_by(key).limit(most)).all()
    return db.execute(key.table.delete().where(key.in_(found))).rowcount


def _noted(db: sa.Connection, what: str, things: str, count: int, before: datetime) -> int:
    if count:
        detail = f"{things}: {count}, from before {before:%Y-%m-%d %H:%M:%S} UTC"
        note(db, None, SUBJECT, AUTHOR, f"prune {what}", detail)
    return count
