"""What an operation waits for between its batches."""

from datetime import timedelta
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, FiniteFloat, model_validator

from boatyard.spec.actions import CalledUrl, HttpCall, Job
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Choice, Deadline, Duration, Name, Section, unique

WORKLOADS = "workloads"
"""The name of the gate that is there by default."""


class Approval(Choice):
    NONE = "none"
    PLAN = "plan"
    CANARY = "canary"
    BATCH = "batch"


class OnFailure(Choice):
    PAUSE = "pause"
    FAIL = "fail"
    ROLLBACK = "rollback"


class PrometheusQuery(Section):
    """An instant query. It must give at least one sample, and all within the bounds."""

    url: CalledUrl
    """Of the server, without /api/v1/query."""
    query: str = Field(min_length=1, max_length=4000)
    """In PromQL. An answer with no samples, or with NaN, does not pass."""
    min: FiniteFloat | None = None
    """The least that a sample may be. Give this, `max` or both."""
    max: FiniteFloat | None = None
    """The most that a sample may be."""
    credential: CredentialName | None = None
    """A stored credential of type `http`, for a secret header or a private CA."""
    through_site: bool = Field(False, exclude_if=lambda given: not given)
    """Ask it through the agent of the cluster's site, if it has one."""

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.min is None and self.max is None:
            raise Invalid("nothing says which values are healthy", "give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Invalid(f"no value is from {self.min:g} to {self.max:g}", "raise max")
        return self


class HealthGate(Section):
    name: Name
    """Shown when it fails. `workloads` is taken by the default gate."""
    http: HttpCall | None = None
    """A call, which is repeated until it is answered with 2xx. A gate has one of `http`,
    `prometheus` and `job`."""
    prometheus: PrometheusQuery | None = None
    """A query, which is repeated until its samples are within bounds."""
    job: Job | None = None
    """A Job, which runs once and must succeed."""
    timeout: Deadline | None = None
    """How long it gets to pass. By default, `gateTimeout`."""

    @model_validator(mode="after")
    def _checks_one_thing(self) -> Self:
        if sum(map(bool, (self.http, self.prometheus, self.job))) != 1:
            raise Invalid("a gate checks one thing", "give exactly one of http, prometheus and job")
        if self.name == WORKLOADS:
            raise Invalid(f"'{WORKLOADS}' is the name of the default gate", "choose another")
        return self

    @property
    def call(self) -> HttpCall | None:
        """The request that it makes, unless it is a Job."""
        if query := self.prometheus:
            parts = urlsplit(query.url)
            url = parts._replace(path=f"{parts.path.rstrip('/')}/api/v1/query").geturl()
            return HttpCall(url=url, credential=query.credential, through_site=query.through_site)
        return self.http


DISTINCT_GATES = unique("name", lambda gate: f"gate name '{gate.name}'", "rename one of the gates")


class GatePolicy(Section):
    approval: Approval = Approval.NONE
    """Where an upgrade stops for a person."""
    approval_timeout: Deadline | None = None
    """How long such a gate waits for an answer before the operation fails. By default, no limit."""
    approval_valid_for: Deadline | None = None
    """No batch starts on an older approval: it is asked for again. By default, no limit."""
    wait_for_workloads: bool = True
    """After each batch, wait until the workloads that it disturbed are ready again."""
    soak: Duration | None = None
    """How long they must stay ready. By default 30s, but 0 on `local` or without
    `waitForWorkloads`."""
    gate_timeout: Deadline = timedelta(minutes=10)
    """How long they may be unready in all, and the default `timeout` of each of `gates`."""
    gates: Annotated[list[HealthGate], DISTINCT_GATES] = Field(default_factory=list)
    """Further checks after each batch, in order."""
    on_failure: OnFailure = OnFailure.PAUSE
    """What follows when the workloads or one of those checks do not pass in time."""
