"""The small value types of a spec, each forgiving about how people type it."""

import re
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
    PlainSerializer,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel


class Section(BaseModel):
    """A part of a spec: camelCase keys, and no key that we do not know."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
    )


class Choice(StrEnum):
    """An enumerated value, in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return next((member for member in cls if member.lower() == str(value).lower()), None)


@dataclass(frozen=True, order=True)
class Version:
    """A Kubernetes version. With no patch it stands for a whole minor."""

    major: int
    minor: int
    patch: int | None = None
    suffix: str = field(default="", compare=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(
            r"[vV]?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4})([-+][\w.+-]+)?)?", text.strip()
        )
        if not found:
            raise ValueError(f"'{text}' is not a version; write one like 1.33 or 1.33.4")
        major, minor, patch, suffix = found.groups()
        return cls(int(major), int(minor), int(patch) if patch else None, suffix or "")

    @property
    def series(self) -> tuple[int, int]:
        return (self.major, self.minor)

    def satisfies(self, wanted: "Version") -> bool:
        return self.series == wanted.series and wanted.patch in (None, self.patch)

    def __str__(self) -> str:
        patch = "" if self.patch is None else f".{self.patch}"
        return f"{self.major}.{self.minor}{patch}{self.suffix}"


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    try:
        length: timedelta = durationpy.from_str(str(value))
    except (durationpy.DurationError, OverflowError):
        raise ValueError(f"'{value}' is not a duration; write one like 90s or 1h30m") from None
    if length < timedelta(0):
        raise ValueError(f"'{value}' is negative; write a duration like 90s or 1h30m")
    return length


def _positive(length: timedelta) -> timedelta:
    if not length:
        raise ValueError("every wait needs a deadline; write one like 90s or 1h30m")
    return length


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        raise ValueError(
            f"'{text}' is not a valid name; use up to 63 lower-case letters, digits and hyphens, "
            "with no hyphen first or last"
        )
    return text


def _amount(value: Any) -> int | str:
    found = re.fullmatch(r"([1-9]\d{0,5})\s*(%?)", str(value).strip())
    if not found or (found[2] and int(found[1]) > 100):
        raise ValueError(f"'{value}' is not a count or a percentage; write one like 2 or 25%")
    return f"{found[1]}%" if found[2] else int(found[1])


def duration_text(length: timedelta) -> str:
    return str(durationpy.to_str(length))


Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(duration_text, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["90s", "1h30m"]}),
]
Deadline = Annotated[Duration, AfterValidator(_positive)]
Name = Annotated[str, AfterValidator(_name)]
VersionText = Annotated[str, AfterValidator(lambda text: str(Version.parse(text)))]
Amount = Annotated[int | str, BeforeValidator(_amount)]
