"""ruamel.yaml's parser, with errors that a person can act on."""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

from boatyard.spec.problems import Problem

# What comes along when a spec is copied from a page or a chat.
PASTED = [
    (r"^[^#]*\xa0", "there is a no-break space (U+00A0).", "Type a plain space instead."),
    (r"^\s*```", "there is a Markdown fence.", "Remove the lines with ```."),
    (r"(^|\s)(//|/\*)", "comments cannot start with // or /*.", "Remove it, or start it with #."),
]
INVISIBLE = re.compile(r"[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069]")


def invisible(text: str) -> tuple[str, str] | None:
    """What to say of a zero-width space or the like, and what to do."""
    if not (found := INVISIBLE.search(text)):
        return None
    return f"there is an invisible character (U+{ord(found[0]):04X}).", "Type the line again."


class Unreadable(Exception):
    """A fault after which the rest of the file cannot be read."""

    def __init__(self, line: int | None, message: str, suggestion: str) -> None:
        self.line = line
        self.problem = Problem((), message, suggestion)


class _Scanner(Scanner):
    """Skips what YAML allows between tokens and ruamel.yaml does not.

    That is a tab outside the indentation, and the byte-order marks of files joined with `cat`.
    """

    def scan_to_next_token(self) -> None:
        reader = self.reader
        super().scan_to_next_token()
        while (first := reader.peek()) in "\t\ufeff":
            reader.forward()
            while first == "\t" and reader.peek() in " \t":
                reader.forward()
            if first == "\t" and self.allow_simple_key and reader.peek() not in "#\r\n\0{":
                raise Unreadable(
                    reader.line + 1, "there is a tab in the indentation.", "Indent with spaces."
                )
            super().scan_to_next_token()


def events(data: bytes | str) -> Iterator[Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    try:
        yield from yaml.parse(data)
    except ReaderError as error:
        raise _not_text(error, data) from None
    except MarkedYAMLError as error:
        raise _not_yaml(error) from None
    except (AssertionError, OverflowError, ValueError) as error:
        # How ruamel.yaml refuses an unknown %YAML version, or an escape beyond Unicode.
        raise Unreadable(
            None, f"not valid YAML: {error}.", "Check its %YAML line and backslash escapes."
        ) from None


def _not_text(error: ReaderError, data: bytes | str) -> Unreadable:
    if error.encoding == "unicode":
        message = f"character {error.position + 1} is the control code U+{error.character:04X}."
        return Unreadable(None, message, "Remove it, or save the file as UTF-8.")
    line = data.count(b"\n", 0, error.position) + 1 if isinstance(data, bytes) else None
    return Unreadable(line, f"not {error.encoding.upper()} text.", "Save the file as UTF-8.")


def _not_yaml(error: MarkedYAMLError) -> Unreadable:
    line = error.problem_mark.line + 1
    context = f" {error.context}" if error.context else ""
    if context and error.context_mark and error.context_mark.line + 1 != line:
        context += f" that starts on line {error.context_mark.line + 1}"
    # The parser often trips a line or two after the cause.
    mark = error.problem_mark
    start = mark.buffer.count("\n", 0, mark.pointer)
    nearby = mark.buffer.split("\n")[max(start - 2, 0) : start + 1]
    for above, text in enumerate(reversed(nearby)):
        if said := invisible(text.partition("#")[0]):
            return Unreadable(line - above, *said)
        for pattern, message, suggestion in PASTED:
            if re.search(pattern, text):
                return Unreadable(line - above, message, suggestion)
    return Unreadable(
        line,
        f"not valid YAML or JSON: {error.problem}{context}.",
        "Check the indentation, colons, quotes and brackets here and just above.",
    )
