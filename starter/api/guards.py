"""What routes depend on: the service, the caller, and the role that each needs.

A route with a project in its path lists `VIEWERS`, `OPERATORS` or `ADMINS` as its dependencies. One
that finds its project in the body or the store takes a `Permit`, and asks it before anything else.
"""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer

from boatyard.errors import Hidden, NotFound
from boatyard.model.access import Caller, ProjectRole
from boatyard.model.records import ClusterRecord
from boatyard.runtime.managed import Managed
from boatyard.starter.api.refusals import DOCUMENTED
from boatyard.starter.service.context import Service
from boatyard.telemetry import logs

CLUSTER = "/projects/{project}/clusters/{name}"


def make_router(tag: str, prefix: str = "") -> APIRouter:
    """The door has checked the token. `HTTPBearer` only tells OpenAPI of it."""
    bearer = Depends(HTTPBearer(auto_error=False))
    return APIRouter(prefix=f"/v1{prefix}", tags=[tag], dependencies=[bearer], responses=DOCUMENTED)


@dataclass(frozen=True)
class Permit:
    connection: HTTPConnection

    @property
    def caller(self) -> Caller:
        caller: Caller = self.connection.state.caller
        return caller

    def require(self, role: ProjectRole, project: str, cluster: str | None = None) -> Caller:
        state = self.connection.state
        state.about = (project, cluster)
        logs.bind(project=project, cluster=cluster)
        self.caller.require(role, project)
        state.projects = {*getattr(state, "projects", ()), project}
        if len(state.projects) > 1:
            # A later refusal may tell of any of them, so it goes in the trail of none.
            state.about = (None, None)
        return self.caller

    def require_sight(self, project: str, absent: NotFound) -> None:
        """For an object that is known by its id alone."""
        self.connection.state.about = (project, None)
        if not self.caller.sees(project):
            raise Hidden(str(absent))


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


async def _permit(connection: HTTPConnection) -> Permit:
    return Permit(connection)


Served = Annotated[Service, Depends(_service)]
Permits = Annotated[Permit, Depends(_permit)]


async def _caller(permit: Permits) -> Caller:
    return permit.caller


async def _actor(permit: Permits) -> str:
    return permit.caller.name


def _holders_of(role: ProjectRole) -> list[Any]:
    async def check(permit: Permits) -> None:
        names = permit.connection.path_params
        is_cluster = permit.connection.scope["path"].split("/")[4:5] == ["clusters"]
        permit.require(role, names["project"], names.get("name") if is_cluster else None)

    return [Depends(check)]


Calling = Annotated[Caller, Depends(_caller)]
Actor = Annotated[str, Depends(_actor)]
VIEWERS = _holders_of(ProjectRole.VIEWER)
OPERATORS = _holders_of(ProjectRole.OPERATOR)
ADMINS = _holders_of(ProjectRole.ADMIN)


async def _cluster(service: Served, permit: Permits, project: str, name: str) -> Managed:
    sees = permit.require(ProjectRole.VIEWER, project, name).sees
    return service.boatyard.managed(await service.store.clusters.named(project, name, sees=sees))


async def _record(service: Served, permit: Permits, project: str, name: str) -> ClusterRecord:
    sees = permit.require(ProjectRole.VIEWER, project, name).sees
    return await service.store.clusters.named(project, name, deleted_too=True, sees=sees)


Live = Annotated[Managed, Depends(_cluster)]
LiveOrDeleted = Annotated[ClusterRecord, Depends(_record)]
