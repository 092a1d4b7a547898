"""All that programs and files can depend on, as plain data.

Commands and Python names are trees: each node has some facts, and its own parts under `has`.
"""

import dataclasses
import enum
import importlib
import inspect
import typing
from unittest import mock

import typer
from pydantic import BaseModel, TypeAdapter
from temporalio import activity, workflow

from boatyard import registry
from boatyard.activities.catalogue import ACTIVITIES
from boatyard.rules import full_schema
from boatyard.starter.api.app import make_app
from boatyard.starter.cli.main import build_app
from boatyard.workflows.catalogue import WORKFLOWS
from boatyard.workflows.display import SEARCH_ATTRIBUTES

PUBLIC_MODULES = ("boatyard.spec", "boatyard.client", "boatyard.plugin", "boatyard.testing")
PLAIN = (str, int, float, bool, type(None))


def spec_schema():
    return full_schema()


def openapi():
    """Describing the routes calls nothing of the service."""
    return make_app(mock.Mock(), "a token that nobody presents").openapi()


def root_command():
    return typer.main.get_command(build_app())


def commands():
    return _command(root_command())


def python_names():
    modules = {name: importlib.import_module(name) for name in PUBLIC_MODULES}
    return {
        "has": {
            name: {"has": {each: _named(getattr(module, each)) for each in module.__all__}}
            for name, module in modules.items()
        }
    }


def temporal():
    """What running workflows, and people at Temporal's own CLI, refer to."""
    workflows = [workflow._Definition.must_from_class(each) for each in WORKFLOWS]
    activities = [activity._Definition.must_from_callable(each) for each in ACTIVITIES]
    payloads = {}
    for kind, definitions in (("workflow", workflows), ("activity", activities)):
        for each in definitions:
            payloads[f"{kind} {each.name} takes"] = (each.arg_types or [None])[0]
            payloads[f"{kind} {each.name} gives"] = each.ret_type
    names = [f"search attribute {each.name}" for each in SEARCH_ATTRIBUTES]
    for each in workflows:
        for name, signal in each.signals.items():
            if name:
                names.append(f"{each.name} signal {name}")
                payloads[f"{each.name} signal {name} takes"] = signal.arg_types[0]
        names += [f"{each.name} query {query}" for query in each.queries]
    return {"has": {name: {} for name in sorted(names)}, **_schemas(payloads)}


def credentials():
    return _schemas({model.type_name: model for model in registry.credential_classes()})


def _schemas(models):
    schemas, shared = TypeAdapter.json_schemas(
        [(name, "validation", TypeAdapter(model)) for name, model in sorted(models.items())]
    )
    return {"payloads": {name: schema for (name, _), schema in schemas.items()}, **shared}


def _command(command):
    parts, position = {}, 0
    for parameter in command.params:
        facts = {
            "required": parameter.required,
            "takes": _arity(parameter),
            "default": _plain(parameter.default),
            "choices": list(getattr(parameter.type, "choices", ())) or None,
            "variable": parameter.envvar,
        }
        facts = {key: value for key, value in facts.items() if value is not None}
        if parameter.param_type_name == "argument":
            position += 1
            parts[f"argument {position}"] = facts
        else:
            parts |= dict.fromkeys(parameter.opts + parameter.secondary_opts, facts)
    for name, each in getattr(command, "commands", {}).items():
        parts[name] = _command(each)
    return {"has": parts}


def _arity(parameter):
    if getattr(parameter, "is_flag", False):
        return "nothing"
    return "many" if parameter.multiple or parameter.nargs == -1 else "one"


def _plain(value):
    """A default that can be told from another in a later version."""
    value = value.value if isinstance(value, enum.Enum) else value
    return value if isinstance(value, PLAIN) else None


def _named(thing):
    if inspect.isclass(thing):
        return _class(thing)
    if inspect.isroutine(thing):
        return _function(thing)
    return {"value": thing} if isinstance(thing, PLAIN) else {}


def _function(function):
    parts = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            parts["*" if each.kind is each.VAR_POSITIONAL else "**"] = {}
            continue
        facts = {"required": each.default is each.empty}
        if each.kind is not each.KEYWORD_ONLY:
            facts["position"] = position
        if isinstance(each.default, PLAIN):
            facts["default"] = _plain(each.default)
        parts[each.name] = facts
    return {
        "is": "coroutine" if inspect.iscoroutinefunction(function) else "function",
        "has": parts,
    }


def _class(cls):
    ours = [each for each in cls.__mro__ if each.__module__.startswith("boatyard.")]
    names = {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}
    parts = {name: _member(cls, name) for name in sorted(names) if _is_public(name)}
    if issubclass(cls, enum.Enum):
        parts |= {each.name: {"value": each.value} for each in cls}
    elif issubclass(cls, BaseModel):
        parts |= {
            name: {"required": field.is_required()} for name, field in cls.model_fields.items()
        }
    elif dataclasses.is_dataclass(cls) or any("__init__" in vars(each) for each in ours):
        parts["()"] = _function(cls)
    # An `except` clause or `isinstance` may name any base that is itself public.
    exported = (each for each in cls.__mro__[1:-1] if _is_exported(each))
    return {"is": "class", "has": parts | {f"(a {each.__name__})": {} for each in exported}}


def _member(cls, name):
    member = getattr(cls, name, None)
    facts = _function(member) if inspect.isfunction(member) or inspect.ismethod(member) else {}
    # Every subclass that somebody wrote must have it.
    return facts | ({"required": True} if name in getattr(cls, "__abstractmethods__", ()) else {})


def _is_public(name):
    is_protocol = name in ("__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__")
    return is_protocol or not name.startswith(("_", "model_config", "model_post_init"))


def _is_exported(cls):
    modules = map(importlib.import_module, PUBLIC_MODULES)
    is_builtin = cls.__module__ == "builtins" and cls is not typing.Generic
    return is_builtin or any(getattr(module, cls.__name__, None) is cls for module in modules)
