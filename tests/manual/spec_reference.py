"""Every field of every kind of document, provider, driver and credential, from their models."""

import re

from boatyard import registry
from boatyard.machines.vm import VmSettings
from boatyard.spec import Cluster
from boatyard.spec.fleet import FleetYaml
from boatyard.spec.kinds import Written
from tests.manual.fields import Types
from tests.manual.markdown import link, prose


def parts():
    """Each is a heading, and its models with where in a document they go."""
    for model in (Cluster, *Written.__args__):
        yield "Documents", model.__name__, {"" if model is Cluster else f"{model.__name__}.": model}
    yield "Documents", "fleet.yaml", {"fleet.yaml ": FleetYaml}
    # K3s has RKE2's fields, and so comes after it.
    for name in sorted(registry.provider_names(), key=lambda name: name == "k3s"):
        provider = registry.provider_class(name)
        models = {
            f"{name} config.": getattr(provider, "config_model", None),
            f"{name} pool config.": getattr(provider, "pool_model", None),
        }
        yield "Providers", f"Provider {name}", models
    yield "Machine drivers", "Virtual machines", {"machine.": VmSettings}
    for name in registry.names(registry.PluginKind.DRIVER):
        models = {f"{name} machine.": registry.driver_class(name).settings_model}
        yield "Machine drivers", f"Driver {name}", models
    for model in registry.credential_classes():
        yield "Credentials", f"Credential {model.type_name}", {f"{model.type_name} ": model}


def blocks():
    found = [(group, heading, models) for group, heading, models in parts() if any(models.values())]
    yield "# Fields"
    yield (
        "[The spec](../spec.md) says how values and files are written. A provider's fields go "
        "under `spec.config` and a pool's `config`, and a driver's under a pool's `machine`. "
        "[Credentials](../credentials.md#giving-the-fields) says how to give a secret. "
        "[Security](../security.md) says what takes an administrator."
    )
    groups = dict.fromkeys(group for group, _, _ in found)
    yield "\n".join(
        f"- {group}: " + ", ".join(link(h, _short(h)) for g, h, _ in found if g == group)
        for group in groups
    )
    types = Types()
    for group, heading, models in found:
        yield f"## {heading}"
        for prefix, model in models.items():
            if not model:
                continue
            schema = model.model_json_schema()
            title = f"`{prefix.strip('.')}`" if len(models) > 1 else heading
            yield f"### {title}" if len(models) > 1 else ""
            yield _about(model) if group == "Machine drivers" else prose(schema.get("description"))
            yield from types.fields(title, schema, schema.get("$defs", {}), prefix)
            yield from types.met(3)


def _short(heading):
    return re.sub(r"^(Provider|Driver|Credential) ", "", heading)


def _about(settings):
    if settings is VmSettings:
        return "[Machines](../machines.md#settings) says which of these can change in place."
    if not issubclass(settings, VmSettings):
        return ""
    harmless = " and ".join(f"`{settings.model_fields[n].alias}`" for n in settings.harmless_fields)
    but = f" but {harmless}" if harmless else ""
    return f"A change to any of its own fields{but} replaces the pool's machines."
