"""Who is calling, and what their roles allow."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from boatyard.errors import Forbidden, Hidden, listing
from boatyard.model.base import Model

DEFAULT_PROJECT = "default"
GROUP = "group:"


class ProjectRole(StrEnum):
    """An admin holds them all, and each of the others includes the viewer's."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    APPROVER = "approver"
    ADMIN = "admin"


class Caller(Model):
    name: str
    """As the history and the audit trail show it."""
    administrator: bool = False
    """Of the installation, and so an admin of every project."""
    roles: dict[str, list[ProjectRole]] = Field(default_factory=dict)
    """By project."""
    token: str | None = None
    """The id of the token, unless it is the server's own."""
    expires_at: datetime | None = None

    def holds(self, role: ProjectRole, project: str) -> bool:
        held = self.roles.get(project, [])
        if self.administrator or ProjectRole.ADMIN in held:
            return True
        return role in held or (role is ProjectRole.VIEWER and bool(held))

    def sees(self, project: str) -> bool:
        return self.holds(ProjectRole.VIEWER, project)

    def require(self, role: ProjectRole, project: str) -> None:
        if not self.sees(project) and project == DEFAULT_PROJECT:
            raise Hidden(
                f"You have no role in project '{project}', which is meant when none is named. "
                "Set metadata.project in a spec, and give other commands --project."
            )
        if not self.sees(project):
            # It goes into that project's audit trail, so it does not name the caller's own.
            raise Hidden(f"There is no project '{project}'. `boatyard project list` shows yours.")
        if not self.holds(role, project):
            raise Forbidden(
                f"This takes the role {role} in project {project}, where {self.name} has "
                f"{listing(self.roles[project])}. Ask an admin of the project."
            )

    def require_administrator(self, deed: str) -> None:
        """`deed` follows "may", as in "create a project"."""
        if not self.administrator:
            raise Forbidden(
                f"Only an administrator of this Boatyard may {deed}, and {self.name} is none. "
                "Ask one."
            )


class ProjectMember(Model):
    subject: str
    """A person's name as they sign in, or `group:NAME`."""
    roles: list[ProjectRole]


class TokenKind(StrEnum):
    SERVICE = "service"
    """For a program. It has roles of its own."""
    LOGIN = "login"
    """A person's, in the CLI. It has the roles that they have at each call."""
    SESSION = "session"
    """A person's, in a browser."""


class Grant(Model):
    """What a token stands for."""

    kind: TokenKind
    name: str
    """The program's, or the person's."""
    project: str | None = None
    roles: list[ProjectRole] = Field(default_factory=list)
    administrator: bool = False
    groups: list[str] = Field(default_factory=list)
    """The person's, when they signed in."""

    @property
    def holder(self) -> str:
        if self.kind is not TokenKind.SERVICE:
            return self.name
        return f"token:{self.project}/{self.name}" if self.project else f"token:{self.name}"

    @property
    def subjects(self) -> list[str]:
        """The members that it counts as."""
        if self.kind is TokenKind.SERVICE:
            return []
        return [self.name.casefold(), *(f"{GROUP}{group}" for group in self.groups)]


class TokenRecord(Grant):
    id: str
    created_by: str
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None = None
    used_at: datetime | None = None
    """To the minute."""


def subject_of(typed: str) -> str:
    """Addresses are typed in any letter case. Providers tell groups apart by it."""
    text = typed.strip()
    if text.casefold().startswith(GROUP):
        return GROUP + text[len(GROUP) :].strip()
    return text.casefold()
