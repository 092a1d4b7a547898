"""The fields of a type of credential, and what is wrong with given values, said without them.

Any value may be a secret that landed in the wrong field, and so may a key.
"""

import json
import re
from collections.abc import Collection, Iterator
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretBytes, SecretStr, ValidationError
from pydantic_core import ErrorDetails

from boatyard.errors import BadInput, listing
from boatyard.hosted.account import SHORTEST_SECRET
from boatyard.hosted.credential import Credential, OnPremises
from boatyard.model.base import Model
from boatyard.spec.messages import SHAPES
from boatyard.spec.problems import Invalid, Problem, describe, nearest, quoted
from boatyard.starter.service.wizard.labels import label_of

Values = dict[str, Any]
Shape = Literal["text", "flag", "json"]


class FieldView(Model):
    key: str
    label: str
    description: str | None
    shape: Shape
    secret: bool
    required: bool
    usual: bool
    """Worth asking for, though there may be another way to sign in."""


class TypeView(Model):
    name: str
    fields: list[FieldView]


def type_view(model: type[Credential]) -> TypeView:
    known, usual = _fields(model), _usual(model)
    return TypeView(
        name=model.type_name,
        fields=[
            FieldView(
                key=key,
                label=label_of(key),
                description=info.description,
                shape=_shape(info),
                secret=_is_secret(info.annotation),
                required=info.is_required(),
                usual=key in usual,
            )
            for key, info in known.items()
        ],
    )


def merged(model: type[Credential], stored: Values, given: Values) -> Values:
    """What is given over what is stored. None, or empty text, unsets a field."""
    known = _fields(model)
    if lines := [_unknown(key, given[key], known) for key in given if key not in known]:
        lines.append(f"The type {model.type_name} has: {listing(known)}.")
        if len(given) > 1 and known.keys().isdisjoint(given):
            lines.append("For a file that is one field's value, use --from-file KEY=PATH.")
        raise BadInput("\n".join(dict.fromkeys(lines)))
    return {
        # A key file is often pasted in as it is, where its text belongs.
        key: json.dumps(value) if isinstance(value, dict) and _is_text(known[key]) else value
        for key, value in (stored | given).items()
        if key in known and value not in (None, "")
    }


def refuse_redirection(model: type[Credential], stored: Values, given: Values) -> None:
    """Or whoever may update a credential could have its secrets sent to a host of their own."""
    known, values = _fields(model), merged(model, stored, given)
    endpoints = [model.model_fields[name].alias or name for name in model.endpoint_fields]
    moved = [key for key in endpoints if values.get(key) != stored.get(key)]
    kept = [key for key in values if key not in given and _is_secret(known[key].annotation)]
    if moved and kept:
        raise BadInput(
            f"A change of {listing(moved)} could send the stored secrets to another host, so "
            f"nothing was changed. Give {listing(kept)} in the same update."
        )


def typed(model: type[Credential], values: Values) -> Credential:
    known = _fields(model)
    secrets = [values[key] for key in values if key in known and _is_secret(known[key].annotation)]
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        lines = [_line(error, model, secrets) for error in failure.errors()]
    except Exception as error:
        lines = [f"Checking the {model.type_name} credential raised {type(error).__name__}."]
    # Out here, so that the error that holds the values is not chained to this one.
    raise BadInput("\n".join(dict.fromkeys(lines)))


def _fields(model: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info for name, info in model.model_fields.items()}


def _parts(annotation: Any, seen: tuple[Any, ...] = ()) -> Iterator[Any]:
    yield annotation
    inner = list(get_args(annotation))
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        inner += [info.annotation for info in annotation.model_fields.values()]
    for part in inner:
        if part not in seen:
            yield from _parts(part, (*seen, annotation))


def _is_secret(annotation: Any) -> bool:
    kinds = (part for part in _parts(annotation) if isinstance(part, type))
    return any(issubclass(kind, SecretStr | SecretBytes) for kind in kinds)


def _is_text(info: Any) -> bool:
    parts = list(_parts(info.annotation))
    origins: list[Any] = [get_origin(part) for part in parts]
    kinds = {part for part in parts if isinstance(part, type)}
    holds_many = any(isinstance(each, type) and issubclass(each, Collection) for each in origins)
    return kinds <= {str, SecretStr, NoneType} and not holds_many


def _shape(info: Any) -> Shape:
    if info.annotation in (bool, bool | None):
        return "flag"
    return "text" if _is_text(info) else "json"


def _usual(model: type[Credential]) -> list[str]:
    """Where keys are one way in among several none is required, but they are declared first."""
    keys = []
    for key, info in _fields(model).items():
        is_way_there = key == "site" and issubclass(model, OnPremises)
        if _is_text(info) and (info.is_required() or info.default is None) and not is_way_there:
            keys.append(key)
            if _is_secret(info.annotation):
                return keys
    return []


def _unknown(key: str, value: Any, known: Collection[str]) -> str:
    close = nearest(key, known)
    # A secret with a comma or a colon in it can be read as a key, usually with no value.
    is_word = re.fullmatch(r"[A-Za-z_-]{1,32}", key) and (close or value is not None)
    what = f"{key}: unknown field." if is_word else "A key, not shown here, is not a field."
    return f"{what} Did you mean '{close}'?" if close else what


def _line(error: ErrorDetails, model: type[Credential], secrets: list[Any]) -> str:
    # Below the field, a path could hold keys that the user wrote.
    path, kind = error["loc"][:1], error["type"]
    if kind == "missing":
        about = len(error["loc"]) == 1 and _fields(model)[str(path[0])].description
        return describe(Problem(error["loc"], "missing.", f"Add it. {about or ''}"))
    if isinstance(cause := error.get("ctx", {}).get("error"), Invalid):
        said = describe(cause.at(()))
    elif kind.endswith(("_type", "_parsing")) and (shape := SHAPES.get(kind.partition("_")[0])):
        said = f"expected {shape[0]}. {shape[1]}"
    else:
        said = error["msg"].removeprefix("Value error, ")
    said = _blotted(said, [*secrets, error["input"]] if path else secrets)
    return describe(Problem(path or (f"{model.type_name} credential",), said, ""))


def _blotted(text: str, values: list[Any]) -> str:
    """A plug-in's validator may quote what it refuses."""
    for value in _texts(values):
        text = text.replace(quoted(value), "the value").replace(repr(value), "the value")
        for piece in (value, *map(str.strip, value.splitlines())):
            if len(piece) >= SHORTEST_SECRET:
                text = text.replace(piece, "[secret]")
    return text


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
