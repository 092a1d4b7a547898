"""Retries, settings and imports, with no server."""

import subprocess
import sys

import httpx
import pytest

from boatyard import client as public
from boatyard.client import BadInput, BoatyardError, Client, Passing, Refused, TooOften, Unreachable
from boatyard.destination import Login
from boatyard.home import Home

URL = "http://127.0.0.1:1"
LOST, DOWN = httpx.ReadError("lost"), httpx.ConnectError("refused")
FINE, BUSY = httpx.Response(200, json={}), httpx.Response(503, json={"detail": "Later."})


def limited(seconds):
    return httpx.Response(429, json={"detail": "Wait."}, headers={"Retry-After": str(seconds)})


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_HOME", str(tmp_path))
    for name in ("BOATYARD_URL", "BOATYARD_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return Home.current()


@pytest.fixture
def sleeps(monkeypatch):
    monkeypatch.setattr("boatyard.client.connection.time.sleep", (slept := []).append)
    return slept


def scripted(*answers):
    left = list(answers)

    def answer(request):
        if isinstance(next_one := left.pop(0), Exception):
            raise next_one
        return next_one

    return Client(URL, "token", retries=2, transport=httpx.MockTransport(answer)), left


@pytest.mark.parametrize(
    ("call", "key", "answers", "error"),
    [
        ("GET /a", None, [LOST, BUSY, FINE], None),
        ("POST /plans/a", None, [LOST, FINE], None),
        ("POST /a", "key", [LOST, httpx.Response(502, text="<html>"), FINE], None),
        ("POST /a", None, [DOWN, limited(1), FINE], None),
        ("POST /a", None, [LOST], Unreachable),
        ("DELETE /a", None, [BUSY], Passing),
        ("GET /a", None, [DOWN, DOWN, DOWN], Unreachable),
        ("GET /a", None, [limited(3600)], TooOften),
        ("POST /a", "key", [httpx.Response(409, json={"detail": "Busy."})], Refused),
        ("GET /a", None, [httpx.Response(302, headers={"Location": "/b"})], BoatyardError),
        ("GET /a", None, [httpx.Response(200, text="<html>")], BoatyardError),
    ],
)
def test_only_what_is_safe_to_repeat_is_sent_again(sleeps, call, key, answers, error):
    client, left = scripted(*answers)
    if error:
        with pytest.raises(error) as raised:
            client.request(*call.split(), key=key)
        assert raised.type is error
    else:
        assert client.request(*call.split(), key=key) == {}
    assert (left, len(sleeps)) == ([], len(answers) - 1)


def test_it_waits_as_long_as_it_is_told_to(sleeps):
    scripted(limited(37), FINE)[0].request("GET", "/a")
    assert sleeps == [37]


@pytest.mark.parametrize(
    ("url", "token", "words"),
    [
        (None, "t", "BOATYARD_URL"),
        ("embedded", "t", "boatyard up"),
        (URL, " ", "BOATYARD_TOKEN"),
        ("localhost:8080", "t", "https://HOST:PORT"),
        ("http://me:hunter2@127.0.0.1", "t", "https://HOST:PORT"),
        (URL, "hunter2\nx", "Copy it again"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(url, token, words):
    with pytest.raises(BadInput, match=words) as raised:
        Client(url, token)
    assert "hunter2" not in str(raised.value)


def test_a_login_gives_the_server_and_its_token_goes_to_no_other(home):
    def echo(request):
        return httpx.Response(200, json=[request.url.host, request.headers["Authorization"]])

    Login("https://one.invalid", "id", "byd_mine").save(home)
    transport = httpx.MockTransport(echo)
    assert Client(transport=transport).request("GET", "/a") == ["one.invalid", "Bearer byd_mine"]
    with pytest.raises(BadInput, match="no token for"):
        Client("https://two.invalid", transport=transport)


def test_no_name_or_path_leads_elsewhere():
    client, _ = scripted()
    for name in ("..", "a/kubeconfig", ""):
        with pytest.raises(BadInput):
            client.status(name)
    with pytest.raises(BadInput):
        client.request("GET", f"{URL}/v1/whoami")


def test_it_has_a_request_for_every_operation_that_takes_only_names():
    from boatyard.model.requests import REQUESTS

    missing = {kind for kind, model in REQUESTS.items() if model.__name__ not in public.__all__}
    assert missing == {"create", "apply", "autoscale", "recover", "settle"}


def test_importing_it_loads_no_server_and_no_sdk():
    script = "import sys, boatyard.client; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    heavy = {"temporalio", "fastapi", "sqlalchemy", "kubernetes", "botocore", "grpc", "azure"}
    assert not loaded & heavy
