"""One change across many clusters, in stages."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from boatyard.spec.cluster import API_VERSION, Metadata
from boatyard.spec.gates import DISTINCT_GATES, HealthGate
from boatyard.spec.labels import Selector
from boatyard.spec.problems import Invalid
from boatyard.spec.references import Reference
from boatyard.spec.values import (
    Amount,
    AmountOrZero,
    Deadline,
    Duration,
    Name,
    Section,
    VersionText,
    any_case,
    unique,
)

Gates = Annotated[list[HealthGate], DISTINCT_GATES]
FindingId = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class NodeRoll(Section):
    """With neither `reboot` nor `replace`, nodes move to their newest image."""

    pool: Name | None = None
    """Only this pool of each cluster. By default, all."""
    reboot: bool = False
    """Drain and reboot each node."""
    replace: bool = False
    """Exchange each node's machine for a new one."""

    @model_validator(mode="after")
    def _keeps_or_replaces(self) -> Self:
        if self.reboot and self.replace:
            raise Invalid("a node that is replaced is not rebooted", "keep one of the two")
        return self


class Stage(Section):
    """A cluster belongs to the first stage that takes it."""

    name: Name
    """Shown in the status. With `approval`, it is also the name of its gate."""
    selector: Selector | None = None
    """A label selector, such as env=prod, for the clusters that it takes."""
    clusters: list[Name] = Field(default_factory=list)
    """Those that it takes by name. With neither names nor a selector, it takes all that are
    left."""
    count: Amount | None = None
    """Take only so many of them, and leave the others to later stages."""
    canary: bool | None = None
    """One failure here stops the rollout. By default, the first stage is one."""
    approval: bool = False
    """Wait for a person before it begins."""
    concurrency: Amount | None = None
    """In place of the rollout's, for this stage."""
    soak: Duration | None = None
    """In place of the rollout's, for this stage."""
    gates: Gates = Field(default_factory=list)
    """After the rollout's own."""


CANARY_THEN_REST = [Stage(name="canary", count=1), Stage(name="rest")]
DISTINCT_STAGES = unique("name", lambda stage: f"stage name '{stage.name}'", "rename one of them")


class RolloutSpec(Section):
    to: VersionText | None = None
    """The Kubernetes version to upgrade to. A rollout has one of `to`, `roll`, `blueprint` and
    `class`."""
    roll: NodeRoll | None = None
    """Roll each cluster's nodes, with no change of version."""
    blueprint: Reference | None = None
    """Give each cluster this blueprint, as NAME or NAME@VERSION. By default, the newest at the
    start."""
    cluster_class: Reference | None = Field(None, alias="class")
    """Move the clusters of this class to a revision, as NAME or NAME@REVISION. By default, the
    newest at the start."""

    selector: Selector | None = None
    """The clusters that its stages choose from. By default the project's, or the class's."""
    exclude: list[Name] = Field(default_factory=list)
    """The names of clusters to leave out."""
    stages: Annotated[list[Stage], DISTINCT_STAGES] = Field(default_factory=list, max_length=50)
    """By default a canary of one cluster, and then the rest."""
    concurrency: Amount = 1
    """How many clusters may be changing, soaking or being checked at once: a count, or a percentage
    of the stage."""
    failure_budget: AmountOrZero = 0
    """How many may fail without stopping it: a count, or a percentage of all its clusters."""
    soak: Duration = timedelta(0)
    """From the end of a cluster's operation to its health gates."""
    gates: Gates = Field(default_factory=list)
    """Checks of each cluster after its soak. {cluster} in a url, body or query becomes its name."""
    gate_timeout: Deadline = timedelta(minutes=10)
    """How long a cluster gets to be healthy, and the default `timeout` of each of `gates`."""
    catch_up: Duration = timedelta(days=1)
    """How long after the last stage a cluster that was offline still gets the change."""
    timeout: Deadline = timedelta(days=30)
    """After this it fails. Operations at work finish, and those that only wait are cancelled."""
    waive: list[FindingId] = Field(default_factory=list, max_length=100)
    """The ids of findings that are not to block any cluster."""

    @model_validator(mode="after")
    def _makes_one_change(self) -> Self:
        if sum(map(bool, (self.to, self.roll, self.blueprint, self.cluster_class))) != 1:
            raise Invalid(
                "a rollout makes one change", "give exactly one of to, roll, blueprint and class"
            )
        if self.selector is None and not (self.stages or self.cluster_class):
            raise Invalid("nothing says which clusters it is for", "give a selector or stages")
        own = {gate.name for gate in self.gates}
        if shared := [gate.name for s in self.stages for gate in s.gates if gate.name in own]:
            raise Invalid(f"a stage has the rollout's gate '{shared[0]}' too", "rename one of them")
        return self

    @property
    def all_stages(self) -> list[Stage]:
        return self.stages or CANARY_THEN_REST

    def is_canary(self, stage: int) -> bool:
        said = self.all_stages[stage].canary
        return stage == 0 if said is None else said

    def soak_of(self, stage: int) -> timedelta:
        own = self.all_stages[stage].soak
        return self.soak if own is None else own

    def gates_of(self, stage: int) -> list[HealthGate]:
        return self.gates + self.all_stages[stage].gates


class Rollout(Section):
    """One change across many clusters. `boatyard rollout start -f` takes it, and `apply` does
    not."""

    api_version: Annotated[Literal["boatyard/v1"], any_case(API_VERSION)]
    """The version of this format."""
    kind: Annotated[Literal["Rollout"], any_case("Rollout")]
    """Says which kind of document this is."""
    metadata: Metadata
    """Its name, and the project whose clusters it changes."""
    spec: RolloutSpec
    """The change, the clusters and the pace."""
