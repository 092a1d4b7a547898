"""When a cluster may be disturbed."""

import functools
import re
import zoneinfo
from datetime import date, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from boatyard.spec.problems import Invalid, nearest, quoted
from boatyard.spec.values import Choice, Section

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WHOLE_DAY = timedelta(days=1)


class Day(Choice):
    MON = "mon"
    TUE = "tue"
    WED = "wed"
    THU = "thu"
    FRI = "fri"
    SAT = "sat"
    SUN = "sun"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        word = str(value).strip().lower()
        return super()._missing_(word[:3] if word in DAY_NAMES else word)


@functools.cache
def _zones() -> dict[str, str]:
    # "localtime" would mean something else on each worker.
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime"}}


def _zone(text: str) -> str:
    if text == "UTC":
        return text
    if known := _zones().get(text.strip().lower()):
        return known
    like = nearest(text, _zones().values()) or "Europe/Berlin"
    raise Invalid(f"{quoted(text)} is not a time zone", f"write an IANA name, such as {like}")


TimeZone = Annotated[str, AfterValidator(_zone)]


def since_midnight(clock: str) -> timedelta:
    hours, minutes, seconds, *_ = (*map(int, clock.split(":")), 0)
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _clock(value: Any) -> str:
    text = str(value).strip()
    if not re.fullmatch(r"([01]?[0-9]|2[0-3])(:[0-5][0-9]){1,2}|24:00", text):
        raise Invalid(f"{quoted(value)} is not a time of day", 'write one like "22:30", in quotes')
    return text if text[2] == ":" else f"0{text}"


def first_and_last(blackout: str) -> tuple[date, date]:
    first, slash, last = blackout.partition("/")
    return date.fromisoformat(first), date.fromisoformat(last if slash else first)


def _blackout(value: Any) -> str:
    try:
        first, last = first_and_last(str(value).replace(" ", ""))
    except ValueError:
        advice = "write one like 2027-12-24, or 2027-12-24/2028-01-02 for all those days"
        raise Invalid(f"{quoted(value)} is not a date", advice) from None
    if last < first:
        raise Invalid(f"the blackout {quoted(value)} ends before it begins", "swap the dates")
    return str(first) if first == last else f"{first}/{last}"


Clock = Annotated[str, BeforeValidator(_clock)]


class Window(Section):
    days: list[Day] | None = Field(None, min_length=1)
    """On which it opens. By default, every day."""
    start: Clock
    """The time of day at which it opens, such as "22:00"."""
    end: Clock
    """When it closes, up to "24:00". One that is earlier than the start is on the next day."""

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        start, end = since_midnight(self.start), since_midnight(self.end)
        if start == WHOLE_DAY:
            raise Invalid("no window starts at 24:00", "write 00:00, and name the next day")
        if start == end:
            raise Invalid(
                f"the window opens and closes at {self.start}",
                "give it a length; a whole day runs from 00:00 to 24:00",
            )
        return self


class Maintenance(Section):
    time_zone: TimeZone = "UTC"
    """An IANA name. The windows and blackouts follow its clocks."""
    windows: list[Window] = Field(default_factory=list, max_length=50)
    """When nodes may be disturbed. By default, at any time."""
    blackouts: list[Annotated[str, BeforeValidator(_blackout)]] = Field(
        default_factory=list, max_length=500
    )
    """Days on which they may not: a date, or the first and the last with a slash between."""
