"""Pydantic's errors, said in the words of someone who writes YAML."""

import re

from pydantic_core import ErrorDetails

from boatyard.errors import listing
from boatyard.spec.problems import Invalid, Problem, nearest, quoted

EXAMPLES = {
    "apiVersion": "boatyard/v1",
    "kind": "Cluster",
    "metadata": "{name: demo}",
    "spec": "{provider: local, ...}",
    "name": "demo",
    "provider": "local",
    "pools": "[{name: workers, roles: [worker], count: 3}]",
    "roles": "[worker]",
    "count": "3",
    "machine": "{driver: local}",
    "driver": "local",
    "labels": "{env: staging}",
    "taints": "[{key: dedicated, value: gpu, effect: NoSchedule}]",
    "key": "dedicated",
    "effect": "NoSchedule",
    "podSelector": "app=web",
}
# By the first word of an error's type: what was expected, and how to write it.
SHAPES = {
    "int": ("a whole number", "Write it in digits."),
    "bool": ("true or false", "Write one of the two."),
    "string": ("text", "Write a single value, in quotes if it has brackets."),
    "list": ("a list", "Start each item with '- '."),
    "dict": ("a mapping", "Write indented `key: value` lines."),
    "model": ("a mapping", "Write indented `key: value` lines."),
}


def problem_from(error: ErrorDetails) -> Problem:
    path = tuple(step for step in error["loc"] if step != "[key]")
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    key = next((step for step in reversed(path) if isinstance(step, str)), "")
    example = f"`{key}: {EXAMPLES[key]}`" if key in EXAMPLES else None
    like = example and f"Write it like {example}."

    if isinstance(cause := context.get("error"), Invalid):
        return cause.at(path)
    if kind == "missing":
        return Problem(path, "missing.", f"Add it, like {example}." if example else "Add it.")
    if kind in ("enum", "literal_error"):
        choices = re.findall(r"'(.+?)'", context["expected"])
        close = nearest(value, choices) if isinstance(value, str) and len(choices) > 1 else None
        hint = f"Did you mean '{close}'?" if close else f"Valid values: {listing(choices)}."
        return Problem(path, f"{_shown(value)} is not valid here.", hint)
    if kind == "too_short":
        return Problem(path, "the list is empty.", like or "Add an item.")
    if "max_length" in context:
        hint = f"Use at most {context['max_length']} characters."
        return Problem(path, f"{_shown(value)} is too long.", hint)
    if "ge" in context:
        return Problem(path, f"{_shown(value)} is too small.", f"Use {context['ge']} or more.")
    if "le" in context:
        return Problem(path, f"{_shown(value)} is too large.", f"Use {context['le']} or less.")
    if shape := SHAPES.get(kind.partition("_")[0]):
        return Problem(path, f"expected {shape[0]}, not {_shown(value)}.", like or shape[1])
    return Problem(path, error["msg"], like or "See `boatyard schema`.")


def _shown(value: object) -> str:
    if value is None:
        return "an empty value"
    if isinstance(value, list):
        return "a list"
    return "a mapping" if isinstance(value, dict) else quoted(value)
