"""Finds providers and machine drivers, the built-in ones included, through their entry points."""

import functools
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from boatyard.errors import NotFound, listing
from boatyard.ports import MachineDriver, Provider
from boatyard.spec import Cluster, Problem

PROVIDERS = "boatyard.providers"
DRIVERS = "boatyard.machine_drivers"


def provider_class(name: str) -> type[Provider]:
    found: type[Provider] = _load(PROVIDERS, "provider", name)
    return found


def driver_class(name: str) -> type[MachineDriver]:
    found: type[MachineDriver] = _load(DRIVERS, "machine driver", name)
    return found


def provider_rules(cluster: Cluster) -> Iterator[Problem]:
    """What the cluster's provider has against its spec. Needs no server and no credential."""
    name, known = cluster.spec.provider, _entry_points(PROVIDERS)
    if name in known:
        yield from provider_class(name).validate(cluster)
    else:
        yield Problem(
            ("spec", "provider"),
            f"there is no provider '{name}'.",
            f"Use one of: {listing(known)}.",
        )


def _load(group: str, kind: str, name: str) -> Any:
    known = _entry_points(group)
    if name not in known:
        raise NotFound.among(kind, name, known)
    return known[name].load()


@functools.cache
def _entry_points(group: str) -> dict[str, metadata.EntryPoint]:
    found = metadata.entry_points(group=group)
    return {entry.name: entry for entry in sorted(found, key=lambda entry: entry.name)}
