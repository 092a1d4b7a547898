"""The arguments and results of activities and of per-node workflows: names, never objects."""

from typing import Any

from pydantic import Field

from boatyard.model.base import Model
from boatyard.model.plan import Course, Step
from boatyard.model.progress import Event, Outcome, Progress, State, Ticket
from boatyard.model.requests import Kind


class Opening(Model):
    kind: Kind
    arguments: dict[str, Any]
    run_id: str


class Report(Model):
    operation: str
    progress: Progress
    events: list[Event] = Field(default_factory=list)


class Closing(Report):
    state: State
    outcome: Outcome
    error: str | None = None


class Task(Model):
    ticket: Ticket
    waited: float = 0
    """Seconds already spent on this wait. Time when nothing ran does not count."""
    waiting_for: str | None = None


class Waiting(Model):
    """A wait that is not over, handed back so that the workflow can say what it is for."""

    waiting_for: str
    waited: float


class Admission(Model):
    ticket: Ticket | None = None
    waiting: Waiting | None = None


class PlanTask(Task):
    course: Course


class StepTask(Task):
    step: Step


class NodesTask(Task):
    nodes: list[str]


class NodeTask(Task):
    node: str
    version: str | None = None


class NamedTask(Task):
    """About a version or a snapshot."""

    name: str


class RestoreTask(NamedTask):
    step: str


class SaveTask(Task):
    name: str | None = None
    occasion: str | None = None
    """What a made-up name ends with, in place of the time."""
