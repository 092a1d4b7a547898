"""Idempotency keys: which request each was first used for."""

import hashlib
import secrets

import sqlalchemy as sa

from boatyard.errors import BoatyardError
from boatyard.store.database import Database, Shelf, now, put, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.settings import setting
from boatyard.store.tables import operations, request_keys, rollouts, settings

DIGEST_KEY = "request-digest-key"


class RequestKeys(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @writes
    def fits(self, db: sa.Connection, uid: str, request: str) -> bool:
        """Whether this is the request that the key was first sent with."""
        digest = hashlib.blake2b(request.encode(), key=self._digest_key(db), digest_size=32)
        row = {"uid": uid, "fingerprint": digest.hexdigest(), "at": now(db)}
        put(db, request_keys, row, replace=False)
        first = sa.select(request_keys.c.fingerprint).where(request_keys.c.uid == uid)
        return bool(db.scalar(first) == row["fingerprint"])

    @reads
    def has_started(self, db: sa.Connection, uid: str) -> bool:
        started = (sa.exists().where(table.c.uid == uid) for table in (operations, rollouts))
        return bool(db.scalar(sa.select(sa.or_(*started))))

    def _digest_key(self, db: sa.Connection) -> bytes:
        """A request may hold a secret, so its digest is keyed, by a key that outlasts rotations."""
        if (sealed := setting(db, DIGEST_KEY)) is None:
            new = self._sealer.seal(db, secrets.token_hex(32), DIGEST_KEY).hex()
            put(db, settings, {"name": DIGEST_KEY, "value": new}, replace=False)
            sealed = setting(db, DIGEST_KEY) or new
        if (key := self._sealer.open(bytes.fromhex(sealed), DIGEST_KEY)) is None:
            raise BoatyardError(f"The {DIGEST_KEY} in {self.database.name} is damaged. Restore it.")
        return bytes.fromhex(key)
