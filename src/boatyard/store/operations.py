"""Operations, their events, and the audit trail."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from boatyard.decide import notices
from boatyard.errors import NotFound, Refused
from boatyard.model.progress import Event, Outcome, Progress, State
from boatyard.model.records import AuditEntry, Author, ClusterRecord, Ledger, Life, OperationRecord
from boatyard.model.requests import Kind, Request
from boatyard.model.tasks import Closing, Report
from boatyard.spec import Cluster
from boatyard.store.clusters import (
    add_cluster,
    add_revision,
    cluster_by_uid,
    lock_cluster,
    put_ledger,
)
from boatyard.store.database import Shelf, fetch, now, put, reads, writes
from boatyard.store.deliveries import enqueue
from boatyard.store.settings import next_number
from boatyard.store.signals import hear
from boatyard.store.tables import audit, clusters, events, operations, work
from boatyard.store.trail import note_on_cluster
from boatyard.telemetry.operations import tell_end

IS_OPEN = operations.c.ended_at.is_(None)
_IS_GIVEN = operations.c.uid == sa.bindparam("given")
_OF_CLUSTER = sa.select(operations).where(operations.c.cluster_uid == sa.bindparam("cluster"))
_BY_UID = sa.select(operations).where(_IS_GIVEN)
_OPEN = _OF_CLUSTER.where(IS_OPEN).order_by(operations.c.number)
_LAST_ENDED = (
    _OF_CLUSTER.where(~IS_OPEN, operations.c.workflow_id.is_not(None))
    .order_by(operations.c.ended_at.desc())
    .limit(1)
)
_PROGRESS = (
    sa.select(operations.c.progress).where(_IS_GIVEN, IS_OPEN).with_for_update(key_share=True)
)
_AMEND = operations.update().where(_IS_GIVEN, IS_OPEN)


@dataclass(frozen=True)
class Entry:
    """An operation to be recorded. With no request, it is a change that is done already."""

    kind: Kind
    title: str
    author: Author
    request: Request | None = None
    draft: Cluster | None = None
    workflow_id: str | None = None
    run_id: str | None = None
    uid: str | None = None
    """Given for an idempotency key, so that a repeated request cannot be recorded."""
    unasked: bool = False


class Operations(Shelf):
    @writes
    def add(self, db: sa.Connection, cluster_uid: str, entry: Entry) -> OperationRecord:
        return add_operation(db, cluster_uid, entry)

    @writes
    def add_with_cluster(self, db: sa.Connection, spec: Cluster, entry: Entry) -> OperationRecord:
        return add_first_operation(db, spec, Life.CREATING, entry)

    @writes
    def add_with_import(
        self, db: sa.Connection, spec: Cluster, entry: Entry, ledger: Ledger
    ) -> OperationRecord:
        operation = add_first_operation(db, spec, Life.CREATED, entry)
        put_ledger(db, operation.cluster_uid, ledger)
        return operation

    @writes
    def claim(self, db: sa.Connection, workflow_id: str, run_id: str) -> OperationRecord | None:
        """The record that this run made on an earlier try, or that the API made for it."""
        named = operations.c.workflow_id == workflow_id
        unclaimed = operations.update().where(named, IS_OPEN, operations.c.run_id.is_(None))
        db.execute(unclaimed.values(run_id=run_id))
        query = sa.select(operations).where(named, operations.c.run_id == run_id)
        if found := fetch(db, OperationRecord, query):
            return found[0]
        # Its caller was told that it had failed, so it must not run under a record of its own.
        if db.scalar(sa.select(sa.exists().where(named, operations.c.run_id.is_(None)))):
            raise Refused(f"{workflow_id} was given up before it began. Start it afresh.")
        return None

    @reads
    def get(self, db: sa.Connection, uid: str) -> OperationRecord:
        return operation_by_uid(db, uid)

    @reads
    def with_cluster(self, db: sa.Connection, uid: str) -> tuple[OperationRecord, ClusterRecord]:
        operation = operation_by_uid(db, uid)
        return operation, cluster_by_uid(db, operation.cluster_uid)

    @reads
    def names(self, db: sa.Connection, uid: str) -> tuple[str, str]:
        """Of its project and its cluster."""
        query = sa.select(clusters.c.project, clusters.c.name).join(operations)
        if row := db.execute(query.where(operations.c.uid == uid)).first():
            return row.project, row.name
        raise no_operation(uid)

    @reads
    def open(self, db: sa.Connection, cluster_uid: str) -> list[OperationRecord]:
        return open_operations(db, cluster_uid)

    @reads
    def last_ended(self, db: sa.Connection, cluster_uid: str) -> OperationRecord | None:
        """The workflow that ended last."""
        return next(iter(fetch(db, OperationRecord, _LAST_ENDED, cluster=cluster_uid)), None)

    @reads
    def latest(
        self, db: sa.Connection, cluster_uid: str, limit: int, before: int | None = None
    ) -> list[OperationRecord]:
        """The newest first."""
        query = sa.select(operations).where(operations.c.cluster_uid == cluster_uid)
        if before is not None:
            query = query.where(operations.c.number < before)
        return fetch(db, OperationRecord, query.order_by(operations.c.number.desc()).limit(limit))

    @reads
    def ended(
        self, db: sa.Connection, cluster_uid: str, kinds: Collection[Kind], limit: int
    ) -> list[OperationRecord]:
        """The newest first."""
        query = sa.select(operations).where(
            operations.c.cluster_uid == cluster_uid, ~IS_OPEN, operations.c.kind.in_(kinds)
        )
        return fetch(db, OperationRecord, query.order_by(operations.c.number.desc()).limit(limit))

    @reads
    def events(self, db: sa.Connection, uid: str, after: int = 0) -> list[Event]:
        query = sa.select(events).where(events.c.operation_uid == uid, events.c.number > after)
        return fetch(db, Event, query.order_by(events.c.number))

    @writes
    def report(self, db: sa.Connection, report: Report) -> None:
        _record(db, report, state=report.progress.state)

    @writes
    def note_trouble(self, db: sa.Connection, uid: str, trouble: str | None) -> None:
        update = operations.update().where(operations.c.uid == uid, IS_OPEN)
        db.execute(update.values(trouble=trouble))

    async def close(self, closing: Closing) -> None:
        """End an operation and free its lease. The first ending stands."""
        if ended := await self._close(closing):
            tell_end(*ended)

    @writes
    def _close(
        self, db: sa.Connection, closing: Closing
    ) -> tuple[OperationRecord, str, str] | None:
        return close_operation(db, closing)

    async def end(
        self, operation: OperationRecord, state: State, message: str, error: str | None = None
    ) -> None:
        """Close the record of an operation whose workflow cannot do so."""
        outcome, progress = Outcome(message=message), operation.progress
        await self.close(
            Closing(
                operation=operation.uid,
                progress=progress,
                state=state,
                outcome=outcome,
                error=error,
            )
        )

    @writes
    def audit(
        self,
        db: sa.Connection,
        cluster_uid: str,
        author: Author,
        action: str,
        uid: str | None,
        detail: str | None = None,
    ) -> None:
        note_on_cluster(db, cluster_uid, author, action, uid, detail)

    @reads
    def audit_trail(self, db: sa.Connection, cluster_uid: str) -> list[AuditEntry]:
        query = sa.select(audit).where(audit.c.cluster_uid == cluster_uid)
        return fetch(db, AuditEntry, query.order_by(audit.c.id))


def close_operation(db: sa.Connection, closing: Closing) -> tuple[OperationRecord, str, str] | None:
    operation = operation_by_uid(db, closing.operation)
    cluster = lock_cluster(db, operation.cluster_uid)
    outcome = closing.outcome.model_dump(mode="json")
    ending = {"outcome": outcome, "error": closing.error, "queued": False, "ended_at": now(db)}
    was_open = _record(db, closing, state=closing.state, **ending)
    db.execute(clusters.update().where(clusters.c.holder == operation.uid).values(holder=None))
    closed = sa.exists().where(operations.c.uid == work.c.operation_uid, ~IS_OPEN)
    db.execute(work.delete().where(work.c.expires_at < now(db), closed))
    if not was_open:
        return None
    return operation_by_uid(db, operation.uid), cluster["project"], cluster["name"]


def operation_by_uid(db: sa.Connection, uid: str) -> OperationRecord:
    if found := fetch(db, OperationRecord, _BY_UID, given=uid):
        return found[0]
    raise no_operation(uid)


def no_operation(uid: str) -> NotFound:
    return NotFound(f"There is no operation {uid}. `boatyard history` lists them.")


def open_operations(db: sa.Connection, cluster_uid: str) -> list[OperationRecord]:
    return fetch(db, OperationRecord, _OPEN, cluster=cluster_uid)


def add_first_operation(
    db: sa.Connection, spec: Cluster, life: Life, entry: Entry
) -> OperationRecord:
    operation = add_operation(db, add_cluster(db, spec, life), entry)
    add_revision(db, operation, 1, None, spec)
    return operation


def add_operation(db: sa.Connection, cluster_uid: str, entry: Entry) -> OperationRecord:
    cluster = lock_cluster(db, cluster_uid)
    # Numbers run on across clusters of one name, so that no workflow id is used twice.
    last = db.execute(
        sa.select(sa.func.max(operations.c.number))
        .join(clusters)
        .where(clusters.c.project == cluster["project"], clusters.c.name == cluster["name"])
    ).scalar()
    uid, number, request = entry.uid or str(uuid.uuid4()), next_number(db, last), entry.request
    own_id = f"{entry.kind}/{cluster['project']}/{cluster['name']}/{number}"
    state = State.RUNNING if request else State.SUCCEEDED
    db.execute(
        operations.insert().values(
            uid=uid,
            cluster_uid=cluster_uid,
            number=number,
            kind=entry.kind,
            title=entry.title,
            workflow_id=(entry.workflow_id or own_id) if request else None,
            run_id=entry.run_id,
            **entry.author.model_dump(),
            arguments=request.model_dump(mode="json", exclude_defaults=True) if request else {},
            draft=entry.draft.model_dump(mode="json") if entry.draft else None,
            revision=cluster["revision"],
            committed=False,
            # It has its place in the line from the moment that it is asked for.
            queued=request is not None,
            admitted=False,
            unasked=entry.unasked,
            state=state,
            progress=Progress(state=state).model_dump(mode="json"),
            outcome=None if request else Outcome(message="Done.").model_dump(mode="json"),
            started_at=now(db),
            ended_at=None if request else now(db),
        )
    )
    note_on_cluster(db, cluster_uid, entry.author, entry.kind, uid, entry.title)
    return operation_by_uid(db, uid)


def _record(db: sa.Connection, report: Report, state: State, **values: object) -> bool:
    """False if the operation had ended."""
    hear(db, report.operation, report.heard)
    if (before := db.scalar(_PROGRESS, {"given": report.operation})) is None:
        return False
    values |= {"progress": report.progress.model_dump(mode="json"), "state": state, "trouble": None}
    db.execute(_AMEND, values | {"given": report.operation})
    for event in report.events:
        put(db, events, {"operation_uid": report.operation, **event.model_dump()}, replace=False)
    for news, gate in notices.news(Progress.model_validate(before), report.progress, state):
        operation = operation_by_uid(db, report.operation)
        cluster = cluster_by_uid(db, operation.cluster_uid)
        notice = notices.notice(cluster, operation, news, gate, now(db))
        enqueue(db, cluster.uid, operation.uid, notice, notices.audience(cluster, operation, news))
    return True
