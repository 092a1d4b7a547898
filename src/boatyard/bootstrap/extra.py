"""What a user adds to bootstrap data, and how it is merged without losing any of it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from boatyard.errors import BadInput
from boatyard.spec.bootstrap import Format, Rendering

Tree = dict[str, Any]
MOST_VALUES, DEEPEST = 100_000, 50
TAKES = {
    Format.CLOUD_INIT: "a cloud-config that begins with #cloud-config",
    Format.IGNITION: "Ignition's JSON, or Butane with a `variant`",
    Format.SCRIPT: "nothing else",
}


class Kind(StrEnum):
    SCRIPT = "script"
    CLOUD_CONFIG = "cloud-config"
    IGNITION = "ignition"
    BUTANE = "butane"


@dataclass(frozen=True)
class Extra:
    kind: Kind
    text: str = field(repr=False)
    tree: Tree = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, settings: Rendering) -> Self | None:
        text = (settings.extra or "").removeprefix("\ufeff").lstrip()
        if not text:
            return None
        if text.startswith("#!"):
            return cls(Kind.SCRIPT, text.replace("\r\n", "\n"))
        if settings.format is Format.CLOUD_INIT and text.split()[0] == "#cloud-config":
            return cls(Kind.CLOUD_CONFIG, text, _mapping(text))
        if settings.format is Format.IGNITION:
            tree = _mapping(text)
            if "variant" in tree:
                return cls(Kind.BUTANE, text)
            if text.startswith("{") and "ignition" in tree:
                return cls(Kind.IGNITION, text, tree)
        raise BadInput(
            f"The extra bootstrap data does not suit the format {settings.format}, which takes a "
            f"script that begins with #!, or {TAKES[settings.format]}."
        )


def yaml() -> YAML:
    """Of version 1.1, as cloud-init reads it: `no` is false, and 0644 is octal."""
    dialect = YAML(typ="safe", pure=True)
    dialect.version = (1, 1)
    return dialect


class _AsCloudInitReads(VersionedResolver):
    """Its parser leaves as text some words that YAML 1.1 makes booleans and numbers of."""

    TEXT = re.compile(r"[yYnN]|[-+]_.*|[-+]?([\d_]+[eE][-+]?|[\d_]*\.[\d_]*[eE])\d+")

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and self.TEXT.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)


def merged(ours: Any, theirs: Any, path: str = "") -> Any:
    """Their items come first in a list. Two values for one key are refused."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        both = {k: merged(ours[k], theirs[k], f"{path}.{k}") for k in ours if k in theirs}
        return ours | theirs | both
    if isinstance(ours, list) and isinstance(theirs, list):
        return [*theirs, *(each for each in ours if each not in theirs)]
    if theirs is None or ours == theirs:
        return ours
    if isinstance(ours, list | dict):
        shape = "list" if isinstance(ours, list) else "mapping"
        raise BadInput(f"In the extra bootstrap data, make {path[1:]} a {shape}.")
    raise clash(path[1:])


def keep_apart(noun: str, key: str, ours: Iterable[Any], theirs: Any) -> None:
    """Of two items with one key, the machine would heed only one."""
    taken = [each[key] for each in ours if isinstance(each, dict)]
    for each in theirs if isinstance(theirs, list) else ():
        if (name := each.get(key) if isinstance(each, dict) else each) in taken:
            raise clash(f"the {noun} {name}")


def clash(what: str) -> BadInput:
    return BadInput(f"The extra bootstrap data sets {what}, which Boatyard sets too. Remove it.")


def _mapping(text: str) -> Tree:
    reader = yaml()
    reader.Resolver = _AsCloudInitReads
    try:
        tree = json.loads(text, object_pairs_hook=_once) if text[0] == "{" else reader.load(text)
    except (YAMLError, ValueError, TypeError, LookupError, RecursionError) as error:
        # Not the parser's message, which quotes the text.
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else getattr(error, "lineno", None)
        raise BadInput(
            f"The extra bootstrap data cannot be read{f' at its line {line}' if line else ''}. "
            "Check its syntax, and that no key is given twice."
        ) from None
    if not isinstance(tree, dict | None):
        raise BadInput("The extra bootstrap data is not a mapping. Give it keys.")
    _require_modest(tree)
    return tree or {}


def _once(pairs: list[tuple[str, Any]]) -> Tree:
    if len(tree := dict(pairs)) < len(pairs):
        raise ValueError
    return tree


def _require_modest(tree: Any) -> None:
    """A few lines of aliases can stand for any number of values."""
    level, count = [tree], 0
    for _ in range(DEEPEST):
        nests = [each for each in level if isinstance(each, dict | list)]
        if (count := count + sum(map(len, nests))) > MOST_VALUES:
            break
        level = [v for each in nests for v in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise BadInput("The extra bootstrap data nests too deeply or holds too much. Simplify it.")
