"""The secrets that a spec refers to, and that end up on its hosts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar
from urllib.parse import unquote

from pydantic import SecretStr, ValidationError, field_validator, model_validator

from boatyard.errors import Refused
from boatyard.hosted.credential import Credential, Identity
from boatyard.ports import Credentials
from boatyard.providers.rancher import values
from boatyard.providers.rancher.settings import Settings
from boatyard.spec.certificates import Certificate
from boatyard.spec.problems import Invalid

ON_HOSTS = "it is written to the hosts of each cluster that names it"
SHORTEST_HIDDEN = 6
SHORTEST_PIECE = 12


class SecretCredential(Credential):
    """Any text for a node: a file's content, an option, or a variable."""

    type_name: ClassVar[str] = "secret"
    offline: ClassVar[bool] = True

    value: SecretStr
    """Any text, which is written to the hosts of each cluster that names it."""

    @field_validator("value")
    @classmethod
    def _is_text(cls, value: SecretStr) -> SecretStr:
        if "\0" in value.get_secret_value():
            raise Invalid("it holds a NUL character", "give text")
        return value

    @property
    def exposure(self) -> str | None:
        return ON_HOSTS

    def identify(self) -> Identity:
        return Identity(account="", principal="a secret text")


class _WithCertificate(Credential):
    offline: ClassVar[bool] = True

    client_certificate: Certificate | None = None
    """As PEM, if the server asks for one."""
    client_key: SecretStr | None = None
    """That certificate's key, as PEM."""

    @property
    def exposure(self) -> str | None:
        return ON_HOSTS

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if bool(self.client_certificate) != bool(self.client_key):
            raise Invalid("clientCertificate and clientKey go together", "give both, or neither")
        return self


class RegistryCredential(_WithCertificate):
    """An account at an image registry."""

    type_name: ClassVar[str] = "registry"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("registry",)

    registry: values.Registry
    """The only one that it may be sent to, such as registry.example.com:5000."""
    username: str | None = None
    """The account that pulls images, with `password`."""
    password: SecretStr | None = None
    """That account's password."""
    identity_token: SecretStr | None = None
    """In place of a username and a password."""

    @model_validator(mode="after")
    def _has_a_way_in(self) -> Self:
        way = self.password or self.identity_token or self.client_key
        if not way or bool(self.username) != bool(self.password):
            advice = "give username and password, or identityToken, or a client certificate"
            raise Invalid("there is nothing to sign in with", advice)
        return self

    def identify(self) -> Identity:
        return Identity(account="", principal=f"{self.username or 'a client'} at {self.registry}")


class DatastoreCredential(_WithCertificate):
    """A PostgreSQL, MySQL or etcd that holds a cluster's state."""

    type_name: ClassVar[str] = "datastore"

    endpoint: SecretStr
    """Such as postgres://user:password@host:5432/database, or etcd's URLs with commas between."""
    ca_certificate: Certificate | None = None
    """What to trust there, as PEM."""

    @field_validator("endpoint")
    @classmethod
    def _is_known(cls, value: SecretStr) -> SecretStr:
        text = value.get_secret_value().strip()
        if not re.fullmatch(r"(postgres|postgresql|mysql|https?|nats)://\S+", text):
            raise Invalid(
                "it is no datastore's URL", "begin with postgres://, mysql:// or https://"
            )
        return SecretStr(text)

    def identify(self) -> Identity:
        scheme = self.endpoint.get_secret_value().partition(":")[0]
        return Identity(account="", principal=f"a datastore over {scheme}")

    def secrets(self) -> Iterator[str]:
        yield from super().secrets()
        if found := re.search(r"://[^:/@]*:(.+)@", self.endpoint.get_secret_value()):
            yield from (found[1], unquote(found[1]))


MODELS = (SecretCredential, RegistryCredential, DatastoreCredential)
C = TypeVar("C", bound=Credential)


@dataclass(frozen=True)
class Vault:
    """The credentials that one pool's nodes need, opened."""

    opened: dict[str, Credential]

    @classmethod
    async def open(cls, shelf: Credentials, project: str, settings: Settings) -> Self:
        """Only these types, so that no spec can have a cloud's keys written to a host."""
        opened: dict[str, Credential] = {}
        for name, kind, registry in settings.references():
            model = next(model for model in MODELS if model.type_name == kind)
            record, given = await shelf.open(project, name)
            if record.type != kind:
                raise Refused(
                    f"Credential {name} is of type {record.type}. Name one of type {kind}."
                )
            try:
                opened[name] = credential = model.model_validate(given)
            except ValidationError:
                advice = f"`boatyard credential check {name}` says why."
                raise Refused(f"Credential {name} cannot be read. {advice}") from None
            if isinstance(credential, RegistryCredential) and credential.registry != registry:
                raise Refused(
                    f"Credential {name} is for {credential.registry}, and may not be sent to "
                    f"{registry}. Store another for that registry."
                )
        return cls(opened)

    def get(self, name: str, model: type[C]) -> C:
        credential = self.opened[name]
        assert isinstance(credential, model)
        return credential

    def text(self, name: str) -> str:
        return self.get(name, SecretCredential).value.get_secret_value()

    def hidden(self) -> set[str]:
        """A program may quote a whole secret, one line of it, or the value in such a line."""
        texts = [secret for each in self.opened.values() for secret in each.secrets()]
        lines = {line.strip() for text in texts for line in text.splitlines()}
        pieces = {piece for line in lines for piece in re.split(r"""[\s"'=,]+""", line)}
        whole = {line for line in lines if len(line) >= SHORTEST_HIDDEN}
        return whole | {piece for piece in pieces if len(piece) >= SHORTEST_PIECE}
