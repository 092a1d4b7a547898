"""What every pool of virtual machines can set."""

from datetime import timedelta
from typing import ClassVar

from pydantic import Field, field_validator

from boatyard.machines.ssh.settings import Jumps
from boatyard.machines.ssh.values import Port, User
from boatyard.spec.bootstrap import BootstrapSettings
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Choice, Deadline, Section


class AddressKind(Choice):
    PUBLIC = "public"
    PRIVATE = "private"


class VmSettings(Section):
    """A change to any setting replaces the pool's machines, unless it is in `harmless_fields`."""

    place_fields: ClassVar[tuple[str, ...]] = ()
    """Those that, with the credential, say where `find` looks: a region, or a namespace."""
    harmless_fields: ClassVar[tuple[str, ...]] = ()
    """The driver's own that can change while a machine stays."""

    credential: CredentialName
    """A stored credential of the driver's type."""
    ssh_user: User = "boatyard"
    """Made by the bootstrap data, with the cluster's key and sudo."""
    ssh_port: Port = 22
    """Where the image's SSH server listens."""
    ssh_address: AddressKind | None = None
    """Which address SSH goes to. By default the public one, unless there is none or a jump."""
    jump: Jumps = Field(default_factory=list)
    """The servers to go through, nearest first. Each needs a user and a credential of type ssh."""
    boot_timeout: Deadline = timedelta(minutes=10)
    """How long a machine gets to start and answer, or to stop."""
    bootstrap: BootstrapSettings = BootstrapSettings()
    """What a machine is given at its first boot."""

    @field_validator("boot_timeout")
    @classmethod
    def _fits_a_step(cls, length: timedelta) -> timedelta:
        if length > timedelta(hours=1):
            raise Invalid("it is more than an hour", "give at most 1h")
        return length
