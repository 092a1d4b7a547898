"""Suggestions for a field, from the store or from the provider. A failure is only a remark."""

import asyncio
import contextlib
import uuid
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from boatyard import registry
from boatyard.errors import BadInput, BoatyardError, Forbidden
from boatyard.hosted.account import Account
from boatyard.hosted.cloud import Cloud
from boatyard.hosted.provider import HostedProvider
from boatyard.hosted.site import Site
from boatyard.model.access import Caller
from boatyard.model.base import Model
from boatyard.model.choices import Option, Question
from boatyard.model.form_views import ChoicesView, OptionView
from boatyard.model.records import ClusterRecord, Life
from boatyard.model.requests import Note
from boatyard.model.shares import CREDENTIAL
from boatyard.runtime.library import BLUEPRINT, SHIPPED, Library
from boatyard.spec import Cluster, ClusterSpec, Metadata
from boatyard.spec.references import CredentialName
from boatyard.spec.values import PluginName, Section, Version
from boatyard.starter.service.context import Service
from boatyard.starter.service.credential_fields import typed
from boatyard.starter.service.privileges import require_for_part
from boatyard.starter.service.wizard.fields import CREDENTIALS
from boatyard.starter.service.wizard.forms import creator_named

ANSWER_SECONDS = 20
MOST_OPTIONS = 2000
NO_CREDENTIAL = "Choose a credential first."
ABOUT_SHIPPED = {"minimal": "No add-ons", "default": "The add-ons that suit the provider"}


class Inquiry(Model):
    name: Note
    """The list, as a field's `choices` names it."""
    provider: PluginName
    driver: PluginName | None = None
    """For a field of a pool whose machines come from this driver."""
    credential: CredentialName | None = None
    given: dict[str, Any] = Field(default_factory=dict)
    """`spec.config` so far or, with a driver, the pool's `machine`."""
    version: Note | None = None
    key: Note | None = None
    """For a field inside a map, the key of its entry."""


async def answer(service: Service, caller: Caller, project: str, inquiry: Inquiry) -> ChoicesView:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            options = await _options(service, caller, project, inquiry)
    except TimeoutError:
        return ChoicesView(trouble=f"There was no answer within {ANSWER_SECONDS}s.")
    except Forbidden:
        raise
    except BoatyardError as error:
        return ChoicesView(trouble=str(error).encode(errors="replace").decode())
    return ChoicesView(options=[OptionView(**vars(each)) for each in options[:MOST_OPTIONS]])


async def hosted_options(
    hosted: HostedProvider[Any, Any, Any], account: Account[Any], inquiry: Inquiry
) -> list[Option]:
    question = _question(inquiry, hosted.config_model)
    if inquiry.name != "versions":
        return _as_options(await hosted.choices(account, question))
    site: Site[Any, Any, Any] = Site(
        **vars(account),
        document=_unborn("default", inquiry.provider, _sound_config(question)),
        config_model=hosted.config_model,
        pool_model=hosted.pool_model,
        uid=str(uuid.uuid4()),
    )
    return version_options(map(Version.parse, await hosted.offered(site)))


def version_options(offered: Iterable[Version]) -> list[Option]:
    """The minors first, since most specs name one, and each group with the newest first."""
    exact = sorted(offered, key=lambda each: (each.series, each.patch or 0))
    newest = {"{}.{}".format(*each.series): each for each in exact}
    minors = [
        Option(minor, "" if version.patch is None else f"Any patch, now {version}")
        for minor, version in reversed(newest.items())
    ]
    return [*minors, *(Option(str(each)) for each in reversed(exact) if each.patch is not None)]


async def _options(
    service: Service, caller: Caller, project: str, inquiry: Inquiry
) -> list[Option]:
    source, _, type_name = inquiry.name.partition(":")
    if source == CREDENTIALS:
        return await _credentials(service, project, type_name)
    if source == "blueprints":
        stored = (await Library.of(service.store, project)).of_kind(BLUEPRINT)
        shipped = [Option(name, ABOUT_SHIPPED.get(name, "")) for name in SHIPPED]
        return [*shipped, *(Option(each.reference) for each in reversed(stored))]
    if source == "sites":
        sites = await service.store.sites.all(project)
        return [Option(each.name, ", ".join(each.settings.allow[:3])) for each in sites]
    provider = await asyncio.to_thread(creator_named, inquiry.provider)
    if issubclass(provider, HostedProvider):
        require_for_part(caller, _question(inquiry, provider.config_model))
        cloud = Cloud(service.boatyard.environment, provider)
        if not inquiry.credential:
            raise BadInput(NO_CREDENTIAL)
        account = await cloud.account(project, inquiry.credential)
        return await cloud.ask(account, hosted_options(cloud.hosted, account, inquiry))
    if source == "versions":
        # With no config, since its `source` could name any folder or address of the server's.
        document = _unborn(project, inquiry.provider, {})
        record = ClusterRecord(
            uid=str(uuid.uuid4()),
            project=project,
            name=document.metadata.name,
            life=Life.CREATING,
            revision=0,
            document=document,
        )
        if not (offered := await provider(service.boatyard.environment).versions(record)):
            raise BoatyardError(f"The versions of {provider.label} could not be listed.")
        return version_options(offered)
    return await _from_driver(service, caller, project, inquiry) if inquiry.driver else []


async def _credentials(service: Service, project: str, type_name: str) -> list[Option]:
    shelf = service.store.credentials
    found = [
        Option(each.name, each.principal or each.type)
        for each in await shelf.all(project)
        if type_name in ("", each.type)
    ]
    for owner, kind, name in sorted(await service.store.shares.received(project)):
        if kind == CREDENTIAL and type_name in ("", (await shelf.named(owner, name)).type):
            found.append(Option(f"{owner}/{name}", f"Shared by {owner}"))
    if not found:
        which = f" of type {type_name}" if type_name else ""
        advice = "An admin can add one with `boatyard credential create`."
        raise BadInput(f"Project {project} has no credential{which}. {advice}")
    return found


async def _from_driver(
    service: Service, caller: Caller, project: str, inquiry: Inquiry
) -> list[Option]:
    driver = await asyncio.to_thread(registry.driver_class, str(inquiry.driver))
    if not driver.credential_models:
        return []
    question = _question(inquiry, driver.settings_model or Section)
    require_for_part(caller, question)
    environment = service.boatyard.environment
    if not inquiry.credential:
        raise BadInput(NO_CREDENTIAL)
    record, values = await environment.credentials.open(project, inquiry.credential)
    model = driver.credential_models[0]
    if record.type != model.type_name:
        raise BadInput(f"Choose a credential of type {model.type_name} first.")
    key = f"{record.type}/{record.account or f'{record.project}/{record.name}'}"
    credential = typed(model, values).routed(partial(environment.routes, record.project))
    account = Account(credential=credential, key=key, budgets=environment.budgets)
    try:
        return _as_options(await driver(environment).choices(account, question))
    except BoatyardError as error:
        raise BoatyardError(account.blotted(str(error))) from None
    except Exception as error:
        failure = f"The driver {inquiry.driver} failed with {type(error).__name__}."
        raise BoatyardError(f"{failure} Report that to its authors.") from None


def _question(inquiry: Inquiry, model: type[Section]) -> Question:
    minor = None
    with contextlib.suppress(ValueError):
        minor = "{}.{}".format(*Version.parse(inquiry.version or "").series)
    return Question(
        name=inquiry.name, model=model, given=inquiry.given, version=minor, key=inquiry.key
    )


def _sound_config(question: Question) -> dict[str, Any]:
    """What is wrong in an optional field does not stand in the way."""
    config = {}
    for info in question.model.model_fields.values():
        key = str(info.alias)
        if info.is_required():
            question.need(key)
        with contextlib.suppress(BadInput):
            if question.get(key) is not None:
                config[key] = question.given[key]
    try:
        question.model.model_validate(config)
    except ValidationError:
        raise BadInput("Correct the cluster's settings first.") from None
    return config


def _unborn(project: str, provider: str, config: dict[str, Any]) -> Cluster:
    metadata = Metadata(name="unnamed", project=project)
    spec = ClusterSpec(provider=provider, config=config)
    return Cluster(api_version="boatyard/v1", kind="Cluster", metadata=metadata, spec=spec)


def _as_options(given: Sequence[Option | str]) -> list[Option]:
    options = (each if isinstance(each, Option) else Option(each) for each in given)
    return [Option(str(each.value), str(each.note)) for each in options]
