"""The guards notice each kind of break, and let additions through. Each case edits a real copy."""

import copy as copying
import functools

import pytest

from tests.compatibility import breaks, surface
from tests.compatibility.copies import COPIES, CURRENT

GONE = object()
POOL, SPEC = "$defs Pool properties", "$defs ClusterSpec"
SCALE, STATUS = "components schemas ScaleRequest", "components schemas StatusView"
HISTORY = "paths /v1/projects/{project}/clusters/{name}/history get"
UPGRADE, CLIENT = "has upgrade has", "has boatyard.client has"
BINDINGS = "components schemas AdoptOrder properties bindings"
PAIR = "$defs AddonStep properties kubernetes"
LOADS = "has boatyard.spec has loads"


@functools.cache
def stored(name):
    copy = next(each for each in COPIES if each.name == f"{name}.json")
    return copy, copy.stored(CURRENT)


def after(name, path, value):
    copy, old = stored(name)
    parent = new = copying.deepcopy(old)
    *steps, last = (
        int(step) if step.isdigit() else step.replace("+", " ") for step in path.split()
    )
    for step in steps:
        parent = parent[step]
    if value is GONE:
        del parent[last]
    else:
        parent[last] = value(parent[last]) if callable(value) else value
    assert new != old
    return "\n".join(copy.compare(old, new))


def adding(*items):
    return lambda known: [*known, *items]


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("spec-schema", f"{POOL} taints", GONE, "spec.pools[].taints: is gone"),
        ("spec-schema", f"{POOL} count maximum", 10, "count: has a tighter maximum, 10"),
        ("spec-schema", f"{POOL} name type", "integer", "name: no longer takes string"),
        ("spec-schema", f"{POOL} name pattern", "^a", "name: must now match ^a"),
        ("spec-schema", f"{SPEC} required", adding("site"), "spec.site: is now required"),
        ("spec-schema", f"{SPEC} properties nodeTimeout default", "5m", "default was '10m'"),
        ("spec-schema", f"{SPEC} allOf 0", GONE, "spec(provider=aks): is gone"),
        ("spec-schema", "$defs Role", {"enum": ["etcd"]}, "roles[]: no longer takes 'worker'"),
        ("spec-schema", "then properties spec", GONE, "(kind=rollout).spec: is gone"),
        ("credentials", "payloads s3", GONE, "s3: is gone"),
        ("openapi", HISTORY, GONE, "history: is gone"),
        ("openapi", f"{HISTORY} operationId", "x", "is no longer called"),
        ("openapi", f"{HISTORY} parameters", lambda known: known[:2], "query:limit: is gone"),
        ("openapi", f"{HISTORY} responses", lambda r: {"201": r["200"]}, "response.200: is gone"),
        ("openapi", f"{SCALE} required", adding("reason"), "body.reason: is now required"),
        ("openapi", f"{STATUS} properties phase", GONE, "200.phase: is gone"),
        ("openapi", f"{STATUS} properties name type", ["string", "null"], "may now be null"),
        ("openapi", f"{STATUS} required", [], "200.name: may now be absent"),
        ("openapi", f"{BINDINGS} propertyNames maxLength", 9, "(names): has a tighter maxLength"),
        (
            "openapi",
            f"{BINDINGS} patternProperties",
            lambda p: dict.fromkeys(p, False),
            "no longer",
        ),
        ("openapi", f"{BINDINGS} minProperties", 1, "bindings: has a tighter minProperties"),
        ("commands", f"{UPGRADE} --soak default", "5m", "`default` was None, and is '5m'"),
        ("commands", "has snapshot has create", GONE, "snapshot create: is gone"),
        ("commands", f"{UPGRADE} -o", GONE, "upgrade -o: is gone"),
        ("commands", f"{UPGRADE} --why", {"required": True}, "--why: is now required"),
        ("commands", f"{UPGRADE} --yes takes", "one", "`takes` was 'nothing'"),
        ("commands", f"{UPGRADE} --approval choices", ["none"], "no longer takes canary"),
        ("commands", f"{UPGRADE} --to choices", ["1.34"], "no longer takes any text"),
        ("commands", f"{UPGRADE} --project default", "mine", "`default` was 'default'"),
        ("commands", f"{UPGRADE} --project variable", GONE, "was 'BOATYARD_PROJECT'"),
        ("python", f"{CLIENT} Client has __enter__", GONE, "Client __enter__: is gone"),
        ("python", f"{CLIENT} NotFound has (a+BoatyardError)", GONE, "(a BoatyardError): is gone"),
        ("python", f"{LOADS} has name position", 5, "loads name: its `position` was 1"),
        ("python", f"{LOADS} is", "coroutine", "loads: its `is` was 'function'"),
        ("temporal", f"{PAIR} prefixItems 1", {"type": "integer"}, "[1]: no longer takes string"),
        ("temporal", "has upgrade+signal+pause", GONE, "upgrade signal pause: is gone"),
        ("temporal", "payloads activity+cordon-nodes+takes", GONE, "cordon-nodes takes: is gone"),
        ("temporal", "$defs ScaleRequest required", adding("x"), "scale takes.x: is now required"),
    ],
)
def test_a_break_is_named(name, path, value, message):
    assert message in after(name, path, value)


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("spec-schema", f"{POOL} colour", {"type": "string"}),
        ("spec-schema", f"{POOL} count maximum", 10_000),
        ("spec-schema", f"{POOL} name description", "Other words."),
        ("spec-schema", "$defs Role anyOf 0 enum", adding("edge")),
        ("spec-schema", "$defs Role anyOf 1 pattern", lambda old: old.replace("(", "(edge|")),
        ("openapi", "paths /v1/more", {}),
        ("openapi", f"{SCALE} required", []),
        ("openapi", f"{STATUS} properties colour", {"type": "string"}),
        ("openapi", "components schemas State enum", adding("thinking")),
        ("commands", f"{UPGRADE} --why", {"required": False}),
        ("commands", f"{UPGRADE} --to required", False),
        ("commands", f"{UPGRADE} argument+1", {"required": False, "takes": "one", "default": "a"}),
        ("commands", "has launch", {"has": {"argument 1": {"required": True}}}),
        ("python", f"{LOADS} has strict", {"required": False}),
    ],
)
def test_an_addition_is_no_break(name, path, value):
    assert after(name, path, value) == ""


def test_the_payload_of_a_signal_is_guarded():
    old = surface.temporal()
    new = copying.deepcopy(old)
    new["$defs"]["Petition"]["required"].append("x")
    assert any(".x: is now required" in each for each in breaks.in_payloads(old, new))


def test_a_method_that_plug_ins_would_have_to_write_is_a_break(monkeypatch):
    from boatyard.plugin import HostedProvider

    old = surface.python_names()
    monkeypatch.setattr(HostedProvider, "launch", lambda self: None, raising=False)
    assert breaks.in_tree(old, surface.python_names()) == []
    abstract = HostedProvider.__abstractmethods__ | {"launch"}
    monkeypatch.setattr(HostedProvider, "__abstractmethods__", abstract)
    found = breaks.in_tree(old, surface.python_names())
    assert found == ["boatyard.plugin HostedProvider launch: is now required"]
