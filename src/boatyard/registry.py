"""Finds providers and machine drivers, the built-in ones included, through their entry points.

A plug-in is somebody else's code, so whatever is wrong with it is an error about it alone.
"""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib import metadata
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from boatyard import __version__
from boatyard.errors import BoatyardError, NotFound, listing
from boatyard.hosted import addon_credentials, web_credentials
from boatyard.hosted.credential import Credential
from boatyard.hosted.kubeconfig_credential import KubeconfigCredential
from boatyard.hosted.provider import HostedProvider
from boatyard.hosted.s3_credential import S3Credential
from boatyard.hosted.site import ClusterConfig, PoolConfig
from boatyard.ports import Distribution, MachineDriver, Provider
from boatyard.spec.values import Section

ProviderClass = type[Provider] | type[HostedProvider[Any, Any, Any]]


class PluginKind(StrEnum):
    PROVIDER = "provider"
    DRIVER = "driver"

    @property
    def noun(self) -> str:
        return "machine driver" if self is PluginKind.DRIVER else "provider"


GROUPS = {PluginKind.PROVIDER: "boatyard.providers", PluginKind.DRIVER: "boatyard.machine_drivers"}
BASES = {PluginKind.PROVIDER: (HostedProvider, Provider), PluginKind.DRIVER: (MachineDriver,)}
HOSTED_TEXTS = ("id", "label", "description", "icon", "boatyard_versions")
HOSTED_MODELS = {
    "config_model": ClusterConfig,
    "pool_model": PoolConfig,
    "credential_model": Credential,
}


@dataclass(frozen=True)
class Plugin:
    """An entry point, which is not loaded until it is asked for."""

    kind: PluginKind
    name: str
    package: str
    version: str
    target: str

    @property
    def built_in(self) -> bool:
        return self.package == "boatyard"


class Broken(BoatyardError):
    state = "broken"

    def __init__(self, plugin: Plugin, why: str) -> None:
        self.reason = f"{why[0].upper()}{why[1:]}."
        step = "Install Boatyard again" if plugin.built_in else "Upgrade or remove that package"
        super().__init__(
            f"The {plugin.kind.noun} {plugin.name}, from {plugin.package} {plugin.version}, "
            f"is {self.state}: {why}. {step}, then restart Boatyard."
        )


class Incompatible(Broken):
    state = "incompatible"


@dataclass(frozen=True)
class Report:
    plugin: Plugin
    loaded: Any = None
    """Its class, if it could be loaded."""
    fault: Broken | None = None

    @property
    def credential_model(self) -> type[Credential] | None:
        is_hosted = self.loaded and issubclass(self.loaded, HostedProvider)
        return self.loaded.credential_model if is_hosted else None

    @property
    def credential_models(self) -> list[type[Credential]]:
        if self.loaded and issubclass(self.loaded, MachineDriver | Distribution):
            return list(self.loaded.credential_models)
        return [self.credential_model] if self.credential_model else []


def provider_class(name: str) -> ProviderClass:
    found: ProviderClass = _load(named(PluginKind.PROVIDER, name))
    return found


def driver_class(name: str) -> type[MachineDriver]:
    found: type[MachineDriver] = _load(named(PluginKind.DRIVER, name))
    return found


def provider_names() -> list[str]:
    return names(PluginKind.PROVIDER)


def names(kind: PluginKind) -> list[str]:
    return list(dict.fromkeys(plugin.name for plugin in _installed(kind)))


def named(kind: PluginKind, name: str) -> Plugin:
    for plugin in _installed(kind):
        if plugin.name == name:
            return plugin
    raise NotFound.among(kind.noun, name, names(kind))


def survey() -> list[Report]:
    """Load them all. Only so does a clash between two types of credential show."""
    reports = [_report(plugin) for kind in PluginKind for plugin in _installed(kind)]
    return [replace(each, fault=each.fault or _clash(each, reports)) for each in reports]


def credential_class(type_name: str) -> type[Credential]:
    """A built-in type is found without running any other package's code."""
    own = _unowned_credentials()
    if type_name in own:
        return own[type_name]
    for plugin in (*_installed(PluginKind.DRIVER), *_installed(PluginKind.PROVIDER)):
        for model in _report(plugin).credential_models if plugin.built_in else ():
            if model.type_name == type_name:
                return model
    reports = survey()
    models = [(each, model) for each in reports for model in each.credential_models]
    for report, model in models:
        if model.type_name == type_name:
            if report.fault:
                raise report.fault
            return model
    known = sorted({*own, *(model.type_name for _, model in models)})
    missing = NotFound.among("credential type", type_name, known)
    if unloaded := [each.plugin.name for each in reports if not each.loaded]:
        hint = f"`boatyard provider list` says why these did not load: {listing(unloaded)}."
        raise NotFound(f"{missing} {hint}")
    raise missing


def credential_classes() -> list[type[Credential]]:
    """All that can be used, by name."""
    owned = {m.type_name: m for each in survey() if not each.fault for m in each.credential_models}
    return [model for _, model in sorted((owned | _unowned_credentials()).items())]


def _unowned_credentials() -> dict[str, type[Credential]]:
    models: list[type[Credential]] = [*web_credentials.MODELS, S3Credential]
    models += [*addon_credentials.MODELS, KubeconfigCredential]
    return {each.type_name: each for each in models}


@functools.cache
def _installed(kind: PluginKind) -> list[Plugin]:
    """By name, with a built-in one ahead of any that takes its name."""
    found = (
        Plugin(kind, entry.name, entry.dist.name, entry.dist.version, entry.value)
        for entry in metadata.entry_points(group=GROUPS[kind])
        if entry.dist
    )
    return sorted(found, key=lambda each: (each.name, not each.built_in, str(each.package)))


def _report(plugin: Plugin) -> Report:
    try:
        return Report(plugin, _load(plugin))
    except Broken as fault:
        return Report(plugin, fault=fault)


@functools.cache
def _load(plugin: Plugin) -> Any:
    rivals = [each for each in _installed(plugin.kind) if each.name == plugin.name]
    rivals.remove(plugin)
    if rivals and not plugin.built_in:
        raise Broken(plugin, f"{_owner(rivals[0])} has the same name")
    if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,62}", plugin.name):
        raise Broken(plugin, "a spec can only name lower-case letters, digits and hyphens")
    try:
        # What it prints would otherwise end up in a command's JSON.
        with contextlib.redirect_stdout(sys.stderr):
            loaded = metadata.EntryPoint(plugin.name, plugin.target, GROUPS[plugin.kind]).load()
        _require_compatible(plugin, loaded)
        if flaw := next(_flaws(plugin, loaded), None):
            raise Broken(plugin, flaw)
    except Broken:
        raise
    except (Exception, SystemExit) as error:
        words = str(error).strip().partition("\n")[0].rstrip(".")
        cause = f"{type(error).__name__}: {words}" if words else type(error).__name__
        raise Broken(plugin, f"loading {plugin.target} raised {cause}") from error
    return loaded


def _require_compatible(plugin: Plugin, loaded: Any) -> None:
    """Asked first, since one that was written for another version may look broken in any way."""
    wanted = getattr(loaded, "boatyard_versions", "")
    try:
        supported = SpecifierSet(str(wanted))
    except InvalidSpecifier:
        why = f"its boatyard_versions, {wanted!r}, is not a specifier such as '>=0.1,<2'"
        raise Broken(plugin, why) from None
    if not supported.contains(__version__, prereleases=True):
        raise Incompatible(plugin, f"it supports Boatyard {wanted}, and this is {__version__}")


def _flaws(plugin: Plugin, loaded: Any) -> Iterator[str]:
    """Only the first is taken, so each check may rely on those above it."""
    bases = BASES[plugin.kind]
    if not _is_subclass(loaded, bases):
        yield f"{plugin.target} is not a subclass of {' or '.join(b.__name__ for b in bases)}"
    yield from _unfinished(loaded)
    is_hosted = issubclass(loaded, HostedProvider)
    needed: tuple[str, ...] = HOSTED_TEXTS if is_hosted else ()
    if issubclass(loaded, Distribution):
        needed = ("default_driver",)
    if missing := [key for key in needed if not _is_text(getattr(loaded, key, None))]:
        yield f"it does not declare {listing(missing)}"
    if odd := [
        key for key in ("label", "description") if not isinstance(getattr(loaded, key), str)
    ]:
        yield f"its {odd[0]} is not text"
    if getattr(loaded, "id", plugin.name) != plugin.name:
        yield f"its id is {loaded.id!r}, and its entry point is called {plugin.name!r}"
    if is_hosted:
        yield from _flaws_of_models(plugin, loaded)
    if plugin.kind is PluginKind.DRIVER:
        yield from _flaws_of_driver(plugin, loaded)


def _flaws_of_models(plugin: Plugin, loaded: Any) -> Iterator[str]:
    for key, base in HOSTED_MODELS.items():
        if not _is_subclass(getattr(loaded, key, None), (base,)):
            yield f"it does not declare {key} as a subclass of {base.__name__}"
    yield from _flaws_of_credential(loaded.credential_model)
    if not plugin.built_in:
        # If these raise, they would take `boatyard schema` down for every provider.
        loaded.config_model.model_json_schema()
        loaded.pool_model.model_json_schema()


def _flaws_of_driver(plugin: Plugin, loaded: Any) -> Iterator[str]:
    settings, credentials = loaded.settings_model, loaded.credential_models
    if settings is not None and not _is_subclass(settings, (Section,)):
        yield "it does not declare settings_model as a subclass of Section"
    is_list = isinstance(credentials, list | tuple)
    if not is_list or not all(_is_subclass(each, (Credential,)) for each in credentials):
        yield "it does not declare credential_models as a list of subclasses of Credential"
    for credential in credentials:
        yield from _flaws_of_credential(credential)
    if settings and not plugin.built_in:
        settings.model_json_schema()


def _flaws_of_credential(credential: Any) -> Iterator[str]:
    yield from _unfinished(credential)
    if not _is_text(getattr(credential, "type_name", None)):
        yield f"{credential.__name__} does not declare type_name"


def _unfinished(kind: Any) -> Iterator[str]:
    if inspect.isabstract(kind):
        yield f"{kind.__name__} does not implement {listing(sorted(kind.__abstractmethods__))}"


def _clash(report: Report, reports: list[Report]) -> Broken | None:
    """A built-in type keeps its name, for whoever shares its class. Otherwise neither has it."""
    defined = [(each.plugin, model) for each in reports for model in each.credential_models]
    for mine in report.credential_models:
        alike = [(plugin, model) for plugin, model in defined if model.type_name == mine.type_name]
        for plugin, model in [each for each in alike if each[0].built_in] or alike:
            if model is not mine:
                why = f"{_owner(plugin)} defines another credential type '{mine.type_name}'"
                return Broken(report.plugin, why)
    return None


def _owner(plugin: Plugin) -> str:
    if plugin.built_in:
        return f"the built-in {plugin.kind.noun} {plugin.name}"
    return f"the {plugin.kind.noun} {plugin.name} of {plugin.package}"


def _is_subclass(value: object, bases: tuple[type, ...]) -> bool:
    return isinstance(value, type) and issubclass(value, bases)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
