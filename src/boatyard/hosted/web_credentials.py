"""The credentials of hooks, gates and notifications, which belong to no provider."""

import base64
import binascii
import re
import ssl
from collections.abc import Iterator
from typing import Annotated, ClassVar, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, SecretStr, field_validator, model_validator

from boatyard.hosted.credential import Credential, Identity
from boatyard.spec.actions import CalledUrl, Url, header_name, web_address
from boatyard.spec.privileges import ON_LOOPBACK
from boatyard.spec.problems import Invalid

SIGNING_PREFIX = "whsec_"
KEY_BYTES = range(24, 65)
SHORTEST_HIDDEN = 8


def _certificate(text: str) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError, TypeError):
        raise Invalid("it is not a certificate", "give it as PEM") from None
    return text


class WebCredential(Credential):
    offline: ClassVar[bool] = True

    ca_certificate: Annotated[str, AfterValidator(_certificate)] | None = None
    """What to trust there, as PEM. By default, what the worker's system trusts."""


class HttpCredential(WebCredential):
    """What a hook or a gate shows to one HTTP service."""

    type_name: ClassVar[str] = "http"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("url", "ca_certificate")

    url: Url
    """It is sent only to this scheme, host and port, and to the paths below this one."""
    token: SecretStr | None = None
    """Sent as a bearer token, unless `header` is given."""
    header: Annotated[str, AfterValidator(header_name)] | None = None
    """The header whose whole value the token is, such as X-Api-Key."""
    username: str | None = None
    """For basic authentication, in place of a token."""
    password: SecretStr | None = None
    """That account's password."""

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        text = token.get_secret_value().strip() if token else ""
        if not (text.isascii() and text.isprintable()):
            raise Invalid("it cannot go in a header", "give one line of ASCII")
        return SecretStr(text) if text else None

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.username) != bool(self.password) or (self.token and self.password):
            raise Invalid("it is unclear how to sign in", "give token, or username and password")
        if not (self.token or self.password or self.ca_certificate):
            raise Invalid("it holds nothing", "give token, username and password, or caCertificate")
        if self.header and not self.token:
            raise Invalid("the header has no value", "give it as token")
        return self

    @property
    def headers(self) -> dict[str, str]:
        if self.token:
            token = self.token.get_secret_value()
            return {self.header: token} if self.header else {"Authorization": f"Bearer {token}"}
        if self.password:
            login = f"{self.username}:{self.password.get_secret_value()}".encode()
            return {"Authorization": f"Basic {base64.b64encode(login).decode()}"}
        return {}

    def covers(self, url: str) -> bool:
        (my_origin, my_path), (origin, path) = _split(self.url), _split(url)
        return origin == my_origin and path[: len(my_path)] == my_path and ".." not in path

    def identify(self) -> Identity:
        return Identity(account="", principal=f"{self.username or 'a client'} at {self.url}")

    def secrets(self) -> Iterator[str]:
        yield from (value.rpartition(" ")[2] for value in self.headers.values())
        yield from super().secrets()


class WebhookCredential(WebCredential):
    """Where notifications go, and what signs them."""

    type_name: ClassVar[str] = "webhook"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("ca_certificate",)

    url: Annotated[SecretStr, ON_LOOPBACK]
    """A secret, since whoever knows a Slack webhook's address can post to it."""
    secret: SecretStr
    """whsec_ and 24 to 64 random bytes in base64, which the receiver knows too."""

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: SecretStr) -> SecretStr:
        return SecretStr(web_address(url.get_secret_value()))

    @field_validator("secret")
    @classmethod
    def _is_a_key(cls, secret: SecretStr) -> SecretStr:
        if len(_key(secret)) not in KEY_BYTES:
            advice = "make one with `echo whsec_$(openssl rand -base64 32)`"
            raise Invalid("it is not 24 to 64 bytes in base64", advice)
        return secret

    @property
    def key(self) -> bytes:
        return _key(self.secret)

    def identify(self) -> Identity:
        host = urlsplit(self.url.get_secret_value()).hostname
        return Identity(account="", principal=f"a webhook at {host}")

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        parts = urlsplit(self.url.get_secret_value())
        pieces = [parts.path, *parts.path.split("/"), *parts.query.replace("=", "&").split("&")]
        yield from (piece for piece in pieces if len(piece) >= SHORTEST_HIDDEN)


class PagerDutyCredential(WebCredential):
    """An Events API v2 integration, to which alarms go."""

    type_name: ClassVar[str] = "pagerduty"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("url", "ca_certificate")

    routing_key: SecretStr
    """The integration key."""
    url: CalledUrl = "https://events.pagerduty.com/v2/enqueue"
    """For another service region, or another service that takes such events."""

    @field_validator("routing_key")
    @classmethod
    def _is_a_key(cls, key: SecretStr) -> SecretStr:
        text = key.get_secret_value().strip()
        if not re.fullmatch(r"[!-~]{32}", text):
            advice = "give the integration key of an Events API v2 integration, not an API key"
            raise Invalid("it is not a key of 32 characters", advice)
        return SecretStr(text)

    def identify(self) -> Identity:
        return Identity(account="", principal=f"an integration at {urlsplit(self.url).hostname}")


MODELS = (HttpCredential, WebhookCredential, PagerDutyCredential)


def _key(secret: SecretStr) -> bytes:
    text = "".join(secret.get_secret_value().split()).removeprefix(SIGNING_PREFIX)
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except (binascii.Error, ValueError):
        return b""


def _split(url: str) -> tuple[tuple[str, str | None, int], list[str]]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return (parts.scheme, parts.hostname, port), list(filter(None, unquote(parts.path).split("/")))
