"""Requests that take nodes forward or back, batch by batch."""

from typing import Self

from pydantic import model_validator

from boatyard.model.requests.base import Kind, Note, RollingRequest, require_pool, revised
from boatyard.spec import Cluster
from boatyard.spec.values import VersionText


class UpgradeRequest(RollingRequest):
    """Upgrades Kubernetes, one minor at a time."""

    kind = Kind.UPGRADE

    to: VersionText | None = None
    """By default, the version in the spec."""

    def revise(self, cluster: Cluster) -> Cluster:
        return revised(cluster, version=self.to) if self.to else cluster

    def insists_on(self) -> list[str]:
        return ["spec.version"]

    def title(self) -> str:
        return f"Upgrade {self.cluster} to {self.to or 'the version in its spec'}"


class PoolRequest(RollingRequest):
    pool: Note | None = None
    """By default, every pool."""

    def revise(self, cluster: Cluster) -> Cluster:
        require_pool(cluster, self.pool)
        return cluster

    @property
    def subject(self) -> str:
        return f"pool {self.pool} of {self.cluster}" if self.pool else self.cluster


class RollRequest(PoolRequest):
    """Patches, reboots or replaces nodes in batches, with no change of version."""

    kind = Kind.ROLL

    replace: bool = False
    """Replace the workers even though there is no newer image."""
    reboot: bool = False
    """Drain and reboot each node."""
    run: Note | None = None
    """The name of a sealed script, to run as root on each drained node before any reboot."""

    @model_validator(mode="after")
    def _keeps_or_replaces(self) -> Self:
        if self.replace and (self.reboot or self.run):
            raise ValueError("a node that is replaced is not patched: drop replace, or the others")
        return self

    def title(self) -> str:
        return f"Roll the nodes of {self.subject}"


class RollbackRequest(PoolRequest):
    """Undoes an upgrade, from a snapshot or as far as the cloud allows."""

    kind = Kind.ROLLBACK

    snapshot: Note | None = None
    """By default, the one taken before the last upgrade."""

    def title(self) -> str:
        return f"Roll back {self.subject}"
