"""The arguments and results of activities and of per-node workflows: names, never objects."""

from typing import Any

from pydantic import Field

from boatyard.model.addons import AddonStep
from boatyard.model.base import Model
from boatyard.model.cloud import Change
from boatyard.model.plan import Course, Gate, Step
from boatyard.model.progress import Event, Outcome, Progress, State, Ticket
from boatyard.model.requests import Kind
from boatyard.model.signals import Heard


class Opening(Model):
    kind: Kind
    arguments: dict[str, Any]
    run_id: str
    is_child: bool = False
    """Another operation started it, as a rollback after a failed gate."""


class Report(Model):
    operation: str
    progress: Progress
    events: list[Event] = Field(default_factory=list)
    heard: list[Heard] = Field(default_factory=list)


class Closing(Report):
    state: State
    outcome: Outcome
    error: str | None = None


class Task(Model):
    ticket: Ticket
    waited: float = 0
    """Seconds already spent on this wait. Time when nothing ran does not count."""
    waiting_for: str | None = None
    clocks: dict[str, float] = Field(default_factory=dict)
    """For a wait in parts, the value of `waited` at which each part began."""
    resumes: str | None = Field(None, exclude_if=lambda token: token is None)
    """The token of the activity that the loss of a site interrupted, and that this one repeats."""


class Waiting(Model):
    """A wait that is not over, handed back so that the workflow can say what it is for."""

    waiting_for: str
    waited: float
    clocks: dict[str, float] = Field(default_factory=dict)
    """For a wait in parts, the value of `waited` at which each part began."""


class Admission(Model):
    ticket: Ticket | None = None
    waiting: Waiting | None = None
    gate: Gate | None = None
    """A rule's, which must be passed first."""


class PlanTask(Task):
    course: Course


class StepTask(Task):
    step: Step


class ChangeTask(Task):
    change: Change
    nonce: str
    """Tells this change from an equal one that the operation made before."""
    tried: bool = False
    """An earlier try may have begun it, so what keeps the cloud busy may be our own work."""
    handle: str | None = None


class Begun(Model):
    """With neither a handle nor a wait, the change is made."""

    handle: str | None = None
    waiting: Waiting | None = None
    tried: bool = False


class NodesTask(Task):
    nodes: list[str]


class NodeTask(Task):
    node: str
    pool: str | None = None
    version: str | None = None
    drains: bool = False
    reboots: bool = False
    runs_script: bool = False
    batch: list[str] = Field(default_factory=list)
    """The nodes that change at the same time, this one among them."""
    confirmed_off: bool = False
    """By a person, at a gate."""


class NamedTask(Task):
    """About a version or a snapshot."""

    name: str


class RestoreTask(NamedTask):
    step: str


class SaveTask(Task):
    name: str | None = None
    occasion: str | None = None
    """What a made-up name ends with, in place of the time."""


class AddonTask(Task):
    step: AddonStep
    failure: str | None = None


class EarlyTask(Task):
    failed: list[str] = Field(default_factory=list)
    """The add-ons that are left to the plan's own steps."""


class EarlyRound(Model):
    is_over: bool = False
    told: list[str] = Field(default_factory=list)
    failed: list[str] = Field(default_factory=list)


class Sweep(Model):
    chore: str
    batch: tuple[str, str] | None = None
    """The UIDs of its first and last clusters. By default, all."""


class Remains(Model):
    """What a delete leaves."""

    remarks: list[str] = Field(default_factory=list)
    keeps_running: bool = False
    resources: list[str] = Field(default_factory=list)
    unclean: list[str] = Field(default_factory=list)
    """Lent machines that still hold the cluster, each with the reason."""
