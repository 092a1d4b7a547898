"""Where a host is, how to log in to it, and how to know that it is the right one."""

from dataclasses import dataclass, field
from typing import Protocol

from boatyard.errors import BadInput
from boatyard.ports import Route


@dataclass(frozen=True)
class Login:
    """Nothing but these is offered: the worker's own keys, agent and SSH config are never read."""

    user: str
    private_key: str | None = field(default=None, repr=False)
    passphrase: str | None = field(default=None, repr=False)
    certificate: str | None = field(default=None, repr=False)
    """For the private key, or for one of the agent's."""
    agent: str | None = None
    """The path of an agent's socket. It lends the worker's identity, so it needs an admin."""

    def __post_init__(self) -> None:
        if not (self.private_key or self.agent):
            raise BadInput(f"The SSH login of {self.user} needs a private key or an agent.")


class RecordedKeys(Protocol):
    """Host keys by `address:port`. Only those that are equal, and hashable, share connections."""

    async def get(self, place: str) -> str | None: ...

    async def keep_first(self, place: str, key: str) -> str:
        """Store the key unless there is one already, and return the one that is stored."""


@dataclass(frozen=True)
class Pinned:
    key: str
    """As in a `.pub` file. Several, one on each line, allow a rotation."""


@dataclass(frozen=True)
class KnownHosts:
    text: str = field(repr=False)
    """In OpenSSH's format, with its hashed names, patterns, authorities and revocations."""


@dataclass(frozen=True)
class FirstUse:
    keys: RecordedKeys


@dataclass(frozen=True)
class Endpoint:
    """An SSH server. Equal ones share a connection."""

    address: str
    login: Login
    trust: Pinned | KnownHosts | FirstUse
    port: int = 22
    jump: "Endpoint | None" = None
    connect_timeout: float = 30
    keepalive: float = 5
    """A connection is given up after four times this many seconds of silence."""
    route: Route | None = None
    """To it, unless it has a jump host."""

    def __post_init__(self) -> None:
        check_place(self.address, self.port)

    @property
    def place(self) -> str:
        address = f"[{self.address}]" if ":" in self.address else self.address
        return f"{address}:{self.port}"


@dataclass(frozen=True)
class Target:
    name: str
    endpoint: Endpoint
    sudo: bool = True
    """Never used when the user is root."""
    sudo_password: str | None = field(default=None, repr=False)
    job_folder: str = "/var/lib/boatyard/jobs"
    """The same for all who use the host, since it holds the lock. It must survive a reboot."""
    patience: float = 120
    """For how many seconds a job is waited for while its host does not answer."""

    def __post_init__(self) -> None:
        if set(self.sudo_password or "") & set("\r\n\0"):
            raise BadInput(f"The sudo password of host {self.name} must be a single line.")
        if not self.job_folder.startswith("/"):
            raise BadInput(f"The job folder of host {self.name} must be an absolute path.")


def check_place(address: str, port: int) -> None:
    if not address or not address.isprintable() or " " in address:
        raise BadInput(f"{address!r} is not a host name or an IP address.")
    if not 0 < port < 1 << 16:
        raise BadInput(f"{port} is not a port. Give {address} one from 1 to 65535.")
