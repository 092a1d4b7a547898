"""The routes for credentials and providers. None of them gives a credential's values."""

from typing import Annotated

from fastapi import Query

from boatyard.model.access import ProjectRole
from boatyard.model.records import AuditEntry, Author
from boatyard.model.requests import Remark
from boatyard.registry import PluginKind
from boatyard.spec.values import Name
from boatyard.starter.api.guards import (
    ADMINS,
    OPERATORS,
    VIEWERS,
    Calling,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import credentials, providers
from boatyard.starter.service.credential_fields import TypeView, type_view
from boatyard.starter.service.credentials import CheckView, CredentialView
from boatyard.starter.service.providers import ProviderView

CREDENTIAL = "/projects/{project}/credentials/{name}"
PROVIDER = "/providers/{kind}/{name}"
router = make_router("credentials and providers")


@router.get("/credential-types")
async def list_credential_types() -> list[TypeView]:
    """Lists the types of credential, each with its fields."""
    return [type_view(model) for model in await credentials.models()]


@router.get("/credential-types/{name}")
async def get_credential_type(name: str) -> TypeView:
    """Gives the fields of one type, and which are secret or required."""
    return type_view(await credentials.model_of(name))


@router.get("/credentials", responses=PAGED)
async def list_credentials(
    service: Served, permit: Permits, page: Paged, project: str | None = None
) -> list[CredentialView]:
    """Lists the credentials of one project, or of all the caller's, without their values."""
    if project:
        permit.require(ProjectRole.VIEWER, project)
    found = await credentials.views(service, permit.caller, project)
    return page.of(found, lambda each: f"{each.project} {each.name}")


@router.get(CREDENTIAL, dependencies=VIEWERS)
async def get_credential(service: Served, project: str, name: str) -> CredentialView:
    """Says whose a credential is and what uses it, without its values."""
    return await credentials.view(service, await service.store.credentials.named(project, name))


@router.post(CREDENTIAL, dependencies=ADMINS)
async def create_credential(
    service: Served, caller: Calling, project: Name, name: Name, order: credentials.Creation
) -> CredentialView:
    """Checks a credential and stores it."""
    return await credentials.create(service, project, name, order, caller)


@router.patch(CREDENTIAL, dependencies=ADMINS)
async def update_credential(
    service: Served, caller: Calling, project: str, name: str, order: credentials.Update
) -> credentials.UpdateView:
    """Changes the fields that are given, after the same check. Null removes a field."""
    return await credentials.update(service, project, name, order, caller)


@router.delete(CREDENTIAL, dependencies=ADMINS)
async def delete_credential(
    service: Served, caller: Calling, project: str, name: str, why: Annotated[Remark, Query()]
) -> CredentialView:
    """Deletes a credential that nothing uses."""
    return await credentials.delete(service, project, name, caller, why)


@router.post(CREDENTIAL + "/check", dependencies=OPERATORS)
async def check_credential(service: Served, project: str, name: str) -> CheckView:
    """Asks the cloud whose a credential is. One that has no account is only read."""
    return await credentials.check(service, project, name)


@router.get(CREDENTIAL + "/audit", dependencies=VIEWERS, responses=PAGED)
async def get_credential_audit(
    service: Served, project: str, name: str, page: Paged
) -> list[AuditEntry]:
    """Lists the changes to a credential, even after it is deleted."""
    return page.of_growing(await service.store.credentials.audit_trail(project, name))


@router.get("/providers")
async def list_providers(service: Served) -> list[ProviderView]:
    """Lists the providers and machine drivers, each with its state and its schemas."""
    return await providers.catalogue(service)


@router.post(PROVIDER + "/enable")
async def enable_provider(
    service: Served, caller: Calling, kind: PluginKind, name: str, why: Remark
) -> ProviderView:
    """Lets clusters be created or imported with a provider or driver again."""
    caller.require_administrator("switch a provider")
    author = Author.of(caller.name, why)
    return await providers.set_enabled(service, kind, name, author, enabled=True)


@router.post(PROVIDER + "/disable")
async def disable_provider(
    service: Served, caller: Calling, kind: PluginKind, name: str, why: Remark
) -> ProviderView:
    """Keeps new clusters from using a provider or driver. Those that exist go on."""
    caller.require_administrator("switch a provider")
    author = Author.of(caller.name, why)
    return await providers.set_enabled(service, kind, name, author, enabled=False)


@router.get(PROVIDER + "/audit", responses=PAGED)
async def get_provider_audit(
    service: Served, caller: Calling, kind: PluginKind, name: str, page: Paged
) -> list[AuditEntry]:
    """Lists who enabled or disabled a provider or driver, and why."""
    caller.require_administrator("read the audit trail of a provider")
    return page.of_growing(await service.store.plugins.audit_trail(kind, name))
