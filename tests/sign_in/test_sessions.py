"""Sessions that stand for a token, and what keeps other sites from using them."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from boatyard.starter.cli.connection import Api
from tests.sign_in.servers import OWN_TOKEN, running_server

PUBLIC = "https://yard.example"


def ticket_of(server, token):
    return Api(server.url, token, server.home).post("/tickets", {})["ticket"]


def cookie_of(answer):
    return answer.headers["Set-Cookie"].partition(";")[0]


@pytest.mark.parametrize("by_ticket", [False, True])
def test_a_session_is_exactly_its_token_and_ends_with_it(server, browser, by_ticket):
    made = server.token(f"robot-{int(by_ticket)}")
    opened = browser.offer(ticket_of(server, made["token"]) if by_ticket else made["token"])
    itself = Api(server.url, made["token"], server.home).get("/whoami")
    assert opened.json() == browser.get("/v1/whoami").json() == itself
    assert browser.post("/v1/projects", json={"name": "mine"}).status_code == 403
    assert [entry["action"] for entry in server.trail(actor=itself["name"], result="done")] == [
        "sign in"
    ]
    server.api.call("DELETE", f"/tokens/{made['id']}", None)
    assert browser.get("/v1/whoami").status_code == 401


@pytest.mark.parametrize("table", ["tokens", "passes"])
def test_a_session_ends_when_it_or_its_token_expires(server, browser, table):
    assert browser.offer(server.token()["token"]).is_success
    server.expire(table)
    assert browser.get("/v1/whoami").status_code == 401


def test_signing_out_ends_the_session_and_leaves_the_token(server, browser):
    token = server.token()["token"]
    cookie = cookie_of(browser.offer(token))
    assert browser.post("/auth/logout").is_success
    assert not browser.cookies
    assert browser.get("/v1/whoami", headers={"Cookie": cookie}).status_code == 401
    assert browser.offer(token).is_success


def test_a_session_of_the_servers_own_token_ends_when_that_is_changed(server, browser):
    browser.offer(OWN_TOKEN)
    me = browser.get("/v1/whoami", headers={"Boatyard-User": "another"}).json()
    assert (me["name"], me["administrator"]) == ("admin", True)
    with running_server(server.home.path.parent, "a-new-token-of-the-server") as restarted:
        assert browser.get(f"{restarted.url}/v1/whoami").status_code == 401


def test_a_ticket_works_once_and_briefly(server, browser):
    ticket = ticket_of(server, OWN_TOKEN)
    with ThreadPoolExecutor(3) as pool:
        statuses = pool.map(lambda _: browser.offer(ticket).status_code, range(3))
    assert sorted(statuses) == [200, 401, 401]
    ticket = ticket_of(server, OWN_TOKEN)
    server.expire("passes")
    assert "boatyard ui" in browser.offer(ticket).text


def test_one_kind_of_secret_is_no_other_and_the_store_has_none(server, browser):
    name, _, session = cookie_of(browser.offer(OWN_TOKEN)).partition("=")
    ticket = ticket_of(server, OWN_TOKEN)
    for headers in (
        {"Authorization": f"Bearer {session}"},
        {"Authorization": f"Bearer {ticket}"},
        {"Cookie": f"{name}={ticket}"},
        {"Cookie": f"{name}={OWN_TOKEN}"},
    ):
        assert browser.get("/v1/whoami", headers=headers).status_code == 401
    stored = b"".join(path.read_bytes() for path in server.home.path.glob("boatyard.db*"))
    assert not [each for each in (session, ticket, OWN_TOKEN) if each.encode() in stored]


@pytest.mark.parametrize(
    "foreign",
    [
        {"Boatyard-Console": ""},
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_use_nor_open_nor_end_a_session(server, browser, foreign):
    browser.offer(OWN_TOKEN)
    for path, body in (
        ("/v1/projects", {"name": "forged"}),
        ("/auth/session", {"token": server.token()["token"]}),
        ("/auth/logout", None),
    ):
        assert browser.post(path, json=body, headers=foreign).status_code == 403
    own = {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}
    assert browser.get("/v1/whoami", headers=own).json()["name"] == "admin"


def test_nor_with_a_newline_after_the_path(browser):
    browser.offer(OWN_TOKEN)
    assert browser.post("/auth/logout%0A", headers={"Boatyard-Console": ""}).status_code == 403
    assert browser.name == "admin"


def test_no_other_origin_is_allowed_to_send_the_header(browser):
    asking = {"Origin": "https://evil.example", "Access-Control-Request-Method": "POST"}
    for path in ("/v1/projects", "/auth/session"):
        assert "access-control" not in str(browser.options(path, headers=asking).headers)


def test_another_site_opens_no_websocket(server, browser):
    url = f"ws{server.url.removeprefix('http')}/v1/projects/default/clusters/a/nodes/b/shell"
    headers = {"Cookie": cookie_of(browser.offer(OWN_TOKEN)), "Boatyard-Console": "1"}
    connect(url, additional_headers=headers, origin=server.url, proxy=None).close()
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, additional_headers=headers, origin="http://127.0.0.1:1", proxy=None)


def test_a_name_that_is_pointed_at_the_server_gets_nothing_without_a_token(server, browser):
    cookie = cookie_of(browser.offer(OWN_TOKEN))
    rebound = {"Host": "evil.example", "Origin": "http://evil.example", "Cookie": cookie}
    for method, path in (("GET", "/"), ("GET", "/v1/whoami"), ("POST", "/auth/session")):
        answer = browser.request(method, path, json={"token": OWN_TOKEN}, headers=rebound)
        assert (answer.status_code, "BOATYARD_PUBLIC_URL" in answer.text) == (400, True)
    assert browser.get("/v1/whoami", headers=rebound | server.api.identity).is_success


def test_the_cookie_is_guarded_and_named_for_its_installation(browser, tmp_path):
    guards = "HttpOnly; Max-Age=43200; Path=/; SameSite=strict"
    plain = browser.offer(OWN_TOKEN).headers["Set-Cookie"]
    first = re.fullmatch(rf"(boatyard-\S+)=\S+; {guards}", plain)
    with running_server(tmp_path, BOATYARD_PUBLIC_URL=PUBLIC) as other, other.browser() as proxy:
        proxy.headers.update({"Host": "yard.example", "Origin": PUBLIC})
        secure = proxy.offer(OWN_TOKEN).headers["Set-Cookie"]
        assert other.api.post("/tickets", {})["url"].startswith(f"{PUBLIC}/#/sign-in?ticket=")
    second = re.fullmatch(rf"__Host-(boatyard-\S+)=\S+; {guards}; Secure", secure)
    assert first[1] != second[1]


def test_wrong_tokens_are_audited_until_they_are_too_many(tmp_path):
    with running_server(tmp_path) as server, server.browser() as browser:
        assert browser.get("/auth/methods").json() == {"oidc": False}
        refused = 0
        while (status := browser.offer("a-wrong-guess").status_code) == 401:
            refused += 1
        assert status == 429
        trail = server.trail(result="refused", action="sign in")
        assert len(trail) == refused >= 30
        assert "a-wrong-guess" not in str(trail)


@pytest.mark.parametrize("body", [b"", b"[]", b'{"token": 7}', rb'{"token": "\ud800\u0000"}'])
def test_a_strange_body_is_refused(server, body):
    headers = {"Boatyard-Console": "1", "Content-Type": "application/json"}
    for path, field in (("session", b"token"), ("logins/claim", b"secret")):
        url, content = f"{server.url}/auth/{path}", body.replace(b"token", field)
        answer = httpx.post(url, content=content, headers=headers, trust_env=False, timeout=90)
        assert answer.status_code in (400, 401)
