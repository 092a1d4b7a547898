"""Every route, with every role, with another project's token, and with none."""

import json
import string

import httpx
import pytest

from tests.access.routes import ADMINISTRATOR, ANYONE, PERSON, ROLLOUT, ROUTES, SIGNED_IN
from tests.support.teams import ROLES, Holder, Team
from tests.support.waiting import until

ALLOWED = {
    "viewer": set(ROLES),
    "operator": {"operator", "admin"},
    "approver": {"approver", "admin"},
    "admin": {"admin"},
    SIGNED_IN: set(ROLES),
    ADMINISTRATOR: set(),
    PERSON: set(),
}


class Walk:
    def __init__(self, yard):
        self.yard, self.team, self.strangers = yard, Team(yard), Team(yard)
        self.cluster = self.team.create(workers=1)
        rollout = self.filled(ROLLOUT, self.team.name, self.cluster.name)
        rollout["spec"] = {"to": "1.33.1", "selector": "!absent"}
        started = yard.api.post("/rollouts", {"document": rollout})
        until(lambda: yard.api.get(f"/rollouts/{started['id']}")["rollout"]["endedAt"], "its end")
        self.ids = {"ROLLOUT": started["id"], "OPERATION": self.cluster.status()["operation"]["id"]}
        self.root = Holder(yard, yard.api.token)
        self.nobody = httpx.Client(base_url=yard.api.url, trust_env=False, timeout=90)
        paths = self.nobody.get("/openapi.json").json()["paths"]
        self.routes = {
            described["operationId"]: (method, path)
            for path, methods in paths.items()
            for method, described in methods.items()
        }

    def filled(self, data, project, name, **more):
        text = json.dumps(data)
        for word, value in {"PROJECT": project, "NAME": name, "REAL": name, **more}.items():
            text = text.replace(f'"{word}"', json.dumps(value))
        return json.loads(text)

    def send(self, client, route, call, project=None, name=None, ids=None):
        method, path = self.routes[route]
        is_harmless = method == "get" or route.startswith("plan_") or "REAL" in call.names.values()
        name = name or (self.cluster.name if is_harmless else "nothing")
        holes = [hole for _, hole, _, _ in string.Formatter().parse(path) if hole]
        names = dict.fromkeys(holes, "NAME") | {"project": "PROJECT"} | call.names
        names, query, body = self.filled(
            [names, call.query, call.body], project or self.team.name, name, **ids or self.ids
        )
        url = self.yard.api.url + path.format(**names)
        # On a busy machine, Temporal can miss the short deadline of a health check.
        for _ in range(5 if route == "get_health" else 1):
            if (answer := client.request(method, url, params=query, json=body)).status_code != 503:
                break
        return answer

    def calls(self):
        for route in self.routes:
            for call in ROUTES[route] if isinstance(ROUTES[route], list) else [ROUTES[route]]:
                if call.needs != ANYONE:
                    yield route, call


@pytest.fixture(scope="module")
def walk(yard):
    return Walk(yard)


def is_about_a_project(walk, route, call):
    return "{project}" in walk.routes[route][1] or call.needs in ROLES


def test_the_table_has_every_route_and_no_other(walk):
    assert set(ROUTES) == set(walk.routes)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_passes_exactly_where_it_should(walk, role):
    wrong = []
    for route, call in walk.calls():
        answer = walk.send(getattr(walk.team, role).http, route, call)
        passed = answer.status_code not in (401, 403) and "no project" not in answer.text
        should = role in ALLOWED[call.needs]
        if (
            passed != should
            or answer.status_code >= 500
            or not (should or answer.status_code == 403)
        ):
            wrong.append((route, answer.status_code, answer.text))
    assert wrong == []


def test_an_administrator_passes_everywhere(walk):
    calls = [(route, call) for route, call in walk.calls() if call.needs != PERSON]
    answers = [(route, walk.send(walk.root.http, route, call)) for route, call in calls]
    assert [(r, a.text) for r, a in answers if a.status_code not in (200, 202, 400, 404, 409)] == []


def test_to_another_project_it_all_looks_like_nothing(walk):
    client, wrong = walk.strangers.admin.http, []
    no_ids = dict.fromkeys(walk.ids, "0" * 36)
    for route, call in walk.calls():
        real = walk.send(client, route, call, name=walk.cluster.name)
        if not is_about_a_project(walk, route, call):
            if f'"{walk.team.name}"' in real.text or walk.ids["OPERATION"] in real.text:
                wrong.append((route, real.text))
            continue
        absent = walk.send(client, route, call, "absent", "nothing", no_ids)
        words = real.json()["detail"].replace(f"'{walk.team.name}'", "'absent'")
        for uid in walk.ids.values():
            words = words.replace(uid, "0" * 36)
        if (real.status_code, absent.status_code, words) != (404, 404, absent.json()["detail"]):
            wrong.append((route, real.text, absent.text))
    assert wrong == []


def test_nothing_answers_without_a_token(walk):
    answers = {route: walk.send(walk.nobody, route, call) for route, call in walk.calls()}
    assert {route: a.status_code for route, a in answers.items() if a.status_code != 401} == {}
