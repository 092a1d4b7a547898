"""Which master key the store is under, and moving it to another while others work."""

from typing import Any

import sqlalchemy as sa

from boatyard.errors import Refused
from boatyard.model.records import Author
from boatyard.store.database import Database, Shelf, put, reads, writes
from boatyard.store.sealing import FORMAT, MasterKey, Sealer, id_of, may_be_sealed
from boatyard.store.settings import MASTER_KEY, PREVIOUS_KEY, note_new_key, set_setting, setting
from boatyard.store.tables import metadata, settings
from boatyard.store.trail import note

SUBJECT = "state"
# Few, since a value may be a whole chart.
MOVED_AT_ONCE = 50


class MasterKeys(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self.sealer = sealer

    @writes
    def claim(self, db: sa.Connection) -> None:
        """A new database takes the key of the first process that opens it."""
        row = {"name": MASTER_KEY, "value": self.sealer.newest.fingerprint}
        put(db, settings, row, replace=False)
        self.vet(db)

    def vet(self, db: sa.Connection) -> None:
        """Refuse a wrong key at start-up, before anything is changed."""
        lacking = [each for each in _needed(db) if not self.sealer.key(each)]
        if lacking and len(_needed(db)) > 1:
            raise Refused(
                f"The database {self.database.name} is halfway to a new master key, and still "
                f"needs the key {lacking[0]}. Give the new one in BOATYARD_MASTER_KEY and the old "
                "one in BOATYARD_PREVIOUS_MASTER_KEY, and run `boatyard state rotate-key` again."
            )
        if lacking:
            raise Refused(
                f"The database {self.database.name} was sealed with another master key, "
                f"{lacking[0]}, and this one is {self.sealer.newest.id}. Nothing was changed. Set "
                "BOATYARD_MASTER_KEY to that key, or put the home's master.key back. To rotate it, "
                "give it in BOATYARD_PREVIOUS_MASTER_KEY."
            )

    @reads
    def needed(self, db: sa.Connection) -> list[str]:
        """By id: the key that seals, and then any that an unfinished rotation has left in use."""
        return _needed(db)

    @writes
    def switch(self, db: sa.Connection, to: MasterKey, author: Author) -> None:
        """Waits for those who are sealing, so nothing is sealed with the old key after it."""
        query = sa.select(settings.c.value).where(settings.c.name == MASTER_KEY)
        old = db.execute(query.with_for_update()).scalar_one()
        if old == to.fingerprint:
            return
        if setting(db, PREVIOUS_KEY) not in (None, to.fingerprint):
            raise Refused(f"The rotation to the master key {id_of(old)} must be finished first.")
        set_setting(db, PREVIOUS_KEY, old)
        set_setting(db, MASTER_KEY, to.fingerprint)
        note(db, None, SUBJECT, author, "begin key rotation", f"from {id_of(old)} to {to.id}")

    async def move_all(self, old: str, to: MasterKey) -> tuple[int, list[str]]:
        """Returns how many values it moved, and where any are that no key opens."""
        moved, damaged = 0, []
        for column in (c for t in metadata.sorted_tables for c in t.c if may_be_sealed(c)):
            rows = await self._under(column, old)
            for first in range(0, len(rows), MOVED_AT_ONCE):
                moved += await self._move(column, rows[first : first + MOVED_AT_ONCE], to)
            left = await self._under(column, old)
            damaged += [f"{column.table.name} {'/'.join(map(str, row))}" for row in left]
        return moved, damaged

    @writes
    def finish(self, db: sa.Connection, to: MasterKey, author: Author) -> None:
        self._hold_to(db, to)
        if db.execute(settings.delete().where(settings.c.name == PREVIOUS_KEY)).rowcount:
            note(db, None, SUBJECT, author, "finish key rotation", f"to {to.id}")
            note_new_key(db)

    def _hold_to(self, db: sa.Connection, to: MasterKey) -> None:
        """A rotation that was taken back must not move values to a key that is thrown away."""
        if self.sealer.key_in_use(db, hold=True).id != to.id:
            raise Refused("Another rotation has begun meanwhile. Let that one finish.")

    @reads
    def _under(self, db: sa.Connection, column: sa.Column[Any], key_id: str) -> list[sa.Row[Any]]:
        mark = FORMAT + bytes.fromhex(key_id)
        start = mark if isinstance(column.type, sa.LargeBinary) else mark.hex()
        begins = sa.func.substr(column, 1, len(start), type_=column.type) == start
        return list(db.execute(sa.select(*column.table.primary_key).where(begins)))

    @writes
    def _move(
        self, db: sa.Connection, column: sa.Column[Any], rows: list[sa.Row[Any]], to: MasterKey
    ) -> int:
        self._hold_to(db, to)
        moved, table = 0, column.table
        for row in rows:
            this = [part == value for part, value in zip(table.primary_key, row, strict=True)]
            value = db.scalar(sa.select(column).where(*this))
            if value and (new := self.sealer.moved(value, to)) != value:
                # Unless it was replaced just now, and so is under the new key already.
                change = table.update().where(*this, column == value).values({column: new})
                moved += db.execute(change).rowcount
        return moved


def is_sealed(database: Database) -> bool:
    """Whether any master key has been used on it."""
    with database.transaction(writing=False) as db:
        return bool(database.schema(db) and _needed(db))


def _needed(db: sa.Connection) -> list[str]:
    query = sa.select(settings).where(settings.c.name.in_([MASTER_KEY, PREVIOUS_KEY]))
    known = {row.name: id_of(row.value) for row in db.execute(query)}
    return [known[name] for name in (MASTER_KEY, PREVIOUS_KEY) if name in known]
