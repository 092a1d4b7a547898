"""Keeps credentials. Values come in, and nothing that is made of them goes out."""

import asyncio
import contextlib
from functools import partial
from typing import Any

from pydantic import ConfigDict, Field

from boatyard import registry
from boatyard.errors import BadInput, BoatyardError, Passing, Refused
from boatyard.hosted.account import Account
from boatyard.hosted.credential import Credential, Identity, OnPremises
from boatyard.model.access import Caller
from boatyard.model.records import Author, CredentialRecord
from boatyard.model.requests import Remark
from boatyard.model.shares import CREDENTIAL, Shared, Use, sees_no_other, users_text
from boatyard.runtime import privileges
from boatyard.spec.privileges import beyond, privileges_in
from boatyard.starter.service.context import Service
from boatyard.starter.service.credential_fields import merged, refuse_redirection, typed
from boatyard.store.credentials import Content, taken

ANSWER_SECONDS = 60
MOVE = "--allow-account-change"


class Filling(Remark):
    model_config = ConfigDict(hide_input_in_errors=True)

    values: dict[str, Any] = Field(default_factory=dict, repr=False)
    """By camelCase key. In an update, null unsets a field."""
    check: bool = True
    """Ask the cloud first, and store nothing that it refuses."""


class Creation(Filling):
    type: str


class Update(Filling):
    replace: bool = False
    """Unset every field that is not given."""
    allow_account_change: bool = False


class CredentialView(CredentialRecord):
    """One that is shared with `project` has the name that its specs write: OWNER/NAME."""

    owner: str
    used_by: list[str]
    """In `project`."""
    used_elsewhere: int = 0
    """How many users it has in the projects that it is shared with."""
    shared_with: list[str] = Field(default_factory=list)
    """Projects, or `*` for all. Only its owner is told."""


class UpdateView(CredentialView):
    former_principal: str | None
    """Set if clusters use it, and it now signs in as somebody else."""


class CheckView(CredentialView):
    tried: bool
    """False if it was only read, since there is no account to ask."""
    child_accounts: list[str]
    former_account: str | None
    """Set if the cloud named another account when it was last asked."""


async def models() -> list[type[Credential]]:
    return await asyncio.to_thread(registry.credential_classes)


async def model_of(type_name: str) -> type[Credential]:
    return await asyncio.to_thread(registry.credential_class, type_name)


async def views(service: Service, caller: Caller, project: str | None) -> list[CredentialView]:
    """With no project, a shared one is listed only for a caller who does not see its owner."""
    store, found = service.store, []
    users, given = await store.credentials.users(project), await store.shares.given(project)
    for record in (
        each for each in await store.credentials.all(project) if caller.sees(each.project)
    ):
        if Shared(record.project, CREDENTIAL, record.name) in given:
            found.append(await view(service, record))
        else:
            used_by = users.get((record.project, record.name), [])
            found.append(CredentialView(**dict(record), owner=record.project, used_by=used_by))
    for receiver in [project] if project else caller.roles:
        for owner, kind, name in await store.shares.received(receiver):
            if kind == CREDENTIAL and (project or not caller.sees(owner)):
                record = await store.credentials.named(owner, name)
                found.append(_borrowed(record, receiver, users))
    return found


async def view(service: Service, record: CredentialRecord) -> CredentialView:
    owner, store = record.project, service.store
    uses, given = await store.credentials.uses(owner, record.name), await store.shares.given(owner)
    own = [each.user for each in uses if each.project == owner]
    return CredentialView(
        **dict(record),
        owner=owner,
        used_by=own,
        used_elsewhere=len(uses) - len(own),
        shared_with=given.get(Shared(owner, CREDENTIAL, record.name), []),
    )


def _borrowed(
    record: CredentialRecord, project: str, users: dict[tuple[str, str], list[str]]
) -> CredentialView:
    """Who changed it, and why, is the owner's business."""
    name, author = f"{record.project}/{record.name}", Author(actor=f"project {record.project}")
    return CredentialView(
        **dict(record) | dict(author) | {"project": project, "name": name},
        owner=record.project,
        used_by=users.get((project, name), []),
    )


async def create(
    service: Service, project: str, name: str, order: Creation, caller: Caller
) -> CredentialView:
    shelf, model = service.store.credentials, await model_of(order.type)
    if any(each.name == name for each in await shelf.all(project)):
        raise taken(project, name)
    values = merged(model, {}, order.values)
    privileges.require(caller, list(privileges_in(typed(model, values))))
    content = await _vetted(service, project, name, model, values, order)
    record = await shelf.add(project, name, model.type_name, content, Author.of(caller.name, order))
    return await view(service, record)


async def update(
    service: Service, project: str, name: str, order: Update, caller: Caller
) -> UpdateView:
    shelf = service.store.credentials
    if not order.values:
        raise BadInput(f"No field of credential {name} was given, so there is nothing to change.")
    old, stored = (
        (await shelf.named(project, name), {}) if order.replace else await shelf.open(project, name)
    )
    model = await model_of(old.type)
    refuse_redirection(model, stored, order.values)
    values, before = merged(model, stored, order.values), None
    with contextlib.suppress(BoatyardError):  # One that is damaged has been granted nothing.
        before = typed(model, (await shelf.open(project, name))[1])
    privileges.require(caller, beyond(privileges_in(typed(model, values)), privileges_in(before)))
    content = await _vetted(service, project, name, model, values, order)
    if not (order.allow_account_change or model.offline):
        await _refuse_a_move(service, old, content.account)
    new = await view(service, await shelf.replace(old, content, Author.of(caller.name, order)))
    is_another = (new.used_by or new.used_elsewhere) and new.principal not in (None, old.principal)
    return UpdateView(**dict(new), former_principal=old.principal if is_another else None)


async def check(service: Service, project: str, name: str) -> CheckView:
    record, identity = await _identify_stored(service, project, name)
    account = identity.account or None
    await service.store.credentials.identified(record, account, identity.principal)
    return CheckView(
        **dict(await view(service, record)) | {"account": account, "principal": identity.principal},
        tried=not (await model_of(record.type)).offline,
        child_accounts=list(identity.children),
        former_account=record.account if record.account != account else None,
    )


async def delete(
    service: Service, project: str, name: str, caller: Caller, why: Remark
) -> CredentialView:
    record = await service.store.credentials.named(project, name)
    await uses_now(service, project, name)
    await service.store.credentials.delete(project, name, Author.of(caller.name, why), caller.sees)
    return CredentialView(**dict(record), owner=project, used_by=[])


async def uses_now(service: Service, project: str, name: str) -> list[Use]:
    """The draft of a terminated operation counts until its record is closed, which this does."""
    uses = await service.store.credentials.uses(project, name)
    for cluster in await service.store.clusters.all() if uses else ():
        if Use(cluster.project, cluster.name) in uses:
            await service.open_operations(cluster.uid)
    return await service.store.credentials.uses(project, name)


async def _vetted(
    service: Service,
    project: str,
    name: str,
    model: type[Credential],
    values: dict[str, Any],
    order: Filling,
) -> Content:
    credential = typed(model, values)
    if isinstance(credential, OnPremises) and credential.site:
        await service.store.sites.named(project, credential.site)
    if not order.check:
        return Content(values)
    try:
        identity = await _identify(service, project, credential, f"{project}/{name}")
    except BoatyardError as error:
        raise _failure(
            error, "The credential failed its check, so nothing was stored.", "--no-check skips it."
        ) from None
    return Content(values, identity.account or None, identity.principal)


async def _refuse_a_move(service: Service, old: CredentialRecord, account: str | None) -> None:
    """In another account its clusters would seem gone, and the next apply would make them anew."""
    if not (uses := await service.store.credentials.uses(old.project, old.name)):
        return
    used = f"Credential {old.name} is in use by {users_text(uses, old.project, sees_no_other)}"
    if account is None:
        raise Refused(
            f"{used}, and unchecked values could be another account's. "
            f"Leave --no-check out, or add {MOVE}."
        )
    before = old.account
    if before is None:
        try:
            before = (await _identify_stored(service, old.project, old.name))[1].account
        except Passing:
            raise
        except BoatyardError:
            return  # It opens no account, so it leaves none.
    if before != account:
        raise Refused(
            f"{used} in account {before}, and the new values open account {account}. "
            f"Nothing was changed. If those clusters are in that account, add {MOVE}."
        )


async def _identify_stored(
    service: Service, project: str, name: str
) -> tuple[CredentialRecord, Identity]:
    record, values = await service.store.credentials.open(project, name)
    try:
        credential = typed(await model_of(record.type), values)
        pace = record.account or f"{project}/{name}"
        return record, await _identify(service, record.project, credential, pace)
    except BoatyardError as error:
        raise _failure(error, f"Credential {name} failed its check.") from None


async def _identify(service: Service, owner: str, credential: Credential, pace: str) -> Identity:
    credential = credential.routed(partial(service.boatyard.environment.routes, owner))
    key = f"{credential.type_name}/{pace}"
    account = Account(credential=credential, key=key, budgets=service.store.budgets)
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            return await account.read(credential.identify)
    except TimeoutError:
        raise Passing(f"The cloud did not answer in {ANSWER_SECONDS} s. Try again.") from None


def _failure(error: BoatyardError, before: str, after: str = "") -> BoatyardError:
    """Never BadInput, whatever the cloud's error was classed as: the request itself was sound."""
    reason = str(error) if str(error).endswith((".", "?")) else f"{error}."
    return (Passing if isinstance(error, Passing) else Refused)(
        f"{before} {reason} {after}".strip()
    )
