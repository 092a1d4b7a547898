"""The blueprints `minimal` and `default`, which depend on the cluster."""

import os
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from boatyard import registry
from boatyard.decide.addons.addon import digest_of
from boatyard.decide.addons.blueprints import as_bundle
from boatyard.errors import BadInput, BoatyardError, Refused
from boatyard.model.documents import DocumentRecord, Parcel
from boatyard.model.shipped import Shipped
from boatyard.runtime.addons.sources import fetcher_for
from boatyard.runtime.library import Library
from boatyard.spec.blueprint import AddOn, Chart
from boatyard.store import Store

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

MIRROR, NO_MIRROR = "BOATYARD_CHART_MIRROR", "none"
FETCHED = "ShippedSource"
"""The kind of the documents that keep what was fetched. Nobody applies or lists one."""
SOURCE = {"chart", "git", "path", "files", "manifests"}


def names() -> list[str]:
    """Of every add-on that `default` may give, for the blueprints that amend one."""
    loaded = (report.loaded for report in registry.survey() if report.loaded)
    return sorted({name for each in loaded for name in each.addon_names})


async def parcels(
    cluster: "Managed", library: Library, blueprint: str, without: Collection[str] = ()
) -> list[Parcel]:
    """One that cannot be fetched has a problem, so what the cluster has of it stays."""
    if blueprint == "minimal":
        return []
    found, contents = [], dict[str, dict[str, str]]()
    for driver, each in await declared(cluster):
        addon, key = each.addon, _key(each.addon)
        if addon.name in without:
            continue
        parcel = Parcel(
            name=addon.name,
            origin=f"Blueprint {blueprint}, add-on {addon.name}",
            spec=as_bundle(addon),
            kubernetes=addon.kubernetes,
            problem=each.lacks,
            secrets_from=driver if each.takes_secrets else None,
        )
        if not each.lacks:
            if key not in contents:
                contents[key] = await _content(cluster.store, library, addon)
            parcel = parcel.model_copy(update=contents[key])
        found.append(parcel)
    return found


async def declared(cluster: "Managed") -> list[tuple[str | None, Shipped]]:
    """Each with the driver that gives it."""
    record, found = cluster.record, list[tuple[str | None, Shipped]]()
    found += [(None, Shipped(each)) for each in await cluster.provider.addons(record)]
    for name, pools in cluster.pools_by_driver().items():
        footing = cluster.distribution.footing(record.document)
        if name not in footing.brings:
            given = cluster.driver(name).addons(record.document, pools, footing)
            found += [(name, each) for each in given]
    return found


async def secret_values(cluster: "Managed", parcel: Parcel) -> dict[str, Any]:
    """Not by its name, which anybody's add-on may have."""
    if (driver := parcel.secrets_from) is None:
        return {}
    pools = cluster.pools_by_driver()[driver]
    return await cluster.driver(driver).secret_values(cluster.record, pools)


def _key(addon: AddOn) -> str:
    """Without its values, so that all clusters of a project share one fetch."""
    return digest_of(addon.model_dump(mode="json", include=SOURCE, exclude_defaults=True))


async def _content(store: Store, library: Library, addon: AddOn) -> dict[str, str]:
    try:
        record = library.find(FETCHED, _key(addon)) or await _fetch(store, library.project, addon)
    except BoatyardError as error:
        said = str(error).removeprefix(f"{addon.name}: ").rstrip(".")
        return {"problem": f"{said}. Try again, or set {MIRROR} to a repository that has it."}
    return {"files": record.body["digest"]}


async def _fetch(store: Store, project: str, addon: AddOn) -> DocumentRecord:
    source = _mirrored(addon)
    async with fetcher_for(store, project) as fetcher:
        parcel = await fetcher.of_addon(source, addon.name)
    record = DocumentRecord(
        project=project,
        kind=FETCHED,
        name=_key(addon),
        body={"digest": next(iter(parcel.charts.values()), parcel.files)},
        # The store keeps the contents that a parcel names.
        parcels=[parcel],
        actor="boatyard",
        reason=f"Fetched the add-on {addon.name}",
    )
    try:
        await store.documents.save([record])
    except Refused:
        # Another process was quicker, and all must deliver the same.
        return (await Library.of(store, project)).named(FETCHED, record.name)
    return record


def _mirrored(addon: AddOn) -> AddOn:
    """Only its source. A mirror serves what comes from git as a chart of the add-on's name."""
    source = AddOn(name=addon.name, **{key: getattr(addon, key) for key in SOURCE})
    if not os.environ.get(MIRROR, "").strip():
        return source
    if addon.chart:
        name, version = addon.chart.name, addon.chart.version
    elif addon.git:
        name, version = addon.name, addon.git.ref.removeprefix("v")
    else:
        return source
    if (chart := mirrored_chart(name, version)) is None:
        raise BadInput(f"{MIRROR} is {NO_MIRROR}, so {addon.name} is not fetched. Name a mirror.")
    return AddOn(name=addon.name, chart=chart)


def mirrored_chart(name: str, version: str) -> Chart | None:
    if (mirror := os.environ.get(MIRROR, "").strip()) in ("", NO_MIRROR):
        return None
    try:
        return Chart(repo=mirror, name=name, version=version)
    except ValidationError:
        example = "https://example.com/charts or oci://example.com/charts"
        raise BadInput(f"{MIRROR} is not an address like {example}, with no login.") from None
