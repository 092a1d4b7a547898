"""The content of the files, folders and standard input that `-f` names."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from boatyard.errors import listing
from boatyard.spec.layout import FOLDERS
from boatyard.spec.problems import Fault, Problem

MOST_BYTES = 1024 * 1024
SUFFIXES = (".yaml", ".yml", ".json")
STDIN = "<stdin>"


class File(NamedTuple):
    name: str
    data: bytes | str


def files(paths: Iterable[str | Path]) -> Iterator[File | Fault]:
    """In the order given, and each file once."""
    seen: set[str] = set()
    for path in paths:
        yield from _at(path, seen)


def within_limit(name: str, data: bytes | str) -> File | Fault:
    if len(data) > MOST_BYTES:
        return refusal(name, f"larger than {MOST_BYTES >> 20} MiB.", "Split it into several files.")
    return File(name, data)


def refusal(name: str, message: str, suggestion: str) -> Fault:
    return Fault(name, None, Problem((), message, suggestion))


def _at(given: str | Path, seen: set[str]) -> Iterator[File | Fault]:
    path = Path(given)
    try:
        if given == "-":
            yield within_limit(STDIN, sys.stdin.buffer.read(MOST_BYTES + 1))
        elif given == "":  # An unset shell variable, which Path takes for the current folder.
            yield refusal("''", "the path is empty.", "Name a file or a folder.")
        elif path.is_dir():
            yield from _in_folder(path, seen)
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            with path.open("rb") as file:
                data = file.read(MOST_BYTES + 1)
            yield within_limit(str(given), data)
    except OSError as error:
        check = "permissions" if isinstance(error, PermissionError) else "path"
        yield refusal(str(given), f"cannot be read: {error.strerror}.", f"Check its {check}.")


def _in_folder(folder: Path, seen: set[str]) -> Iterator[File | Fault]:
    places = [folder, *(folder / name for name in FOLDERS if (folder / name).is_dir())]
    found = [
        path
        for place in places
        for path in sorted(place.iterdir())
        if path.suffix.lower() in SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    if not found:
        advice = f"Subfolders are not read, except {listing(FOLDERS)}. Name each other one."
        yield refusal(str(folder), "the folder has no .yaml, .yml or .json file.", advice)
    for path in found:
        yield from _at(path, seen)
