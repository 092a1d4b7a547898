"""A node's settings as flat names and values, so that live ones compare with a spec's."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from boatyard.errors import listing
from boatyard.model.plan import Finding

View = dict[str, str]
SPARE = "spare"
"""The value of a name that a spec may add at no cost, such as one more for a certificate."""
DIFFERS = "settings-differ"
MOST_NAMED = 20


def word(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def flat(name: str, value: Any) -> View:
    if not isinstance(value, dict):
        return {name: word(value)}
    return {k: v for key, part in value.items() for k, v in flat(f"{name}.{key}", part).items()}


def pruned(value: Any, *nothing: Any) -> Any:
    """Without the keys that hold nothing. False and 0 are something, unless they are named."""
    if not isinstance(value, dict):
        return value
    empty = ["null", "", "{}", "[]", *map(word, nothing)]
    parts = {key: pruned(part, *nothing) for key, part in value.items()}
    return {key: part for key, part in parts.items() if word(part) not in empty}


def of_environment(name: str, variables: Mapping[str, str]) -> View:
    view: View = {}
    for key, value in variables.items():
        if key.upper() == "NO_PROXY":
            view |= {f"{name} NO_PROXY {each.strip()}": SPARE for each in value.split(",") if each}
        elif value:
            view[f"{name} {key.upper() if key.upper().endswith('_PROXY') else key}"] = value
    return view


def findings(node: str, live: View, wanted: View, fixed: Sequence[str]) -> Iterator[Finding]:
    """By name alone, since a value may be a secret."""
    added = [name for name in wanted if name not in live and wanted[name] != SPARE]
    other = [name for name in live if wanted.get(name, live[name]) != live[name]]
    lost = [name for name in live if name not in wanted]
    if stuck := sorted(name for name in (*added, *other, *lost) if name in fixed):
        yield Finding(
            id="fixed-setting",
            evidence=f"On {node}, the spec is wrong about what cannot change: {listing(stuck)}.",
            remedy="Write what `boatyard adopt --discover` gives.",
        )
    kinds = {"lacks": lost, "has other values for": other, "adds": added}
    said = [
        f"{verb} {listing(sorted(free), MOST_NAMED)}"
        for verb, names in kinds.items()
        if (free := set(names) - set(fixed))
    ]
    if said:
        yield Finding(
            id=DIFFERS,
            evidence=f"Against {node} as it runs, the spec {'; '.join(said)}.",
            remedy="Write what `boatyard adopt --discover` gives, or the next apply rolls the "
            "node to the spec.",
            waivable=True,
        )
