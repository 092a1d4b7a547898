"""The state of the whole installation in brief, for its metrics."""

from dataclasses import dataclass
from datetime import datetime

from boatyard.model.base import Model
from boatyard.model.health import Health
from boatyard.model.progress import State
from boatyard.model.records import Life
from boatyard.model.requests import Kind


class ClusterFigures(Model):
    uid: str
    project: str
    name: str
    life: Life
    holder: str | None = None
    health: Health
    snapshot_at: datetime | None = None
    """When the newest that has not failed its test was taken."""


class OperationFigures(Model):
    """Of an open one."""

    uid: str
    cluster_uid: str
    kind: Kind
    state: State
    queued: bool
    admitted: bool
    started_at: datetime
    stepped_at: datetime | None = None
    """Of its last event."""
    halted_at: datetime | None = None
    """When it last began to wait for a person."""


@dataclass(frozen=True, kw_only=True)
class Figures:
    at: datetime
    clusters: list[ClusterFigures]
    operations: list[OperationFigures]
    """The oldest first."""
    failures: dict[tuple[str, ...], int]
    """Lately, by project, cluster and kind."""
    undelivered: dict[tuple[str, ...], int]
    """By project, cluster and the state of the delivery."""
    tunnels: dict[tuple[str, ...], int]
    """By project and site, for each site that has an agent."""
    processes: dict[tuple[str, ...], int]
    """By role."""
