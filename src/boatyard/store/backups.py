"""Each project's recovery key, and how the tries to take snapshots went."""

import sqlalchemy as sa

from boatyard.errors import BoatyardError
from boatyard.model.records import OperationRecord
from boatyard.model.requests import Kind
from boatyard.store.database import Database, Shelf, fetch, put, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.settings import note_new_key, setting
from boatyard.store.tables import operations, settings


class RecoveryKeys(Shelf):
    """Apart from the secrets of clusters, since snapshots outlive theirs."""

    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @writes
    def keep_first(self, db: sa.Connection, project: str, key: str) -> str:
        name = f"recovery-key/{project}"
        is_new = setting(db, name) is None
        put(
            db,
            settings,
            {"name": name, "value": self._sealer.seal(db, key, name).hex()},
            replace=False,
        )
        if is_new:
            note_new_key(db)
        return self._open(db, project)

    @reads
    def kept(self, db: sa.Connection, project: str) -> str | None:
        return self._open(db, project) if setting(db, f"recovery-key/{project}") else None

    def _open(self, db: sa.Connection, project: str) -> str:
        name = f"recovery-key/{project}"
        if (kept := self._sealer.open(bytes.fromhex(setting(db, name) or ""), name)) is None:
            raise BoatyardError(
                f"The recovery key of project {project} in {self.database.name} is damaged. "
                "Restore the database from a backup."
            )
        return kept

    @writes
    def hand_out(self, db: sa.Connection, key_id: str) -> None:
        put(db, settings, {"name": f"recovery-key-seen/{key_id}", "value": "yes"}, replace=False)

    @reads
    def was_handed_out(self, db: sa.Connection, key_id: str) -> bool:
        return setting(db, f"recovery-key-seen/{key_id}") is not None


class SnapshotTries(Shelf):
    @reads
    def first(self, db: sa.Connection, cluster_uid: str) -> OperationRecord | None:
        return _one(db, cluster_uid, operations.c.number.asc())

    @reads
    def last_by(self, db: sa.Connection, cluster_uid: str, actor: str) -> OperationRecord | None:
        return _one(db, cluster_uid, operations.c.number.desc(), operations.c.actor == actor)

    @reads
    def last_ended(self, db: sa.Connection, cluster_uid: str) -> OperationRecord | None:
        ended = operations.c.ended_at.is_not(None)
        return _one(db, cluster_uid, operations.c.number.desc(), ended)


def _one(
    db: sa.Connection, uid: str, order: sa.UnaryExpression[int], *which: sa.ColumnElement[bool]
) -> OperationRecord | None:
    ours = (operations.c.cluster_uid == uid, operations.c.kind == Kind.SNAPSHOT)
    query = sa.select(operations).where(*ours, *which).order_by(order).limit(1)
    return next(iter(fetch(db, OperationRecord, query)), None)
