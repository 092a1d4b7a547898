"""Which installation this is among those that share a bucket, and whether it was succeeded."""

import hashlib
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from boatyard.model.requests import Kind
from boatyard.store.database import Shelf, reads, writes
from boatyard.store.settings import (
    GENERATION,
    NEW_KEY_AT,
    SUCCESSOR,
    installation_of,
    set_setting,
    setting,
)
from boatyard.store.tables import operations


class Lineage(Shelf):
    @writes
    def own(self, db: sa.Connection) -> tuple[str, int]:
        """A name that every restore keeps, and the generation, which each raises."""
        name = hashlib.sha256(installation_of(db).encode()).hexdigest()[:8]
        return name, int(setting(db, GENERATION) or 1)

    @reads
    def successor(self, db: sa.Connection) -> str | None:
        return setting(db, SUCCESSOR)

    @writes
    def note_successor(self, db: sa.Connection, location: str | None) -> None:
        set_setting(db, SUCCESSOR, location)

    @reads
    def has_new_keys(self, db: sa.Connection, kinds: Collection[Kind], since: datetime) -> bool:
        """Its own, or those that operations of these kinds store."""
        if (at := setting(db, NEW_KEY_AT)) and datetime.fromisoformat(at) > since:
            return True
        ended = sa.exists().where(operations.c.kind.in_(kinds), operations.c.ended_at > since)
        return bool(db.scalar(sa.select(ended)))
