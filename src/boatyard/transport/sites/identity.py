"""What an agent keeps: a random seed, from which its key follows. It is no cluster's secret."""

import base64
import hashlib
import hmac
import json
import os
import secrets
import ssl
import urllib.error
import urllib.request
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, Protocol

from boatyard.decide.sites.allowing import place_of
from boatyard.errors import BadInput, BoatyardError, Passing
from boatyard.home import write_private

NO_TOKEN = (
    "This agent has not enrolled. Put a token from `boatyard site token` in "
    "BOATYARD_ENROLMENT_TOKEN, or name a file with --token-file."
)


class Keeping(Protocol):
    def key(self, token: str) -> str:
        """Another token gives another key, so a revoked one never returns. Blocks."""

    def enrolled(self, token: str) -> None: ...


@dataclass(frozen=True)
class InFolder:
    folder: Path

    def key(self, token: str) -> str:
        seed, last = self.folder / "seed", self.folder / "enrolment"
        if not (token or last.exists()):
            raise BadInput(NO_TOKEN)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(seed, secrets.token_hex(32), replace=False)
        return derived(seed.read_text(), _digest(token) if token else last.read_text())

    def enrolled(self, token: str) -> None:
        """From now on it starts without the token."""
        if token:
            write_private(self.folder / "enrolment", _digest(token))


@dataclass(frozen=True)
class InSecret:
    """For pods, which keep no files. Replicas share the seed that the first of them wrote."""

    name: str
    account: Path

    def key(self, token: str) -> str:
        if not token:
            raise BadInput(NO_TOKEN)
        secret = self._call("GET")
        if "seed" not in secret.get("data", {}):
            seed = base64.b64encode(secrets.token_hex(32).encode()).decode()
            secret = self._call("PUT", secret | {"data": {"seed": seed}})
        return derived(secret["data"]["seed"], _digest(token))

    def enrolled(self, token: str) -> None:
        """A pod is given its token at every start."""

    def _call(self, method: str, body: object = None) -> dict[str, Any]:
        namespace, token = ((self.account / n).read_text().strip() for n in ("namespace", "token"))
        trust = ssl.create_default_context(cafile=self.account / "ca.crt")
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        request = urllib.request.Request(
            f"https://{own_api()}/api/v1/namespaces/{namespace}/secrets/{self.name}",
            json.dumps(body).encode() if body else None,
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            method=method,
        )
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        try:
            with urllib.request.build_opener(*handlers).open(request, timeout=30) as answer:
                found: dict[str, Any] = json.load(answer)
                return found
        except OSError as error:
            said = f"The agent cannot keep its identity in Secret {namespace}/{self.name}: {error}."
            status = error.code if isinstance(error, urllib.error.HTTPError) else None
            if status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise BoatyardError(f"{said} Apply the whole of its manifest.") from None
            raise Passing(said) from None


def own_api() -> str:
    """The address of the Kubernetes API, as a pod is told it."""
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{each}", "") for each in ("HOST", "PORT"))
    if not (host and port.isdecimal()):
        raise BadInput("--identity-secret and --register are for a pod, and this is none.")
    return place_of(host, int(port))


def derived(seed: str, subject: str) -> str:
    return hmac.new(seed.encode(), subject.encode(), hashlib.sha256).hexdigest()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
