"""The small value types of a spec, each forgiving about how people type it."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Any, Self

import durationpy
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import InitErrorDetails
from typing_extensions import TypeAliasType

from boatyard.spec.problems import Invalid, quoted

LONGEST_DURATION = timedelta(days=365)
# Narrower than durationpy, which reads the slip `10mm` as ten months.
DURATION = r"0|([0-9]{1,9}(\.[0-9]{1,9})? ?(us|ms|s|m|h|d) ?){1,6}"


def _is_word(value: object, word: str) -> bool:
    return str(value).strip().lower() == word.lower()


def _plain_defaults(schema: dict[str, Any], section: type[BaseModel]) -> None:
    # Pydantic would offer PT10M, which no spec may say.
    for name, info in section.model_fields.items():
        if isinstance(info.default, timedelta):
            key = name if name in schema["properties"] else info.alias
            schema["properties"][key]["default"] = duration_text(info.default)


class Section(BaseModel):
    """A part of a spec: camelCase keys, and no key that we do not know."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        json_schema_extra=_plain_defaults,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = _keys_of(cls)
        return {key: value for key, value in data.items() if value is not None or key not in known}


@functools.cache
def _keys_of(section: type[Section]) -> frozenset[str]:
    return frozenset({*section.model_fields, *map(to_camel, section.model_fields)})


class Choice(StrEnum):
    """An enumerated value, in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((member for member in cls if _is_word(value, member)), None)


@dataclass(frozen=True, order=True)
class Version:
    """A Kubernetes version. With no patch it stands for a whole minor."""

    major: int
    minor: int
    patch: int | None = None
    suffix: str = field(default="", compare=False)
    revision: int = 0
    """Of a distribution's build of that patch, as in +rke2r2. With none, any build is meant."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls._parse(text)  # type: ignore[return-value]

    @classmethod
    @functools.lru_cache(maxsize=256)
    def _parse(cls, text: str) -> "Version":
        """Remembered, since a plan asks many times for the version of each node."""
        found = re.fullmatch(
            r"[vV]?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4})([-+][\w.+-]+)?)?", text.strip(), re.ASCII
        )
        if not found:
            raise Invalid(f"{quoted(text)} is not a version", "write one like 1.33 or 1.33.4")
        major, minor, patch, suffix = found.groups()
        build = re.fullmatch(r"\+[a-z][a-z0-9]{0,7}[a-z](\d{1,3})", suffix or "")
        revision = int(build[1]) if build else 0
        return cls(int(major), int(minor), int(patch) if patch else None, suffix or "", revision)

    @property
    def series(self) -> tuple[int, int]:
        return (self.major, self.minor)

    def satisfies(self, wanted: "Version") -> bool:
        same_build = not self.revision or wanted.revision in (0, self.revision)
        return self.series == wanted.series and wanted.patch in (None, self.patch) and same_build

    def __str__(self) -> str:
        patch = "" if self.patch is None else f".{self.patch}"
        return f"{self.major}.{self.minor}{patch}{self.suffix}"


def _version(value: Any) -> str:
    # Files never get here with a float, but other parsers have already turned 1.30 into 1.3.
    if isinstance(value, float) and re.fullmatch(r"\d+\.\d", str(value)):
        raise Invalid(f"the number {value} may stand for {value}0", "put the version in quotes")
    return str(Version.parse(str(value)))


def _duration(value: Any) -> timedelta:
    if not isinstance(value, timedelta):
        text = str(value).strip().lower()
        if not re.fullmatch(DURATION, text):
            like = f"{text}s or {text}m" if re.fullmatch(r"[0-9]{1,6}", text) else "90s or 1h30m"
            raise Invalid(f"{quoted(value)} is not a duration", f"write one like {like}")
        try:
            value = durationpy.from_str(text.replace(" ", ""))
        except durationpy.DurationError:
            value = timedelta.max
    length: timedelta = value
    if not timedelta(0) <= length <= LONGEST_DURATION:
        raise Invalid("the duration is out of range", f"keep it within {LONGEST_DURATION.days}d")
    return length


def _positive(length: timedelta) -> timedelta:
    if not length:
        raise Invalid("every wait needs a deadline", "write one like 90s or 1h30m")
    return length


def valid_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise Invalid(
            f"{quoted(text)} is not a valid name",
            "use up to 63 lower-case letters, digits and hyphens, with no hyphen first or last",
        )
    return text


def _plugin_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,62}", text.strip(), re.ASCII):
        raise Invalid(f"{quoted(text)} is not a provider or driver", "write a name such as local")
    return text.strip().lower()


def _amount(value: Any) -> int | str:
    found = re.fullmatch(r"([1-9][0-9]{0,5})\s*(%?)", str(value).strip())
    if not found or (found[2] and int(found[1]) > 100):
        raise Invalid(f"{quoted(value)} is not a count or a percentage", "write one like 2 or 25%")
    return f"{found[1]}%" if found[2] else int(found[1])


def _amount_or_zero(value: Any) -> int | str:
    return 0 if re.fullmatch(r"0\s*%?", str(value).strip()) else _amount(value)


def _plain(value: Any) -> Any:
    is_typed = isinstance(value, BaseModel)
    return value.model_dump(mode="json", exclude_defaults=True) if is_typed else value


def _not_boolean(value: Any) -> Any:
    # Pydantic would count True as 1, but refuses the word.
    return str(value).lower() if isinstance(value, bool) else value


def _absolute(path: str) -> str:
    if not path.startswith("/") or not path.isprintable():
        raise Invalid(
            f"{quoted(path)} is not an absolute path", "write one like /var/backups/boatyard"
        )
    return path


def duration_text(length: timedelta) -> str:
    return str(durationpy.to_str(length))


def any_case(word: str) -> BeforeValidator:
    return BeforeValidator(lambda value: word if _is_word(value, word) else value)


def unique(field: str, identify: Callable[[Any], str], advice: str) -> AfterValidator:
    """Refuse each item of a list that repeats an earlier one, pointing at its `field`."""

    def check(items: list[Any]) -> list[Any]:
        first: dict[str, int] = {}
        repeats = [
            InitErrorDetails(
                type="value_error",
                loc=(index, field),
                input=name,
                ctx={"error": Invalid(f"duplicate {name}", advice)},
            )
            for index, name in enumerate(map(identify, items))
            if first.setdefault(name, index) != index
        ]
        if repeats:
            raise ValidationError.from_exception_data("list", repeats)
        return items

    return AfterValidator(check)


Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(duration_text, return_type=str, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"const": 0}], "examples": ["90s", "1h30m"]}),
]
Deadline = Annotated[Duration, AfterValidator(_positive)]
Name = Annotated[str, AfterValidator(valid_name)]
PluginName = Annotated[str, AfterValidator(_plugin_name)]
VersionText = Annotated[str, BeforeValidator(_version)]
Amount = Annotated[int | str, BeforeValidator(_amount)]
AmountOrZero = Annotated[int | str, BeforeValidator(_amount_or_zero)]
Settings = Annotated[dict[str, Any], BeforeValidator(_plain)]
"""A part whose model belongs to a provider."""
Lossless = TypeAliasType("Lossless", JsonValue)
"""A value whose type is declared elsewhere, so that reading it must not turn 1.30 into 1.3."""
Count = Annotated[int, Field(ge=0, le=5000), BeforeValidator(_not_boolean)]
AbsolutePath = Annotated[str, AfterValidator(_absolute)]
