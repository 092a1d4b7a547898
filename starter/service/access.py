"""Projects, their members, and tokens."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from boatyard.errors import Hidden
from boatyard.model.access import Caller, Grant, ProjectRole, TokenKind, TokenRecord
from boatyard.model.base import Model
from boatyard.model.records import Author
from boatyard.model.requests import Note, Remark
from boatyard.spec.values import Duration, Name
from boatyard.starter.service.context import Service


class ProjectView(Model):
    name: str
    description: str
    roles: list[ProjectRole]
    """The caller's."""


class ProjectOrder(Remark):
    name: Name
    description: Note = ""


class Departure(Remark):
    subject: Annotated[Note, Field(min_length=1, max_length=320)]
    """A person's name as they sign in, or `group:NAME`."""


class MemberOrder(Departure):
    roles: list[ProjectRole] = Field(min_length=1, max_length=len(ProjectRole))
    """In place of those that they have."""


class TokenOrder(Remark):
    name: Name
    project: Name | None = None
    roles: list[ProjectRole] = Field(default_factory=list, max_length=len(ProjectRole))
    administrator: bool = False
    """Of the installation, in place of a project and roles."""
    ttl: Duration = timedelta(days=90)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.administrator and (self.project or self.roles):
            raise ValueError("an administrator's token has no project and no role: leave them out")
        if not self.administrator and not (self.project and self.roles):
            raise ValueError("give the token a project and a role")
        if not self.ttl:
            raise ValueError("the token would end at once: give it a longer ttl")
        return self


class IssuedToken(TokenRecord):
    token: str
    """Shown this once."""


async def projects(service: Service, caller: Caller) -> list[ProjectView]:
    return [
        project_view(caller, name, description)
        for name, description in (await service.store.projects.all()).items()
        if caller.sees(name)
    ]


def project_view(caller: Caller, name: str, description: str) -> ProjectView:
    roles = [ProjectRole.ADMIN] if caller.administrator else caller.roles[name]
    return ProjectView(name=name, description=description, roles=roles)


async def issue(service: Service, caller: Caller, order: TokenOrder) -> IssuedToken:
    grant = Grant(
        kind=TokenKind.SERVICE,
        name=order.name,
        project=order.project,
        roles=[role for role in ProjectRole if role in order.roles],
        administrator=order.administrator,
    )
    record, text = await service.store.tokens.issue(grant, order.ttl, Author.of(caller.name, order))
    return IssuedToken(**dict(record), token=text)


async def tokens(service: Service, caller: Caller) -> list[TokenRecord]:
    return [each for each in await service.store.tokens.all() if _manages(caller, each)]


async def revoke(service: Service, caller: Caller, token_id: str, why: Remark) -> TokenRecord:
    record = await service.store.tokens.get(token_id)
    if record is None or not _manages(caller, record):
        raise Hidden(f"There is no token {token_id}. `boatyard token list` shows yours.")
    return await service.store.tokens.revoke(record, Author.of(caller.name, why))


def _manages(caller: Caller, token: TokenRecord) -> bool:
    if caller.administrator or token.id == caller.token:
        return True
    if token.project:
        return caller.holds(ProjectRole.ADMIN, token.project)
    return token.kind is not TokenKind.SERVICE and token.holder == caller.name
