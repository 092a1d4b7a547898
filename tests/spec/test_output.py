import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from boatyard.spec import dump, json_schema
from tests.spec.samples import DEMO, FULL, edited, one


def fits_schema(change):
    data = YAML(typ="safe", pure=True).load(edited(change, text=FULL))
    return Draft202012Validator(json_schema()).is_valid(data)


def test_dump_is_tidy_and_leaves_defaults_out():
    cluster = one(DEMO + "  drain: {timeout: 600s}\n")
    assert dump(cluster) == edited((" {env: staging}", "\n    env: staging"))


def test_dump_loads_back_equal():
    cluster = one(edited(("staging", '"null"'), text=FULL))
    assert one(dump(cluster)) == cluster
    assert 'spot: "yes"' in dump(cluster)


def test_schema_is_valid_and_gives_defaults_as_people_write_them():
    schema = json_schema()
    Draft202012Validator.check_schema(schema)
    assert schema["$defs"]["DrainPolicy"]["properties"]["timeout"]["default"] == "10m"


@pytest.mark.parametrize(
    "change",
    [
        ('"1.30"', "1.33"),
        ("count: 3", 'count: "3"'),
        ("kind: Cluster", "kind: cluster"),
        ("[worker]", "[Worker]"),
        ("{env: staging}", ""),
        ("{env: staging}", "{a: 1.10, b: true, c: }"),
        ("force: true", "force: yes"),
        ("25%", "2"),
    ],
)
def test_schema_accepts(change):
    assert fits_schema(change)


@pytest.mark.parametrize(
    "change",
    [
        ("nodeTimeout", "node_timeout"),
        ("force", "froce"),
        ("count: 3", "count: true"),
        ("count: 3", "count: -1"),
        ("[worker]", "[boss]"),
        ("  provider: local\n", ""),
    ],
)
def test_schema_rejects(change):
    assert not fits_schema(change)
