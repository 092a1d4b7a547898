"""What a new surface breaks of an old one. Anything optional may be added."""

from tests.compatibility.schemas import Inputs, Outputs

FIXED = ("is", "takes", "position", "default", "value", "variable")


def in_tree(old, new, where=""):
    found = [
        f"{where}: its `{fact}` was {old[fact]!r}, and is {new.get(fact)!r}"
        for fact in FIXED
        if fact in old and old[fact] != new.get(fact)
    ]
    if old.get("required") is False and "default" in new.keys() - old.keys():
        found.append(f"{where}: its `default` was None, and is {new['default']!r}")
    if "choices" in new:
        lost = [each for each in old.get("choices", ["any text"]) if each not in new["choices"]]
        found += [f"{where}: no longer takes {each}" for each in lost]
    olds, news = old.get("has", {}), new.get("has", {})
    for name in olds | news:
        here = f"{where} {name}".strip()
        if name not in news:
            found.append(f"{here}: is gone")
            continue
        if news[name].get("required") and not olds.get(name, {}).get("required"):
            found.append(f"{here}: is now required")
        if name in olds:
            found += in_tree(olds[name], news[name], here)
    return found


def in_schema(old, new):
    return Inputs(old, new).breaks(old, new)


def in_payloads(old, new):
    """Today's code reads every payload that an old history holds, so results count as inputs."""
    found, inputs = in_tree(old, new), Inputs(old, new)
    for name, schema in old["payloads"].items():
        if name in new["payloads"]:
            found += inputs.breaks(schema, new["payloads"][name], name)
        else:
            found.append(f"{name}: is gone")
    return found


def in_openapi(old, new):
    found, inputs, outputs = [], Inputs(old, new), Outputs(old, new)
    for path, methods in old["paths"].items():
        for method, was in methods.items():
            where = f"{method.upper()} {path}"
            if not (now := new["paths"].get(path, {}).get(method)):
                found.append(f"{where}: is gone")
                continue
            if was["operationId"] != now["operationId"]:
                found.append(f"{where}: is no longer called {was['operationId']}")
            found += inputs.breaks(_request(was), _request(now), f"{where} request")
            found += outputs.breaks(_successes(was), _successes(now), f"{where} response")
    return found


def _request(route):
    """Its parameters and its body, as the fields of one object."""
    parts = {f"{each['in']}:{each['name']}": each for each in route.get("parameters", ())}
    if body := route.get("requestBody"):
        parts["body"] = body | {"schema": _by_media_type(body)}
    return {
        "type": "object",
        "properties": {name: part["schema"] for name, part in parts.items()},
        "required": [name for name, part in parts.items() if part.get("required")],
    }


def _successes(route):
    answers = route["responses"].items()
    good = {status: _by_media_type(answer) for status, answer in answers if status < "400"}
    return {"type": "object", "properties": good}


def _by_media_type(message):
    media = {name: each.get("schema", {}) for name, each in message.get("content", {}).items()}
    return media.get("application/json") or {"type": "object", "properties": media}
