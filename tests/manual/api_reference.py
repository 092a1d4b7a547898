"""Every route and its models, from the OpenAPI document."""

from boatyard.model.requests import Request
from tests.access.routes import ANYONE, PERSON, ROUTES, SIGNED_IN
from tests.compatibility.surface import openapi
from tests.manual.fields import Types
from tests.manual.markdown import prose, table

IN_THE_SPEC = {
    "Cluster": "cluster",
    "ClusterSpec": "spec",
    "SnapshotPlace": "specsnapshots",
    "Placement": "specsystemcomponentsplacement",
}
NEEDS = {ANYONE: "no token", SIGNED_IN: "any token", PERSON: "a person who signed in"}


class Models(Types):
    def name(self, schema, known, place):
        if (name := schema.get("$ref", "").rpartition("/")[2]) in IN_THE_SPEC:
            return f"[{name}](spec.md#{IN_THE_SPEC[name]})"
        return super().name(schema, known, place)

    def layout(self, rows):
        """A table only if that has something to explain in most rows."""
        if 2 * sum(bool(meaning) for *_, meaning in rows) > len(rows):
            return super().layout(rows)
        names = (f"{name} ({', '.join(filter(None, facts))})" for name, *facts, _ in rows)
        notes = (f"- {name}: {meaning}" for name, *_, meaning in rows if meaning)
        return "\n\n".join(filter(None, [", ".join(names), "\n".join(notes)]))


def blocks():
    document, types, by_tag = openapi(), Models(), {}
    known = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            row = (
                f"`{method.upper()} {path}`",
                prose(route.get("description")),
                _needs(route),
                ", ".join(_takes(route, types, known)),
                ", ".join(_gives(route, types, known)),
            )
            by_tag.setdefault(route["tags"][0], []).append(row)
    yield "# Routes"
    yield (
        "[The API](../api.md) says how errors, pages and keys work. A running server has all of "
        "this at `/openapi.json`. Needs is the least [role](../teams.md#roles) in the project, or "
        "an administrator of the installation. Where there are several, the request decides."
    )
    for tag, rows in by_tag.items():
        yield f"## {tag.capitalize()}"
        yield table(("Route", "What it does", "Needs", "Takes", "Gives"), rows)
    yield "## Models"
    yield "### Any operation"
    yield from types.fields("Any operation", Request.model_json_schema(), known, None)
    yield from types.met(3)


def _needs(route):
    calls = ROUTES[route["operationId"]]
    needs = dict.fromkeys(each.needs for each in (calls if isinstance(calls, list) else [calls]))
    return " or ".join(NEEDS.get(each, each) for each in needs)


def _takes(route, types, known):
    for parameter in route.get("parameters", ()):
        if parameter["in"] != "path":
            yield f"`{'?' * (parameter['in'] == 'query')}{parameter['name']}`"
    yield from _bodies(route.get("requestBody", {}), types, known)


def _gives(route, types, known):
    for status, answer in route["responses"].items():
        if status < "400":
            yield from _bodies(answer, types, known)


def _bodies(message, types, known):
    for media, each in message.get("content", {}).items():
        is_json = media == "application/json"
        yield types.name(each["schema"], known, None) if is_json else f"`{media}`"
