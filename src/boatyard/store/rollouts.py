"""Rollouts across clusters, with their clusters and their events."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from boatyard.decide.rollouts import notices
from boatyard.decide.rollouts.board import Board
from boatyard.errors import BoatyardError, NotFound, Passing, Refused, listing
from boatyard.model.progress import Event
from boatyard.model.records import AuditEntry, Author, OperationRecord
from boatyard.model.rollouts import (
    Headway,
    Link,
    Participant,
    RolloutProgress,
    RolloutRecord,
    RolloutState,
)
from boatyard.spec.rollouts import Rollout
from boatyard.store import trail
from boatyard.store.clusters import live_clusters, lock_cluster
from boatyard.store.database import Database, Shelf, fetch, now, reads, writes
from boatyard.store.deliveries import enqueue
from boatyard.store.operations import Entry, add_operation
from boatyard.store.sealing import Sealer
from boatyard.store.settings import next_number
from boatyard.store.tables import clusters, operations, participants, rollout_events, rollouts

IS_OPEN = rollouts.c.ended_at.is_(None)
_RECORDS = sa.select(rollouts, rollouts.c.script.is_not(None).label("has_script"))


@dataclass(frozen=True)
class Picture:
    """A rollout, and all that a tick reads, at one moment."""

    record: RolloutRecord
    participants: dict[str, Participant]
    operations: dict[str, OperationRecord]
    revisions: dict[str, int]
    now: datetime

    def board(self) -> Board:
        record = self.record
        return Board(
            record.spec, record.headway, dict(self.participants), record.started_at, self.now
        )


@dataclass(frozen=True)
class Start:
    entry: Entry
    revision: int
    """Of the spec that its draft was made from."""


class Rollouts(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @writes
    def add(
        self,
        db: sa.Connection,
        document: Rollout,
        title: str,
        members: Sequence[Participant],
        author: Author,
        script: str | None = None,
        uid: str | None = None,
    ) -> RolloutRecord:
        uid = uid or str(uuid.uuid4())
        project, name = document.metadata.project, document.metadata.name
        named = (rollouts.c.project == project) & (rollouts.c.name == name)
        number = next_number(db, db.scalar(sa.select(sa.func.max(rollouts.c.number)).where(named)))
        row = rollouts.insert().values(
            uid=uid,
            project=project,
            name=name,
            open_name=name,
            number=number,
            title=title,
            document=document.model_dump(mode="json", exclude_defaults=True),
            script=None if script is None else self._sealer.seal(db, script, f"rollout/{uid}"),
            workflow_id=f"rollout/{project}/{name}/{number}",
            tick=0,
            headway=Headway().model_dump(mode="json"),
            progress=RolloutProgress().model_dump(mode="json"),
            started_at=now(db),
            **author.model_dump(),
        )
        try:
            db.execute(row)
            keys = [{"rollout_uid": uid, "cluster_uid": each.uid} for each in members]
            rows = [key | _columns(each) for key, each in zip(keys, members, strict=True)]
            db.execute(participants.insert(), rows)
        except sa.exc.IntegrityError:
            raise Refused(
                f"Another open rollout has the name {name}, or one of its clusters. "
                "See `boatyard rollout list`."
            ) from None
        record = _by_uid(db, uid)
        trail.note(db, record.project, record.workflow_id, author, "start")
        return record

    @reads
    def all(self, db: sa.Connection, project: str) -> list[RolloutRecord]:
        query = _RECORDS.where(rollouts.c.project == project).order_by(rollouts.c.started_at)
        return fetch(db, RolloutRecord, query)

    @reads
    def get(self, db: sa.Connection, uid: str) -> RolloutRecord:
        return _by_uid(db, uid)

    @reads
    def named(self, db: sa.Connection, project: str, name: str) -> RolloutRecord:
        """The latest of that name."""
        query = _RECORDS.where(rollouts.c.project == project, rollouts.c.name == name)
        if found := fetch(db, RolloutRecord, query.order_by(rollouts.c.number.desc()).limit(1)):
            return found[0]
        known = sa.select(rollouts.c.name).where(rollouts.c.project == project).distinct()
        raise NotFound.among("rollout", name, sorted(db.scalars(known)), f"project {project}")

    @reads
    def holders(self, db: sa.Connection) -> dict[str, str]:
        """By cluster UID, the name of the open rollout that may yet change it."""
        query = sa.select(participants.c.claim, rollouts.c.name).join(rollouts)
        return {row.claim: row.name for row in db.execute(query.where(IS_OPEN)) if row.claim}

    @reads
    def picture(self, db: sa.Connection, uid: str) -> Picture:
        record, mine = _by_uid(db, uid), participants.c.rollout_uid == uid
        query = sa.select(participants.c.standing, clusters.c.uid, clusters.c.revision)
        rows = db.execute(query.join(clusters).where(mine)).all()
        members = [Participant.model_validate(row.standing) for row in rows]
        linked = operations.c.uid.in_([each.operation for each in members if each.link])
        found = fetch(db, OperationRecord, sa.select(operations).where(linked))
        return Picture(
            record,
            {each.name: each for each in members},
            {each.uid: each for each in found},
            {row.uid: row.revision for row in rows},
            now(db),
        )

    @reads
    def one(self, db: sa.Connection, uid: str, cluster: str) -> tuple[RolloutRecord, Participant]:
        standing = db.scalar(sa.select(participants.c.standing).where(_row(uid, cluster)))
        return _by_uid(db, uid), Participant.model_validate(standing)

    @reads
    def script(self, db: sa.Connection, uid: str) -> str | None:
        sealed = db.scalar(sa.select(rollouts.c.script).where(rollouts.c.uid == uid))
        if not sealed:
            return None
        if (text := self._sealer.open(sealed, f"rollout/{uid}")) is None:
            raise BoatyardError("The rollout's script is damaged. Cancel it, and start another.")
        return text

    @writes
    def claim(self, db: sa.Connection, uid: str, run_id: str) -> RolloutRecord:
        unclaimed = rollouts.update().where(rollouts.c.uid == uid, rollouts.c.run_id.is_(None))
        db.execute(unclaimed.values(run_id=run_id))
        return _by_uid(db, uid)

    @writes
    def commit(
        self,
        db: sa.Connection,
        before: Picture,
        board: Board,
        progress: RolloutProgress,
        starts: Mapping[str, Start],
    ) -> None:
        """A tick with its new operations, all or nothing, and only if no other try of it won."""
        record = before.record
        this = rollouts.update().where(
            rollouts.c.uid == record.uid, rollouts.c.tick == record.tick, IS_OPEN
        )
        ticked = this.values(
            tick=record.tick + 1,
            headway=board.headway.model_dump(mode="json"),
            progress=progress.model_dump(mode="json"),
        )
        if not db.execute(ticked).rowcount:
            return
        for each in board:
            if each.name in starts:
                each = _started(db, each, starts[each.name])
            if each != before.participants[each.name]:
                db.execute(participants.update().where(_row(record.uid, each.uid)), _columns(each))
        _tell(db, record.uid, board.told)
        _notify(db, record, progress)
        if progress.state.closed:
            _close(db, record.uid)

    @writes
    def end(self, db: sa.Connection, uid: str, state: RolloutState, message: str) -> None:
        end_rollout(db, uid, state, message)

    @reads
    def events(self, db: sa.Connection, uid: str, after: int = 0) -> list[Event]:
        later = (rollout_events.c.rollout_uid == uid) & (rollout_events.c.number > after)
        query = sa.select(rollout_events).where(later).order_by(rollout_events.c.number)
        return fetch(db, Event, query)

    @writes
    def audit(self, db: sa.Connection, record: RolloutRecord, author: Author, action: str) -> None:
        trail.note(db, record.project, record.workflow_id, author, action)

    @reads
    def audit_trail(self, db: sa.Connection, record: RolloutRecord) -> list[AuditEntry]:
        return trail.trail_of(db, record.workflow_id)


def end_rollout(db: sa.Connection, uid: str, state: RolloutState, message: str) -> None:
    """Close the record of a rollout whose workflow cannot do so."""
    this = rollouts.update().where(rollouts.c.uid == uid, IS_OPEN)
    if not db.execute(this.values(tick=rollouts.c.tick + 1)).rowcount:
        return
    query = sa.select(participants.c.standing).where(participants.c.rollout_uid == uid)
    members = map(Participant.model_validate, db.scalars(query))
    if going := sorted(each.name for each in members if each.link):
        message += f" The operations of {listing(going)} are left as they are."
    ending = {"state": state, "message": message, "waiting_for": None, "gate": None}
    record = _by_uid(db, uid)
    progress = record.progress.model_copy(update=ending)
    _notify(db, record, progress)
    db.execute(this.values(progress=progress.model_dump(mode="json")))
    _close(db, uid)


def _by_uid(db: sa.Connection, uid: str) -> RolloutRecord:
    if found := fetch(db, RolloutRecord, _RECORDS.where(rollouts.c.uid == uid)):
        return found[0]
    raise no_rollout(uid)


def no_rollout(uid: str) -> NotFound:
    return NotFound(f"There is no rollout {uid}. `boatyard rollout list` shows them.")


def _row(uid: str, cluster_uid: str) -> sa.ColumnElement[bool]:
    return (participants.c.rollout_uid == uid) & (participants.c.cluster_uid == cluster_uid)


def _columns(cluster: Participant) -> dict[str, object]:
    is_free = cluster.phase.is_settled and not cluster.link
    standing = cluster.model_dump(mode="json", exclude_defaults=True)
    return {"claim": None if is_free else cluster.uid, "standing": standing}


def _started(db: sa.Connection, cluster: Participant, start: Start) -> Participant:
    if lock_cluster(db, cluster.uid)["revision"] != start.revision:
        raise Passing(f"The spec of {cluster.name} changed just as its turn came.")
    operation = add_operation(db, cluster.uid, start.entry)
    link = {"operation": operation.uid, "workflow_id": operation.workflow_id, "link": Link()}
    return cluster.model_copy(update=link)


def _tell(db: sa.Connection, uid: str, messages: Sequence[str]) -> None:
    if messages:
        newest = sa.select(sa.func.max(rollout_events.c.number))
        last, at = db.scalar(newest.where(rollout_events.c.rollout_uid == uid)) or 0, now(db)
        rows = [
            {"rollout_uid": uid, "number": number, "at": at, "message": message}
            for number, message in enumerate(messages, last + 1)
        ]
        db.execute(rollout_events.insert(), rows)


def _notify(db: sa.Connection, before: RolloutRecord, progress: RolloutProgress) -> None:
    if notices.is_news(before.progress, progress):
        own = sa.select(participants.c.cluster_uid).where(participants.c.rollout_uid == before.uid)
        members = live_clusters(db, clusters.c.uid.in_(own))
        notice = notices.notice(before, progress, now(db))
        for credential, cluster_uid in notices.audience(members, progress.state).items():
            enqueue(db, cluster_uid, before.uid, notice, [credential])


def _close(db: sa.Connection, uid: str) -> None:
    this = rollouts.update().where(rollouts.c.uid == uid)
    db.execute(this.values(ended_at=now(db), open_name=None))
    db.execute(this.where(rollouts.c.script.is_not(None)).values(script=b""))
    db.execute(participants.update().where(participants.c.rollout_uid == uid).values(claim=None))
