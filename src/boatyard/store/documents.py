"""Stored documents and their contents, sealed since manifests may hold secrets."""

import base64
import hashlib
import json
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from boatyard.errors import BoatyardError, Refused
from boatyard.model.documents import DocumentRecord
from boatyard.model.records import Author
from boatyard.model.shares import Shared
from boatyard.store.database import Database, Shelf, now, put, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.shares import end_shares
from boatyard.store.tables import contents, documents
from boatyard.store.trail import note

SEALED = {"body", "parcels", "vouched"}
# An operation or a plan may still be using what its document has just dropped.
UNUSED_FOR = timedelta(days=1)


class Documents(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @reads
    def all(
        self, db: sa.Connection, project: str | None = None, kinds: Collection[str] = ()
    ) -> list[DocumentRecord]:
        """The oldest first."""
        return self._all(db, project, kinds)

    @reads
    def projects_with(self, db: sa.Connection, kinds: Collection[str]) -> set[str]:
        query = sa.select(documents.c.project).where(documents.c.kind.in_(kinds)).distinct()
        return set(db.scalars(query))

    @writes
    def save(self, db: sa.Connection, records: Sequence[DocumentRecord]) -> None:
        """All or none. Each has the revision that it replaces, which is 0 for a new one."""
        for record in records:
            row = self._row(db, record) | {"revision": record.revision + 1, "updated_at": now(db)}
            try:
                change = _update(record) if record.revision else documents.insert()
                is_saved = db.execute(change.values(row)).rowcount != 0
            except sa.exc.IntegrityError:
                is_saved = False
            if not is_saved:
                raise Refused(f"Somebody else changed {record} meanwhile. Try again.")
            note(db, record.project, _subject(record), _author(record), "apply")

    @writes
    def note_poll(self, db: sa.Connection, record: DocumentRecord) -> None:
        db.execute(documents.update().where(_is(record)).values(polled_at=now(db)))

    @writes
    def ask_for_poll(self, db: sa.Connection, record: DocumentRecord) -> None:
        db.execute(documents.update().where(_is(record)).values(polled_at=None))

    @writes
    def note_trouble(self, db: sa.Connection, record: DocumentRecord, trouble: str | None) -> None:
        db.execute(_update(record).values(trouble=trouble))

    @writes
    def delete(self, db: sa.Connection, record: DocumentRecord, author: Author) -> None:
        db.execute(documents.delete().where(_is(record)))
        thing = Shared(record.project, record.kind, record.name)
        versions = sa.and_(*(c == v for c, v in zip(documents.primary_key, thing, strict=False)))
        if not db.execute(sa.select(documents.c.version).where(versions)).first():
            end_shares(db, thing, author)
        note(db, record.project, _subject(record), author, "delete")

    @writes
    def put_content(self, db: sa.Connection, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        sealed = self._sealer.seal(db, base64.b64encode(content).decode(), f"content/{digest}")
        put(db, contents, {"digest": digest, "sealed": sealed, "used_at": now(db)}, replace=True)
        return digest

    @reads
    def content(self, db: sa.Connection, digest: str) -> bytes:
        sealed = db.scalar(sa.select(contents.c.sealed).where(contents.c.digest == digest))
        return base64.b64decode(self._open(sealed, f"content/{digest}"))

    @writes
    def drop_unused_contents(self, db: sa.Connection) -> None:
        parcels = [parcel for record in self._all(db, None, ()) for parcel in record.parcels]
        used = {digest for each in parcels for digest in (each.files, *each.charts.values())}
        is_used = contents.c.digest.in_(used - {None})
        db.execute(contents.update().where(is_used).values(used_at=now(db)))
        db.execute(contents.delete().where(contents.c.used_at < now(db) - UNUSED_FOR))

    def _all(
        self, db: sa.Connection, project: str | None, kinds: Collection[str]
    ) -> list[DocumentRecord]:
        query = sa.select(documents).order_by(documents.c.updated_at, documents.c.name)
        query = query.where(documents.c.project == project) if project else query
        query = query.where(documents.c.kind.in_(kinds)) if kinds else query
        records = []
        for row in map(dict, db.execute(query).mappings()):
            place = "document/{project}/{kind}/{name}/{version}".format_map(row)
            opened = json.loads(self._open(row.pop("sealed"), place))
            records.append(DocumentRecord.model_validate(row | opened))
        return records

    def _row(self, db: sa.Connection, record: DocumentRecord) -> dict[str, Any]:
        secret = record.model_dump_json(include=SEALED, exclude_defaults=True)
        sealed = self._sealer.seal(db, secret, "/".join(["document", *record.key]))
        named = sorted(credentials_named(record.body))
        plain = record.model_dump(exclude={*SEALED, "polled_at"}, by_alias=False)
        polled = {} if record.revision else {"polled_at": now(db)}
        return plain | polled | {"sealed": sealed, "credentials": named}

    def _open(self, sealed: bytes | None, place: str) -> str:
        if (text := self._sealer.open(sealed, place) if sealed else None) is None:
            raise BoatyardError(
                f"The {place} in {self.database.name} is missing or damaged. Restore the database."
            )
        return text


def credentials_named(data: Any) -> set[str]:
    """Not in values and manifests, where a key of such a name is somebody else's."""
    if isinstance(data, list):
        return {name for each in data for name in credentials_named(each)}
    if not isinstance(data, dict):
        return set()
    naming = ("credential", "clientSecretName", "helmSecretName", "webhookSecret")
    own = {data[key] for key in naming if isinstance(data.get(key), str)}
    return own | credentials_named([data[key] for key in data.keys() - {"values", "manifests"}])


def _is(record: DocumentRecord) -> sa.ColumnElement[bool]:
    return sa.and_(*(c == v for c, v in zip(documents.primary_key, record.key, strict=True)))


def _update(record: DocumentRecord) -> sa.Update:
    return documents.update().where(_is(record), documents.c.revision == record.revision)


def _subject(record: DocumentRecord) -> str:
    return f"{record.kind}/{record.project}/{record.reference}"


def _author(record: DocumentRecord) -> Author:
    return Author(actor=record.actor, reason=record.reason, ticket=record.ticket)
