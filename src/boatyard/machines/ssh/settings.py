"""A pool's `machine`, for the driver `ssh`."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from boatyard.machines.ssh.values import Address, HostKey, Port, User, place_of
from boatyard.spec import Pool
from boatyard.spec.marks import ESSENTIAL, Form
from boatyard.spec.privileges import Privileged
from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Count, Deadline, Section

DRIVER = "ssh"


def _argument(text: str) -> str:
    if "\0" in text:
        raise Invalid("an argument cannot hold a NUL character", "remove it")
    return text


def _or_its_address(model: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: {"address": value} if isinstance(value, str) else value,
        json_schema_input_type=model | str,
    )


Arguments = list[Annotated[str, AfterValidator(_argument)]]


class Redfish(Section):
    address: Address
    """Of the host's management controller. The credential must list it."""
    port: Port = 443
    """Where the controller serves HTTPS."""
    credential: Annotated[CredentialName, Form(credential="redfish")]
    """A stored credential of type redfish."""
    system: str | None = None
    """The id of the host among the controller's systems, if it has several."""

    @field_validator("system")
    @classmethod
    def _is_an_id(cls, text: str | None) -> str | None:
        if text is not None and not re.fullmatch(r"\w[\w.:-]{0,127}", text, re.ASCII):
            advice = "give what follows /redfish/v1/Systems/, such as 1"
            raise Invalid(f"{quoted(text)} is not the id of a system", advice)
        return text


class PowerControl(Section):
    command: Annotated[Arguments | None, Privileged("runs a program on the worker")] = Field(
        None, min_length=1
    )
    """Runs on the worker, with no shell, and with `on`, `off` or `status` added. For `status`, the
    last word that it prints is `on` or `off`. It takes an administrator."""
    redfish: Redfish | None = None
    """The host's management controller, in place of a command."""

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if (self.command is None) == (self.redfish is None):
            raise Invalid("power is controlled in one way", "give either command or redfish")
        if self.command and not re.fullmatch(r"/.+|[^/\s]+", self.command[0]):
            advice = "give its absolute path, and each argument as an item of its own"
            raise Invalid(f"{quoted(self.command[0])} is not a program", advice)
        return self


class Server(Section):
    address: Address
    """A host name or an IP address."""
    port: Port | None = None
    """Of its SSH server. By default, the pool's for a host and 22 for a jump host."""
    user: User | None = None
    """Who logs in. Under the driver `ssh`, by default the pool's."""
    credential: Annotated[CredentialName | None, Form(credential="ssh")] = None
    """A stored credential of type ssh. Under the driver `ssh`, by default the pool's."""
    host_key: HostKey | None = None
    """Its public key. Several, one on each line, allow a rotation."""


Jumps = Annotated[list[Annotated[Server, _or_its_address(Server)]], Field(max_length=8)]


class HostEntry(Server):
    """What it leaves out is as for the pool."""

    sudo: bool | None = None
    """Become root through sudo."""
    jump: Jumps | None = None
    """The servers to go through, in place of the pool's. An empty list means none."""
    power: PowerControl | None = None
    """How to switch it off and on. Without this it can only be rebooted, and only if it answers."""


class Policy(Section):
    """What holds for all the hosts of a pool."""

    trust_on_first_use: bool = True
    """Record the key of a server that has no hostKey, unless the credential has known hosts."""
    min_free_disk_gb: Count = 2
    """What must be free under /var/lib."""
    max_clock_skew: Deadline = timedelta(seconds=30)
    """How far a host's clock may be from the worker's."""
    boot_timeout: Deadline = timedelta(minutes=5)
    """How long a host gets to answer after it is rebooted or powered on."""


class Hop(Section):
    """An SSH server, with nothing left to a default."""

    address: str
    port: int
    user: str
    credential: str
    host_key: str | None = None

    @property
    def place(self) -> str:
        return place_of(self.address, self.port)


class Listing(Hop, Policy):
    """All that the spec says of one host. A claim keeps it, for when the spec no longer does."""

    pool: str
    sudo: bool
    jump: list[Hop]
    power: PowerControl | None = None

    @property
    def label(self) -> str:
        return self.address if self.port == 22 else self.place

    @property
    def route(self) -> str:
        """Behind two jump hosts, one private address may be two machines."""
        return " via ".join(hop.place for hop in (self, *reversed(self.jump)))


class SshSettings(Policy):
    credential: CredentialName
    """A stored credential of type ssh."""
    user: Annotated[User, ESSENTIAL] = "root"
    """Who logs in to each host."""
    port: Port = 22
    """Of each host's SSH server."""
    sudo: bool = True
    """Become root through sudo, which must allow any command with no terminal. Never used when the
    user is root."""
    jump: Jumps = Field(default_factory=list)
    """Up to 8 servers to go through, nearest first: each an address, or a mapping."""
    hosts: list[Annotated[HostEntry, _or_its_address(HostEntry)]] = Field(max_length=10_000)
    """At least the pool's count of them: each an address, or a mapping. The rest are spares."""

    @classmethod
    def of(cls, pool: Pool) -> Self:
        return cls.model_validate(pool.machine.settings if pool.machine else {})

    def listings(self, pool: str) -> list[Listing]:
        policy = {name: getattr(self, name) for name in Policy.model_fields}
        return [
            Listing(
                **dict(self._hop(host, self.port)),
                **policy,
                pool=pool,
                sudo=self.sudo if host.sudo is None else host.sudo,
                jump=[self._hop(j, 22) for j in (self.jump if host.jump is None else host.jump)],
                power=host.power,
            )
            for host in self.hosts
        ]

    def _hop(self, server: Server, port: int) -> Hop:
        return Hop(
            address=server.address,
            port=server.port or port,
            user=server.user or self.user,
            credential=server.credential or self.credential,
            host_key=server.host_key,
        )
