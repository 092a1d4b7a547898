"""Gathers a credential's fields from options, files, variables and the keyboard.

No error quotes what was given, not even a path or a variable's name: `--from-env key=$SECRET`
is an easy slip.
"""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from boatyard.errors import BadInput, listing
from boatyard.starter.cli.connection import Json
from boatyard.starter.cli.credential_file import parse
from boatyard.starter.cli.output import say

MOST_BYTES = 256 * 1024
WORKER_IDENTITY = "useWorkerIdentity"


@dataclass(frozen=True, repr=False)
class Sources:
    file: str | None
    settings: Sequence[str]
    files: Sequence[str]
    variables: Sequence[str]
    worker_identity: bool
    unset: Sequence[str] = ()

    def gather(self, kind: Json) -> dict[str, Any]:
        """An option outranks the file. None stands for a field that is to be unset."""
        paths = [self.file, *(each.partition("=")[2] for each in self.files)]
        if paths.count("-") > 1:
            raise BadInput("Standard input can be read only once. Give a file for the others.")
        known = {each["key"]: each for each in kind["fields"]}
        options: dict[str, Any] = {}
        for key, value in self._options(kind["name"], known):
            if key in options:
                raise BadInput(f"{_shown(key, known)} is given twice. Keep one.")
            options[key] = value
        if self.file is None:
            return options
        return parse(read_text(self.file, "The file given with -f")) | options

    def _options(self, type_name: str, known: dict[str, Json]) -> Iterator[tuple[str, Any]]:
        for key, value in _pairs("--set", "VALUE", self.settings):
            if key in known and known[key]["secret"]:
                raise BadInput(
                    f"{key} is a secret, and other users and your shell's history can see "
                    "arguments. Give it with --from-env, --from-file or -f, and replace it at the "
                    "cloud if this one was real."
                )
            yield key, value
        for key, path in _pairs("--from-file", "PATH", self.files):
            yield key, _value_in(path, f"The file for {_shown(key, known)}")
        for key, variable in _pairs("--from-env", "VARIABLE", self.variables):
            if not (value := os.environ.get(variable, "").strip()):
                raise BadInput(
                    f"The variable for {_shown(key, known)} is empty or not set. "
                    "Export it, and give its name without a $."
                )
            yield key, value
        if self.worker_identity:
            if WORKER_IDENTITY not in known:
                raise BadInput(
                    f"A credential of type {type_name} cannot use the worker's identity. "
                    f"Its fields are: {listing(known)}."
                )
            yield WORKER_IDENTITY, "true"
        for key in self.unset:
            yield key, None


def ask_for_the_rest(kind: Json, given: dict[str, Any]) -> dict[str, Any]:
    """At a terminal. Nothing is echoed, since a secret may be pasted at the wrong question."""
    known = {each["key"]: each for each in kind["fields"]}
    if not sys.stdin.isatty() or not given.keys() <= known.keys():
        return given
    values = dict(given)
    is_keyless = str(given.get(WORKER_IDENTITY)).lower() in ("true", "yes", "on", "1")
    for key, each in known.items():
        if not values.get(key) and (each["required"] or (each["usual"] and not is_keyless)):
            values[key] = _ask(each)
    return values


def _ask(wanted: Json) -> str | None:
    key = wanted["key"]
    say(" ".join((wanted["description"] or "").split()), aside=True)
    answer: str = typer.prompt(
        f"{key} (hidden; @FILE reads a file{'' if wanted['required'] else '; Enter skips'})",
        default=None if wanted["required"] else "",
        show_default=False,
        hide_input=True,
        err=True,
    ).strip()
    if answer.startswith("@"):
        return _value_in(answer[1:], f"The file for {key}")
    return answer or None


def _pairs(option: str, what: str, given: Sequence[str]) -> Iterator[tuple[str, str]]:
    for text in given:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise BadInput(f"{option} takes KEY={what}, with neither side empty.")
        yield key, value


def _shown(key: str, known: dict[str, Json]) -> str:
    return key if key in known else "a field that the type does not have"


def _value_in(path: str, what: str) -> str:
    if not (text := read_text(path, what).strip()):
        raise BadInput(f"{what} is empty.")
    # PEM wants its last line ended, and a one-line secret must not be.
    return f"{text}\n" if "\n" in text else text


def read_text(path: str, what: str) -> str:
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MOST_BYTES + 1)
        else:
            # No shell expands the ~ in KEY=~/path.
            with Path(os.path.expanduser(path)).open("rb") as opened:  # noqa: PTH111
                data = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{what} cannot be read: {error.strerror}. Check its path.") from None
    if len(data) > MOST_BYTES:
        raise BadInput(f"{what} is larger than {MOST_BYTES >> 10} KiB. Check its path.")
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise BadInput(f"{what} is not text. Save it as UTF-8.") from None
