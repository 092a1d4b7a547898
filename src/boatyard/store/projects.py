"""Projects and their members. A project also exists as long as something is in it."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from boatyard.errors import NotFound, Refused, listing
from boatyard.model.access import DEFAULT_PROJECT, ProjectMember, ProjectRole
from boatyard.model.records import Author
from boatyard.store.database import Shelf, fetch, now, put, reads, writes
from boatyard.store.kubeconfigs import revoke_forfeit
from boatyard.store.shares import end_shares_with
from boatyard.store.tables import (
    approval_rules,
    clusters,
    credentials,
    documents,
    members,
    projects,
    sites,
    tokens,
)
from boatyard.store.trail import note

_CONTENTS = {
    "cluster": sa.select(clusters.c.project, clusters.c.name).where(
        clusters.c.live_name.is_not(None)
    ),
    "credential": sa.select(credentials.c.project, credentials.c.name),
    "site": sa.select(sites.c.project, sites.c.name),
    "document": sa.select(documents.c.project, documents.c.name),
}


class Projects(Shelf):
    @reads
    def all(self, db: sa.Connection) -> dict[str, str]:
        """Their descriptions, by name."""
        return _described(db)

    @writes
    def create(self, db: sa.Connection, name: str, description: str, author: Author) -> None:
        if db.scalar(sa.select(projects.c.name).where(projects.c.name == name)):
            raise Refused(f"Project {name} exists already. Choose another name.")
        put(db, projects, {"name": name, "description": description}, replace=True)
        note(db, name, f"project/{name}", author, "create")

    @writes
    def delete(self, db: sa.Connection, name: str, author: Author) -> None:
        require_project(db, name)
        if name == DEFAULT_PROJECT:
            raise Refused(f"Project {name} is always there. Remove its members instead.")
        held = [
            f"{kind} {row.name}"
            for kind, query in _CONTENTS.items()
            for row in db.execute(query.where(query.selected_columns.project == name).distinct())
        ]
        if held:
            raise Refused(f"Project {name} still holds {listing(held)}. Delete those first.")
        live = (tokens.c.project == name) & tokens.c.revoked_at.is_(None)
        db.execute(tokens.update().where(live).values(revoked_at=now(db)))
        db.execute(members.delete().where(members.c.project == name))
        end_shares_with(db, name, author)
        db.execute(approval_rules.delete().where(approval_rules.c.project == name))
        db.execute(projects.delete().where(projects.c.name == name))
        note(db, name, f"project/{name}", author, "delete")

    @reads
    def members(self, db: sa.Connection, project: str) -> list[ProjectMember]:
        require_project(db, project)
        return fetch(db, ProjectMember, sa.select(members).where(members.c.project == project))

    @writes
    def set_member(
        self, db: sa.Connection, project: str, member: ProjectMember, author: Author
    ) -> None:
        keep_project(db, project)
        put(db, members, {"project": project, **member.model_dump(mode="json")}, replace=True)
        detail = f"{member.subject}: {listing(member.roles)}"
        note(db, project, f"project/{project}", author, "grant", detail)
        revoke_forfeit(db, author, project)

    @writes
    def remove_member(self, db: sa.Connection, project: str, subject: str, author: Author) -> None:
        of_project = members.c.project == project
        if not db.execute(
            members.delete().where(of_project, members.c.subject == subject)
        ).rowcount:
            known = db.scalars(sa.select(members.c.subject).where(of_project))
            raise NotFound.among("member", subject, known, f"project {project}")
        note(db, project, f"project/{project}", author, "revoke", subject)
        revoke_forfeit(db, author, project)


def require_project(db: sa.Connection, name: str) -> None:
    if name not in (known := _described(db)):
        raise NotFound.among("project", name, known)


def keep_project(db: sa.Connection, name: str) -> None:
    """So that it outlives its contents, as its members and tokens do."""
    require_project(db, name)
    put(db, projects, {"name": name, "description": ""}, replace=False)


def roles_of(db: sa.Connection, subjects: Sequence[str]) -> dict[str, list[ProjectRole]]:
    held: dict[str, set[str]] = defaultdict(set)
    for row in db.execute(sa.select(members).where(members.c.subject.in_(subjects))):
        held[row.project].update(row.roles)
    return {project: [r for r in ProjectRole if r in held[project]] for project in sorted(held)}


def _described(db: sa.Connection) -> dict[str, str]:
    used = (query.with_only_columns(query.selected_columns.project) for query in _CONTENTS.values())
    found = dict.fromkeys([DEFAULT_PROJECT, *db.scalars(sa.union(*used))], "")
    found |= {row.name: row.description for row in db.execute(sa.select(projects))}
    return dict(sorted(found.items()))
