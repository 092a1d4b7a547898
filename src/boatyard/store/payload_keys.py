"""The keys of Temporal's payloads. Only their seal changes with the master key."""

import secrets

import sqlalchemy as sa

from boatyard.errors import BoatyardError
from boatyard.store.database import Database, Shelf, lock_schema, now, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.tables import payload_keys


class PayloadKeys(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @writes
    def current(self, db: sa.Connection) -> str:
        """The id of the key to encrypt with. The first who asks makes it."""
        lock_schema(db)
        newest = sa.select(payload_keys.c.id).order_by(payload_keys.c.created_at.desc()).limit(1)
        if known := db.scalar(newest):
            return str(known)
        key_id = secrets.token_hex(4)
        sealed = self._sealer.seal(db, secrets.token_hex(32), f"payload-key/{key_id}")
        db.execute(payload_keys.insert().values(id=key_id, sealed=sealed, created_at=now(db)))
        return key_id

    @reads
    def get(self, db: sa.Connection, key_id: str) -> bytes | None:
        sealed = db.scalar(sa.select(payload_keys.c.sealed).where(payload_keys.c.id == key_id))
        if sealed is None:
            return None
        if (key := self._sealer.open(sealed, f"payload-key/{key_id}")) is None:
            raise BoatyardError(
                f"The payload key {key_id} in {self.database.name} is damaged. "
                "Restore the database from a backup."
            )
        return bytes.fromhex(key)
