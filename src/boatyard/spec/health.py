"""How a cluster's health is watched, and how grave an alarm is."""

from datetime import timedelta

from pydantic import field_validator

from boatyard.spec.problems import Invalid
from boatyard.spec.values import Choice, Deadline, Duration, Section


class AlarmSeverity(Choice):
    """PagerDuty's four, the mildest first."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(AlarmSeverity).index(self)


class HealthPolicy(Section):
    interval: Deadline | None = None
    """How often the cluster is checked, in whole seconds. By default, BOATYARD_HEALTH_INTERVAL, or
    else 1m."""
    alarm_after: Duration = timedelta(minutes=2)
    """How long the API, etcd or a node must be unwell before anyone is notified."""

    @field_validator("interval")
    @classmethod
    def _as_a_schedule_takes_it(cls, interval: timedelta | None) -> timedelta | None:
        if interval and interval.microseconds:
            raise Invalid("the interval is not a whole number of seconds", "write one like 30s")
        return interval
