"""Credentials: sealed values, what the cloud said of them, and who uses them."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from boatyard.errors import BoatyardError, NotFound, Refused
from boatyard.model.records import AuditEntry, Author, CredentialRecord
from boatyard.model.shares import CREDENTIAL, EVERYONE, Shared, Use, in_use, sees_no_other
from boatyard.spec.references import as_seen_from, credentials_in, owner_and_name
from boatyard.store.database import Database, Shelf, fetch, now, reads, writes
from boatyard.store.sealing import Sealer
from boatyard.store.settings import set_setting, setting
from boatyard.store.shares import end_shares, received, receivers_of
from boatyard.store.tables import claims, clusters, credentials, documents, operations, revisions
from boatyard.store.trail import note, trail_of

NAMING = ("credential", "config", "upgrade", "hooks", "notifications", "snapshots")
_RECORDS = sa.select(*(column for column in credentials.c if column.name != "sealed"))


@dataclass(frozen=True)
class Content:
    """What a credential holds, and whose the cloud says it is, if the cloud was asked."""

    values: dict[str, Any] = field(repr=False)
    account: str | None = None
    principal: str | None = None


class Credentials(Shelf):
    def __init__(self, database: Database, sealer: Sealer) -> None:
        super().__init__(database)
        self._sealer = sealer

    @reads
    def all(self, db: sa.Connection, project: str | None = None) -> list[CredentialRecord]:
        query = _RECORDS.where(credentials.c.project == project) if project else _RECORDS
        return fetch(db, CredentialRecord, query.order_by(*credentials.primary_key))

    @reads
    def names(self, db: sa.Connection, project: str) -> set[str]:
        """Every way in which the project's specs may name one."""
        usable = _usable(db, project)
        return {*usable, *(f"{project}/{name}" for name in usable if "/" not in name)}

    @reads
    def named(self, db: sa.Connection, project: str, name: str) -> CredentialRecord:
        return CredentialRecord.model_validate(dict(_row(db, project, name)))

    @reads
    def open(
        self, db: sa.Connection, project: str, name: str
    ) -> tuple[CredentialRecord, dict[str, Any]]:
        """The project's own, or as OWNER/NAME one that is shared with it."""
        owner, bare = owner_and_name(name, project)
        if owner != project and Shared(owner, CREDENTIAL, bare) not in received(db, project):
            raise _missing(db, project, name, f"An admin of project {owner} can share one.")
        row = dict(_row(db, owner, bare))
        text = self._sealer.open(row.pop("sealed"), _place(owner, bare, row["type"]))
        if text is None:
            raise BoatyardError(
                f"Credential {name} in {self.database.name} is damaged, or was sealed under "
                f"another name. Give it anew with `boatyard credential update {name} --replace`."
            )
        return CredentialRecord.model_validate(row), json.loads(text)

    @reads
    def users(
        self, db: sa.Connection, project: str | None = None
    ) -> dict[tuple[str, str], list[str]]:
        """The names of the clusters and documents, by the project and name of their credential."""
        return _users(db, project)

    @reads
    def uses(self, db: sa.Connection, owner: str, name: str) -> list[Use]:
        """In its own project, and in those that it is shared with."""
        return _uses(db, owner, name)

    @writes
    def add(
        self,
        db: sa.Connection,
        project: str,
        name: str,
        type_name: str,
        content: Content,
        author: Author,
    ) -> CredentialRecord:
        # Revisions run on past a delete, so that nothing cached for the old one fits the new.
        revision = int(setting(db, _last_revision(project, name)) or 0) + 1
        row = self._columns(db, _place(project, name, type_name), content, author)
        try:
            db.execute(
                credentials.insert().values(
                    project=project, name=name, type=type_name, revision=revision, **row
                )
            )
        except sa.exc.IntegrityError:
            raise taken(project, name) from None
        note(db, project, _subject(project, name), author, "create")
        return CredentialRecord.model_validate(dict(_row(db, project, name)))

    @writes
    def replace(
        self, db: sa.Connection, old: CredentialRecord, content: Content, author: Author
    ) -> CredentialRecord:
        """Refused if it has changed since `old` was read, since that change would be lost."""
        row = self._columns(db, _place(old.project, old.name, old.type), content, author)
        if not db.execute(_update(old).values(revision=old.revision + 1, **row)).rowcount:
            raise Refused(f"Somebody else changed credential {old.name} meanwhile. Try again.")
        note(db, old.project, _subject(old.project, old.name), author, "update")
        return CredentialRecord.model_validate(dict(_row(db, old.project, old.name)))

    @writes
    def identified(
        self, db: sa.Connection, record: CredentialRecord, account: str | None, principal: str
    ) -> None:
        db.execute(_update(record).values(account=account, principal=principal))

    @writes
    def delete(
        self,
        db: sa.Connection,
        project: str,
        name: str,
        author: Author,
        sees: Callable[[str], bool] = sees_no_other,
    ) -> None:
        set_setting(db, _last_revision(project, name), _row(db, project, name)["revision"] + 1)
        thing = Shared(project, CREDENTIAL, name)
        if uses := _uses(db, project, name):
            advice = "Give each of these another credential, or delete it, first."
            raise in_use(thing, uses, sees, advice)
        end_shares(db, thing, author)
        db.execute(credentials.delete().where(_is(project, name)))
        note(db, project, _subject(project, name), author, "delete")

    @reads
    def audit_trail(self, db: sa.Connection, project: str, name: str) -> list[AuditEntry]:
        return trail_of(db, _subject(project, name))

    def _columns(
        self, db: sa.Connection, place: str, content: Content, author: Author
    ) -> dict[str, Any]:
        return {
            "sealed": self._sealer.seal(db, json.dumps(content.values), place),
            "account": content.account,
            "principal": content.principal,
            "updated_at": now(db),
            **author.model_dump(),
        }


def taken(project: str, name: str) -> Refused:
    return Refused(
        f"Credential {name} exists already in project {project}. "
        f"Change it with `boatyard credential update {name}`."
    )


def _is(project: str, name: str) -> sa.ColumnElement[bool]:
    return (credentials.c.project == project) & (credentials.c.name == name)


def _update(record: CredentialRecord) -> sa.Update:
    unchanged = credentials.c.revision == record.revision
    return credentials.update().where(_is(record.project, record.name), unchanged)


def _row(db: sa.Connection, project: str, name: str) -> sa.RowMapping:
    if row := db.execute(sa.select(credentials).where(_is(project, name))).mappings().first():
        return row
    raise _missing(db, project, name, "`boatyard credential create` makes one.")


def _missing(db: sa.Connection, project: str, name: str, advice: str) -> NotFound:
    missing = NotFound.among("credential", name, _usable(db, project), f"project {project}")
    return NotFound(f"{missing} {advice}")


def _usable(db: sa.Connection, project: str) -> list[str]:
    own = db.scalars(sa.select(credentials.c.name).where(credentials.c.project == project))
    shared = (each for each in received(db, project) if each.kind == CREDENTIAL)
    return sorted(own) + sorted(f"{each.owner}/{each.name}" for each in shared)


def _uses(db: sa.Connection, owner: str, name: str) -> list[Use]:
    """A project that only names it, and may not use it, has no hold on it."""
    allowed = receivers_of(db, Shared(owner, CREDENTIAL, name)) | {owner}
    return [
        Use(project, user)
        for (project, written), users in _users(db, None if len(allowed) > 1 else owner).items()
        if owner_and_name(written, project) == (owner, name) and {project, EVERYONE} & allowed
        for user in users
    ]


def _users(db: sa.Connection, project: str | None) -> dict[tuple[str, str], list[str]]:
    """A draft counts, because its operation may make it the spec at any moment."""
    living = sa.select(clusters.c.project, clusters.c.name).where(clusters.c.live_name.is_not(None))
    if project:
        living = living.where(clusters.c.project == project)
    by_spec = living.add_columns(revisions.c.document).where(
        revisions.c.cluster_uid == clusters.c.uid, revisions.c.number == clusters.c.revision
    )
    by_draft = living.add_columns(operations.c.draft).where(
        operations.c.cluster_uid == clusters.c.uid, operations.c.ended_at.is_(None)
    )
    users = defaultdict(set)

    def count(its_project: str, credential: str, user: str) -> None:
        users[its_project, as_seen_from(its_project, its_project, credential)].add(user)

    for its_project, cluster, document in db.execute(sa.union_all(by_spec, by_draft)):
        spec = document["spec"] if document else {}
        parts = [pool.get(key) for pool in spec.get("pools", ()) for key in ("machine", "config")]
        for credential in credentials_in([{key: spec.get(key) for key in NAMING}, parts]):
            count(its_project, credential, cluster)
    # A host that the spec has dropped must still be cleaned.
    by_claim = living.add_columns(claims.c.listing).where(claims.c.cluster_uid == clusters.c.uid)
    for its_project, cluster, settings in db.execute(by_claim):
        for credential in credentials_in(settings):
            count(its_project, credential, cluster)
    for row in db.execute(sa.select(*documents.primary_key, documents.c.credentials)):
        for credential in row.credentials if project in (None, row.project) else ():
            count(row.project, credential, f"{row.kind} {row.name}")
    return {key: sorted(names) for key, names in users.items()}


def _subject(project: str, name: str) -> str:
    return f"credential/{project}/{name}"


def _last_revision(project: str, name: str) -> str:
    return f"last-revision/{_subject(project, name)}"


def _place(project: str, name: str, type_name: str) -> str:
    """With the type, so that the values never reach another cloud's code."""
    return f"{_subject(project, name)}/{type_name}"
