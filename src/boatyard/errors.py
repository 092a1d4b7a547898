"""Errors whose message is fit to show: it names the object, the cause and the next step.

An adapter picks the class once. Temporal's retries, HTTP statuses and exit statuses follow from it.
"""

import difflib
import errno
from collections.abc import Iterable

MOST_NAMES_SHOWN = 20


class BoatyardError(Exception):
    """A failure that trying again will not mend."""


class Passing(BoatyardError):
    """A failure that may be gone on the next try."""


class Busy(Passing):
    """The cloud runs another operation. The message names it, to follow "waiting for"."""


class SiteOffline(Passing):
    """No agent leads to the cluster, so nothing can be said of its nodes."""


class Throttled(Passing):
    """The cloud turned the call away unheard, so even a change may be sent again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(BoatyardError):
    """A sound request that a check or the state of the cluster does not allow."""


class InUse(Refused):
    """Its message may name projects that the caller sees, and the owner's viewers do not."""

    def __init__(self, message: str, for_the_trail: str | None = None) -> None:
        super().__init__(message)
        self.for_the_trail = for_the_trail or message


class Unauthenticated(Refused):
    """The cloud does not accept the credential. An operation under way waits for a new one."""


class Unidentified(Refused):
    """The API does not accept the caller's token."""


class Forbidden(Refused):
    """The caller's roles do not allow it."""


class TooOften(Passing):
    """The caller is past the API's rate limit."""

    def __init__(self, message: str, seconds: int = 1) -> None:
        super().__init__(message)
        self.seconds = seconds


class BadInput(BoatyardError):
    """A request that is wrong whatever the state of the cluster."""


class TooLarge(BadInput):
    """A request with a body past the API's limit."""


class NotFound(BadInput):
    """A name that stands for nothing."""

    @classmethod
    def among(cls, kind: str, name: str, known: Iterable[str], where: str = "") -> "NotFound":
        names = list(known)
        missing = f"There is no {kind} '{name}'{f' in {where}' if where else ''}."
        if not names:
            return cls(f"{missing} There are no {kind}s yet.")
        nearest = difflib.get_close_matches(name, names, n=1, cutoff=0.85)
        hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
        return cls(f"{missing}{hint} Known {kind}s: {listing(names)}.")


class Hidden(NotFound):
    """A name outside the caller's projects. It reads the same whether or not the object exists."""


def listing(names: Iterable[str], most: int = MOST_NAMES_SHOWN, separator: str = ", ") -> str:
    items = list(names)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def size_text(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def explain(error: OSError) -> str:
    """One line for an error from the operating system."""
    place = f" at {error.filename}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{place}. Free some space and try again."
    return f"{error.strerror or error}{place}."


class HostFailed(BoatyardError):
    """A step that failed on a host, with the last lines of its output."""

    def __init__(self, host: str, step: str, cause: str, lines: Iterable[str] = ()) -> None:
        self.host, self.step, self.cause, self.lines = host, step, cause, tuple(lines)
        super().__init__(host, step, cause, self.lines)

    def __str__(self) -> str:
        output = "".join(f"\n  {line}" for line in self.lines)
        said = f"Host {self.host} failed to {self.step}: {self.cause}"
        return f"{said} Its last lines:{output}" if output else said


class HostUnavailable(HostFailed, Passing):
    """The host did not answer, or went away in the middle of the step."""
