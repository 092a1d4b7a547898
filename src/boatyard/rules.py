"""What a cluster's provider and drivers say about its spec. Needs no server and no credential."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from boatyard import registry
from boatyard.decide import rollout_rules
from boatyard.errors import BadInput, BoatyardError, listing
from boatyard.hosted import validation
from boatyard.hosted.provider import HostedProvider
from boatyard.ports import Distribution, Provider
from boatyard.spec import Cluster, Pool, Problem, Role, json_schema
from boatyard.spec.cluster import AutoscalerPolicy
from boatyard.spec.placement import Placement
from boatyard.spec.privileges import Privilege, privileges_in
from boatyard.spec.problems import KeyPath, describe
from boatyard.spec.validation import section_problems
from boatyard.spec.values import Section


def provider_rules(cluster: Cluster) -> Iterator[Problem]:
    name, known = cluster.spec.provider, registry.provider_names()
    if name not in known:
        message = f"there is no provider '{name}'."
        yield Problem(("spec", "provider"), message, f"Use one of: {listing(known)}.")
        return
    try:
        provider = registry.provider_class(name)
    except BoatyardError as error:
        yield Problem(("spec", "provider"), str(error), "")
        return
    yield from _autoscaling_problems(provider, cluster)
    yield from rollout_rules.problems(cluster.spec, hosted=issubclass(provider, HostedProvider))
    if issubclass(provider, HostedProvider):
        has_own = "system_components_placement" in provider.config_model.model_fields
        if has_own and cluster.spec.system_components_placement != Placement():
            message = f"on {name} this also moves the cloud's own add-ons."
            yield Problem(("spec", "systemComponentsPlacement"), message, "Put it under `config`.")
        yield from validation.problems(provider, cluster)
        return
    yield from _unheeded(provider, cluster)
    found = list(_config_problems(provider, cluster)) or list(provider.validate(cluster))
    yield from found
    if issubclass(provider, Distribution):
        yield from _machine_problems(provider, cluster, {problem.path for problem in found})


def canonical(cluster: Cluster) -> Cluster:
    """The spec with the plug-ins' parts as their models write them, so that equals are equal."""
    if problems := list(provider_rules(cluster)):
        raise BadInput("\n".join(map(describe, problems)))
    provider = registry.provider_class(cluster.spec.provider)
    if issubclass(provider, HostedProvider):
        return validation.typed(provider, cluster)
    if not issubclass(provider, Distribution):
        return cluster
    tree = cluster.model_dump()
    tree["spec"]["config"] = _typed(provider.config_model, cluster.spec.config)
    for written, pool in zip(tree["spec"]["pools"], cluster.spec.pools, strict=True):
        written["config"] = _typed(provider.pool_model, pool.config)
        if machine := pool.machine:
            model = registry.driver_class(machine.driver).settings_model
            written["machine"] = {"driver": machine.driver, **_typed(model, machine.settings)}
    return Cluster.model_validate(tree)


def privileges_of(cluster: Cluster) -> list[Privilege]:
    """With those in the plug-ins' parts. A part that its model refuses is never acted on."""
    spec, found = cluster.spec, list(privileges_in(cluster))
    provider = registry.provider_class(spec.provider)
    if not issubclass(provider, HostedProvider | Distribution):
        return found
    parts: list[tuple[tuple[str, ...], type[Section] | None, dict[str, Any]]]
    parts = [(("spec", "config"), provider.config_model, spec.config)]
    for pool in spec.pools:
        place = ("spec", "pools", f"[{pool.name}]")
        parts.append(((*place, "config"), provider.pool_model, pool.config))
        if machine := pool.machine:
            model = registry.driver_class(machine.driver).settings_model
            parts.append(((*place, "machine"), model, machine.settings))
    for path, model, data in parts:
        with contextlib.suppress(ValidationError):
            found += privileges_in(model.model_validate(data), path) if model else ()
    return found


def full_schema() -> dict[str, Any]:
    """With the settings of each provider and driver that loads."""
    configs, machines = {}, {}
    for name in registry.provider_names():
        with contextlib.suppress(BoatyardError):
            provider = registry.provider_class(name)
            if issubclass(provider, HostedProvider | Distribution):
                configs[name] = (provider.config_model or Section, provider.pool_model or Section)
    for name in registry.names(registry.PluginKind.DRIVER):
        with contextlib.suppress(BoatyardError):
            machines[name] = registry.driver_class(name).settings_model or Section
    return json_schema(configs, machines)


def _typed(model: type[Section] | None, data: dict[str, Any]) -> dict[str, Any]:
    return (model or Section).model_validate(data).model_dump(mode="json", exclude_defaults=True)


def _configs(
    provider: type[Provider], cluster: Cluster
) -> Iterator[tuple[KeyPath, type[Section] | None, dict[str, Any]]]:
    models = provider if issubclass(provider, Distribution) else Distribution
    yield ("spec", "config"), models.config_model, cluster.spec.config
    for number, pool in enumerate(cluster.spec.pools):
        yield ("spec", "pools", number, "config"), models.pool_model, pool.config


def _config_problems(provider: type[Provider], cluster: Cluster) -> Iterator[Problem]:
    for path, model, data in _configs(provider, cluster):
        yield from section_problems(model, data, path) if model else ()


def _unheeded(provider: type[Provider], cluster: Cluster) -> Iterator[Problem]:
    spec = cluster.spec
    paths: list[KeyPath] = [("spec", "credential")] if spec.credential else []
    paths += [path for path, model, data in _configs(provider, cluster) if data and not model]
    for number, pool in enumerate(spec.pools):
        if not issubclass(provider, Distribution):
            paths += [
                ("spec", "pools", number, k) for k in ("version", "zones") if getattr(pool, k)
            ]
    for path in paths:
        yield Problem(
            path, f"the provider {spec.provider} has no use for this.", "Remove this key."
        )


def _autoscaling_problems(provider: type[Any], cluster: Cluster) -> Iterator[Problem]:
    is_ours = issubclass(provider, Distribution)
    useless = f"the provider {cluster.spec.provider} has no use for this."
    if not is_ours and cluster.spec.autoscaler != AutoscalerPolicy():
        yield Problem(("spec", "autoscaler"), useless, "Remove this key.")
    for number, pool in enumerate(cluster.spec.pools):
        place = ("spec", "pools", number)
        if not (bounds := pool.autoscaling):
            continue
        if not is_ours:
            if bounds.capacity:
                yield Problem((*place, "autoscaling", "capacity"), useless, "Remove this key.")
        elif pool.roles != [Role.WORKER]:
            message = "a pool that runs etcd or the control plane does not autoscale."
            advice = "Give it a count, and autoscale a pool of workers."
            yield Problem((*place, "autoscaling"), message, advice)
        elif not bounds.min <= pool.count <= bounds.max:
            message = f"{pool.count} is outside the bounds of `autoscaling`."
            yield Problem((*place, "count"), message, "Leave it out to start at the least.")


def _machine_problems(
    provider: type[Distribution], cluster: Cluster, refused: set[KeyPath]
) -> Iterator[Problem]:
    sound: dict[str, list[Pool]] = {}
    for number, pool in enumerate(cluster.spec.pools):
        place = ("spec", "pools", number, "machine")
        if (*place, "driver") in refused:
            continue
        name = pool.machine.driver if pool.machine else provider.default_driver
        if problems := list(_settings_problems(name, pool, place)):
            yield from problems
        else:
            sound.setdefault(name, []).append(pool)
            if pool.zones and not registry.driver_class(name).has_zones:
                message = f"the driver {name} has no use for this."
                yield Problem((*place[:-1], "zones"), message, "Remove this key.")
    for name, pools in sound.items():
        yield from registry.driver_class(name).validate(cluster, pools)


def _settings_problems(driver: str, pool: Pool, place: KeyPath) -> Iterator[Problem]:
    try:
        model = registry.driver_class(driver).settings_model
    except BoatyardError as error:
        yield Problem((*place, "driver"), str(error), "")
        return
    if pool.machine and model:
        yield from section_problems(model, pool.machine.settings, place)
    elif pool.machine:
        for key in pool.machine.settings:
            yield Problem((*place, key), "unknown key.", f"The driver {driver} has no settings.")
    elif model and section_problems(model, {}, place):
        yield Problem(
            place, "missing.", f"Say where its machines come from, with `driver: {driver}`."
        )
