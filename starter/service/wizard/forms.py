"""A provider's form: the fields of the spec and of its own models, sorted into sections."""

from collections.abc import Collection, Iterator
from typing import Any

from boatyard import registry
from boatyard.errors import BadInput
from boatyard.hosted.provider import HostedProvider
from boatyard.model.form_views import Control, FormField, FormSection, FormView
from boatyard.ports import Distribution, MachineDriver
from boatyard.registry import PluginKind
from boatyard.spec import ClusterSpec, Metadata, Pool
from boatyard.spec.cluster import API_VERSION, KIND
from boatyard.spec.values import Section
from boatyard.starter.service.wizard.fields import Scope, credentials, fields_of, mark_of, start_of

Creator = type[Distribution] | type[HostedProvider[Any, Any, Any]]

SECTIONS = {
    "general": ("General", "What the cluster is called, and what is installed on it."),
    "cluster": ("Cluster", "Where it runs, and which Kubernetes."),
    "access": ("Access", "Who can reach the Kubernetes API, and who may use it."),
    "pools": ("Node pools", "Groups of machines that are alike."),
    "advanced": ("Advanced", "Networking, proxy, placement, add-ons and policies."),
}
# The spec's other keys are advanced.
HOMES = {
    "credential": "general",
    "blueprint": "general",
    "deletionProtection": "general",
    "site": "access",
}
ELSEWHERE = ("provider", "version", "config", "pools", "class", "variables", "overrides")
NOT_WHEN_HOSTED = ("autoscaler", "snapshots", "roles", "machine")
ONLY_WHEN_HOSTED = ("credential", "cloudTimeout", "busyTimeout")
CONTROL_POOL = {"name": "control", "roles": ["etcd", "control-plane"], "count": 1}
WORKER_POOL = {"name": "workers", "count": 2}


def creator_named(name: str) -> Creator:
    provider = registry.provider_class(name)
    if not issubclass(provider, Distribution | HostedProvider):
        raise BadInput(f"The provider {name} creates no clusters, so it has no form.")
    return provider


def form_of(name: str, driver: str | None = None) -> FormView:
    """`driver` supplies the machines of the pools that a new form starts with."""
    provider = creator_named(name)
    sorted_fields: dict[str, list[FormField]] = {section: [] for section in SECTIONS}
    for section, path, field in _placed(provider):
        sorted_fields[section].append(field.model_copy(update={"path": [*path, field.key]}))
    pools = sorted_fields["pools"][0]
    spec: dict[str, Any] = {"provider": name, "pools": _first_pools(provider, pools, driver)}
    if config := start_of(fields_of(provider.config_model or Section)):
        spec["config"] = config
    return FormView(
        provider=name,
        label=provider.label or name,
        sections=[
            FormSection(id=section, title=title, description=about, fields=sorted_fields[section])
            for section, (title, about) in SECTIONS.items()
        ],
        start={"apiVersion": API_VERSION, "kind": KIND, "metadata": {}, "spec": spec},
        credential_fields=(
            variable_fields(provider.credential_model)
            if issubclass(provider, HostedProvider)
            else []
        ),
    )


def variable_fields(credential: type[Section]) -> list[FormField]:
    """Those of a credential that have choices."""
    return [each for each in fields_of(credential) if each.choices]


def drivers_for(provider: type[Distribution]) -> dict[str, type[MachineDriver]]:
    """A driver with no settings makes machines that only its own distribution can use."""
    loaded = {
        report.plugin.name: report.loaded
        for report in registry.survey()
        if report.plugin.kind is PluginKind.DRIVER and not report.fault
    }
    return {
        name: driver
        for name, driver in loaded.items()
        if name == provider.default_driver
        or (driver.settings_model and not provider.only_default_driver)
    }


def _placed(provider: Creator) -> Iterator[tuple[str, list[str], FormField]]:
    is_hosted = issubclass(provider, HostedProvider)
    model = provider.config_model or Section
    own, core = fields_of(model), {each.key: each for each in fields_of(ClusterSpec)}
    homes = {info.alias: mark_of(info).section for info in model.model_fields.values()}
    unused = {*(NOT_WHEN_HOSTED if is_hosted else ONLY_WHEN_HOSTED)}
    # The provider's own takes its place.
    unused |= homes.keys() & {"systemComponentsPlacement"}
    if issubclass(provider, Distribution) and provider.capabilities.needs_shared_home:
        unused.add("site")  # It runs beside Boatyard.
    if issubclass(provider, HostedProvider):
        kind = provider.credential_model.type_name
        about = f"A stored one of type {kind}. The cluster is made in its account."
        core["credential"] = _with(
            core["credential"], required=True, help=about, choices=credentials(kind)
        )

    about = "The set of add-ons that is installed on it, as NAME or NAME@VERSION."
    core["blueprint"] = _with(core["blueprint"], help=about)

    yield from (("general", ["metadata"], each) for each in fields_of(Metadata))
    for key, section in HOMES.items():
        if key not in unused:
            yield section, ["spec"], core[key]
    # The versions on offer depend on where the cluster is, so they come after.
    yield from ((homes[each.key] or "cluster", ["spec", "config"], each) for each in own)
    yield "cluster", ["spec"], _with(core["version"], required=is_hosted)
    yield "pools", ["spec"], _with(core["pools"], item=_pool(provider, unused), essential=True)
    for key, field in core.items():
        if key not in (*HOMES, *ELSEWHERE, *unused):
            yield "advanced", ["spec"], field


def _pool(provider: Creator, unused: Collection[str]) -> FormField:
    fields = {each.key: each for each in fields_of(Pool) if each.key not in unused}
    # Both are filled in by a validator.
    fields["count"] = _with(fields["count"], required=False)
    own = fields_of(provider.pool_model or Section)
    fields["config"] = FormField(
        control=Control.OBJECT,
        key="config",
        label=f"{provider.label or 'Node'} settings",
        fields=own,
        more=f"More {provider.label or 'node'} settings",
        essential=any(each.essential for each in own),
    )
    if issubclass(provider, HostedProvider):
        bounds = [each for each in fields["autoscaling"].fields if each.key != "capacity"]
        fields["autoscaling"] = _with(fields["autoscaling"], fields=bounds)
    else:
        fields["roles"] = _with(fields["roles"], required=False, default=["worker"])
        drivers = drivers_for(provider)
        fields["machine"] = _machine(provider, drivers)
        if not any(each.settings_model for each in drivers.values()):
            del fields["machine"]
        if not any(each.has_zones for each in drivers.values()):
            del fields["zones"]
    if not own:
        del fields["config"]
    start = {"count": 1} | ({"config": config} if (config := start_of(own)) else {})
    return FormField(
        control=Control.OBJECT,
        label="Pool",
        fields=[*fields.values()],
        more="More pool settings",
        start=start,
    )


def _machine(provider: type[Distribution], drivers: dict[str, type[MachineDriver]]) -> FormField:
    variants = []
    for name, driver in drivers.items():
        kind = driver.credential_models[0].type_name if driver.credential_models else None
        own = fields_of(driver.settings_model or Section, Scope(credential_type=kind))
        variants.append(
            FormField(
                control=Control.OBJECT,
                key=name,
                label=driver.label or name,
                help=driver.description,
                fields=own,
                more=f"More {driver.label or name} settings",
                start={"driver": name, **start_of(own)},
            )
        )
    return FormField(
        control=Control.MACHINE,
        key="machine",
        label="Machines",
        essential=True,
        default=provider.default_driver,
        variants=variants,
    )


def _first_pools(provider: Creator, pools: FormField, driver: str | None) -> list[dict[str, Any]]:
    assert pools.item
    start = dict(pools.item.start)
    if issubclass(provider, HostedProvider):
        if driver:
            raise BadInput(f"{provider.label} supplies the machines itself. Name no driver.")
        return [start | WORKER_POOL]
    name = driver or provider.default_driver
    if name not in drivers_for(provider):
        registry.driver_class(name)
        raise BadInput(f"{provider.label} does not run on {name} machines. Choose another driver.")
    for variant in (v for field in pools.item.fields for v in field.variants if v.key == name):
        if variant.fields or name != provider.default_driver:
            start["machine"] = variant.start
    return [start | CONTROL_POOL, start | WORKER_POOL]


def _with(field: FormField, **changes: Any) -> FormField:
    return field.model_copy(update=changes)
