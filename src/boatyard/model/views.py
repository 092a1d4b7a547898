"""What the API answers with. These keys are public."""

import datetime as dt
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from boatyard.model.addons import AddonState
from boatyard.model.base import Model
from boatyard.model.cloud import Cost, Holding
from boatyard.model.demands import Demand
from boatyard.model.gates import Decision
from boatyard.model.moves import Move
from boatyard.model.plan import Action, Difference, Finding, Gate
from boatyard.model.pods import PodVerdict
from boatyard.model.progress import Event, NodeProgress, State
from boatyard.model.records import AuditEntry
from boatyard.model.requests import Kind
from boatyard.model.sites import Presence
from boatyard.model.state import Member, Membership
from boatyard.model.timings import Estimate
from boatyard.spec import Autoscaling, Role
from boatyard.spec.health import AlarmSeverity


class OperationView(Model):
    id: str
    cluster: str
    project: str
    kind: Kind
    title: str
    state: State
    workflow_id: str | None
    url: str | None
    waiting_for: str | None
    stalled: str | None = None
    """Why nothing can happen just now: no worker, or no Temporal."""
    stage: str
    gate: Gate | None
    gates: list[Gate]
    """All that are open. `gate` is the first."""
    pause_requested: bool
    nodes: list[NodeProgress]
    ignored_signals: list[str]
    message: str | None
    error: str | None
    snapshot: str | None
    actor: str
    reason: str | None
    ticket: str | None
    started_at: datetime
    ended_at: datetime | None


class OperationNews(Model):
    operation: OperationView
    events: list[Event]


class HistoryEntry(OperationView):
    number: int
    revision: int
    differences: list[Difference]
    audit: list[AuditEntry]


class NodeView(Model):
    name: str
    pool: str | None
    roles: list[Role]
    version: str | None
    ready: bool
    cordoned: bool
    problem: str | None
    note: str | None
    rolled_by: str | None
    """For a node in no pool, who replaces it."""


class PoolView(Model):
    name: str
    desired: int
    ready: int
    up_to_date: int
    autoscaling: Autoscaling | None = Field(default=None, exclude_if=lambda bounds: not bounds)
    problem: str | None = Field(default=None, exclude_if=lambda problem: not problem)


class AutoscalerView(Model):
    paused: bool
    looked_at: datetime | None
    notes: list[str]
    """What it does, or why it does not."""


class CloudView(Model):
    name: str
    """The cluster's, in the cloud."""
    busy: str | None
    drift: list[Difference]
    """`before` is the spec's value, and `after` the cloud's."""
    addons: dict[str, str]
    holdings: list[Holding]
    """What an import found, and what Boatyard may do with each."""
    cost: Cost | None
    cost_url: str | None


class AlarmView(Model):
    id: str
    severity: AlarmSeverity
    text: str
    next: str
    """The command to run."""
    since: datetime
    raised: bool
    """It has lasted long enough for notifications."""


class VerifiedView(Model):
    name: str
    taken_at: datetime
    age_seconds: int


class HealthView(Model):
    result: str
    """`healthy`, `unchecked`, or the severity of the gravest alarm."""
    checked_at: datetime | None
    age_seconds: int | None
    stale: bool
    """Checks have been missed since."""
    alarms: list[AlarmView]
    certificates_expire_at: datetime | None
    """The first of them."""
    last_verified_snapshot: VerifiedView | None


class AddonView(Model):
    name: str
    origin: str
    state: AddonState
    message: str | None
    namespace: str | None
    release: str | None
    revision: int | None
    checked_at: datetime | None


class SupportView(Model):
    date: dt.date
    source: Literal["cloud", "upstream"]
    """The end of the cloud's standard support, or else upstream Kubernetes' end of life."""
    ended: bool


class StatusView(Model):
    name: str
    project: str
    labels: dict[str, str] = Field(default_factory=dict)
    provider: str
    site: Presence | None = None
    phase: str
    seen_at: datetime | None = Field(default=None, exclude_if=lambda moment: moment is None)
    """In a long list, the time of the health check that the phase, nodes and pools are from."""
    version: str | None
    end_of_support: SupportView | None = None
    """Of the minor of `version`. None if it is unknown."""
    problem: str | None
    reachable: bool
    """If not, nothing is known of the nodes, and none counts as ready."""
    health: HealthView
    nodes: list[NodeView]
    pools: list[PoolView]
    etcd: list[Member]
    cloud: CloudView | None = None
    autoscaler: AutoscalerView | None = None
    operation: OperationView | None
    """The current one, or else the latest."""
    operations: list[OperationView]
    """All that are open."""
    addons: list[AddonView] = Field(default_factory=list)
    """As they were last looked at."""
    undelivered: list[str] = Field(default_factory=list)
    """Notifications that have not arrived."""


class MachineView(Model):
    name: str
    id: str
    pool: str
    driver: str
    membership: Membership
    powered: bool | None
    address: str | None
    silent: str | None
    """Why Boatyard cannot work on it, though it may be on."""


class Effect(StrEnum):
    """What a step does to the nodes that it works on."""

    ADDED = "added"
    REMOVED = "removed"
    RESTARTED = "restarted"
    REPLACED = "replaced"


class StepView(Model):
    action: Action
    pool: str | None
    nodes: list[str]
    version: str | None
    description: str
    hop: int | None
    """Its place in `hops`, counted from 1."""
    canary: bool
    effect: Effect | None
    destroys: list[str]
    """The nodes that it removes, or replaces on Boatyard's own machines. The CLI confirms these."""
    why: str | None
    no_return: str | None
    """What can no longer be undone once it has begun."""
    snapshot: str | None
    seconds: float | None
    """The median of earlier steps like it."""


class MoveView(Move):
    description: str


class PlanView(Model):
    cluster: str
    project: str
    operation: Kind | None
    """What would run; none if there is nothing to change."""
    blocked: bool = False
    differences: list[Difference] = Field(default_factory=list)
    hops: list[str] = Field(default_factory=list)
    """The versions that an upgrade passes through, the last being its goal."""
    steps: list[StepView] = Field(default_factory=list)
    nodes: list[str] = Field(default_factory=list)
    """Those that a drain takes."""
    pods: list[PodVerdict] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
    drift: list[Difference] = Field(default_factory=list)
    moves: list[MoveView] = Field(default_factory=list)
    losses: list[str] = Field(default_factory=list)
    remarks: list[str] = Field(default_factory=list)
    approvals: Demand | None = None
    """What the project's rules will ask."""
    estimate: Estimate | None = None
    cost: Cost | None = None


class Waiver(Model):
    id: str
    evidence: str
    by: str
    at: datetime


class OperationReport(HistoryEntry):
    options: dict[str, Any]
    """What was asked for, where it differs from the defaults."""
    plan: PlanView | None
    """As it was when the operation began, or was last approved before that."""
    waivers: list[Waiver]
    approvals: list[Decision]
    events: list[Event]
    undelivered: list[str]


class FoundView(Model):
    name: str
    location: str
    version: str | None
    imported_as: str | None
    where: dict[str, str] = Field(default_factory=dict)
    """What tells it from another of the same name."""


class ImportView(Model):
    spec: dict[str, Any]
    holdings: list[Holding]
    findings: list[Finding]
