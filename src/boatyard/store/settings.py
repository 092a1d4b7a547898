"""Single values, by name."""

import secrets

import sqlalchemy as sa

from boatyard.store.database import now, put
from boatyard.store.tables import settings

MASTER_KEY, PREVIOUS_KEY = "master-key", "previous-master-key"
"""Fingerprints: of the key that seals, and of one that a rotation has yet to get rid of."""
GENERATION = "generation"
"""Each restore raises it."""
SUCCESSOR = "successor"
"""A backup by an installation that was restored from this one."""
NEW_KEY_AT = "new-key-at"
"""When a key was last made that calls for a backup: a master key, or a recovery key."""
NUMBERS_FROM = "numbers-from"
"""After a restore, operations and rollouts are numbered from above this."""


def setting(db: sa.Connection, name: str) -> str | None:
    value: str | None = db.scalar(sa.select(settings.c.value).where(settings.c.name == name))
    return value


def set_setting(db: sa.Connection, name: str, value: object | None) -> None:
    if value is None:
        db.execute(settings.delete().where(settings.c.name == name))
    else:
        put(db, settings, {"name": name, "value": str(value)}, replace=True)


def note_new_key(db: sa.Connection) -> None:
    set_setting(db, NEW_KEY_AT, now(db).isoformat())


def installation_of(db: sa.Connection) -> str:
    put(db, settings, {"name": "installation", "value": secrets.token_hex(6)}, replace=False)
    return str(setting(db, "installation"))


def next_number(db: sa.Connection, last: int | None) -> int:
    return max(last or 0, int(setting(db, NUMBERS_FROM) or 0)) + 1
