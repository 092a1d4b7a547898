"""Pods as a drain sees them."""

from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import Field

from boatyard.model.base import Model


class Owner(Model):
    """The workload that people know a pod by: its Deployment, rather than its ReplicaSet."""

    namespace: str
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Pod(Model):
    namespace: str
    name: str
    uid: str
    labels: dict[str, str] = Field(default_factory=dict)
    owner: Owner | None = None
    finished: bool = False
    mirror: bool = False
    empty_dir: bool = False
    controller: str | None = None
    """The controlling owner, as `apiVersion/Kind`."""
    controller_gone: bool = False
    terminating_since: datetime | None = None

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class Fate(StrEnum):
    EVICT = "evict"
    LEAVE = "leave"
    WAIT = "wait"
    REFUSE = "refuse"


class PodVerdict(Model):
    pod: str
    fate: Fate
    why: str = ""
    owner: Owner | None = None


class Absence(Model):
    """A pod of a workload that is not ready."""

    lasted: timedelta = timedelta(0)
    leaving: bool = False
    """It is terminating, and still within its grace period."""
    trouble: str | None = None
    """Why it is not going to be ready: "CrashLoopBackOff"."""
