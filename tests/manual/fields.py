"""Tables of fields, from JSON Schemas as Pydantic writes them."""

import json
import re

from tests.manual.markdown import link, prose, table

WORDS = {"string": "text", "integer": "number", "boolean": "true or false", "object": "mapping"}
FORMATS = {"date-time": "time", "duration": "duration", "password": "**secret** text"}
# A validator supplies these, so that an export does not leave them out as defaults.
FILLED_IN = {("Pool", "roles"), ("Pool", "count")}
# A table of fewer rows is repeated where it recurs, which reads better than a link.
WORTH_A_LINK = 5


class Types:
    """Gives each object type that it meets one heading, and links to that from then on."""

    def __init__(self):
        self._headings, self._waiting, self._tables = {}, [], {}

    def name(self, schema, known, place):
        """`known` has the definitions. `place` is the heading of a type that is first met here."""
        if "$ref" in schema:
            return self._named(schema["$ref"].rpartition("/")[2], known, place)
        if isinstance(types := schema.get("type"), list):
            schema = {"anyOf": [schema | {"type": each} for each in types]}
        if union := schema.get("anyOf") or schema.get("oneOf"):
            if "90s" in schema.get("examples", ()):
                return "duration"
            names = [self.name(each, known, place) for each in union if each.get("type") != "null"]
            return " or ".join(dict.fromkeys(names))
        if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
            return ", ".join(f"`{each}`" for each in values)
        if schema.get("type") == "array":
            return f"list of {self.name(schema.get('items', {}), known, place)}"
        if isinstance(each := schema.get("additionalProperties"), dict) and each:
            return f"mapping to {self.name(each, known, place)}"
        kind = FORMATS.get(schema.get("format"))
        return (kind or WORDS.get(schema.get("type"), schema.get("type", "any"))) + _bounds(schema)

    def fields(self, heading, schema, known, prefix):
        """`prefix` is None to head each type by its own name, and not by where it is."""
        rows = [
            (
                f"`{name}`",
                self.name(part, known, None if prefix is None else f"{prefix}{name}"),
                "required" if _is_required(schema, name) else default(part, known),
                prose(part.get("description")),
            )
            for name, part in schema.get("properties", {}).items()
        ]
        # A link to a section is worded by where it stands, which makes no other field of it.
        rows = {re.sub(r"\[section.*?\]", "", str(row)): row for row in rows}
        within = [other for other, theirs in self._tables.items() if theirs <= rows.keys()]
        base = max(within, key=lambda other: len(self._tables[other]), default=None)
        own = [row for key, row in rows.items() if key not in self._tables.get(base, ())]
        if len(rows) >= WORTH_A_LINK:
            self._tables[heading] = set(rows)
        if base:
            yield f"It has the fields of {link(base)}{', and these:' if own else '.'}"
        yield self.layout(own)

    def layout(self, rows):
        return table(("Field", "Type", "Default", "Meaning"), rows)

    def met(self, level):
        """The sections of the types that have been met, and of those that they lead to."""
        while self._waiting:
            heading, schema, known, prefix = self._waiting.pop(0)
            later, self._waiting = self._waiting, []
            yield f"{'#' * level} {heading}"
            yield prose(schema.get("description"))
            yield from self.fields(heading, schema, known, prefix)
            self._waiting += later

    def _named(self, name, known, place):
        schema = known[name]
        if "properties" not in schema:
            is_endless = f'/{name}"' in json.dumps(schema)
            return "any" if is_endless else self.name(schema, known, place)
        key = json.dumps(schema, sort_keys=True)
        if key not in self._headings:
            self._headings[key] = f"`{place or name}`"
            self._waiting.append((self._headings[key], schema, known, place and f"{place}."))
        heading = self._headings[key]
        if place is None:
            return link(heading, heading.strip("`"))
        return link(heading, "section" if heading == f"`{place}`" else f"section like {heading}")


def default(schema, known):
    value = _beyond_its_own(schema.get("default"), schema, known)
    if value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _beyond_its_own(value, schema, known):
    """Of a section's default, only what its parent sets: its own table has the rest."""
    schema = next((each for each in schema.get("anyOf", ()) if "$ref" in each), schema)
    schema = known.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if isinstance(value, list):
        return [_beyond_its_own(each, schema.get("items", {}), known) for each in value]
    if not (isinstance(value, dict) and (parts := schema.get("properties"))):
        return value
    return {
        key: each
        for key, each in value.items()
        if each not in (None, [], {}, parts.get(key, {}).get("default"))
    }


def _is_required(schema, name):
    return name in schema.get("required", ()) and (schema.get("title"), name) not in FILLED_IN


def _bounds(schema):
    least, most = (
        f"{schema[end]:.15g}" if end in schema else None for end in ("minimum", "maximum")
    )
    return f", {least} to {most}" if least and most else ""
