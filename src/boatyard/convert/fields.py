"""The parts of a source file, each of which must be accounted for.

Reading a field accounts for nothing. It counts once it has reached the finished spec, or has been
heeded or given up by name. Whatever is left at the end is listed.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from boatyard.convert.notes import Kind, Lacking, Note, Unconvertible
from boatyard.manifests.scalars import meaning
from boatyard.spec.document import Node, lossless_meaning
from boatyard.spec.problems import Fault, KeyPath, Problem
from boatyard.spec.syntax import invisible


@dataclass
class Ledger:
    roots: list["Field"] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    """Texts that are known to be secret, wherever they turn up."""

    def add(self, node: Node, file: str, path: KeyPath = (), line: int | None = None) -> "Field":
        def built(node: Node, path: KeyPath) -> Field:
            value = node.value
            if isinstance(value, dict):
                value = {key: built(each, (*path, key)) for key, each in value.items()}
            elif isinstance(value, list):
                value = [built(each, (*path, index)) for index, each in enumerate(value)]
            return Field(self, file, line or node.line, path, value, node.is_bare)

        self.roots.append(built(node, path))
        return self.roots[-1]


@dataclass(frozen=True)
class Derived:
    """A value for the spec that stands for some fields."""

    value: Any
    sources: tuple["Field", ...] = ()
    anchor: "Field | None" = None
    """Where to point if a part of it has no source."""
    expression: str = ""
    """What a class's template says in its place."""


@dataclass(eq=False)
class Field:
    ledger: Ledger = field(repr=False)
    file: str
    line: int
    path: KeyPath
    value: Any = field(default=None, repr=False)
    """Text, None, a list of fields or a dict of fields."""
    is_bare: bool = False
    is_accounted: bool = False
    is_lost: bool = False
    expression: str = ""
    """In a class, the variable that gives it."""

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, dotted: str) -> "Field":
        found = self
        for key in dotted.split("."):
            found = found.key(key)
        return found

    def key(self, name: str) -> "Field":
        entries = self.entries
        return entries[name] if name in entries else self.absent(name)

    def absent(self, *keys: str) -> "Field":
        return Field(self.ledger, self.file, self.line, (*self.path, *keys))

    def holding(self, value: Any) -> "Field":
        """The same place with other content. What the two share is accounted for once."""
        return replace(self, value=value, expression="")

    @property
    def entries(self) -> dict[str, "Field"]:
        if self and not isinstance(self.value, dict):
            raise self.wrong("expected a mapping.", "Write indented `key: value` lines.")
        return self.value or {}

    @property
    def items(self) -> list["Field"]:
        """A lone value counts as a list of one."""
        if self and isinstance(self.value, dict):
            raise self.wrong("expected a list.", "Start each item with '- '.")
        return [each for each in (self.value if isinstance(self.value, list) else [self]) if each]

    @property
    def text(self) -> str:
        if self and not isinstance(self.value, str):
            raise self.wrong("expected text.", "Write a single value.")
        return str(self.value or "").strip()

    @property
    def word(self) -> str:
        return self.text.lower()

    @property
    def words(self) -> list[str]:
        """Of a list, or of text with commas."""
        parts = (part.strip() for each in self.items for part in each.text.split(","))
        return [part for part in parts if part]

    @property
    def on(self) -> bool:
        if not isinstance(meant := meaning(self.word or "false"), bool):
            raise self.wrong("expected true or false.", "Write one of the two.")
        return meant

    @property
    def off(self) -> bool:
        return bool(self) and not self.on

    def number(self, default: int = 0) -> int:
        if self and not re.fullmatch(r"[-+]?[0-9]{1,12}(\.0+)?", self.text):
            raise self.wrong("expected a whole number.", "Write it in digits.")
        return int(self.text.partition(".")[0]) if self else default

    def data(self) -> Any:
        if isinstance(self.value, dict):
            return {key: each.data() for key, each in self.value.items()}
        if isinstance(self.value, list):
            return [each.data() for each in self.value]
        return lossless_meaning(self.value) if self.is_bare and self.value else self.value

    @property
    def children(self) -> list["Field"]:
        held = self.value
        return list(held.values()) if isinstance(held, dict) else held if type(held) is list else []

    def leaves(self) -> Iterator["Field"]:
        """The values in it that say something."""
        if self and isinstance(self.value, str):
            yield self
        for child in self.children:
            yield from child.leaves()

    def becomes(self, value: Any, *others: "Field") -> Derived:
        return Derived(value, (self, *others))

    def through(self, translate: Callable[[str], Any]) -> Derived | None:
        return self.becomes(translate(self.text)) if self else None

    def anchors(self, value: Any) -> Derived:
        return Derived(value, anchor=self)

    def heed(self) -> "Field":
        """For a field that steers the conversion, or asks for what Boatyard does anyway."""
        for leaf in self.leaves():
            leaf.is_accounted = True
        return self

    def heed_if(self, *usual: object) -> bool:
        is_usual = isinstance(self.value, str) and self.word in [str(e).lower() for e in usual]
        if is_usual:
            self.heed()
        return is_usual

    def lose(self, why: str) -> None:
        if any(self.leaves()):
            self.note(Kind.LOST, why)
        for leaf in self.leaves():
            leaf.is_accounted = leaf.is_lost = True

    def warn(self, message: str) -> None:
        self.note(Kind.WARNING, message)

    def note(self, kind: Kind, message: str) -> None:
        self.ledger.notes.append(Note(kind, self.file, self.line, self.path, message))

    def fault(self, message: str, advice: str) -> Fault:
        return Fault(self.file, self.line, Problem(self.path, message, advice))

    def wrong(self, message: str, advice: str) -> Unconvertible:
        if self.expression:
            advice = "Its value is needed to convert the class, so give the variable a default."
        elif isinstance(self.value, str) and (unseen := invisible(self.value)):
            message, advice = f"{message.removesuffix('.')}, and {unseen[0]}", unseen[1]
        return Unconvertible(self.fault(message, advice))

    def lacking(self, feature: str, advice: str) -> Lacking:
        return Lacking(self.fault(f"Boatyard has no {feature}.", advice))

    def required(self) -> "Field":
        if not self:
            raise self.wrong("missing.", "Add it.")
        return self

    def leftovers(self) -> Iterator["Field"]:
        """Each value that is not accounted for; but a whole list or document as one."""
        marks = {leaf.is_accounted for leaf in self.leaves()}
        if marks == {False} and not (self.path and isinstance(self.value, dict)):
            yield self
        elif False in marks:
            for child in self.children:
                yield from child.leftovers()


def picked(source: Field, names: str) -> dict[str, Any]:
    """For `names` such as "region size=disk.sizeGb": ours, and theirs where that differs."""
    pairs = (name.partition("=") for name in names.split())
    return {ours: source[theirs or ours] for ours, _, theirs in pairs}
