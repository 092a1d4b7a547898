"""All that the reference lists says what it is for."""

import re

import pytest

from boatyard.providers.aks import rules as aks
from boatyard.providers.eks import provider as eks
from boatyard.providers.gke import provider as gke
from boatyard.registry import provider_class
from boatyard.spec.values import Section
from tests.compatibility.surface import openapi, root_command
from tests.manual.command_reference import leaves
from tests.manual.fields import Types
from tests.manual.spec_reference import parts

FIXED = {
    "aks": (aks.FIXED, aks.FIXED_IN_POOL),
    "gke": (gke.FIXED, gke.FIXED_IN_A_POOL),
    # A check of its own refuses a change to Auto Mode's role.
    "eks": ((*eks.FIXED, "autoMode.nodeRole"), eks.FIXED_IN_A_POOL + eks.FIXED_IN_A_MANAGED_POOL),
}


def says_nothing(name, description):
    def letters(text):
        return re.sub(r"\b(the|its|a)\b|[^a-z0-9]", "", text.lower())

    return letters(description or "") in ("", letters(name))


def undescribed(model):
    schema = model.model_json_schema()
    return {
        f"{section['title']}.{name}"
        for section in (schema, *schema.get("$defs", {}).values())
        for name, field in section.get("properties", {}).items()
        if says_nothing(name, field.get("description"))
    }


def said_to_be_fixed(schema, known, prefix=""):
    for name, field in schema.get("properties", {}).items():
        if "Cannot change later" in " ".join(field["description"].split()):
            yield prefix + name
        for each in field.get("anyOf", [field]):
            section = known.get(each.get("$ref", "").rpartition("/")[2], {})
            yield from said_to_be_fixed(section, known, f"{prefix}{name}.")


class Disk(Section):
    size_gb: int = 10
    """The size gb."""
    bus: str = "virtio"
    """How the guest sees it."""


class Machine(Section):
    disk: Disk = Disk(size_gb=40)


def test_every_field_is_described():
    models = [model for _, _, each in parts() for model in each.values() if model]
    assert {name for model in models for name in undescribed(model)} == set()


def test_no_docstring_or_one_that_repeats_the_name_is_noticed():
    assert undescribed(Machine) == {"Machine.disk", "Disk.sizeGb"}


def test_a_default_that_a_parent_sets_for_its_section_is_shown():
    schema = Machine.model_json_schema()
    (table,) = Types().fields("Machine", schema, schema["$defs"], "")
    assert '| `{"sizeGb": 40}` |' in table


def test_every_route_is_described():
    routes = [route for methods in openapi()["paths"].values() for route in methods.values()]
    bare = [r["operationId"] for r in routes if says_nothing(r["summary"], r.get("description"))]
    assert bare == []


def test_every_command_argument_and_option_has_help():
    commands = [("boatyard", root := root_command()), *leaves(root, "")]
    bare = [name for name, command in commands if says_nothing(name, command.help)]
    bare += [
        f"{name}: {each.name}"
        for name, command in commands
        for each in command.params
        if not (each.help or each.hidden)
    ]
    assert bare == []


@pytest.mark.parametrize("cloud", FIXED)
def test_just_the_fields_that_a_cloud_cannot_change_say_so(cloud):
    provider = provider_class(cloud)
    for model, paths in zip(
        (provider.config_model, provider.pool_model), FIXED[cloud], strict=True
    ):
        schema = model.model_json_schema()
        # Those of a pool are paths in the pool, whose `zones` are no part of its config.
        fixed = {path.removeprefix("config.") for path in paths if path != "zones"}
        assert set(said_to_be_fixed(schema, schema.get("$defs", {}))) == {"name", *fixed}
