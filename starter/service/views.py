"""What the API answers with. These keys are public."""

from datetime import datetime

from pydantic import Field

from boatyard.model.base import Model
from boatyard.model.plan import Action, Difference, Finding, Gate
from boatyard.model.pods import Verdict
from boatyard.model.progress import Event, NodeProgress, State
from boatyard.model.records import AuditEntry
from boatyard.model.requests import Kind
from boatyard.model.state import Member, Membership
from boatyard.spec import Role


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


class PoolView(Model):
    name: str
    desired: int
    ready: int
    up_to_date: int


class StatusView(Model):
    name: str
    project: str
    provider: str
    phase: str
    version: str | None
    problem: str | None
    nodes: list[NodeView]
    pools: list[PoolView]
    etcd: list[Member]
    operation: OperationView | None
    """The current one, or else the latest."""
    operations: list[OperationView]
    """All that are open."""


class MachineView(Model):
    name: str
    id: str
    pool: str
    driver: str
    membership: Membership
    powered: bool | None


class StepView(Model):
    action: Action
    pool: str
    nodes: list[str]
    version: str | None
    description: str


class PlanView(Model):
    cluster: str
    project: str
    operation: Kind | None
    """What would run; none if there is nothing to change."""
    differences: list[Difference] = Field(default_factory=list)
    steps: list[StepView] = Field(default_factory=list)
    pods: list[Verdict] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)
