"""A world's file, to which each change is appended, so that one costs the same in any world.

A line is the whole state, or has `since` and says what changed. Each process remembers how far it
has read. Nothing is synced, since a world need only outlive a process.
"""

import contextlib
import fcntl
import json
import os
import uuid
from collections import UserDict
from typing import NamedTuple

EMPTY = {"machines": {}, "nodes": {}, "members": [], "data": {}, "calls": [], "faults": {}}
TABLES = ("machines", "nodes")


class Bookmark(NamedTuple):
    state: dict = EMPTY
    offset: int = 0
    line: bytes = b""
    """The last that was read. If it is no longer at the offset, the file has been replaced."""


_bookmarks = {}


def copy(value):
    return json.loads(json.dumps(value))


class Draft(UserDict):
    """A table whose entries are copied only once they are looked at."""

    def __init__(self, table=()):
        self.data, self._original = dict(table), table

    def __getitem__(self, name):
        if name in self._original and self.data[name] is self._original[name]:
            self.data[name] = copy(self.data[name])
        return self.data[name]


def latest(path):
    """Shared by all callers, so none may change it."""
    state, offset, last = _bookmarks.get(path, Bookmark())
    try:
        with path.open("rb") as file:
            file.seek(offset)
            if file.read(len(last)) != last:
                state, offset, last = Bookmark()
                file.seek(0)
            position, lines = file.tell(), file.read().split(b"\n")
    except FileNotFoundError:
        return EMPTY
    for line in lines:
        # One that does not parse is still being written, or its writer was killed.
        with contextlib.suppress(ValueError):
            if line:
                state, offset, last = _after(state, json.loads(line)), position, line
        position += len(line) + 1
    _bookmarks[path] = Bookmark(state, offset, last)
    return state


@contextlib.contextmanager
def rewriting(path):
    with _appending(path) as append:
        yield (state := copy(latest(path)))
        append(state)


@contextlib.contextmanager
def amending(path):
    """The block may change anything, but only add to `calls`."""
    with _appending(path) as append:
        before = latest(path)
        state = copy(_rest(before)) | {name: Draft(before[name]) for name in TABLES}
        state["calls"] = list(before["calls"])
        yield state
        since = {name: _changes(before[name], state[name]) for name in TABLES}
        since |= {"calls": state["calls"][len(before["calls"]) :], "id": uuid.uuid4().hex}
        append(_rest(state) | {"since": since})


@contextlib.contextmanager
def _appending(path):
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield lambda entry: os.write(descriptor, f"\n{json.dumps(entry)}".encode())
    finally:
        os.close(descriptor)


def _rest(state):
    return {name: value for name, value in state.items() if name not in (*TABLES, "calls")}


def _changes(before, table):
    after = table.data if isinstance(table, Draft) else table
    changed = {name: entry for name, entry in after.items() if entry is not before.get(name)}
    return changed | dict.fromkeys(before.keys() - after.keys())


def _after(state, entry):
    if (since := entry.pop("since", None)) is None:
        return entry
    for name in TABLES:
        entry[name] = state[name] | since[name]
        for gone in (key for key, value in since[name].items() if value is None):
            del entry[name][gone]
    return entry | {"calls": state["calls"] + since["calls"]}
