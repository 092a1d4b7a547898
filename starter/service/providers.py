"""Providers and machine drivers: which there are, and which new clusters may use."""

import asyncio
from typing import Any

from pydantic import Field

from boatyard import registry
from boatyard.errors import Refused
from boatyard.model.base import Model
from boatyard.model.records import Author
from boatyard.ports import Distribution
from boatyard.registry import PluginKind, Report
from boatyard.spec import Cluster
from boatyard.starter.service.context import Service
from boatyard.starter.service.icons import icon_of
from boatyard.store.plugins import Disabling


class ProviderView(Model):
    id: str
    kind: PluginKind
    label: str | None
    description: str | None
    package: str | None
    version: str | None
    built_in: bool
    state: str
    """enabled, disabled, broken or incompatible."""
    reason: str | None
    """Why it is not enabled."""
    disabled: Disabling | None
    credential_type: str | None = None
    """The first of `credential_types`."""
    credential_types: list[str] = Field(default_factory=list)
    can_import: bool = False
    icon: str | None = None
    """An SVG document."""
    config_schema: dict[str, Any] | None = None
    pool_config_schema: dict[str, Any] | None = None
    settings_schema: dict[str, Any] | None = None
    """Of a pool's `machine`, for a driver."""


async def catalogue(service: Service) -> list[ProviderView]:
    disabled = await service.store.plugins.disabled()

    def views() -> list[ProviderView]:
        return [_view(r, disabled.get((r.plugin.kind, r.plugin.name))) for r in registry.survey()]

    return await asyncio.to_thread(views)


async def set_enabled(
    service: Service, kind: PluginKind, name: str, author: Author, *, enabled: bool
) -> ProviderView:
    registry.named(kind, name)
    plugins = service.store.plugins
    await (plugins.enable if enabled else plugins.disable)(kind, name, author)
    return next(each for each in await catalogue(service) if (each.kind, each.id) == (kind, name))


async def require_enabled(service: Service, document: Cluster) -> None:
    """For a cluster that is new to Boatyard. Those that it has already are never stopped."""
    spec, disabled = document.spec, await service.store.plugins.disabled()
    used = [(PluginKind.PROVIDER, spec.provider)]
    provider = registry.provider_class(spec.provider)
    if issubclass(provider, Distribution):
        drivers = (p.machine.driver if p.machine else provider.default_driver for p in spec.pools)
        used += [(PluginKind.DRIVER, name) for name in drivers]
    for kind, name in used:
        if disabling := disabled.get((kind, name)):
            raise Refused(
                f"Cluster {document.metadata.name} is new, and the {kind.noun} {name} takes no new "
                f"clusters. {_why(disabling)} To allow them, run "
                f"`boatyard provider enable {name} --kind {kind}`."
            )
    plugins = [registry.named(kind, name) for kind, name in used]
    if outsiders := [plugin for plugin in plugins if not plugin.built_in]:
        # If its type of credential clashes, it would be handed the secrets of another cloud.
        for report in await asyncio.to_thread(registry.survey):
            if report.plugin in outsiders and report.fault:
                raise Refused(str(report.fault))


def _view(report: Report, disabling: Disabling | None) -> ProviderView:
    plugin, loaded = report.plugin, report.loaded
    state, reason = ("disabled", _why(disabling)) if disabling else ("enabled", None)
    if report.fault:
        state, reason = report.fault.state, report.fault.reason
    hosted: dict[str, Any] = {}
    if report.credential_model:
        hosted = {
            "config_schema": loaded.config_model.model_json_schema(),
            "pool_config_schema": loaded.pool_model.model_json_schema(),
        }
    settings = loaded.settings_model if loaded and plugin.kind is PluginKind.DRIVER else None
    types = [model.type_name for model in report.credential_models]
    return ProviderView(
        id=plugin.name,
        kind=plugin.kind,
        label=(loaded.label or plugin.name) if loaded else None,
        description=(loaded.description or None) if loaded else None,
        package=plugin.package,
        version=plugin.version,
        built_in=plugin.built_in,
        state=state,
        reason=reason,
        disabled=disabling,
        icon=icon_of(report),
        can_import=bool(getattr(loaded, "can_import", False)),
        credential_type=types[0] if types else None,
        credential_types=types,
        settings_schema=settings.model_json_schema() if settings else None,
        **hosted,
    )


def _why(disabling: Disabling) -> str:
    ticket = f" [{disabling.ticket}]" if disabling.ticket else ""
    reason = f": {disabling.reason.rstrip('.')}" if disabling.reason else ""
    return f"It was disabled by {disabling.actor}{ticket}{reason}."
