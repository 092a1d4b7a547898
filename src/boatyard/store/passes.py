"""Sessions, tickets and sign-ins under way. Each is sealed, and found by its secret's digest."""

from datetime import timedelta
from typing import TypeVar

import sqlalchemy as sa

from boatyard.model.access import Grant
from boatyard.model.passes import Login, Pass, Session
from boatyard.model.records import Author
from boatyard.store.database import Database, Shelf, now, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.settings import installation_of
from boatyard.store.tables import passes
from boatyard.store.tokens import digest_of
from boatyard.store.trail import note

P = TypeVar("P", bound=Pass)


class Passes(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @writes
    def installation(self, db: sa.Connection) -> str:
        """A name that is the same on every server of this store, and on no other."""
        return installation_of(db)

    @writes
    def keep(self, db: sa.Connection, secret: str, held: Pass, code: str | None = None) -> None:
        self._insert(db, secret, held, held.lifetime, code)

    async def look(self, kind: type[P], secret: str) -> P | None:
        return self._open(kind, _key(kind, secret), await self._read(_key(kind, secret)))

    async def take(self, kind: type[P], secret: str) -> P | None:
        """Of two who ask at once, one gets it."""
        return self._open(kind, _key(kind, secret), await self._remove(_key(kind, secret)))

    @writes
    def open_session(
        self, db: sa.Connection, secret: str, session: Session, lifetime: timedelta, how: str | None
    ) -> None:
        """`how` is for the audit trail, unless that has the sign-in already."""
        self._insert(db, secret, session, lifetime, None)
        if how:
            note(db, None, _subject(session), Author(actor=session.name), "sign in", how)

    @writes
    def close_session(self, db: sa.Connection, secret: str) -> Session | None:
        key = _key(Session, secret)
        if session := self._open(Session, key, _delete(db, key)):
            note(db, None, _subject(session), Author(actor=session.name), "sign out")
        return session

    @writes
    def confirm_login(self, db: sa.Connection, code: str, grant: Grant) -> Login | None:
        """A code is confirmed once."""
        waiting = passes.update().where(passes.c.code == code, passes.c.expires_at > now(db))
        row = db.execute(waiting.values(code=None).returning(passes)).first()
        if not (row and (login := self._open(Login, row.digest, row.sealed))):
            return None
        confirmed = Login(address=login.address, grant=grant).model_dump_json()
        sealed = self._sealer.seal(db, confirmed, row.digest)
        db.execute(passes.update().where(passes.c.digest == row.digest).values(sealed=sealed))
        detail = f"{code}, for a command line at {login.address}"
        note(db, None, "api", Author(actor=grant.name), "confirm login", detail)
        return login

    @reads
    def _read(self, db: sa.Connection, key: str) -> bytes | None:
        sealed: bytes | None = db.scalar(sa.select(passes.c.sealed).where(_live(db, key)))
        return sealed

    @writes
    def _remove(self, db: sa.Connection, key: str) -> bytes | None:
        return _delete(db, key)

    def _insert(
        self, db: sa.Connection, secret: str, held: Pass, lifetime: timedelta, code: str | None
    ) -> None:
        key, moment = _key(type(held), secret), now(db)
        db.execute(passes.delete().where(passes.c.expires_at <= moment))
        row = {"digest": key, "code": code, "expires_at": moment + lifetime}
        sealed = self._sealer.seal(db, held.model_dump_json(), key)
        db.execute(passes.insert().values(**row, sealed=sealed))

    def _open(self, kind: type[P], key: str, sealed: bytes | None) -> P | None:
        text = self._sealer.open(sealed, key) if sealed else None
        return kind.model_validate_json(text) if text else None


def _key(kind: type[Pass], secret: str) -> str:
    """With the kind in it, the secret of one kind opens none of another."""
    return digest_of(f"{kind.__name__}/{secret}")


def _live(db: sa.Connection, key: str) -> sa.ColumnElement[bool]:
    return (passes.c.digest == key) & (passes.c.expires_at > now(db))


def _delete(db: sa.Connection, key: str) -> bytes | None:
    sealed: bytes | None = db.scalar(
        passes.delete().where(_live(db, key)).returning(passes.c.sealed)
    )
    return sealed


def _subject(session: Session) -> str:
    return f"token/{session.token}" if session.token else "api"
