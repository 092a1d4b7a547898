"""What Boatyard lends to every adapter."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from boatyard.home import Home
from boatyard.model.claims import Claim, HeldClaim
from boatyard.model.records import ClusterRecord, CredentialRecord
from boatyard.model.state import Instance, Machine
from boatyard.ports.host import Host
from boatyard.ports.route import Route
from boatyard.ports.watching import Watcher
from boatyard.spec import Cluster


class Secrets(Protocol):
    async def get(self, cluster_uid: str, name: str) -> str | None: ...

    async def keep_first(self, cluster_uid: str, name: str, value: str) -> str:
        """Store the value unless there is one already, and return the one that is stored."""

    async def put(self, cluster_uid: str, name: str, value: str) -> None: ...

    async def forget(self, cluster_uid: str, prefix: str) -> None:
        """All whose names begin so."""


class Credentials(Protocol):
    async def open(self, project: str, name: str) -> tuple[CredentialRecord, dict[str, Any]]:
        """The record and its values, or NotFound."""


class Budgets(Protocol):
    """The pace of calls to each cloud account, which all of Boatyard's processes share."""

    async def reserve(self, account: str, interval: float, burst: int) -> float:
        """Take the next turn, and return the seconds until it comes."""

    async def hold_back(self, account: str, seconds: float) -> None:
        """Use up this much of everyone's budget."""


class Claims(Protocol):
    """For a driver that lends hosts, each to one cluster at a time."""

    async def held(self, cluster_uid: str | None = None) -> list[HeldClaim]: ...

    async def of(self, cluster_uid: str, instance_id: str) -> HeldClaim | None: ...

    async def freed(self, places: Collection[str]) -> dict[str, datetime]:
        """When each was last given back, if it ever was."""

    async def has_lapsed(self, cluster_uid: str, instance_id: str) -> bool:
        """The cluster is this installation's, and does not hold such a claim."""

    async def take(self, claim: Claim) -> HeldClaim | None:
        """Record it, or return one that excludes it. Atomic across processes."""

    async def note(self, claim: Claim, notes: dict[str, Any]) -> None:
        """Set these notes, and keep its others."""

    async def relist(self, cluster: ClusterRecord, claim: Claim, listing: dict[str, Any]) -> None:
        """Ignored unless the record has the cluster's spec of now, and not a draft."""

    async def free(self, claim: Claim) -> None: ...


class Machines(Protocol):
    """How a distribution gets to the machines that drivers supplied."""

    async def of(self, cluster: ClusterRecord) -> list[Machine]:
        """All that are not gone; the control plane first, and within a pool the oldest."""

    async def host(self, cluster: ClusterRecord, machine: Machine) -> Host:
        """NotFound while its driver has not yet supplied it."""

    async def instance(self, cluster: ClusterRecord, machine: Machine) -> Instance | None:
        """Asks its driver, for its addresses and zone."""


@dataclass(frozen=True)
class Environment:
    home: Home
    secrets: Secrets
    credentials: Credentials
    budgets: Budgets
    machines: Machines
    claims: Claims
    routes: Callable[[str, str], Route]
    """By project and site."""
    watcher: Watcher | None = None
    """Of the activity that this was made for, if any."""

    def route(self, cluster: Cluster) -> Route | None:
        """Every connection to the cluster must take it. With none, they are direct."""
        site = cluster.spec.site
        return self.routes(cluster.metadata.project, site) if site else None
