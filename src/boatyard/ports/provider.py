"""What every kind of cluster has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import ClassVar

from boatyard.model.plan import Finding
from boatyard.model.profile import Profile
from boatyard.model.records import ClusterRecord
from boatyard.model.state import ClusterState
from boatyard.ports.cluster_api import ClusterApi, Kubeconfig
from boatyard.ports.environment import Environment
from boatyard.spec import Cluster, Problem
from boatyard.spec.blueprint import AddOn
from boatyard.spec.values import Version


class Ability(StrEnum):
    CREATE = "be created"
    SCALE = "be scaled"
    UPGRADE = "be upgraded"
    ROLL = "have its nodes rolled"
    ROLL_BACK = "be rolled back"
    REPAIR = "be repaired"
    POWER = "have its machines stopped, started or removed"
    DRIFT = "have drift adopted or reverted"
    SNAPSHOT = "have snapshots taken or restored"
    UPKEEP = "have its certificates or key rotated, or its etcd defragmented"


@dataclass(frozen=True)
class Capabilities:
    lacks: Mapping[Ability, str] = field(default_factory=dict)
    """What the provider cannot do, each with the reason that a user is given."""
    needs_shared_home: bool = False
    soak: timedelta = timedelta(seconds=30)
    """How long workloads must stay ready between batches, unless the spec says."""


class Provider(ABC):
    """A kind of cluster. Registered under the entry point group `boatyard.providers`."""

    capabilities = Capabilities()
    label: ClassVar[str] = ""
    description: ClassVar[str] = ""
    icon: ClassVar[str] = ""
    """An SVG document."""
    unproven: ClassVar[str] = ""
    """A sentence for every plan, if it has never been run against the real thing."""
    addon_names: ClassVar[Sequence[str]] = ()
    """Of all that `addons` may give, for the blueprints that amend one."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment

    @classmethod
    @abstractmethod
    def validate(cls, cluster: Cluster) -> Iterable[Problem]:
        """Check a spec without touching the network or any credential."""

    def lacks(self, cluster: Cluster) -> Mapping[Ability, str]:
        """As in `capabilities`, for a provider whose clusters differ in that."""
        return self.capabilities.lacks

    async def versions(self, cluster: ClusterRecord) -> list[Version]:
        """The exact versions that can be installed."""
        return []

    async def check(self, cluster: ClusterRecord) -> list[Finding]:
        """What would make a change fail, found before it is tried."""
        return []

    @abstractmethod
    async def observe(self, cluster: ClusterRecord) -> ClusterState:
        """Never raises for a cluster that does not answer: the state says so."""

    async def require_owned(self, cluster: ClusterRecord) -> None:
        """Refuse if the cluster itself says that another installation has taken it over."""
        return

    async def certificates(self, cluster: ClusterRecord) -> dict[str, datetime]:
        """When those on its machines expire, by `NODE:FILE`. A silent machine is left out."""
        return {}

    async def profile(self, cluster: ClusterRecord) -> Profile:
        """For templates. Asked before the cluster exists too, and by every sweep, so be quick."""
        return Profile()

    async def addons(self, cluster: ClusterRecord) -> Sequence[AddOn]:
        """What the blueprint `default` gives it, each at an exact version."""
        return ()

    @abstractmethod
    async def access(self, cluster: ClusterRecord) -> Kubeconfig: ...

    @abstractmethod
    def connect(self, cluster: ClusterRecord) -> AbstractAsyncContextManager[ClusterApi]: ...
