"""The credentials of add-ons: for repositories, for secret values, and for a git server's calls."""

import base64
import hmac
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, SecretStr, field_validator, model_validator

from boatyard.errors import BadInput
from boatyard.hosted.credential import Credential, Identity
from boatyard.hosted.web_credentials import WebCredential
from boatyard.spec.problems import Invalid
from boatyard.spec.sources import as_url, repository_url

SHORTEST_SECRET = 16


class RepositoryCredential(WebCredential):
    """Opens git repositories, chart repositories or an OCI registry."""

    type_name: ClassVar[str] = "repository"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("url", "ca_certificate", "known_hosts")

    url: Annotated[str, AfterValidator(repository_url)]
    """It is sent only to this address and to the paths below it."""
    username: str | None = None
    """For HTTPS and OCI, with `password`."""
    password: SecretStr | None = None
    """That account's password, or an access token."""
    ssh_key: SecretStr | None = None
    """A private key with no passphrase."""
    known_hosts: str | None = None
    """The server's lines of a known_hosts file."""
    plain_http: bool = False
    """The OCI registry has no TLS."""

    @model_validator(mode="after")
    def _fits_its_address(self) -> Self:
        if as_url(self.url).startswith("ssh:") and not (self.ssh_key and self.known_hosts):
            raise Invalid("SSH needs a key and the server's own", "give sshKey and knownHosts")
        if bool(self.username) != bool(self.password):
            raise Invalid("it has half a login", "give both username and password")
        return self

    @property
    def basic(self) -> str | None:
        login = self.password and f"{self.username}:{self.password.get_secret_value().strip()}"
        return base64.b64encode(login.encode()).decode() if login else None

    def covers(self, url: str) -> bool:
        (my_origin, my_path), (origin, path) = _split(self.url), _split(url)
        return origin == my_origin and path[: len(my_path)] == my_path and ".." not in path

    def identify(self) -> Identity:
        return Identity(account="", principal=f"{self.username or 'a client'} at {self.url}")

    def secrets(self) -> Iterator[str]:
        yield from filter(None, [self.basic, *super().secrets()])


class ValuesCredential(Credential):
    """Helm values that are secret."""

    type_name: ClassVar[str] = "values"
    offline: ClassVar[bool] = True

    values: SecretStr
    """Helm values, as YAML text."""

    @field_validator("values")
    @classmethod
    def _is_a_mapping(cls, values: SecretStr) -> SecretStr:
        try:
            _parsed(values)
        except BadInput:
            raise Invalid("it is not a YAML mapping", "give a file of Helm values") from None
        return values

    @property
    def exposure(self) -> str | None:
        return "its values are delivered into each cluster whose add-on names it"

    @property
    def parsed(self) -> dict[str, Any]:
        return _parsed(self.values)

    def identify(self) -> Identity:
        return Identity(account="", principal="values for add-ons")


class GitWebhookCredential(Credential):
    """What a git server proves itself with when it reports a push."""

    type_name: ClassVar[str] = "git-webhook"
    offline: ClassVar[bool] = True

    secret: SecretStr
    """At least 16 characters, which the git server is given too."""

    @field_validator("secret")
    @classmethod
    def _is_long(cls, secret: SecretStr) -> SecretStr:
        if len(text := secret.get_secret_value().strip()) < SHORTEST_SECRET:
            raise Invalid("it is too short", "make one with `openssl rand -hex 20`")
        return SecretStr(text)

    def vouches_for(self, headers: Mapping[str, str], body: bytes) -> bool:
        key = self.secret.get_secret_value().encode()
        signature = hmac.new(key, body, "sha256").hexdigest().encode()
        proofs = {
            "x-hub-signature-256": b"sha256=" + signature,  # GitHub, Gitea
            "x-hub-signature": b"sha256=" + signature,  # Bitbucket
            "x-gogs-signature": signature,
            "x-gitlab-token": key,
        }
        return any(hmac.compare_digest(headers.get(h, "").encode(), p) for h, p in proofs.items())

    def identify(self) -> Identity:
        return Identity(account="", principal="a git server's webhook")


MODELS = (RepositoryCredential, ValuesCredential, GitWebhookCredential)


def _parsed(values: SecretStr) -> dict[str, Any]:
    from boatyard.manifests import text

    return text.mapping(values.get_secret_value(), "values")


def _split(url: str) -> tuple[tuple[str, str | None, int | None], list[str]]:
    parts = urlsplit(as_url(url))
    path = unquote(parts.path).rstrip("/").removesuffix(".git")
    return (parts.scheme, parts.hostname, parts.port), list(filter(None, path.split("/")))
