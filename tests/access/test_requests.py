"""Pages, idempotency keys, and the limits on size and rate."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import limits
import pytest

from boatyard.errors import BadInput
from boatyard.home import Home
from boatyard.runtime.installation import Installation
from boatyard.starter.api.app import make_app
from boatyard.starter.api.door import MIB
from boatyard.store import Store
from tests.support.teams import Team

TOKEN = "a-token-of-this-test"


@pytest.fixture(scope="module")
def crew(yard):
    team = Team(yard)
    team.cluster = team.create(workers=1)
    return team


def scaling(team, count):
    return {"project": team.name, "cluster": team.cluster.name, "pool": "workers", "count": count}


def test_a_page_leads_to_the_next_though_the_list_changes(yard, team):
    path = f"/projects/{team.name}/members"
    for name in ("b", "c", "d&é", "e", "f"):
        yard.api.post(path, {"subject": name, "roles": ["viewer"]})
    answer = team.viewer.http.get(path, params={"limit": 3})
    yard.api.call("DELETE", path, None, subject="d&é")
    yard.api.post(path, {"subject": "a", "roles": ["viewer"]})
    pages = [answer, team.viewer.http.get(answer.url.join(answer.links["next"]["url"]))]
    assert [[each["subject"] for each in page.json()] for page in pages] == [
        ["b", "c", "d&é"],
        ["e", "f"],
    ]
    assert "Link" not in pages[1].headers
    assert [each["subject"] for each in yard.api.get(path, limit=1)] == ["a", "b", "c", "e", "f"]


def test_a_list_with_an_order_of_its_own_is_paged_in_it(crew):
    path = f"/projects/{crew.name}/clusters/{crew.cluster.name}/machines"
    assert len(crew.viewer.api.page(path, limit=1)[0]) == 1
    assert crew.viewer.api.get(path, limit=1) == crew.viewer.api.page(path)[0]
    assert crew.viewer.http.get(path, params={"cursor": "gone"}).status_code == 409


def test_the_trail_of_a_credential_is_paged(team):
    path, api = f"/projects/{team.name}/credentials/text", team.admin.api
    api.post(path, {"type": "secret", "values": {"value": "first"}, "reason": "a"})
    for reason in "bc":
        api.call("PATCH", path, {"values": {"value": reason}, "reason": reason})
    first, cursor = api.page(f"{path}/audit", limit=2)
    rest, end = api.page(f"{path}/audit", limit=2, cursor=cursor)
    assert ([each["reason"] for each in first + rest], len(first), end) == (
        ["a", "b", "c"],
        2,
        None,
    )


def test_a_key_starts_one_operation_however_often_it_is_sent(yard, crew):
    def send(count=2, holder=crew.operator):
        key = {"Idempotency-Key": "build-17"}
        return holder.http.post("/operations/scale", json=scaling(crew, count), headers=key)

    crew.operator.http.get("/whoami")
    with ThreadPoolExecutor() as pool:
        racers = list(pool.map(send, [2] * 4))
    assert [each.status_code for each in racers] == [200] * 4
    (uid,) = {each.json()["id"] for each in racers}
    yard.wait(racers[0].json(), "succeeded")
    assert (send().json()["id"], send().json()["state"]) == (uid, "succeeded")
    assert "used for another request" in send(3).json()["detail"]
    another = send(3, crew.admin).json()
    assert yard.wait(another, "succeeded")["id"] != uid
    path = f"/projects/{crew.name}/clusters/{crew.cluster.name}/history"
    assert [each["kind"] for each in yard.api.get(path, limit=1)] == ["scale", "scale", "create"]


def test_a_key_holds_for_a_create(yard, team):
    body = {"spec": json.loads(team.describe(workers=1).file.read_text())}
    key = {"Idempotency-Key": "first"}
    first = team.operator.http.post("/operations/apply", json=body, headers=key).json()
    yard.wait(first, "succeeded")
    again = team.operator.http.post("/operations/apply", json=body, headers=key).json()
    assert again["id"] == first["id"]


@pytest.mark.parametrize(("path", "most"), [("/v1/tokens", 4), ("/v1/documents", 64)])
def test_a_large_body_is_refused_before_it_is_sent(crew, path, most):
    link = http.client.HTTPConnection(urlsplit(crew.admin.api.url).netloc, timeout=60)
    link.request("POST", path, headers=crew.admin.api.identity | {"Content-Length": most * MIB + 1})
    answer = link.getresponse()
    assert (answer.status, f"over {most} MiB" in json.load(answer)["detail"]) == (413, True)
    link.close()


def test_so_is_one_that_does_not_say_how_large_it_is(crew):
    parts, kind = (b" " * MIB for _ in range(5)), {"Content-Type": "application/json"}
    assert crew.admin.http.post("/tokens", content=parts, headers=kind).status_code == 413


@pytest.fixture
async def door(tmp_path, monkeypatch):
    """An API of its own, since the counts are the process's."""
    monkeypatch.setenv("BOATYARD_RATE_LIMIT", "3/hour")
    home = Home(tmp_path)
    store = await Store.open(f"sqlite:///{tmp_path}/db", home.master_key)
    app = make_app(SimpleNamespace(store=store, boatyard=Installation(home, store)), TOKEN)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
        yield lambda path, token=TOKEN, body=None: client.request(
            "POST" if body else "GET",
            f"http://127.0.0.1/v1{path}",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            json=body,
        )
    store.close()


async def test_each_caller_has_a_rate_of_their_own(door):
    other = (await door("/tokens", body={"name": "ci", "administrator": True})).json()["token"]
    answers = [await door("/whoami") for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert "3 per 1 hour" in answers[-1].json()["detail"]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 3600
    assert (await door("/whoami", other)).status_code == 200


async def test_guessing_is_cut_short_and_locks_nobody_out(door):
    answers = [(await door("/whoami", "guess")).status_code for _ in range(61)]
    assert (answers[0], 429 in answers) == (401, True)
    assert len((await door("/audit")).json()) == answers.count(401)


async def test_so_is_guessing_at_a_webhooks_secret(door, monkeypatch):
    monkeypatch.setattr("boatyard.starter.api.door.WRONG_TOKENS", limits.parse("2/hour"))
    path = "/projects/default/gitrepos/apps/webhook"
    answers = [await door(path, None, {"ref": "main"}) for _ in range(3)]
    assert [each.status_code for each in answers] == [401, 401, 429]
    trail = (await door("/audit")).json()
    assert [(each["action"], each["result"]) for each in trail] == [("hear of push", "refused")] * 2


def test_a_wrong_rate_stops_the_start(monkeypatch):
    monkeypatch.setenv("BOATYARD_RATE_LIMIT", "fast")
    with pytest.raises(BadInput, match="BOATYARD_RATE_LIMIT is 'fast'"):
        make_app(SimpleNamespace(store=SimpleNamespace(tunnels=None)), TOKEN)
