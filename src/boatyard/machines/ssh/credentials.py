"""What opens a host, and what opens its management controller."""

import os
import ssl
from typing import Annotated, ClassVar, Self, TypeVar

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator

from boatyard.errors import Refused, listing
from boatyard.hosted.credential import Credential, Identity
from boatyard.machines.ssh.values import Patterns, covers
from boatyard.ports import Credentials
from boatyard.spec.certificates import Certificate
from boatyard.spec.privileges import ITS_IDENTITY
from boatyard.spec.problems import Invalid
from boatyard.spec.values import AbsolutePath
from boatyard.transport.ssh import Login, examine


class SshCredential(Credential):
    """A way to log in to hosts, and to become root there."""

    type_name: ClassVar[str] = "ssh"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("addresses",)
    offline: ClassVar[bool] = True

    private_key: SecretStr | None = None
    """The text of a private key, in OpenSSH's or the PEM format."""
    passphrase: SecretStr | None = None
    """What opens the private key."""
    certificate: str | None = None
    """An OpenSSH certificate for the private key, or for one of the agent's."""
    agent_socket: Annotated[AbsolutePath | None, ITS_IDENTITY] = None
    """The socket of an SSH agent on the worker."""
    use_worker_identity: Annotated[bool, ITS_IDENTITY] = False
    """Use the agent that the worker's SSH_AUTH_SOCK names."""
    sudo_password: SecretStr | None = None
    """Given to sudo if it asks."""
    known_hosts: str | None = None
    """The text of a known-hosts file. It must then have every server with no pinned key."""
    addresses: Patterns | None = Field(None, min_length=1)
    """The only addresses, networks and *.domains where it may be used; by default, any. Set it with
    `sudoPassword`, which any host could ask for."""

    @field_validator("sudo_password")
    @classmethod
    def _is_one_line(cls, value: SecretStr | None) -> SecretStr | None:
        if value and set(value.get_secret_value()) & set("\r\n\0"):
            raise Invalid("it has several lines", "give the password alone")
        return value

    @field_validator("private_key")
    @classmethod
    def _is_private(cls, value: SecretStr | None) -> SecretStr | None:
        if value and "PRIVATE KEY-----" not in value.get_secret_value():
            advice = "give the file without .pub, as in --from-file privateKey=~/.ssh/id_ed25519"
            raise Invalid("it is not a private key", advice)
        return value

    @model_validator(mode="after")
    def _has_a_way_in(self) -> Self:
        if not (self.private_key or self.agent_socket or self.use_worker_identity):
            advice = "give privateKey or agentSocket, or set useWorkerIdentity"
            raise Invalid("there is nothing to log in with", advice)
        if self.agent_socket and self.use_worker_identity:
            raise Invalid("useWorkerIdentity is given along with agentSocket", "keep one")
        if self.passphrase and not self.private_key:
            raise Invalid("there is a passphrase but no privateKey", "remove it, or add the key")
        return self

    @property
    def exposure(self) -> str | None:
        return (
            "its sudoPassword is given to the hosts that a spec lists"
            if self.sudo_password
            else None
        )

    def login(self, user: str) -> Login:
        agent = self.agent_socket
        if self.use_worker_identity and not (agent := os.environ.get("SSH_AUTH_SOCK")):
            raise Refused(
                "The credential uses the worker's SSH agent, but Boatyard runs with no "
                "SSH_AUTH_SOCK. Start it with one, or give the credential an agentSocket."
            )
        return self._login(user, agent)

    def identify(self) -> Identity:
        # The API, which asks this, need not have the worker's agent.
        agent = "the worker's" if self.use_worker_identity else self.agent_socket
        return Identity(account="", principal=examine(self._login("", agent), self.known_hosts))

    def _login(self, user: str, agent: str | None) -> Login:
        key, passphrase = revealed(self.private_key), revealed(self.passphrase)
        return Login(user, key, passphrase, self.certificate, agent)


class RedfishCredential(Credential):
    """An account on management controllers."""

    type_name: ClassVar[str] = "redfish"
    endpoint_fields: ClassVar[tuple[str, ...]] = ("addresses", "ca_certificate", "verify_name")
    offline: ClassVar[bool] = True

    username: str
    """Of an account that may control power."""
    password: SecretStr
    """That account's password."""
    addresses: Patterns = Field(min_length=1)
    """The only addresses, networks and *.domains that it may be sent to, with commas between."""
    ca_certificate: Certificate | None = None
    """What to trust instead of the public authorities, as PEM: yours, or the controllers' own."""
    verify_name: bool = True
    """False accepts any certificate under caCertificate, whatever name is in it, as factory
    certificates need."""

    @field_validator("username")
    @classmethod
    def _fits_a_header(cls, name: str) -> str:
        if ":" in name or not name.isprintable():
            raise Invalid("it holds a colon or a control character", "give the name alone")
        return name

    @model_validator(mode="after")
    def _can_verify(self) -> Self:
        if not self.ca_certificate and not self.verify_name:
            advice = "give caCertificate, or leave verifyName on"
            raise Invalid("with verifyName off, any public certificate would do", advice)
        return self

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.ca_certificate)
        context.check_hostname = self.verify_name
        if self.ca_certificate:
            # A controller's own certificate is no authority, and seldom has every extension.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context

    def identify(self) -> Identity:
        return Identity(account="", principal=f"user {self.username} at {listing(self.addresses)}")


K = TypeVar("K", SshCredential, RedfishCredential)


async def open_for(
    credentials: Credentials, project: str, name: str, model: type[K], address: str
) -> K:
    """The only way to a credential, so that a spec cannot send one where it may not go."""
    record, values = await credentials.open(project, name)
    if record.type != model.type_name:
        raise Refused(
            f"Credential {name} is of type {record.type}. Name one of type {model.type_name}."
        )
    try:
        credential = model.model_validate(values)
    except ValidationError:
        advice = f"`boatyard credential check {name}` says why."
        raise Refused(f"Credential {name} cannot be read. {advice}") from None
    if credential.addresses and not covers(credential.addresses, address):
        raise Refused(
            f"Credential {name} may not be sent to {address}, only to "
            f"{listing(credential.addresses)}. Correct the address, or add it with "
            f"`boatyard credential update {name} --set addresses=...`."
        )
    return credential


def revealed(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
