"""What is called around an operation's steps, and who is told of it."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from boatyard.spec.actions import HttpCall, Job
from boatyard.spec.health import AlarmSeverity
from boatyard.spec.privileges import Privileged
from boatyard.spec.problems import Invalid
from boatyard.spec.references import CredentialName
from boatyard.spec.values import Choice, Deadline, Name, Section

TIMEOUT, APPROVAL_TIMEOUT = timedelta(minutes=5), timedelta(hours=24)
AS_ROOT = Privileged("runs a command as root, on hosts that the worker logs in to")


class When(Choice):
    BEFORE_OPERATION = "before-operation"
    AFTER_OPERATION = "after-operation"
    BEFORE_DRAIN = "before-drain"
    AFTER_DRAIN = "after-drain"
    BEFORE_NODE_UPGRADE = "before-node-upgrade"
    AFTER_NODE_UPGRADE = "after-node-upgrade"
    BEFORE_TERMINATION = "before-termination"
    AFTER_TERMINATION = "after-termination"


class OperationKind(Choice):
    """The operations that have hooks."""

    CREATE = "create"
    APPLY = "apply"
    SCALE = "scale"
    AUTOSCALE = "autoscale"
    UPGRADE = "upgrade"
    ROLL = "roll"
    ROLLBACK = "rollback"
    RESOLVE_DRIFT = "resolve-drift"
    DRAIN = "drain"
    REMEDIATE = "remediate"
    REMOVE_MACHINE = "remove-machine"
    RESTORE = "restore"
    DELETE = "delete"


class HookFailure(Choice):
    FAIL = "fail"
    CONTINUE = "continue"


RESCUES = (OperationKind.RESTORE, OperationKind.ROLLBACK)
HOSTLESS = (When.BEFORE_OPERATION, When.AFTER_OPERATION, When.AFTER_TERMINATION)


def _text(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise Invalid("it is empty, or is not text", "write it out, or remove the hook")
    return text


class Hook(Section):
    name: Name
    """Unique among the cluster's hooks. The hook is told it, and messages use it."""
    when: When
    """The point at which it runs. Hooks of one point run in the order of the list."""
    http: HttpCall | None = None
    """A call from a worker. A hook has one of `http`, `job`, `command` and `approval`."""
    job: Job | None = None
    """A Job in the cluster, which runs once and must succeed."""
    command: Annotated[str, Field(max_length=65536), AfterValidator(_text), AS_ROOT] | None = None
    """A script for `sh -e`, run as root on the node's host. It takes an administrator."""
    approval: Annotated[str, Field(max_length=1000), AfterValidator(_text)] | None = None
    """A question, which a person answers with `approve` or `reject`."""
    timeout: Deadline | None = None
    """How long it gets to succeed. By default 5m, or 24h for an approval."""
    on_failure: HookFailure = HookFailure.FAIL
    """Whether the operation fails with the hook. A rejection always ends it."""
    operations: list[OperationKind] | None = Field(None, min_length=1)
    """Those that run it. By default, all but restore and rollback, which must work when little else
    does."""

    @model_validator(mode="before")
    @classmethod
    def _with_a_question(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("approval") in (True, "true", {}):
            return data | {"approval": "Go on?"}
        return data

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.http, self.job, self.command, self.approval))) != 1:
            raise Invalid(
                "a hook does one thing", "give exactly one of http, job, command and approval"
            )
        if self.command and self.when in HOSTLESS:
            raise Invalid(f"{self.when} has no host to run a command on", "use http or job")
        return self

    @property
    def deadline(self) -> timedelta:
        return self.timeout or (APPROVAL_TIMEOUT if self.approval else TIMEOUT)

    def applies_to(self, kind: str) -> bool:
        return kind in (self.operations or set(OperationKind).difference(RESCUES))


class NotifiedEvent(Choice):
    """A state that an operation has reached, or an alarm that is raised or resolved."""

    AWAITING_APPROVAL = "awaiting-approval"
    PAUSED = "paused"
    FAILED = "failed"
    CANCELED = "canceled"
    SUCCEEDED = "succeeded"
    ALARM = "alarm"


class Notification(Section):
    credential: CredentialName
    """A stored credential of type `webhook`, or of type `pagerduty`, which takes only alarms."""
    events: list[NotifiedEvent] | None = Field(None, min_length=1)
    """What it is told of. By default, all."""
    min_severity: AlarmSeverity = AlarmSeverity.INFO
    """Milder alarms are not sent."""

    def wants(self, event: str) -> bool:
        return event in (self.events or list(NotifiedEvent))

    def wants_alarm(self, severity: AlarmSeverity) -> bool:
        return self.wants(NotifiedEvent.ALARM) and severity.rank >= self.min_severity.rank
