"""What all requests share."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from boatyard.errors import NotFound
from boatyard.model.base import Model
from boatyard.model.progress import Carried
from boatyard.spec import Approval, Cluster, ClusterSpec, DrainPolicy, OnFailure, Pool
from boatyard.spec.values import AmountOrZero, Duration


class Kind(StrEnum):
    """Each value is also the name of a workflow, or of a change that needs none."""

    CREATE = "create"
    APPLY = "apply"
    SCALE = "scale"
    AUTOSCALE = "autoscale"
    UPGRADE = "upgrade"
    ROLL = "roll"
    ROLLBACK = "rollback"
    RESOLVE_DRIFT = "resolve-drift"
    DRAIN = "drain"
    UNCORDON = "uncordon"
    REMEDIATE = "remediate"
    POWER = "power"
    REMOVE_MACHINE = "remove-machine"
    SNAPSHOT = "snapshot"
    VERIFY_SNAPSHOT = "verify-snapshot"
    RESTORE = "restore"
    RECOVER = "recover"
    ROTATE_CERTIFICATES = "rotate-certificates"
    ROTATE_ENCRYPTION_KEY = "rotate-encryption-key"
    DEFRAGMENT = "defragment"
    SYNC_ADDONS = "sync-addons"
    SETTLE = "settle"
    DELETE = "delete"
    IMPORT = "import"
    ADOPT = "adopt"
    RELEASE = "release"
    DELETE_SNAPSHOT = "delete-snapshot"
    SET_POLICY = "set-policy"
    HOLD = "hold"
    UNHOLD = "unhold"
    PAUSE_AUTOSCALER = "pause-autoscaler"
    RESUME_AUTOSCALER = "resume-autoscaler"


def _drain_options(options: dict[str, Any]) -> dict[str, Any]:
    return DrainPolicy.model_validate(options).model_dump(mode="json", exclude_unset=True)


# PostgreSQL cannot store a NUL.
Note = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class Remark(Model):
    """Why a change is made."""

    model_config = ConfigDict(extra="forbid")

    reason: Note | None = None
    """Why it is done, for the audit trail."""
    ticket: Note | None = None
    """Your own reference, such as that of a change request."""


class Answer(Model):
    """The argument of a signal."""

    model_config = ConfigDict(extra="forbid")

    gate: Note | None = None
    by: Note | None = None
    reason: Note | None = None
    receipt: Note | None = Field(default=None, exclude_if=lambda receipt: receipt is None)
    """By which the store knows a signal that Boatyard sent."""


class Options(Remark):
    queue: bool = False
    """Wait for a busy cluster, rather than be refused."""
    drain: Annotated[dict[str, Any], AfterValidator(_drain_options)] = Field(default_factory=dict)
    """Values that override the spec's `drain` section for this operation."""
    waive: list[Note] = Field(default_factory=list, max_length=100)
    """The ids of findings that are not to block it."""
    not_before: AwareDatetime | None = None
    """Start no change before this time."""
    not_after: AwareDatetime | None = None
    """With `notBefore`, a window for this operation, in place of those in the spec."""

    @model_validator(mode="after")
    def _opens_before_it_closes(self) -> Self:
        if self.not_before and self.not_after and self.not_after <= self.not_before:
            raise ValueError("the window closes before it opens: make notAfter the later time")
        return self


class RollingOptions(Options):
    approval: Approval | None = None
    """As in the spec's `upgrade`, for this operation."""
    max_unavailable: AmountOrZero | None = None
    """As in the spec's `upgrade`, for this operation."""
    max_surge: AmountOrZero | None = None
    """As in the spec's `upgrade`, for this operation."""
    soak: Duration | None = None
    """As in the spec's `upgrade`, for this operation."""
    on_failure: OnFailure | None = None
    """As in the spec's `upgrade`, for this operation."""

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        # The default surge would turn this slip into the replacement of every machine.
        if self.max_unavailable == 0 and not self.max_surge:
            raise ValueError(
                "with no surge and '0' unavailable, no node can move: raise maxUnavailable to "
                "one like 2 or 25%, or give a maxSurge to have machines replaced"
            )
        return self


class Request(Options):
    kind: ClassVar[Kind]

    cluster: Note
    """The cluster's name."""
    project: Note = "default"
    """The cluster's project."""
    by: Note | None = None
    """Who starts it from Temporal. The API knows that from the token."""
    carried: SkipJsonSchema[Carried | None] = None

    def revise(self, cluster: Cluster) -> Cluster:
        """The spec as this request would leave it."""
        return cluster

    def insists_on(self) -> list[str]:
        """The paths of the spec that it enforces, even where the cloud has drifted from them."""
        return []

    @property
    def adopts(self) -> bool:
        """The spec follows the cloud, and nothing in the cloud may change."""
        return False

    def drain_policy(self, spec: ClusterSpec) -> DrainPolicy:
        return DrainPolicy.model_validate(spec.drain.model_dump(mode="json") | self.drain)

    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.cluster}"


class RollingRequest(Request, RollingOptions):
    """Its plan may upgrade nodes."""


def require_pool(cluster: Cluster, name: str | None) -> Pool | None:
    pool = cluster.spec.pool(name) if name is not None else None
    if name is not None and pool is None:
        known = (each.name for each in cluster.spec.pools)
        raise NotFound.among("pool", name, known, cluster.metadata.name)
    return pool


def revised(cluster: Cluster, **changes: object) -> Cluster:
    return cluster.model_copy(update={"spec": cluster.spec.model_copy(update=changes)})
