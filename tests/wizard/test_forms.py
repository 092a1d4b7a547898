"""The description of a form, for every provider and driver, and for models of any shape."""

from datetime import timedelta
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field

from boatyard import registry
from boatyard.errors import BadInput, NotFound
from boatyard.hosted.provider import HostedProvider
from boatyard.plugin import Duration, Form, Section
from boatyard.registry import PluginKind
from boatyard.spec import ClusterSpec, Pool
from boatyard.spec.validation import section_problems
from boatyard.starter.service.icons import icon_of
from boatyard.starter.service.wizard.fields import fields_of
from boatyard.starter.service.wizard.forms import form_of
from boatyard.starter.service.wizard.labels import label_of

CREATORS = [name for name in registry.provider_names() if name != "imported"]
DRIVERS = [name for name in registry.names(PluginKind.DRIVER) if name != "local"]


def placed(form):
    return {".".join(f.path): section.id for section in form.sections for f in section.fields}


def field_at(form, path):
    return next(f for s in form.sections for f in s.fields if ".".join(f.path) == path)


def by_key(fields):
    return {each.key: each for each in fields}


def keys_of(model):
    return {info.alias for info in (model or Section).model_fields.values()}


@pytest.mark.parametrize("name", CREATORS)
def test_every_setting_of_a_provider_is_in_its_form_once(name):
    form, provider = form_of(name), registry.provider_class(name)
    paths = [".".join(f.path) for section in form.sections for f in section.fields]
    assert [each.id for each in form.sections] == [
        "general",
        "cluster",
        "access",
        "pools",
        "advanced",
    ]
    assert len(paths) == len(set(paths))
    own = {path.removeprefix("spec.config.") for path in paths if path.startswith("spec.config.")}
    assert own == keys_of(provider.config_model) - {"dockerBridgeCidr"}

    is_hosted = issubclass(provider, HostedProvider)
    absent = keys_of(ClusterSpec) - {path.split(".")[1] for path in paths}
    useless = {"autoscaler", "snapshots"} if is_hosted else {"credential", "busyTimeout"}
    always = {"provider", "class", "variables", "overrides"}
    assert useless | always <= absent
    assert ("site" in absent) is (name == "local")
    assert absent - useless - always - {"site"} <= {
        "config",
        "cloudTimeout",
        "systemComponentsPlacement",
    }

    pool = by_key(field_at(form, "spec.pools").item.fields)
    assert keys_of(Pool) - {"roles", "machine", "config", "zones"} <= pool.keys()
    assert ("roles" in pool) is not is_hosted
    assert {*by_key(pool["config"].fields if "config" in pool else [])} == keys_of(
        provider.pool_model
    )


@pytest.mark.parametrize("name", DRIVERS)
def test_a_driver_gives_a_pool_its_settings_and_its_type_of_credential(name):
    form, driver = form_of("k3s", name), registry.driver_class(name)
    machine = by_key(field_at(form, "spec.pools").item.fields)["machine"]
    own = by_key(by_key(machine.variants)[name].fields)
    assert own.keys() == keys_of(driver.settings_model)
    assert own["credential"].choices == f"credentials:{driver.credential_models[0].type_name}"
    assert [pool["machine"] for pool in form.start["spec"]["pools"]] == [{"driver": name}] * 2


def test_the_fields_of_eks_are_sorted_and_marked():
    form = form_of("eks")
    homes = {
        "spec.blueprint": "general",
        "spec.credential": "general",
        "spec.config.region": "cluster",
        "spec.version": "cluster",
        "spec.config.endpoint": "access",
        "spec.site": "access",
        "spec.config.customNetworking": "advanced",
        "spec.config.proxy": "advanced",
        "spec.config.systemComponentsPlacement": "advanced",
        "spec.config.addons": "advanced",
    }
    assert placed(form).items() >= homes.items()
    assert "spec.systemComponentsPlacement" not in placed(form)
    region, addons = field_at(form, "spec.config.region"), field_at(form, "spec.config.addons")
    assert (region.essential, region.choices, region.help) == (
        True,
        "regions",
        "Such as eu-west-1. Cannot change later.",
    )
    assert addons.keys.choices == "addons"
    assert by_key(addons.item.fields)["version"].choices == "addonVersions"
    assert addons.default["coredns"] == {}
    assert [each.key for each in form.credential_fields] == ["crossAccountRoleArn"]


@pytest.mark.parametrize(
    ("provider", "driver", "error", "words"),
    [
        ("imported", None, BadInput, "creates no clusters"),
        ("ecks", None, NotFound, "eks"),
        ("eks", "ec2", BadInput, "supplies the machines itself"),
        ("local", "ssh", BadInput, "does not run on ssh"),
        ("k3s", "local", BadInput, "does not run on local"),
        ("k3s", "ec3", NotFound, "ec2"),
    ],
)
def test_there_is_no_form_for_what_cannot_be_made(provider, driver, error, words):
    with pytest.raises(error, match=words):
        form_of(provider, driver)


def test_each_built_in_provider_and_driver_has_an_icon_of_its_own():
    icons = {(each.plugin.name, icon_of(each)) for each in registry.survey()}
    assert len({icon for _, icon in icons}) == len({name for name, _ in icons})
    assert all(icon.startswith('<svg xmlns="http://www.w3.org/2000/svg"') for _, icon in icons)


class Disk(Section):
    """A disk of its own."""

    size: int


class Share(Section):
    server: str


class Odd(Section):
    count: Annotated[int, Form(start=2, essential=True)] = 1
    """How many,
    at most."""
    wait: Duration = timedelta(seconds=90)
    mode: Literal["fast", "slow"] | None = None
    amount: int | Literal["all"] = "all"
    store: Disk | Share | str | None = None
    disk: Disk | None = None
    zones: Annotated[list[str], Form(choices="zones")] = Field(default_factory=list)
    notes: dict[Annotated[str, Form(choices=("a", "b"))], Annotated[str, Form(long=True)]]
    anything: dict[str, Any] = Field(default_factory=dict)
    parent: "Odd | None" = None
    gone: Annotated[str, Form(hidden=True)] = ""


def test_any_shape_of_model_becomes_controls():
    odd = by_key(fields_of(Odd))
    assert {key: each.control for key, each in odd.items()} == {
        "count": "number",
        "wait": "text",
        "mode": "enum",
        "amount": "text",
        "store": "union",
        "disk": "object",
        "zones": "list",
        "notes": "map",
        "anything": "yaml",
        "parent": "yaml",
    }
    assert [key for key, each in odd.items() if each.essential] == ["count", "notes"]
    count = odd["count"]
    assert (count.default, count.start, count.help) == (1, 2, "How many, at most.")
    assert (odd["wait"].default, odd["mode"].options) == ("1m30s", ["fast", "slow"])
    assert odd["amount"].options == ["all"]
    assert [each.label for each in odd["store"].variants] == ["One value", "Disk", "Share"]
    assert (odd["disk"].optional, odd["disk"].help) == (True, "A disk of its own.")
    assert odd["zones"].item.choices == "zones"
    assert (odd["notes"].keys.options, odd["notes"].item.control) == (["a", "b"], "longText")


@pytest.mark.parametrize("store", [{"size": "3"}, {"server": "nfs"}, "plain"])
def test_the_loader_takes_each_member_of_a_union(store):
    assert section_problems(Odd, {"notes": {}, "store": store}, ()) == []


@pytest.mark.parametrize(
    ("key", "label"),
    [("serviceCidr", "Service CIDR"), ("osDiskSizeGb", "OS disk size (GB)"), ("etcd", "etcd")],
)
def test_a_key_becomes_words(key, label):
    assert label_of(key) == label
