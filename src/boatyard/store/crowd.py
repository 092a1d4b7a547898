"""How many creates are keeping the workers busy. One that waits for a machine or a cloud is not."""

from datetime import timedelta

import sqlalchemy as sa

from boatyard.model.progress import State
from boatyard.model.requests import Kind
from boatyard.store.database import Shelf, now, reads
from boatyard.store.operations import IS_OPEN
from boatyard.store.tables import events, operations, processes

BUSY_PER_WORKER = 16
BUSY_AFTER_NEWS = timedelta(seconds=5)

_CREATES = sa.select(sa.func.count()).where(
    IS_OPEN, operations.c.kind == Kind.CREATE, operations.c.state == State.RUNNING
)
_NEWS = sa.exists().where(events.c.operation_uid == operations.c.uid)
_BUSY = _CREATES.where(
    operations.c.admitted, ~_NEWS | _NEWS.where(events.c.at > sa.bindparam("lately"))
)
_WAITING = _CREATES.where(~operations.c.admitted)
_WORKERS = sa.select(sa.func.count()).where(
    processes.c.role == "worker", processes.c.expires_at > sa.bindparam("now")
)


class Crowd(Shelf):
    @reads
    def room(self, db: sa.Connection) -> int:
        """For how many more."""
        return _room(db)

    @reads
    def has_room_for_all(self, db: sa.Connection) -> bool:
        """That have been asked for."""
        return _room(db) >= db.execute(_WAITING).scalar_one()


def _room(db: sa.Connection) -> int:
    moment = now(db)
    workers = db.execute(_WORKERS, {"now": moment}).scalar_one()
    busy = db.execute(_BUSY, {"lately": moment - BUSY_AFTER_NEWS}).scalar_one()
    return BUSY_PER_WORKER * max(workers, 1) - busy
