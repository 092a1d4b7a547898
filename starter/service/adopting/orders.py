"""What `adopt` and `release` are asked, and what they answer."""

from typing import Any

from pydantic import ConfigDict, Field

from boatyard.machines.ssh.settings import Jumps, Listing, SshSettings
from boatyard.machines.ssh.values import Address, HostKey, Port, User
from boatyard.model.backups import Bundle
from boatyard.model.base import Model
from boatyard.model.plan import Finding
from boatyard.model.records import Snapshot
from boatyard.model.requests import Remark
from boatyard.model.requests.base import Note
from boatyard.spec import Cluster, Role
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Name
from boatyard.starter.service.recovering import Source
from boatyard.starter.service.steering import Overriding


class Login(Model):
    """The way to a server, and to the hosts that no pool lists."""

    model_config = ConfigDict(extra="forbid")

    address: Address
    credential: CredentialName
    user: User = "root"
    port: Port = 22
    jump: Jumps = Field(default_factory=list)
    host_key: HostKey | None = None
    """Of the server."""

    @property
    def machine(self) -> dict[str, Any]:
        """As an ssh pool says it, but for its hosts."""
        given = self.model_dump(
            include={"credential", "user", "port", "jump"}, exclude_defaults=True
        )
        return {"driver": "ssh"} | given

    @property
    def entry(self) -> dict[str, Any]:
        return self.model_dump(include={"address", "host_key"}, exclude_defaults=True)

    def listing(self, entry: dict[str, Any]) -> Listing:
        settings = {key: value for key, value in self.machine.items() if key != "driver"}
        return SshSettings.model_validate(settings | {"hosts": [entry]}).listings("")[0]


class Keys(Model):
    """All that an installation held of a cluster. Whoever has it can do anything there."""

    model_config = ConfigDict(hide_input_in_errors=True)

    bundle: Bundle
    snapshots: list[Snapshot] = Field(default_factory=list)


class DraftOrder(Model):
    model_config = ConfigDict(extra="forbid")

    name: Name
    server: Login
    site: Name | None = None
    """Whose agent reaches the hosts."""


class Binding(Model):
    model_config = ConfigDict(extra="forbid")

    pool: Name | None = None
    provider_id: Note | None = None
    """For a Node that has none of its cloud's."""


class AdoptOrder(Remark):
    spec: Cluster
    server: Login | None = None
    """Needed for virtual machines that Boatyard did not make."""
    bindings: dict[Note, Binding] = Field(default_factory=dict)
    """By the name of a node."""
    keys: Keys | None = None
    """From `release`."""
    source: Source | None = None
    """Snapshots, whose newest has the keys, for an owner that cannot release."""
    take_over: bool = False
    dry_run: bool = False
    waive: list[Note] = Field(default_factory=list)


class AdoptedNode(Model):
    name: str
    pool: str
    roles: list[Role]
    version: str
    address: str | None = None
    provider_id: str | None = None


class AdoptionView(Model):
    spec: dict[str, Any]
    adopted: bool = False
    nodes: list[AdoptedNode] = Field(default_factory=list)
    credentials: list[str] = Field(default_factory=list)
    """Those that adopting makes from the secrets on the hosts."""
    snapshots: list[str] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)


class Handover(Model):
    spec: dict[str, Any]
    kubeconfig: dict[str, Any] | None = Field(repr=False)
    keys: Keys = Field(repr=False)
    receipt: str
    """Give it to `release`, once the rest is safe."""
    remarks: list[str] = Field(default_factory=list)


class Released(Cluster):
    """The spec of a cluster that is no longer managed."""

    remarks: list[str] = Field(default_factory=list)
    """What the release could not do. Absent if there is nothing."""


class ReleaseOrder(Overriding):
    receipt: Note | None = None
    """From the hand-over. Needed for a cluster whose machines Boatyard runs."""
