"""The Cluster document."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from boatyard.spec.values import Amount, Choice, Deadline, Duration, Name, Section, VersionText


class Role(Choice):
    ETCD = "etcd"
    CONTROL_PLANE = "control-plane"
    WORKER = "worker"


class Approval(Choice):
    NONE = "none"
    PLAN = "plan"
    CANARY = "canary"
    BATCH = "batch"


class TaintEffect(Choice):
    NO_SCHEDULE = "NoSchedule"
    PREFER_NO_SCHEDULE = "PreferNoSchedule"
    NO_EXECUTE = "NoExecute"


class Taint(Section):
    key: str
    value: str = ""
    effect: TaintEffect


class MachineSpec(Section):
    driver: str
    """The machine driver that supplies this pool."""


class Pool(Section):
    name: Name = Field(max_length=40)
    roles: list[Role] = Field(min_length=1)
    count: int = Field(ge=0, le=5000)
    machine: MachineSpec | None = None
    """Where the machines come from. By default, the provider's own driver."""
    labels: dict[str, str] = Field(default_factory=dict)
    taints: list[Taint] = Field(default_factory=list)


class UpgradePolicy(Section):
    approval: Approval = Approval.NONE
    """Where an upgrade stops for a person."""
    max_unavailable: Amount = 1
    """How many workers of a pool are upgraded at once: a count, or a percentage."""


class DrainPolicy(Section):
    timeout: Deadline = timedelta(minutes=10)
    """How long one node may take to drain."""
    grace_period: Duration | None = None
    """How long each pod gets to stop. By default, its own grace period."""
    ignore_daemon_sets: bool = True
    """Leave the pods of DaemonSets in place, rather than refuse the drain."""
    delete_empty_dir_data: bool = False
    """Evict pods that keep data in an emptyDir, and lose that data."""
    force: bool = False
    """Evict pods that no controller would bring back."""
    disable_eviction: bool = False
    """Delete pods instead of evicting them. This ignores disruption budgets."""
    pod_selector: str | None = None
    """Drain only the pods that match this label selector."""
    skip_wait_for_delete_timeout: Duration | None = None
    """Stop waiting for a pod that has been terminating for this long."""


class RemediationPolicy(Section):
    restart_timeout: Deadline = timedelta(minutes=2)
    """How long a restarted node gets to recover before it is replaced."""


class SnapshotPolicy(Section):
    folder: str | None = None
    """An absolute path that holds the snapshots. By default, a folder in Boatyard's home."""


class ClusterSpec(Section):
    provider: str
    version: VersionText | None = None
    """A minor, which any of its patches satisfies, or an exact version."""
    pools: list[Pool] = Field(default_factory=list)
    node_timeout: Deadline = timedelta(minutes=10)
    """How long a new or upgraded node gets to become healthy."""
    upgrade: UpgradePolicy = UpgradePolicy()
    drain: DrainPolicy = DrainPolicy()
    remediation: RemediationPolicy = RemediationPolicy()
    snapshots: SnapshotPolicy = SnapshotPolicy()
    deletion_protection: bool = False
    """Refuse to delete the cluster."""

    def pool(self, name: str) -> Pool | None:
        return next((pool for pool in self.pools if pool.name == name), None)


class Metadata(Section):
    name: Name
    project: Name = "default"
    labels: dict[str, str] = Field(default_factory=dict)


class Cluster(Section):
    """A Kubernetes cluster, as its owner wants it."""

    api_version: Literal["boatyard/v1"]
    kind: Literal["Cluster"]
    metadata: Metadata
    spec: ClusterSpec
