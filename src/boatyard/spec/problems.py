"""What is wrong with a spec, and where."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from boatyard.errors import BadInput

KeyPath = tuple[str | int, ...]
LONGEST_QUOTE = 80


@dataclass(frozen=True)
class Problem:
    path: KeyPath
    """Keys as the user writes them, from the top of the document."""
    message: str
    suggestion: str


@dataclass(frozen=True)
class Fault:
    """A problem, and its place in a file."""

    file: str
    line: int | None
    problem: Problem

    def __str__(self) -> str:
        line = f":{self.line}" if self.line else ""
        return f"{self.file}{line}: {describe(self.problem)}"


class SpecError(BadInput):
    """Everything that is wrong with a set of files, one fault to a line."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class Invalid(ValueError):
    """A validator's complaint, in two parts so that it can become a Problem."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message, advice)
        self.message, self.advice = message, advice

    def __str__(self) -> str:
        return f"{self.message}; {self.advice}"

    def at(self, path: KeyPath) -> Problem:
        return Problem(path, f"{self.message}.", f"{self.advice[0].upper()}{self.advice[1:]}.")


def describe(problem: Problem) -> str:
    """One line, such as `spec.pools[1].cuont: unknown key. Did you mean 'count'?`."""
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{quoted(step)[1:-1]}" for step in problem.path
    )
    path = "".join(steps).removeprefix(".")
    stop = "" if problem.message.endswith((".", "?")) else "."
    text = f"{problem.message}{stop} {problem.suggestion}".rstrip()
    return f"{path}: {text}" if path else text


def quoted(value: object) -> str:
    """A user's text, cut short and with anything invisible spelt out."""
    text = str(value)
    return repr(text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}...")


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that was probably meant, whatever the letter case."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(word[:LONGEST_QUOTE].lower(), by_lower, n=1, cutoff=0.7)
    return by_lower[close[0]] if close else None
