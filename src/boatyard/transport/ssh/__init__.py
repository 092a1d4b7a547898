"""`Host` over SSH. Importing this package does not load asyncssh; `connect` does."""

import warnings
from typing import TYPE_CHECKING

from boatyard.transport.ssh.target import (
    Endpoint,
    FirstUse,
    KnownHosts,
    Login,
    Pinned,
    RecordedKeys,
    Target,
)
from boatyard.transport.ssh.trouble import HostKeyChanged

if TYPE_CHECKING:
    from boatyard.transport.ssh.host import SshHost

__all__ = [
    "Endpoint",
    "FirstUse",
    "HostKeyChanged",
    "KnownHosts",
    "Login",
    "Pinned",
    "RecordedKeys",
    "Target",
    "connect",
    "examine",
]


def connect(target: Target) -> "SshHost":
    """Cheap: the connection is made when it is first needed, and shared by the whole process."""
    hush()
    from boatyard.transport.ssh.host import SshHost

    return SshHost(target)


def examine(login: Login, known_hosts: str | None) -> str:
    """Say what would be offered to a server, or raise BadInput. Blocks, but sends nothing."""
    hush()
    from boatyard.transport.ssh.host_keys import check_known_hosts
    from boatyard.transport.ssh.login import describe

    if known_hosts:
        check_known_hosts(known_hosts)
    return describe(login)


def hush() -> None:
    from cryptography.utils import CryptographyDeprecationWarning

    # Not for the import alone: some come when an old server picks an old algorithm.
    warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module="asyncssh")
