"""`${VARIABLE}` as clusterctl fills it in: in the text, before that is read as YAML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from boatyard.spec.files import MOST_BYTES
from boatyard.spec.syntax import Unreadable

DEEPEST = 16
LONGEST_TRIMMED = 4096
SPACED = re.compile(r"\$\{[ \t]*(\w+)[ \t]*\}")
HEAD = re.compile(r"(#?)(\w+)(:[-=?+]|=|,,?|\^\^?|##?|%%?|/[/#%]?|:|(?=\}))")
MARK = re.compile(r"\$\$|\$\{")
DEFAULTING = (":-", ":=", ":?", ":+", "=")


@dataclass
class Substitution:
    """One for each file, since a default serves only the uses that follow it."""

    values: Mapping[str, str]
    used: dict[str, int] = field(default_factory=dict)
    """Each variable, with the line of its first use."""
    unset: dict[str, int] = field(default_factory=dict)
    _size: int = 0

    def of(self, text: str, line: int = 1) -> str:
        text, parts, at = SPACED.sub(r"${\1}", text), [], 0
        while mark := MARK.search(text, at):
            line += text.count("\n", at, mark.start())
            parts.append(text[at : mark.start()])
            value, at = ("$", mark.end()) if mark[0] == "$$" else self._use(text, mark.end(), line)
            line += text.count("\n", mark.start(), at)
            parts.append(value)
        return "".join(parts) + text[at:]

    def _use(self, text: str, at: int, line: int, depth: int = 0) -> tuple[str, int]:
        if depth > DEEPEST or not (head := HEAD.match(text, at)):
            raise _malformed(line)
        counted, name, operator = head.groups()
        argument, at = "", head.end()
        while not text.startswith("}", at):
            if at >= len(text):
                raise _malformed(line)
            if text.startswith("${", at):
                piece, at = self._use(text, at + 2, line, depth + 1)
            else:
                piece, at = text[at], at + 1
            argument += piece
        # As in clusterctl, the first use decides, and an empty default is none.
        if not depth and name not in self.used and name not in self.values and at == head.end():
            self.unset[name] = line
        self.used.setdefault(name, line)
        value = self.values.get(name, "")
        result = str(len(value)) if counted else _applied(operator, value, argument)
        self._size += len(result)
        if self._size > MOST_BYTES:
            message = f"its variables add more than {MOST_BYTES >> 20} MiB."
            raise Unreadable(line, message, "Give them shorter values.")
        return result, at + 1


def _malformed(line: int) -> Unreadable:
    advice = "Write ${NAME} or ${NAME:=default}, or $${ for the characters themselves."
    return Unreadable(line, "clusterctl could not read this `${`.", advice)


def _applied(operator: str, value: str, argument: str) -> str:
    if operator in DEFAULTING:
        return value or argument
    if operator.startswith((",", "^")):
        change = str.lower if operator[0] == "," else str.upper
        return change(value) if operator[1:] else change(value[:1]) + value[1:]
    if operator.startswith(("#", "%")):
        return _trimmed(value, argument, from_start=operator[0] == "#", most=bool(operator[1:]))
    if operator == ":":
        if not (span := re.fullmatch(r" *(-?[0-9]{1,9})(?::([0-9]{1,9}))?", argument)):
            return value
        return value[int(span[1]) :][: int(span[2]) if span[2] else None]
    if operator.startswith("/"):
        halves = [*re.split(r"(?<!\\)/", argument, maxsplit=1), ""]
        old, new = (half.replace("\\/", "/") for half in halves[:2])
        if operator == "/#":
            return new + value.removeprefix(old) if value.startswith(old) else value
        if operator == "/%":
            return value.removesuffix(old) + new if value.endswith(old) else value
        return value.replace(old, new, -1 if operator == "//" else 1)
    return value


def _trimmed(value: str, pattern: str, *, from_start: bool, most: bool) -> str:
    lengths = range(min(len(value), LONGEST_TRIMMED) + 1)
    for length in reversed(lengths) if most else lengths:
        cut = length if from_start else len(value) - length
        if fnmatchcase(value[:cut] if from_start else value[cut:], pattern):
            return value[cut:] if from_start else value[:cut]
    return value
