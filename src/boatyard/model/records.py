"""What the store keeps."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import Field

from boatyard.model.base import Model
from boatyard.model.cloud import Holding
from boatyard.model.plan import Difference
from boatyard.model.progress import Outcome, Progress, State
from boatyard.model.requests import REQUESTS, Kind, Remark, Request
from boatyard.model.returning import Origin
from boatyard.spec import Autoscaling, Cluster, ClusterSpec


class Life(StrEnum):
    CREATING = "creating"
    CREATED = "created"
    RECOVERING = "recovering"
    DELETING = "deleting"
    DELETED = "deleted"


class Author(Model):
    """Who made a change, and why."""

    actor: str
    reason: str | None = None
    ticket: str | None = None

    @staticmethod
    def of(actor: str, why: Remark) -> "Author":
        return Author(actor=actor, reason=why.reason, ticket=why.ticket)


class Surge(Model):
    """An undo: a pool's size before a step took it off that."""

    count: int
    autoscaling: Autoscaling | None = None
    least: int
    most: int
    """A size outside these cannot be the step's doing, and so is somebody's choice."""


class Ledger(Model):
    """What we remember of a hosted cluster, because the cloud cannot tell us."""

    unsettled: list[str] = Field(default_factory=list)
    """Paths of the spec that changed, and that the cloud has not yet followed. Not drift."""
    surges: dict[str, Surge] = Field(default_factory=dict)
    dropped: dict[str, str] = Field(default_factory=dict)
    """By their names in the cloud, what the spec called the pools that it has dropped."""
    rolling: list[str] = Field(default_factory=list)
    """The pools whose template we changed, and whose machines have yet to follow."""
    identity: str | None = None
    """The cloud's id for a cluster that was imported, and so carries no tag of ours."""
    holdings: list[Holding] = Field(default_factory=list)
    """What the import found, and what we may do with each."""
    restored_at: datetime | None = None
    """Of any cluster: Boatyard was restored then, and has yet to catch up with this one."""

    def awaiting(self, paths: list[str], before: Cluster) -> Self:
        """Once a spec has changed at these paths."""
        named = {p.config["name"]: p.name for p in before.spec.pools if p.config.get("name")}
        unsettled = sorted({*self.unsettled, *paths})
        return self.model_copy(update={"unsettled": unsettled, "dropped": self.dropped | named})


class ClusterRecord(Model):
    uid: str
    project: str
    name: str
    life: Life
    revision: int
    document: Cluster
    holder: str | None = None
    """The UID of the operation that holds the lease."""
    ledger: Ledger = Ledger()

    @property
    def spec(self) -> ClusterSpec:
        return self.document.spec


class Revision(Author):
    number: int
    operation_uid: str
    differences: list[Difference]


class OperationRecord(Author):
    uid: str
    cluster_uid: str
    number: int
    kind: Kind
    title: str
    workflow_id: str | None = None
    run_id: str | None = None
    """Of the first run; none until a worker has taken the workflow up."""
    arguments: dict[str, Any]
    draft: Cluster | None = None
    """A spec that becomes the cluster's once the operation has passed its checks."""
    revision: int
    committed: bool = False
    queued: bool = False
    """It is waiting for the lease."""
    admitted: bool = False
    """It has held the lease at some time."""
    unasked: bool = False
    """Boatyard started it by itself. No request can say so."""
    state: State
    progress: Progress
    trouble: str | None = None
    """Why the last try of an activity failed."""
    outcome: Outcome | None = None
    error: str | None = None
    """The class of the error that ended it."""
    started_at: datetime
    ended_at: datetime | None = None

    @property
    def request(self) -> Request:
        return REQUESTS[self.kind].model_validate(self.arguments)

    @property
    def is_only_proposed(self) -> bool:
        """It waits for a rule's approvals to begin, which may never come."""
        return not self.admitted and any(gate.approvals for gate in self.progress.gates)


class AuditEntry(Author):
    at: datetime
    action: str
    operation_uid: str | None = None


class Cordon(Model):
    """An undo: a node that we cordoned and must give back."""

    node: str
    node_uid: str
    operation_uid: str
    disturbed: bool = False
    """We went on to change the node, so it is given back only once it is healthy."""


ON_HOST = "host://"
"""With a node and a path, the location of a snapshot that the distribution took itself."""


class Snapshot(Model):
    name: str
    location: str
    size: int
    credential: str | None = None
    """Of its bucket, if it is in one."""
    version: str | None
    taken_at: datetime
    taken_by: str | None = None
    """The UID of the operation."""
    verified_at: datetime | None = None
    keys: int | None = None
    """How many keys the last verification read back."""
    failure: str | None = None
    """Why its last test restore failed."""
    caveat: str | None = None
    """Why its last test restore only read the file, and started no etcd."""
    prune_failure: str | None = None
    origin: Origin = Origin()

    @property
    def on_host(self) -> tuple[str, str] | None:
        """Its node and its path, unless it is an archive of ours."""
        node, slash, path = self.location.removeprefix(ON_HOST).partition("/")
        return (node, slash + path) if self.location.startswith(ON_HOST) else None


class Process(Model):
    """A running API server or worker."""

    role: str
    host: str
    home_id: str
    master_key: str | None = None
    """The id of the newest that it has."""


class CredentialRecord(Author):
    """A credential without its values."""

    project: str
    name: str
    type: str
    revision: int
    account: str | None = None
    """As the cloud named it when the credential was last checked."""
    principal: str | None = None
    updated_at: datetime
