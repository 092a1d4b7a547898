"""The Cluster document."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, ValidationInfo, field_validator, model_validator

from boatyard.spec.draining import DrainPolicy
from boatyard.spec.health import HealthPolicy
from boatyard.spec.hooks import Hook, Notification
from boatyard.spec.labels import LabelKey, Labels, LabelValue
from boatyard.spec.marks import ESSENTIAL, Form
from boatyard.spec.placement import Placement, TaintEffect
from boatyard.spec.problems import Invalid
from boatyard.spec.quantities import Quantity
from boatyard.spec.references import CredentialName, Reference
from boatyard.spec.remediation import PoolRemediation, RemediationPolicy
from boatyard.spec.rollout import PoolUpgrade, UpgradePolicy
from boatyard.spec.snapshots import SnapshotPolicy
from boatyard.spec.values import (
    Choice,
    Count,
    Deadline,
    Duration,
    Name,
    PluginName,
    Section,
    Settings,
    VersionText,
    any_case,
    unique,
)
from boatyard.spec.windows import Maintenance

API_VERSION = "boatyard/v1"
KIND = "Cluster"


class Role(Choice):
    ETCD = "etcd"
    CONTROL_PLANE = "control-plane"
    WORKER = "worker"


class Taint(Section):
    key: LabelKey
    """A label key, which may appear once for each effect."""
    value: LabelValue = ""
    """A label value, which a toleration with the operator Equal must match."""
    effect: TaintEffect
    """Whether pods that do not tolerate it are kept off, avoid the node, or are evicted too."""


class MachineSpec(Section):
    """Any other key is the driver's own."""

    model_config = ConfigDict(extra="allow")

    driver: PluginName
    """The machine driver that supplies this pool, such as ssh or ec2."""

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Autoscaling(Section):
    """Bounds for the whole pool. Within them the count belongs to the autoscaler."""

    min: Count
    """The fewest nodes, in all zones together."""
    max: Count
    """The most nodes, in all zones together. At least 1."""
    capacity: dict[LabelKey, Quantity] | None = Field(None, exclude_if=lambda given: not given)
    """What a new node offers to pods, such as cpu and memory, until one has been seen. Not for
    hosted clusters."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min > self.max or not self.max:
            raise Invalid(f"no pool scales from {self.min} to {self.max}", "raise max")
        return self


DISTINCT_TAINTS = unique(
    "key", lambda taint: f"taint '{taint.key}:{taint.effect}'", "keep one for each key and effect"
)
DISTINCT_POOLS = unique("name", lambda pool: f"pool name '{pool.name}'", "rename one of the pools")
DISTINCT_HOOKS = unique("name", lambda hook: f"hook name '{hook.name}'", "rename one of the hooks")


class Pool(Section):
    name: Name = Field(max_length=40)
    """Up to 40 characters, and unique in the cluster. Its nodes are named after it."""
    roles: list[Role] = Field(min_length=1)
    """What its nodes run. By default, worker."""
    count: Count
    """The nodes of all its zones together. Required, except with `autoscaling`: then it is only the
    size that the pool starts at, by default the minimum."""
    machine: MachineSpec | None = None
    """Where the machines come from. By default, the provider's own driver."""
    labels: Labels = Field(default_factory=dict)
    """For its nodes."""
    taints: Annotated[list[Taint], DISTINCT_TAINTS] = Field(default_factory=list)
    """Keep away the pods that do not tolerate them."""
    zones: Annotated[list[str] | None, Form(choices="zones")] = None
    """For a hosted pool, or virtual machines whose driver has zones. By default, the provider
    chooses."""
    autoscaling: Annotated[Autoscaling | None, ESSENTIAL] = None
    """Let the count follow the demand."""
    version: Annotated[VersionText | None, Form(choices="versions")] = None
    """Holds a pool of workers at an older version. By default, it follows the cluster's."""
    upgrade: PoolUpgrade = PoolUpgrade()
    """How fast its nodes are upgraded."""
    remediation: PoolRemediation = PoolRemediation()
    """How its unhealthy nodes are repaired."""
    config: Settings = Field(default_factory=dict)
    """The provider's own settings for the pool."""

    @model_validator(mode="before")
    @classmethod
    def _filled_in(cls, data: Any) -> Any:
        """Not as defaults, which an export would leave out."""
        if isinstance(data, dict) and data.get("roles") is None:
            data = data | {"roles": [Role.WORKER]}
        if isinstance(data, dict) and data.get("count") is None and data.get("autoscaling"):
            bounds = data["autoscaling"]
            least = str(dict(bounds).get("min")) if isinstance(bounds, dict | Section) else ""
            return data | {"count": least if least.isdecimal() else 0}
        return data

    @field_validator("roles")
    @classmethod
    def _in_one_order(cls, roles: list[Role]) -> list[Role]:
        return [role for role in Role if role in roles]


class AutoscalerPolicy(Section):
    """For the pools with `autoscaling` in a cluster that is not hosted."""

    paused: bool = False
    """Add and remove no nodes."""
    interval: Deadline = timedelta(seconds=30)
    """How often the cluster is looked at, in whole seconds."""
    idle_below_percent: int = Field(default=50, ge=0, le=100)
    """A node is idle while its pods request less than this of each resource, and could all move.
    With 0, only empty nodes are."""
    idle_for: Duration = timedelta(minutes=10)
    """How long a node must be idle before it is removed."""
    grow_cooldown: Duration = timedelta(seconds=30)
    """How long after a pool grew, or was scaled by hand, it does not grow."""
    shrink_cooldown: Duration = timedelta(minutes=10)
    """How long after a pool grew, or was scaled by hand, it does not shrink."""
    backoff: Deadline = timedelta(minutes=5)
    """How long a pool does not grow, or shrink, after that failed or was cancelled. It doubles with
    each failure in a row, up to eight times this."""

    @field_validator("interval")
    @classmethod
    def _as_a_schedule_takes_it(cls, interval: timedelta) -> timedelta:
        if interval.microseconds:
            raise Invalid("the interval is not a whole number of seconds", "write one like 30s")
        return interval


class Overrides(Section):
    """What a cluster said for itself, and so keeps when its class changes."""

    variables: list[str] = Field(default_factory=list)
    """Those that it set. The others follow the class's defaults."""
    labels: list[str] = Field(default_factory=list)
    """The keys of the labels that it set."""
    spec: dict[str, Any] = Field(default_factory=dict)
    """The keys that it laid over the template's, with their values."""


class ClusterSpec(Section):
    provider: PluginName
    """What makes the cluster, such as local, kubeadm, rke2 or eks. With a `class`, leave it out."""
    version: Annotated[
        VersionText | None, Form(essential=True, label="Kubernetes version", choices="versions")
    ] = None
    """A minor (1.33), which any of its patches satisfies, an exact version (1.33.4), or one build
    of it (1.33.4+rke2r1)."""
    credential: Annotated[CredentialName | None, ESSENTIAL] = None
    """The name of a stored credential, for a provider that needs one."""
    site: Annotated[Name | None, Form(essential=True, choices="sites")] = Field(
        None, exclude_if=lambda given: given is None
    )
    """The site whose agent is the only way to its hosts and its Kubernetes API."""
    config: Settings = Field(default_factory=dict)
    """The provider's own settings."""
    pools: Annotated[list[Pool], DISTINCT_POOLS] = Field(default_factory=list)
    """Groups of like nodes."""
    blueprint: Annotated[Reference | None, Form(essential=True, choices="blueprints")] = None
    """Its add-ons, as NAME or NAME@VERSION. With no version, the one that it has, or else the
    newest."""
    system_components_placement: Placement = Placement()
    """Where the pods of add-ons run."""
    node_timeout: Deadline = timedelta(minutes=10)
    """How long a new or upgraded node gets to become healthy."""
    cloud_timeout: Deadline = timedelta(hours=6)
    """How long a cloud gets to finish one change."""
    busy_timeout: Deadline = timedelta(hours=1)
    """How long to wait for an operation in the cloud that somebody else began."""
    upgrade: UpgradePolicy = UpgradePolicy()
    """The pace of upgrades, and the approvals that they need."""
    drain: DrainPolicy = DrainPolicy()
    """How pods are moved off a node."""
    maintenance: Maintenance = Maintenance()
    """When nodes may be disturbed."""
    hooks: Annotated[list[Hook], DISTINCT_HOOKS] = Field(default_factory=list)
    """What is run around an operation or a node."""
    notifications: list[Notification] = Field(default_factory=list)
    """Who is told what happens."""
    health: HealthPolicy = HealthPolicy()
    """How its health is watched."""
    autoscaler: AutoscalerPolicy = AutoscalerPolicy()
    """The pace of autoscaling, for a cluster that is not hosted."""
    remediation: RemediationPolicy = RemediationPolicy()
    """How unhealthy nodes are repaired."""
    snapshots: SnapshotPolicy = SnapshotPolicy()
    """When etcd is backed up, and where to."""
    deletion_protection: bool = False
    """Refuse to delete the cluster."""
    cluster_class: Reference | None = Field(default=None, alias="class")
    """The class that it is made from, as NAME or NAME@REVISION. With no `provider`, the class's
    template gives the spec, and other keys override that."""
    variables: dict[str, JsonValue] = Field(default_factory=dict)
    """The values of the class's variables."""
    overrides: Overrides = Overrides()
    """Boatyard writes this for a cluster that has a class."""

    @field_validator("variables", "overrides")
    @classmethod
    def _only_with_a_class(cls, given: Any, info: ValidationInfo) -> Any:
        if given not in ({}, Overrides()) and info.data.get("cluster_class", "") is None:
            raise Invalid("this has no use without a class", "add `class`, or remove this key")
        return given

    def pool(self, name: str | None) -> Pool | None:
        return next((pool for pool in self.pools if pool.name == name), None)


class Metadata(Section):
    name: Name
    """Up to 63 lower-case letters, digits and hyphens, and unique in its project."""
    project: Annotated[Name, Form(hidden=True)] = "default"
    """The project that it belongs to."""
    labels: Labels = Field(default_factory=dict)
    """For selectors, such as those of rollouts and add-ons."""


class Cluster(Section):
    """A Kubernetes cluster, as its owner wants it."""

    api_version: Annotated[Literal["boatyard/v1"], any_case(API_VERSION)]
    """The version of this format."""
    kind: Annotated[Literal["Cluster"], any_case(KIND)]
    """Says which kind of document this is."""
    metadata: Metadata
    """Its name, its project and its labels."""
    spec: ClusterSpec
    """What it is made of, and how it is looked after."""
