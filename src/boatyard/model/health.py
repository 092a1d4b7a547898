"""What the health sweep sees, the alarms that follow, and what is remembered of both."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from pydantic import Field

from boatyard.model.base import Model
from boatyard.model.live import LiveCluster
from boatyard.model.records import ClusterRecord, OperationRecord
from boatyard.model.state import ClusterState, Member
from boatyard.model.views import NodeView, PoolView
from boatyard.spec.health import AlarmSeverity

__all__ = ["Alarm", "AlarmSeverity", "Certificates", "Checkup", "Health", "Standing"]


class Alarm(Model):
    """Something that is wrong with a cluster now."""

    id: str
    """The same for as long as the trouble is, whatever the text says: node/demo-workers-2."""
    severity: AlarmSeverity
    text: str
    """Whole sentences, with no secret."""
    next: str
    """The command to run."""
    wait: timedelta = timedelta(0)
    """How long it must last before anyone is told."""


class Standing(Alarm):
    """An alarm that has not been resolved."""

    source: str
    """The part of Boatyard that finds it, and alone can resolve it."""
    since: datetime
    raised: bool = False
    """It has outlasted its wait."""
    told: dict[str, AlarmSeverity] = Field(default_factory=dict)
    """By credential, the severity that it was last sent with."""


class Certificates(Model):
    read_at: datetime
    expiries: dict[str, datetime]
    """`api-server`, `authority`, `client`, and the provider's own, such as `NODE:FILE`."""
    complete: bool = True


class CloudSupport(Model):
    """What a cloud said of the end of its standard support for a minor."""

    minor: str
    ends: date | None
    read_at: datetime


class Sighting(Model):
    """The part of a status that comes from the cluster itself."""

    revision: int
    """Of the spec that its pools were compared with."""
    version: str | None
    problem: str | None
    reachable: bool
    nodes: list[NodeView]
    pools: list[PoolView]
    etcd: list[Member]


class Health(Model):
    checked_at: datetime | None = None
    interval: timedelta | None = None
    unreachable: str | None = None
    alarms: list[Standing] = Field(default_factory=list)
    certificates: Certificates | None = None
    support: CloudSupport | None = None
    sighting: Sighting | None = None
    """So that a long list need not look at every cluster again."""


@dataclass(frozen=True, kw_only=True)
class Checkup:
    """One look at a cluster, for every part that has a use for it."""

    record: ClusterRecord
    at: datetime
    state: ClusterState
    """If it is unreachable, what it says of nodes means nothing."""
    live: LiveCluster | None = None
    """What its cloud says, if it is hosted and the cloud answered."""
    operations: Sequence[OperationRecord] = ()
    """Those that are open, and those that ended during the look."""
    site_outage: str | None = None
