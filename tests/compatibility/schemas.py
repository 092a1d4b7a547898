"""What one JSON Schema breaks of another's promises.

It knows the keywords that Pydantic and our own schema use. Where it cannot tell whether a change is
harmless, as with most patterns, it calls it a break.
"""

import json
import re
from itertools import zip_longest

# Each limit, and which of two values lets more through.
FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LIMITS = dict.fromkeys(FLOORS, min) | dict.fromkeys(CEILINGS, max)
TYPES = ("object", "array", "string", "number", "boolean", "null")
TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


class Comparison:
    """Of two documents, in which references are looked up."""

    def __init__(self, old_root, new_root):
        self._old_root, self._new_root, self._known = old_root, new_root, {}

    def breaks(self, old, new, where=""):
        return [f"{where}{path}: {what}".lstrip(".") for path, what in self._between(old, new)]

    def _between(self, old, new):
        key = json.dumps([old, new], sort_keys=True)
        if key not in self._known:
            # A schema that contains itself breaks nothing more the second time round.
            self._known[key] = []
            shapes = _shapes(old, self._old_root), _shapes(new, self._new_root)
            self._known[key] = list(dict.fromkeys(self._compare(*shapes)))
        return self._known[key]

    def _below(self, step, old, new):
        return [(step + path, what) for path, what in self._between(old, new)]

    def _parts(self, old, new):
        for name, part in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self._below(f".{name}", part, new["properties"][name])
            else:
                yield f".{name}", "is gone"
        for pattern, part in old.get("patternProperties", {}).items():
            if pattern in new.get("patternProperties", {}):
                yield from self._below(".*", part, new["patternProperties"][pattern])
            else:
                yield ".*", f"no longer has the names that match {pattern}"
        if old["type"] == "array":
            places = zip_longest(*(e.get("prefixItems", ()) for e in (old, new)), fillvalue=True)
            for place, parts in enumerate(places):
                yield from self._below(f"[{place}]", *parts)
            yield from self._below("[]", old.get("items", True), new.get("items", True))


class Inputs(Comparison):
    """All that the old schema took must be taken, and mean the same."""

    def _compare(self, olds, news):
        for old in olds:
            tries = [list(self._narrowed(old, new)) for new in news if _within(old, new)]
            yield from min(tries, key=len, default=[("", f"no longer takes {old['type']}")])

    def _narrowed(self, old, new):
        if "default" in old and old["default"] != new.get("default"):
            yield "", f"its default was {old['default']!r}, and is {new.get('default')!r}"
        if "enum" in new and "enum" not in old:
            yield "", f"takes only {new['enum']}"
        elif "enum" in new:
            yield from (("", f"no longer takes {v!r}") for v in old["enum"] if v not in new["enum"])
        for limit, looser in LIMITS.items():
            if limit in new and (limit not in old or looser(old[limit], new[limit]) != new[limit]):
                yield "", f"has a tighter {limit}, {new[limit]}"
        if "pattern" in new and not _words(old.get("pattern", "")) <= _words(new["pattern"]):
            yield "", f"must now match {new['pattern']}"
        if new.get("format") not in (None, old.get("format")):
            yield "", f"must now be a {new['format']}"
        yield from self._parts(old, new)
        if old["type"] == "object":
            yield from self._narrowed_object(old, new)

    def _narrowed_object(self, old, new):
        for name in sorted({*new.get("required", ())} - {*old.get("required", ())}):
            yield f".{name}", "is now required"
        others = (each.get("additionalProperties", True) for each in (old, new))
        yield from self._below(".*", *others)
        names = ({"type": "string"} | each.get("propertyNames", {}) for each in (old, new))
        yield from self._below("(names)", *names)
        for condition, rule in old.get("cases", {}).items():
            if condition in new.get("cases", {}):
                yield from self._below(f"({condition})", rule, new["cases"][condition])
            else:
                yield f"({condition})", "is gone"


class Outputs(Comparison):
    """All that the old schema promised must still come. There may be more fields and values."""

    def _compare(self, olds, news):
        for new in news:
            tries = [list(self._withheld(old, new)) for old in olds if _within(new, old)]
            yield from min(tries, key=len, default=[("", f"may now be {new['type']}")])

    def _withheld(self, old, new):
        yield from self._parts(old, new)
        optional = {*new.get("properties", ())} - {*new.get("required", ())}
        for name in sorted(optional & {*old.get("required", ())}):
            yield f".{name}", "may now be absent"
        if "enum" in old and "enum" in new:
            yield from (("", f"is never {v!r}") for v in old["enum"] if v not in new["enum"])
        if old["type"] == "object" and isinstance(old.get("additionalProperties"), dict):
            others = (each.get("additionalProperties", True) for each in (old, new))
            yield from self._below(".*", *others)


def _within(narrow, wide):
    return narrow["type"] == wide["type"] or (narrow["type"], wide["type"]) == ("integer", "number")


def _words(pattern):
    """A pattern that lists whole words may gain more."""
    listed = re.fullmatch(r"\^\(([^()]*)\)\$", pattern)
    return set(listed[1].split("|")) if listed else {pattern}


def _shapes(schema, root):
    """The alternatives of a schema: each has one type, no union or reference, and its `cases`."""
    if isinstance(schema, bool):
        return _shapes({}, root) if schema else []
    rest = dict(schema)
    if "$ref" in rest:
        target = root
        for step in rest.pop("$ref").split("/")[1:]:
            target = target[step]
        return _shapes(_merged(target, rest), root)
    if "allOf" in rest:
        first, *others = rest.pop("allOf")
        return _shapes(_merged(first, rest | ({"allOf": others} if others else {})), root)
    if "if" in rest:
        case = {"cases": {_condition(rest.pop("if")): rest.pop("then")}}
        return _shapes(_merged(_merged(rest.pop("else", {}), case), rest), root)
    if union := rest.pop("anyOf", None) or rest.pop("oneOf", None):
        return [shape for each in union for shape in _shapes(_merged(each, rest), root)]
    if "const" in rest:
        rest["enum"] = [rest.pop("const")]
    types = rest.get("type") or sorted({TYPE_OF[type(v)] for v in rest.get("enum", ())}) or TYPES
    return [rest | {"type": each} for each in ([types] if isinstance(types, str) else types)]


def _merged(inner, outer):
    both = inner | outer
    for key in inner.keys() & outer.keys() & {"required", "allOf"}:
        both[key] = inner[key] + outer[key]
    for key in inner.keys() & outer.keys() & {"properties", "cases"}:
        both[key] = inner[key] | outer[key]
    return both


def _condition(test):
    """As `provider=eks`, from a pattern that takes the word in any letter case."""
    said = [
        name + "=" + re.sub(r"\[.(.)]", r"\1", part["pattern"]).strip("^()$")
        for name, part in test.get("properties", {}).items()
    ]
    return ", ".join(said or test["required"])
