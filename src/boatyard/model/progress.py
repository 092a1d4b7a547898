"""What a running operation tells people about itself."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from boatyard.model.base import Model
from boatyard.model.gates import Decision, Trial
from boatyard.model.plan import Course, Gate
from boatyard.model.signals import Heard

UNKNOWN_TO_TEMPORAL = "is unknown to Temporal"


class State(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    AWAITING_APPROVAL = "awaiting-approval"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELED = "canceled"

    @property
    def closed(self) -> bool:
        return self in (State.SUCCEEDED, State.FAILED, State.CANCELED)


class NodeProgress(Model):
    name: str
    step: str
    waiting_for: str | None = None
    done: bool = False


class Progress(Model):
    """The answer to the `status` query."""

    state: State = State.RUNNING
    stage: str = "Starting"
    waiting_for: str | None = None
    gate: Gate | None = None
    """The first of `gates`."""
    gates: list[Gate] = Field(default_factory=list)
    """All that are open. Each node of a batch may wait at its own."""
    decisions: list[Decision] = Field(default_factory=list)
    pause_requested: bool = False
    paused_because: str | None = None
    """If it paused of its own accord."""
    nodes: list[NodeProgress] = Field(default_factory=list)
    """Those being worked on, and the last few that were."""
    upcoming: list[str] = Field(default_factory=list)
    steps_left: int = 0
    ignored_signals: list[str] = Field(default_factory=list)


class EventKind(StrEnum):
    """What begins with an event. It lasts until the next of the operation's, or of its node's."""

    STAGE = "stage"
    WAIT = "wait"
    """For a person to approve or resume."""
    NODE_STEP = "node-step"
    NODE_DONE = "node-done"


class Event(Model):
    number: int
    at: datetime
    message: str
    kind: EventKind | None = Field(default=None, exclude_if=lambda kind: kind is None)
    """None for a remark."""
    node: str | None = Field(default=None, exclude_if=lambda node: node is None)
    """If it is set, the message reads "NODE: STEP"."""


class Outcome(Model):
    message: str
    snapshot: str | None = None


class Ticket(Model):
    """An operation's right to act. Operations that take no lease have no epoch."""

    operation: str
    epoch: int | None = None
    hooks: tuple[str, ...] = Field((), exclude_if=lambda points: not points)
    """The points at which the spec has hooks for it, so that the others cost no activity."""


class Opened(Ticket):
    gate: Gate | None = None
    """A rule's, which stands before all else."""
    is_crowded: bool = Field(False, exclude_if=lambda is_so: not is_so)
    """It must wait for its turn among many."""


class Carried(Model):
    """What one run of a workflow hands to the next when it continues as new."""

    ticket: Ticket
    progress: Progress
    course: Course
    events_told: int
    unsent: list[Event]
    stages_done: list[str]
    trial: Trial | None = None
    heard: list[Heard] = Field(default_factory=list)
