"""The CLI's line to the API. It uses urllib, since httpx would take half of a command's time."""

import getpass
import json
import os
import ssl
import time
import urllib.error
import urllib.request
from email.message import Message
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import Any, Self
from urllib.parse import parse_qsl, quote, urlencode

from boatyard.destination import EMBEDDED, chosen_server, token_for
from boatyard.errors import (
    BadInput,
    BoatyardError,
    Forbidden,
    NotFound,
    Passing,
    Refused,
    TooLarge,
    TooOften,
    Unidentified,
)
from boatyard.home import Home
from boatyard.worker.stack import Stack, is_supervised

ANSWER_SECONDS = 90
# The plan of a restore reads all of a snapshot, and all of etcd. So does a download, to begin.
PLAN_SECONDS = 600
# These read a store of snapshots, and a recovery also waits for each host that is dead.
SLOW_PATHS = (
    "/adoptions",
    "/adoption-drafts",
    "/release",
    "/content",
    "/snapshot-searches",
    "/operations/recover",
    "/documents",
    "/export",
    "/addons",
    "/addon-diff",
    "/rollouts",
    "/plan",
    "/support-bundles",
    "/state/backups",
    "/state/verifications",
)
# These take an idempotency key, so a request whose answer was lost can be sent again.
KEYED_PATHS = ("/operations/", "/rollouts")
# Behind one address, the next try may reach a server that is alive.
PAUSES, RETRY_SECONDS = (0.1, 0.2, 0.4, 0.8, 1.5), 20
FROM_A_PROXY = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
LARGEST_PAGE = 1000
CHECK_THE_SERVER = "Check the server, and the address that BOATYARD_URL or `boatyard login` gave."
Json = Any
ERRORS: dict[int, type[BoatyardError]] = {
    HTTPStatus.BAD_REQUEST: BadInput,
    HTTPStatus.UNAUTHORIZED: Unidentified,
    HTTPStatus.FORBIDDEN: Forbidden,
    HTTPStatus.NOT_FOUND: NotFound,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: TooLarge,
    HTTPStatus.TOO_MANY_REQUESTS: TooOften,
    HTTPStatus.SERVICE_UNAVAILABLE: Passing,
}


class Unreachable(Passing):
    """No answer came. If `refused`, the request was certainly not received."""

    refused = False


class Api:
    def __init__(self, url: str, token: str, home: Home | None = None) -> None:
        self.url, self.token, self.home = url.rstrip("/"), token, home
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        if home is None:
            self._opener.add_handler(urllib.request.ProxyHandler())
            self._opener.add_handler(
                urllib.request.HTTPSHandler(context=ssl.create_default_context())
            )

    @classmethod
    def find(cls) -> Self:
        """The server in BOATYARD_URL, or else that of `login`, or else the embedded stack."""
        home = Home.current()
        return cls.at(chosen_server(home), home)

    @classmethod
    def at(cls, server: str, home: Home, token: str | None = None) -> Self:
        """The embedded stack is started if need be."""
        is_own = server == EMBEDDED
        url = (Stack.running_in(home) or _start(home)).api if is_own else server
        return cls(
            url, token_for(server, home) if token is None else token, home if is_own else None
        )

    @property
    def identity(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}", "Boatyard-User": quote(local_user())}

    def get(self, path: str, **query: object) -> Json:
        """Of a list, all of its pages."""
        found, cursor = self.page(path, **query)
        while cursor:
            more, cursor = self.page(path, **query | {"cursor": cursor, "limit": LARGEST_PAGE})
            found += more
        return found

    def first(self, count: int, path: str, **query: object) -> list[Json]:
        found, cursor = self.page(path, **query, limit=min(count, LARGEST_PAGE))
        while cursor and (missing := count - len(found)):
            more, cursor = self.page(path, **query, cursor=cursor, limit=min(missing, LARGEST_PAGE))
            found += more
        return list(found)

    def page(self, path: str, **query: object) -> tuple[Json, str | None]:
        """With the cursor of the next."""
        found, headers = self._patiently("GET", path, None, None, query)
        link = headers.get("Link", "").partition(">")[0].partition("?")[2]
        return found, dict(parse_qsl(link)).get("cursor")

    def post(self, path: str, body: dict[str, Any]) -> Json:
        return self.call(
            "POST", path, {key: value for key, value in body.items() if value is not None}
        )

    def call(self, method: str, path: str, body: Json, **query: object) -> Json:
        key = os.urandom(16).hex() if path.startswith(KEYED_PATHS) else None
        return self._patiently(method, path, body, key, query)[0]

    def call_once(self, method: str, path: str, body: Json, **query: object) -> Json:
        return self._exchange(method, path, body, None, query)[0]

    def glance(self, path: str, patience: float, **query: object) -> Json:
        """One try, for a caller that will ask again anyway."""
        return self._exchange("GET", path, None, None, query, patience)[0]

    def open(self, method: str, path: str, body: Json = None, **query: object) -> HTTPResponse:
        return self._open(method, path, body, None, query)

    def _patiently(
        self, method: str, path: str, body: Json, key: str | None, query: dict[str, object]
    ) -> tuple[Json, Message]:
        is_repeatable = key or method == "GET" or path.startswith("/plans/")
        give_up = time.monotonic() + RETRY_SECONDS
        for pause in PAUSES[:1] if self.home else PAUSES:
            try:
                return self._exchange(method, path, body, key, query)
            except Unreachable as error:
                if not (is_repeatable or error.refused):
                    raise
            if self.home:
                # The supervisor is probably restarting the API; this waits for it.
                _start(self.home)
            elif time.monotonic() > give_up:
                break
            time.sleep(pause)
        return self._exchange(method, path, body, key, query)

    def _exchange(
        self,
        method: str,
        path: str,
        body: Json,
        key: str | None,
        query: dict[str, object],
        patience: float = 0,
    ) -> tuple[Json, Message]:
        with self._open(method, path, body, key, query, patience) as response:
            try:
                return json.load(response), response.headers
            except (OSError, HTTPException, ValueError):
                raise Unreachable(f"The API at {self.url} gave a broken answer.") from None

    def _open(
        self,
        method: str,
        path: str,
        body: Json,
        key: str | None,
        query: dict[str, object],
        patience: float = 0,
    ) -> HTTPResponse:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        keyed = {"Idempotency-Key": key} if key else {}
        version = "" if path.startswith("/auth/") else "/v1"
        request = urllib.request.Request(
            f"{self.url}{version}{path}?{given}",
            data=None if body is None else json.dumps(body).encode(),
            method=method,
            headers=self.identity | keyed | {"Content-Type": "application/json"},
        )
        is_slow = path.startswith("/plans/") or path.endswith(SLOW_PATHS)
        patience = patience or (PLAN_SECONDS if is_slow else ANSWER_SECONDS)
        try:
            response: HTTPResponse = self._opener.open(request, timeout=patience)
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            step = "Run `boatyard doctor`." if self.home else CHECK_THE_SERVER
            failure = Unreachable(f"The API at {self.url} does not answer: {cause}. {step}")
            failure.refused = isinstance(cause, ConnectionRefusedError)
            raise failure from None
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            with response:
                raise _refusal(self.url, response)
        return response


def cluster_path(project: str, cluster: str, *rest: str) -> str:
    return path_of("projects", project, "clusters", cluster, *rest)


def path_of(*names: str) -> str:
    for name in names:
        if not name.strip(".") or "/" in name:
            raise BadInput(f"'{name}' is not a name. `boatyard list` shows the clusters.")
    return "".join(f"/{quote(name)}" for name in names)


def _refusal(url: str, response: HTTPResponse) -> BoatyardError:
    try:
        message = str(json.load(response)["detail"])
    except (OSError, HTTPException, ValueError, KeyError, TypeError):
        return (Unreachable if response.status in FROM_A_PROXY else Passing)(
            f"The API at {url} answered {response.status} {response.reason}. See its log."
        )
    return ERRORS.get(response.status, Refused)(message)


def _start(home: Home) -> Stack:
    from boatyard.starter.cli.stack_commands import start_stack

    running = Stack.running_in(home)
    if os.environ.get("CI") and not is_supervised(home):
        raise Refused(
            "No Boatyard is running, and with CI set none is started unasked, since it would know "
            "no clusters. Set BOATYARD_URL, or run `boatyard up`."
        )
    return start_stack(home, announce=not running)


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
