"""The ways to get a cluster, as the wizard's first page offers them."""

import asyncio
from collections.abc import Iterator
from typing import Any

from boatyard import registry
from boatyard.hosted.provider import HostedProvider
from boatyard.model.form_views import Card
from boatyard.ports import Distribution
from boatyard.registry import PluginKind
from boatyard.starter.service import providers
from boatyard.starter.service.context import Service
from boatyard.starter.service.wizard.forms import drivers_for

Catalogue = dict[tuple[PluginKind, str], providers.ProviderView]
USUAL_DISTRIBUTION = "rke2"
"""For a driver's card. It needs no CNI or endpoint to be chosen."""


async def cards(service: Service) -> list[Card]:
    views = await providers.catalogue(service)
    # Of two with one name, the first is the one that a spec gets.
    catalogue = {(each.kind, each.id): each for each in reversed(views)}
    return await asyncio.to_thread(lambda: list(_cards(dict(reversed(catalogue.items())))))


def _cards(catalogue: Catalogue) -> Iterator[Card]:
    loaded: dict[str, Any] = {
        name: registry.provider_class(name)
        for (kind, name), view in catalogue.items()
        if kind is PluginKind.PROVIDER and view.state in ("enabled", "disabled")
    }
    runs_on = {n: drivers_for(each) for n, each in loaded.items() if issubclass(each, Distribution)}

    def distributions(driver: str) -> dict[str, str]:
        views = (
            catalogue[PluginKind.PROVIDER, name] for name in runs_on if driver in runs_on[name]
        )
        return {each.id: each.label or each.id for each in views if not each.reason}

    for name, provider in loaded.items():
        view = catalogue[PluginKind.PROVIDER, name]
        if issubclass(provider, HostedProvider):
            yield _card(view, name, "hosted", name)
            if provider.can_import:
                about = "Find a cluster with a stored credential, and take it over."
                found = _card(view, f"import-{name}", "import", name)
                yield found.model_copy(
                    update={"description": about, "locating": list(provider.locating)}
                )
        elif name in runs_on:
            yield _card(view, name, "machines", name)
        elif name == "imported":
            yield _card(view, name, "import", name).model_copy(update={"label": "Kubeconfig"})
    for (kind, name), view in catalogue.items():
        if (
            kind is PluginKind.DRIVER
            and view.settings_schema
            and view.state in ("enabled", "disabled")
        ):
            fitting = distributions(name)
            first = USUAL_DISTRIBUTION if USUAL_DISTRIBUTION in fitting else next(iter(fitting), "")
            none = None if fitting else "No distribution that runs on it takes new clusters."
            yield _card(view, f"on-{name}", "machines", first).model_copy(
                update={
                    "driver": name,
                    "distributions": fitting,
                    "unavailable": view.reason or none,
                }
            )


def _card(view: providers.ProviderView, card_id: str, group: str, provider: str) -> Card:
    about = view.description or ""
    return Card(
        id=card_id,
        group=group,
        label=view.label or view.id,
        description=f"{about.rstrip('.')}." if about else "",
        icon=view.icon or "",
        provider=provider,
        unavailable=view.reason,
    )
