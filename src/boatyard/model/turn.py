"""What the loop of a planned operation asks and learns between two batches."""

from datetime import datetime, timedelta

from pydantic import Field

from boatyard.model.base import Model
from boatyard.model.gates import Trial
from boatyard.model.plan import Consent, Turn
from boatyard.model.tasks import PlanTask, Task


class BearingTask(PlanTask):
    checks: bool = True
    """Whether the pre-flight checks run too."""
    approved_at: datetime | None = None


class Hold(Model):
    """A wait for a maintenance window."""

    until: datetime
    waiting_for: str
    revision: int
    """Of the spec that it follows from."""


class Bearing(Turn):
    """The next step, with all that must come before and after it."""

    hold: Hold | None = None
    out_of_time: str | None = None
    """Why no window is left for the step."""
    approval_timeout: timedelta | None = None
    answers_too: str | None = None
    """The spec's or the request's own gate, if the rule's gate asks the same."""
    trial: Trial | None = None
    consent: Consent | None = None
    delivers: bool = False
    bootstraps: bool = Field(False, exclude_if=lambda does: not does)
    """The cluster stands, and only a bootstrap node can lead to it."""
    told: list[str] = Field(default_factory=list)
    """Lines for the operation's events."""


class TrialTask(Task):
    trial: Trial
