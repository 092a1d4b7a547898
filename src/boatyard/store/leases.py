"""One operation changes a cluster at a time, and its activities can tell when that is over."""

from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from boatyard.decide import admission
from boatyard.errors import BoatyardError
from boatyard.model.progress import Ticket
from boatyard.model.records import Cordon, OperationRecord
from boatyard.store.clusters import lock_cluster
from boatyard.store.database import Shelf, fetch, jots, now, put, reads, writes
from boatyard.store.operations import IS_OPEN, open_operations, operation_by_uid
from boatyard.store.tables import Text, clusters, cordons, operations, work

WORK_EXPIRES_AFTER = timedelta(seconds=8)

_OPERATION = sa.bindparam("of_operation", type_=Text())
# The shared lock makes this wait for a takeover in progress, or the takeover for this.
_LEASE = (
    sa.select(clusters.c.holder, clusters.c.epoch)
    .join(operations)
    .where(operations.c.uid == _OPERATION, IS_OPEN)
    .with_for_update(read=True)
)
_SAME_ACTIVITY = (work.c.operation_uid == _OPERATION) & (
    work.c.activity == sa.bindparam("of_activity")
)
_SAME_ATTEMPT = _SAME_ACTIVITY & (work.c.attempt == sa.bindparam("of_attempt"))
_ATTEMPTS = sa.select(work).where(_SAME_ACTIVITY)
_END_ATTEMPT = work.delete().where(_SAME_ATTEMPT)


class LeaseLost(BoatyardError):
    """The activity belongs to an operation, an epoch or an attempt that is over."""


@dataclass(frozen=True)
class Attempt:
    ticket: Ticket
    activity: str
    number: int

    @property
    def key(self) -> dict[str, object]:
        return {
            "of_operation": self.ticket.operation,
            "of_activity": self.activity,
            "of_attempt": self.number,
        }


class Leases(Shelf):
    @writes
    def take(self, db: sa.Connection, uid: str) -> Ticket | OperationRecord:
        """Admit an operation, or queue it and return the one that is in its way."""
        cluster = lock_cluster(db, operation_by_uid(db, uid).cluster_uid)
        everyone = {operation.uid: operation for operation in open_operations(db, cluster["uid"])}
        me = everyone.pop(uid, None)
        if me is None:
            raise LeaseLost("The operation has ended.")
        if cluster["holder"] == uid:
            return Ticket(operation=uid, epoch=cluster["epoch"])
        mine = operations.update().where(operations.c.uid == uid)
        if obstacle := admission.obstacle(me.kind, me, list(everyone.values()), cluster["holder"]):
            db.execute(mine.values(queued=True))
            return obstacle
        db.execute(mine.values(queued=False, admitted=True))
        if me.kind in admission.LEASE_FREE:
            return Ticket(operation=uid)
        epoch = cluster["epoch"] + 1
        lease = clusters.update().where(clusters.c.uid == cluster["uid"])
        db.execute(lease.values(holder=uid, epoch=epoch))
        return Ticket(operation=uid, epoch=epoch)

    @writes
    def release(self, db: sa.Connection, uid: str) -> None:
        db.execute(clusters.update().where(clusters.c.holder == uid).values(holder=None))
        db.execute(operations.update().where(operations.c.uid == uid).values(queued=False))

    @reads
    def held_by(self, db: sa.Connection, uid: str) -> Ticket | None:
        epoch = db.execute(sa.select(clusters.c.epoch).where(clusters.c.holder == uid)).scalar()
        return None if epoch is None else Ticket(operation=uid, epoch=epoch)

    @jots
    def renew_work(self, db: sa.Connection, attempt: Attempt, note: str | None) -> int:
        """Say that an activity is alive, and count its earlier attempts that still are."""
        uid, epoch = attempt.ticket.operation, attempt.ticket.epoch
        cluster = db.execute(_LEASE, attempt.key).one_or_none()
        if cluster is None or (epoch is not None and tuple(cluster) != (uid, epoch)):
            raise LeaseLost(
                "The operation no longer holds the cluster, so it changes nothing more."
            )
        moment = now(db)
        known = db.execute(_ATTEMPTS, attempt.key).all()
        if any(other.attempt > attempt.number for other in known):
            raise LeaseLost("A later attempt of this activity has taken over.")
        row = {"operation_uid": uid, "activity": attempt.activity, "attempt": attempt.number}
        put(
            db, work, {**row, "note": note, "expires_at": moment + WORK_EXPIRES_AFTER}, replace=True
        )
        return sum(other.attempt < attempt.number and other.expires_at > moment for other in known)

    @jots
    def end_work(self, db: sa.Connection, attempt: Attempt) -> None:
        """If an earlier attempt never ended, the row stays, to stop that one should it wake."""
        known = db.execute(_ATTEMPTS, attempt.key).all() if attempt.number > 1 else []
        if any(other.attempt < attempt.number for other in known):
            db.execute(work.update().where(_SAME_ATTEMPT).values(expires_at=now(db)), attempt.key)
        else:
            db.execute(_END_ATTEMPT, attempt.key)

    @reads
    def lingering(self, db: sa.Connection, cluster_uid: str) -> list[str]:
        """The closed workflows whose activities are still running."""
        query = (
            sa.select(operations.c.workflow_id)
            .join(work)
            .where(operations.c.cluster_uid == cluster_uid, ~IS_OPEN, work.c.expires_at > now(db))
        )
        return list(db.scalars(query.distinct()))

    @reads
    def notes(self, db: sa.Connection, uid: str) -> list[str]:
        """What the operation's running activities are waiting for."""
        query = sa.select(work.c.note).where(
            work.c.operation_uid == uid, work.c.note.is_not(None), work.c.expires_at > now(db)
        )
        return sorted(db.scalars(query))


class Cordons(Shelf):
    """The undo log. An entry is written before its cordon, and removed after the uncordon."""

    @reads
    def of(self, db: sa.Connection, cluster_uid: str) -> list[Cordon]:
        query = sa.select(cordons).where(cordons.c.cluster_uid == cluster_uid)
        return fetch(db, Cordon, query.order_by(cordons.c.node))

    @reads
    def left_behind(
        self, db: sa.Connection, cluster_uid: str, also: str | None = None
    ) -> list[Cordon]:
        """Those of closed operations, and of the one named."""
        query = (
            sa.select(cordons)
            .join(operations)
            .where(cordons.c.cluster_uid == cluster_uid, ~IS_OPEN | (operations.c.uid == also))
        )
        return fetch(db, Cordon, query.order_by(cordons.c.node))

    @writes
    def record(self, db: sa.Connection, cluster_uid: str, cordon: Cordon) -> None:
        row = {"cluster_uid": cluster_uid, **cordon.model_dump(by_alias=False)}
        put(db, cordons, row, replace=True)

    @writes
    def mark_disturbed(self, db: sa.Connection, cluster_uid: str, node: str) -> None:
        db.execute(cordons.update().where(_on_node(cluster_uid, node)).values(disturbed=True))

    @writes
    def forget(self, db: sa.Connection, cluster_uid: str, node: str) -> None:
        db.execute(cordons.delete().where(_on_node(cluster_uid, node)))


def _on_node(cluster_uid: str, node: str) -> sa.ColumnElement[bool]:
    return (cordons.c.cluster_uid == cluster_uid) & (cordons.c.node == node)
