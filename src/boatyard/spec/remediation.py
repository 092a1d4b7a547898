"""When a node counts as unhealthy, and what Boatyard may then do unasked."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.values import Amount, Choice, Count, Deadline, Duration, Section

READY = "Ready"


class Mode(Choice):
    REPORT = "report"
    ASK = "ask"
    ACT = "act"


class ConditionStatus(Choice):
    TRUE = "True"
    FALSE = "False"
    UNKNOWN = "Unknown"


def _as_word(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value


def _condition_type(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w./-]{0,315}", text, re.ASCII):
        raise Invalid(f"{quoted(text)} is not a node condition", "write one like DiskPressure")
    return READY if text.lower() == READY.lower() else text


def _range(value: Any) -> str:
    # Without quotes, YAML reads [1-3] as a list.
    text = str(value[0] if isinstance(value, list) and len(value) == 1 else value)
    found = re.fullmatch(r"\[?\s*([0-9]{1,4})\s*-\s*([0-9]{1,4})\s*\]?", text.strip())
    if not found or int(found[1]) > int(found[2]):
        raise Invalid(f"{quoted(text)} is not a range of counts", 'write one like "[1-3]"')
    return f"[{int(found[1])}-{int(found[2])}]"


def _at_least_one(attempts: int) -> int:
    if not attempts:
        raise Invalid("no repair could be tried", "for that, set `mode: report`")
    return attempts


UnhealthyRange = Annotated[str, BeforeValidator(_range)]
Attempts = Annotated[Count, AfterValidator(_at_least_one)]


class Condition(Section):
    type: Annotated[str, AfterValidator(_condition_type)]
    """Of a Node. `Ready` also stands for a machine that is off, or a failing etcd member."""
    status: Annotated[ConditionStatus, BeforeValidator(_as_word)] | None = None
    """The unhealthy one. By default, for `Ready` any but True, and for the others True."""
    timeout: Duration = timedelta(minutes=5)
    """How long it must last."""

    @model_validator(mode="after")
    def _is_unhealthy(self) -> Self:
        if self.type == READY and self.status is ConditionStatus.TRUE:
            raise Invalid("every healthy node is Ready", "write False or Unknown, or no status")
        return self


class PoolRemediation(Section):
    """Each key that is given takes the place of the cluster's."""

    mode: Mode | None = None
    """Only report an unhealthy node, repair it once a person approves, or repair it at once."""
    conditions: list[Condition] | None = Field(None, max_length=50)
    """Any one of them makes a node unhealthy."""
    startup_timeout: Deadline | None = None
    """How long a new machine gets to join."""
    max_unhealthy: Amount | None = None
    """With more of the pool unhealthy, repairs freeze. It sets aside the cluster's range too."""
    unhealthy_range: UnhealthyRange | None = None
    """Such as "[2-4]": repair only while the number of unhealthy nodes is within it."""
    restart_timeout: Deadline | None = None
    """How long a restarted or rebooted node gets to recover before the next remedy."""
    max_attempts: Attempts | None = None
    """How often one place in a pool is repaired, whichever machines take it. At least 1."""
    backoff: Deadline | None = None
    """The rest after an attempt. It doubles with each, up to eight times this."""
    leave_to_cloud: Duration | None = None
    """How long a cloud that repairs the pool's nodes itself gets to do so."""


class RemediationPolicy(Section):
    mode: Mode = Mode.REPORT
    """Only report an unhealthy node, repair it once a person approves, or repair it at once."""
    conditions: list[Condition] = Field([Condition(type=READY)], max_length=50)
    """Any one of them makes a node unhealthy. Your list takes the place of the default."""
    startup_timeout: Deadline = timedelta(minutes=20)
    """How long a new machine gets to join."""
    max_unhealthy: Amount = "40%"
    """With more of a pool unhealthy, repairs freeze. A percentage allows at least one node."""
    unhealthy_range: UnhealthyRange | None = None
    """In place of `maxUnhealthy`, such as "[2-4]": repair only while the number of unhealthy nodes
    is within it."""
    restart_timeout: Deadline = timedelta(minutes=2)
    """How long a restarted or rebooted node gets to recover before the next remedy."""
    max_attempts: Attempts = 3
    """How often one place in a pool is repaired, whichever machines take it. At least 1."""
    backoff: Deadline = timedelta(minutes=5)
    """The rest after an attempt. It doubles with each, up to eight times this."""
    leave_to_cloud: Duration = timedelta(hours=1)
    """How long a cloud that repairs a pool's nodes itself gets to do so."""
    drain: bool = False
    """Cordon and drain an unhealthy node that Boatyard cannot replace."""

    def with_pool(self, own: PoolRemediation) -> Self:
        given = {name: value for name, value in own if value is not None}
        if own.max_unhealthy is not None:
            # Or the cluster's range would outrank the pool's own limit.
            given.setdefault("unhealthy_range", None)
        return self.model_copy(update=given)
