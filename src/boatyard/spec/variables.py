"""The typed variables of a cluster class."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, FiniteFloat, TypeAdapter, model_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from boatyard.errors import listing
from boatyard.spec.problems import Invalid, Problem, nearest, quoted
from boatyard.spec.values import Choice, Lossless, Section

LONGEST_PATTERN = 256
LONGEST_MATCHED = 4096


class Type(Choice):
    STRING = "string"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    LIST = "list"
    MAP = "map"


SHAPES = {
    Type.STRING: ("text", "write a single value"),
    Type.INTEGER: ("a whole number", "write it in digits"),
    Type.NUMBER: ("a number", "write one like 1.5"),
    Type.BOOLEAN: ("true or false", "write one of the two"),
    Type.LIST: ("a list", "write one like [a, b]"),
    Type.MAP: ("a mapping", "write one like {a: b}"),
}
_CONTAINERS: dict[type, Type] = {list: Type.LIST, dict: Type.MAP}
_READERS: dict[Type, Any] = {Type.INTEGER: int, Type.NUMBER: FiniteFloat, Type.BOOLEAN: bool}


def as_text(value: Any) -> Any:
    """With each scalar as the loader would have read it from a file."""
    if isinstance(value, dict):
        return {key: as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(as_text, value))
    return json.dumps(value) if isinstance(value, int | float) else value


@lru_cache(maxsize=32)
def _matcher(pattern: str) -> SchemaValidator:
    # Rust's engine takes linear time, whatever the pattern.
    return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))


def _pattern(text: str) -> str:
    try:
        _matcher(text), _matcher(f"^(?:{text})$")
    except SchemaError:
        advice = "write a regular expression with no look-around, back-reference or huge repeat"
        raise Invalid(f"{quoted(text)} is not a pattern that Boatyard runs", advice) from None
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,62}", text, re.ASCII):
        advice = "use letters, digits and '_', with a letter first, as in workerCount"
        raise Invalid(f"{quoted(text)} is not a name that a template can read", advice)
    return text


class Variable(Section):
    name: Annotated[str, AfterValidator(_name)]
    """Letters, digits and `_`, with a letter first. Templates read it as .Variables.NAME."""
    type: Type
    """What a value is read as, so that "3" can be an integer and 1.30 a string."""
    description: str = ""
    """Shown when a required variable is missing."""
    required: bool = False
    """Each cluster must set it. It then has no default."""
    default: Lossless = None
    """For a cluster that does not set it. With no default, the variable is nil."""
    enum: list[Lossless] = Field(default_factory=list)
    """The only values that it may have."""
    minimum: FiniteFloat | None = None
    """The least that an integer or a number may be."""
    maximum: FiniteFloat | None = None
    """The most that an integer or a number may be."""
    pattern: Annotated[str, Field(max_length=LONGEST_PATTERN), AfterValidator(_pattern)] = ""
    """A regular expression of up to 256 characters, with no look-around or back-references, which
    all of a string of up to 4,096 must match."""

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        least, most = self.minimum, self.maximum
        if (least, most) != (None, None) and self.type not in (Type.INTEGER, Type.NUMBER):
            raise Invalid(f"a {self.type} has no minimum or maximum", "remove it")
        if least is not None and most is not None and least > most:
            raise Invalid(f"no number lies from {least:.15g} to {most:.15g}", "raise maximum")
        if self.pattern and self.type is not Type.STRING:
            raise Invalid("only a string has a pattern", "remove it")
        if self.required and self.default is not None:
            raise Invalid("a required variable has no use for a default", "remove one of them")
        values = [("a value of `enum`", each) for each in self.enum]
        for what, value in values + [("the default", self.default)] * (self.default is not None):
            try:
                self.read(value)
            except Invalid as error:
                raise Invalid(f"{what} does not fit: {error.message}", error.advice) from None
        return self

    def read(self, given: Any) -> Any:
        """The value in this variable's type. Raises Invalid."""
        value = self._typed(given)
        shown = quoted(as_text(value))
        if self.enum and value not in map(self._typed, self.enum):
            choices = listing(str(as_text(each)) for each in self.enum)
            raise Invalid(f"{shown} is not allowed", f"use one of: {choices}")
        if self.minimum is not None and value < self.minimum:
            raise Invalid(f"{shown} is too small", f"use {self.minimum:.15g} or more")
        if self.maximum is not None and value > self.maximum:
            raise Invalid(f"{shown} is too large", f"use {self.maximum:.15g} or less")
        if self.pattern and len(value) > LONGEST_MATCHED:
            raise Invalid(f"{shown} is too long", f"use at most {LONGEST_MATCHED} characters")
        if self.pattern and not _matcher(f"^(?:{self.pattern})$").isinstance_python(value):
            raise Invalid(f"{shown} does not match the pattern", f"make it match {self.pattern}")
        return value

    def _typed(self, given: Any) -> Any:
        shape = _CONTAINERS.get(type(given))
        if shape is self.type:
            return given
        if shape is None and given is not None and self.type is Type.STRING:
            return as_text(given)
        if shape is None and self.type in _READERS:
            try:
                value = TypeAdapter(_READERS[self.type]).validate_python(as_text(given))
                return int(value) if isinstance(value, float) and value.is_integer() else value
            except ValueError:
                pass
        expected, advice = SHAPES[self.type]
        found = SHAPES[shape][0] if shape else quoted(as_text(given))
        raise Invalid(f"expected {expected}, not {found}", advice)


def filled_in(
    declared: Sequence[Variable], given: Mapping[str, Any]
) -> tuple[dict[str, Any], list[Problem]]:
    """The values with their defaults. An optional variable with neither is left out."""
    values, problems = {}, list(_unknown(declared, given))
    for variable in declared:
        path, value = ("spec", "variables", variable.name), given.get(variable.name)
        if (value := variable.default if value is None else value) is not None:
            try:
                values[variable.name] = variable.read(value)
            except Invalid as error:
                problems.append(error.at(path))
        elif variable.required:
            advice = f"Set it to {SHAPES[variable.type][0]}. {variable.description}"
            problems.append(Problem(path, "missing.", advice))
    return values, problems


def hint_for(name: str, declared: Sequence[Variable]) -> str:
    names = [each.name for each in declared]
    if close := nearest(name, names):
        return f"Did you mean '{close}'?"
    return f"The class has {listing(names) or 'no variables'}."


def _unknown(declared: Sequence[Variable], given: Mapping[str, Any]) -> Iterator[Problem]:
    for name in sorted(given.keys() - {each.name for each in declared}):
        yield Problem(("spec", "variables", name), "unknown variable.", hint_for(name, declared))
