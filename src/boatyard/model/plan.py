"""What an operation would do, and what stands in its way."""

from enum import StrEnum

from pydantic import Field

from boatyard.errors import listing
from boatyard.model.base import Model


class Severity(StrEnum):
    WARNING = "warning"
    BLOCKER = "blocker"


class Finding(Model):
    id: str
    severity: Severity = Severity.BLOCKER
    evidence: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.evidence} {self.remedy}"


class Action(StrEnum):
    ADD = "add"
    REMOVE = "remove"
    CONFIGURE = "configure"
    UPGRADE = "upgrade"
    REPAIR = "repair"


class Step(Model):
    """One batch: the nodes of a pool that are worked on together."""

    action: Action
    pool: str
    nodes: list[str]
    version: str | None = None
    canary: bool = False
    drains: bool = False
    """Before a NoExecute taint, which would remove pods with no regard for their budgets."""

    def __str__(self) -> str:
        nodes = listing(self.nodes, most=5)
        return (
            {
                Action.ADD: f"Add {nodes} at {self.version}",
                Action.REMOVE: f"Drain and remove {nodes}",
                Action.CONFIGURE: f"Set the labels and taints of {nodes}",
                Action.UPGRADE: f"Upgrade {nodes} to {self.version}",
                Action.REPAIR: f"Restart {nodes}, and replace it if that does not help",
            }[self.action]
            + " (canary)" * self.canary
            + ", after a drain" * self.drains
        )


class Plan(Model):
    steps: list[Step] = Field(default_factory=list)
    findings: list[Finding] = Field(default_factory=list)

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.BLOCKER]

    @property
    def actions(self) -> set[Action]:
        return {step.action for step in self.steps}

    @property
    def versions(self) -> list[str]:
        """The versions that it installs, in order."""
        return list(dict.fromkeys(step.version for step in self.steps if step.version))

    @property
    def substance(self) -> list[str]:
        """What an approval covers. Nodes may come and go within it."""
        kinds = {f"{s.action} {s.pool} {s.version or ''}".strip() for s in self.steps}
        return sorted(kinds | {f"drain {step.pool}" for step in self.steps if step.drains})


class Gate(Model):
    id: str
    question: str
    substance: list[str] = Field(default_factory=list)


class Course(Model):
    """How far an operation has come, as far as its next plan depends on it."""

    batches: int = 0
    gates_passed: list[str] = Field(default_factory=list)
    approved: list[str] | None = None
    """The substance of the plan that was last approved."""
    canaries: list[str] = Field(default_factory=list)
    """The versions whose canary is done."""
    repaired: list[str] = Field(default_factory=list)


class Turn(Model):
    """The head of a fresh plan: all that a workflow needs to take its next step."""

    step: Step | None = None
    gate: Gate | None = None
    blocked: str | None = None
    versions: list[str] = Field(default_factory=list)
    upcoming: list[str] = Field(default_factory=list)
    """The first few of the later steps, in words."""
    steps_left: int = 0
    repair_waits: bool = False
    patience: float = 0
    """Seconds that a started operation waits for a blocker to clear."""


class Difference(Model):
    """One changed value of a spec."""

    path: str
    before: object = None
    after: object = None
