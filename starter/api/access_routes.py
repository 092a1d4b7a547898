"""The routes of projects, members, tokens and the audit trail."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import AwareDatetime, Field

from boatyard.model.access import Caller, ProjectMember, ProjectRole, TokenRecord, subject_of
from boatyard.model.audit import Result, Search, TrailEntry
from boatyard.model.records import Author
from boatyard.model.requests import Note, Remark
from boatyard.runtime.kubeconfigs.tidying import tidy_untried
from boatyard.starter.api.guards import (
    ADMINS,
    VIEWERS,
    Actor,
    Calling,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import access

PROJECT = "/projects/{project}"
# Outside these, a time cannot be turned into UTC.
Moment = Annotated[
    AwareDatetime,
    Field(
        gt=datetime.fromisoformat("0002-01-01T00:00Z"),
        lt=datetime.fromisoformat("9999-01-01T00:00Z"),
    ),
]
router = make_router("access")


@router.get("/whoami")
async def whoami(caller: Calling) -> Caller:
    """Says who the caller is, and which roles they have in each project."""
    return caller


@router.get("/projects", responses=PAGED)
async def list_projects(service: Served, caller: Calling, page: Paged) -> list[access.ProjectView]:
    """Lists the projects that the caller can see."""
    return page.of(await access.projects(service, caller), lambda each: each.name)


@router.post("/projects")
async def create_project(
    service: Served, caller: Calling, order: access.ProjectOrder
) -> access.ProjectView:
    """Makes an empty project."""
    caller.require_administrator("create a project")
    author = Author.of(caller.name, order)
    await service.store.projects.create(order.name, order.description, author)
    return access.project_view(caller, order.name, order.description)


@router.delete(PROJECT, dependencies=VIEWERS)
async def delete_project(
    service: Served, caller: Calling, project: str, why: Annotated[Remark, Query()]
) -> None:
    """Deletes a project, which must be empty."""
    caller.require_administrator("delete a project")
    await service.store.projects.delete(project, Author.of(caller.name, why))


@router.get(PROJECT + "/members", dependencies=VIEWERS, responses=PAGED)
async def list_members(service: Served, project: str, page: Paged) -> list[ProjectMember]:
    """Lists the people and groups that have roles in a project."""
    return page.of(await service.store.projects.members(project), lambda each: each.subject)


@router.post(PROJECT + "/members", dependencies=ADMINS)
async def set_member(
    service: Served, actor: Actor, project: str, order: access.MemberOrder
) -> ProjectMember:
    """Gives a person or a group these roles, in place of any that they had."""
    roles = [role for role in ProjectRole if role in order.roles]
    member = ProjectMember(subject=subject_of(order.subject), roles=roles)
    await service.store.projects.set_member(project, member, Author.of(actor, order))
    await tidy_untried(service.boatyard)
    return member


@router.delete(PROJECT + "/members", dependencies=ADMINS)
async def remove_member(
    service: Served, actor: Actor, project: str, order: Annotated[access.Departure, Query()]
) -> None:
    """Takes away all the roles of a person or a group."""
    subject = subject_of(order.subject)
    await service.store.projects.remove_member(project, subject, Author.of(actor, order))
    await tidy_untried(service.boatyard)


@router.get("/tokens", responses=PAGED)
async def list_tokens(service: Served, caller: Calling, page: Paged) -> list[TokenRecord]:
    """Lists the caller's own tokens, and those of the projects of which they are an admin."""
    found = await access.tokens(service, caller)
    return page.of(found, lambda each: f"{each.created_at:%Y%m%d%H%M%S%f}/{each.id}")


@router.post("/tokens")
async def create_token(
    service: Served, permit: Permits, order: access.TokenOrder
) -> access.IssuedToken:
    """Makes a token for a project, or an administrator's. Only this answer has its secret."""
    if order.project:
        permit.require(ProjectRole.ADMIN, order.project)
    else:
        permit.caller.require_administrator("make an administrator's token")
    return await access.issue(service, permit.caller, order)


@router.delete("/tokens/{token_id}")
async def revoke_token(
    service: Served, caller: Calling, token_id: str, why: Annotated[Remark, Query()]
) -> TokenRecord:
    """Revokes a token that the caller can list."""
    revoked = await access.revoke(service, caller, token_id, why)
    await tidy_untried(service.boatyard)
    return revoked


@router.get("/audit", responses=PAGED)
async def search_audit(
    service: Served,
    permit: Permits,
    page: Paged,
    project: Note | None = None,
    cluster: Note | None = None,
    actor: Annotated[Note | None, Query(description="Part of the name.")] = None,
    action: Annotated[Note | None, Query(description="How it begins.")] = None,
    result: Result | None = None,
    text: Annotated[Note | None, Query(description="Part of any field.")] = None,
    since: Moment | None = None,
    until: Moment | None = None,
    newest: Annotated[bool, Query(description="Begin with the newest.")] = False,
) -> list[TrailEntry]:
    """Searches the audit trail of the caller's projects, or for an administrator all of it."""
    projects = None if permit.caller.administrator else list(permit.caller.roles)
    if project:
        permit.require(ProjectRole.VIEWER, project)
        projects = [project]
    search = Search(
        projects=projects,
        cluster=cluster,
        actor=actor,
        action=action,
        result=result,
        text=text,
        since=since,
        until=until,
    )
    found = await service.store.trail.search(search, page.number, page.limit + 1, newest=newest)
    return page.head(found, lambda each: each.id)
