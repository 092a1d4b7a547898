"""Requests that change the size of a pool."""

from typing import Self

from pydantic import Field, model_validator

from boatyard.errors import Refused
from boatyard.model.requests.base import Kind, Note, Request, require_pool, revised
from boatyard.spec import Cluster, ClusterSpec, DrainPolicy


class ScaleRequest(Request):
    """Adds or removes nodes until a pool has its count."""

    kind = Kind.SCALE

    pool: Note | None = None
    """By default, every pool is brought to the count in the spec."""
    count: int | None = Field(default=None, ge=0, le=5000)
    """How many nodes `pool` is to have."""

    @model_validator(mode="after")
    def _names_both_or_neither(self) -> Self:
        if (self.pool is None) != (self.count is None):
            raise ValueError("give both pool and count, or neither")
        return self

    def revise(self, cluster: Cluster) -> Cluster:
        if self.pool is None:
            return cluster
        pool = require_pool(cluster, self.pool)
        bounds = pool.autoscaling if pool else None
        if bounds and not bounds.min <= (self.count or 0) <= bounds.max:
            raise Refused(
                f"Pool {self.pool} autoscales from {bounds.min} to {bounds.max}. For {self.count}, "
                "change the bounds under its `autoscaling`, and apply the spec."
            )
        pools, counted = cluster.spec.pools, {"count": self.count}
        pools = [p.model_copy(update=counted) if p.name == self.pool else p for p in pools]
        return revised(cluster, pools=pools)

    def insists_on(self) -> list[str]:
        return [f"spec.pools.{self.pool}.count"] if self.pool else []

    def title(self) -> str:
        if self.pool is None:
            return f"Scale the pools of {self.cluster}"
        return f"Scale pool {self.pool} of {self.cluster} to {self.count}"


def unattended(policy: DrainPolicy) -> DrainPolicy:
    """With nobody watching, no budget is bypassed, and no pod is lost or left behind."""
    safe = {"force": False, "disable_eviction": False, "pod_selector": None}
    return policy.model_copy(update=safe | {"ignore_daemon_sets": True})


class AutoscaleRequest(Request):
    """What a sweep found. The operation does as much of it as is still called for."""

    kind = Kind.AUTOSCALE

    pool: Note
    remove: list[Note] = Field(default_factory=list)
    """The idle nodes. With none, the pool is to grow."""

    def revise(self, cluster: Cluster) -> Cluster:
        require_pool(cluster, self.pool)
        return cluster

    def drain_policy(self, spec: ClusterSpec) -> DrainPolicy:
        return unattended(super().drain_policy(spec))

    def title(self) -> str:
        return f"{'Shrink' if self.remove else 'Grow'} pool {self.pool} of {self.cluster}"
