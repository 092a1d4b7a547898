"""Pods as a drain sees them."""

from datetime import datetime
from enum import StrEnum

from boatyard.model.base import Model


class Pod(Model):
    namespace: str
    name: str
    uid: str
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
    REFUSE = "refuse"


class Verdict(Model):
    pod: str
    fate: Fate
    why: str = ""
