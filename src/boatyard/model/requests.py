"""The one argument of each operation's workflow. People type these into Temporal's CLI and UI."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from boatyard.errors import NotFound
from boatyard.model.base import Model
from boatyard.model.progress import Carried
from boatyard.spec import Approval, Cluster, ClusterSpec, DrainPolicy
from boatyard.spec.values import Amount, Choice, VersionText


class Kind(StrEnum):
    """Each value is also the name of a workflow, or of a change that needs none."""

    CREATE = "create"
    APPLY = "apply"
    SCALE = "scale"
    UPGRADE = "upgrade"
    DRAIN = "drain"
    UNCORDON = "uncordon"
    REMEDIATE = "remediate"
    POWER = "power"
    SNAPSHOT = "snapshot"
    VERIFY_SNAPSHOT = "verify-snapshot"
    RESTORE = "restore"
    DELETE = "delete"
    IMPORT = "import"
    DELETE_SNAPSHOT = "delete-snapshot"


def _drain_options(options: dict[str, Any]) -> dict[str, Any]:
    return DrainPolicy.model_validate(options).model_dump(mode="json", exclude_unset=True)


# PostgreSQL cannot store a NUL.
Note = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class Remark(Model):
    """Why a change is made."""

    model_config = ConfigDict(extra="forbid")

    reason: Note | None = None
    ticket: Note | None = None


class Answer(Model):
    """The argument of a signal."""

    model_config = ConfigDict(extra="forbid")

    gate: Note | None = None
    by: Note | None = None
    reason: Note | None = None


class Options(Remark):
    queue: bool = False
    """Wait for a busy cluster, rather than be refused."""
    drain: Annotated[dict[str, Any], AfterValidator(_drain_options)] = Field(default_factory=dict)
    """Values that override the spec's `drain` section for this operation."""


class RollingOptions(Options):
    approval: Approval | None = None
    max_unavailable: Amount | None = None


class Request(Options):
    kind: ClassVar[Kind]

    cluster: Note
    project: Note = "default"
    by: Note | None = None
    """Who starts it from Temporal. The API knows that from the token."""
    carried: SkipJsonSchema[Carried | None] = None

    def revise(self, cluster: Cluster) -> Cluster:
        """The spec as this request would leave it."""
        return cluster

    def drain_policy(self, spec: ClusterSpec) -> DrainPolicy:
        return DrainPolicy.model_validate(spec.drain.model_dump(mode="json") | self.drain)

    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.cluster}"


class RollingRequest(Request, RollingOptions):
    """Its plan may upgrade nodes."""


class CreateRequest(Request):
    kind = Kind.CREATE


class ApplyRequest(RollingRequest):
    kind = Kind.APPLY

    def title(self) -> str:
        return f"Apply the spec of {self.cluster}"


class UpgradeRequest(RollingRequest):
    kind = Kind.UPGRADE

    to: VersionText | None = None
    """By default, the version in the spec."""

    def revise(self, cluster: Cluster) -> Cluster:
        return _with(cluster, version=self.to) if self.to else cluster

    def title(self) -> str:
        return f"Upgrade {self.cluster} to {self.to or 'the version in its spec'}"


class ScaleRequest(Request):
    kind = Kind.SCALE

    pool: Note | None = None
    """By default, every pool is brought to the count in the spec."""
    count: int | None = Field(default=None, ge=0, le=5000)

    @model_validator(mode="after")
    def _names_both_or_neither(self) -> Self:
        if (self.pool is None) != (self.count is None):
            raise ValueError("give both pool and count, or neither")
        return self

    def revise(self, cluster: Cluster) -> Cluster:
        if self.pool is None:
            return cluster
        pools = cluster.spec.pools
        if not cluster.spec.pool(self.pool):
            raise NotFound.among("pool", self.pool, (pool.name for pool in pools), self.cluster)
        counted = {"count": self.count}
        pools = [p.model_copy(update=counted) if p.name == self.pool else p for p in pools]
        return _with(cluster, pools=pools)

    def title(self) -> str:
        if self.pool is None:
            return f"Scale the pools of {self.cluster}"
        return f"Scale pool {self.pool} of {self.cluster} to {self.count}"


class NodeRequest(Request):
    node: Note

    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.node}"


class DrainRequest(NodeRequest):
    kind = Kind.DRAIN


class UncordonRequest(NodeRequest):
    kind = Kind.UNCORDON


class Power(Choice):
    STOP = "stop"
    START = "start"
    REBOOT = "reboot"
    STOP_KUBELET = "stop-kubelet"
    WRECK = "wreck"
    """Stop it so that it never starts again, as dead hardware does."""


class PowerRequest(NodeRequest):
    kind = Kind.POWER

    action: Power

    def title(self) -> str:
        verbs = {Power.STOP_KUBELET: "Stop the kubelet of", Power.WRECK: "Permanently stop"}
        return f"{verbs.get(self.action, self.action.title())} {self.node}"


class RemediateRequest(Request):
    kind = Kind.REMEDIATE

    node: Note | None = None
    """By default, every unhealthy node."""


class SnapshotRequest(Request):
    kind = Kind.SNAPSHOT

    name: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9._-]{0,99}$")


class StoredSnapshotRequest(Request):
    snapshot: Note


class VerifySnapshotRequest(StoredSnapshotRequest):
    kind = Kind.VERIFY_SNAPSHOT

    def title(self) -> str:
        return f"Verify snapshot {self.snapshot} of {self.cluster}"


class RestoreRequest(StoredSnapshotRequest):
    kind = Kind.RESTORE

    def title(self) -> str:
        return f"Restore {self.cluster} from {self.snapshot}"


class DeleteRequest(Request):
    kind = Kind.DELETE


REQUESTS: dict[Kind, type[Request]] = {
    request.kind: request
    for request in (
        CreateRequest,
        ApplyRequest,
        ScaleRequest,
        UpgradeRequest,
        DrainRequest,
        UncordonRequest,
        RemediateRequest,
        PowerRequest,
        SnapshotRequest,
        VerifySnapshotRequest,
        RestoreRequest,
        DeleteRequest,
    )
}


def _with(cluster: Cluster, **changes: object) -> Cluster:
    return cluster.model_copy(update={"spec": cluster.spec.model_copy(update=changes)})
