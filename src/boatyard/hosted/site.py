"""One cluster in one account: all that a provider's methods are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Generic, TypeVar

from boatyard.hosted.account import Account, K
from boatyard.model.cloud import Holding
from boatyard.model.live import spec_name
from boatyard.spec import Cluster, ClusterSpec, Pool
from boatyard.spec.marks import Form
from boatyard.spec.values import Section

OWNER_TAG = "boatyard-cluster-uid"
NAME_TAG = "boatyard-cluster"


class ClusterConfig(Section):
    """The base of a provider's `spec.config`. A field that is None is left as the cloud has it."""

    name: Annotated[str | None, Form(label="Name in the cloud")] = None
    """Its name in the cloud. By default, `metadata.name`. Cannot change later."""


class PoolConfig(Section):
    """The base of a provider's `spec.pools[].config`."""

    name: Annotated[str | None, Form(label="Name in the cloud")] = None
    """Its name in the cloud. By default, the pool's. Cannot change later."""


C = TypeVar("C", bound=ClusterConfig)
PC = TypeVar("PC", bound=PoolConfig)


@dataclass(frozen=True, kw_only=True)
class Design(Generic[C, PC]):
    """A spec, with the provider's parts typed."""

    document: Cluster
    config_model: type[C]
    pool_model: type[PC]
    former_names: Mapping[str, str] = field(default_factory=dict)
    """Of pools that have left the spec and not yet the cloud, by their names there."""

    @property
    def spec(self) -> ClusterSpec:
        return self.document.spec

    @cached_property
    def config(self) -> C:
        return self.config_model.model_validate(self.spec.config)

    @property
    def name(self) -> str:
        """In the cloud."""
        return self.config.name or self.document.metadata.name

    def pool(self, name: str | None) -> Pool:
        return next(pool for pool in self.spec.pools if pool.name == name)

    def pool_config(self, pool: Pool) -> PC:
        return self.pool_model.model_validate(pool.config)

    def cloud_name(self, pool: Pool) -> str:
        return self.pool_config(pool).name or pool.name

    def pool_name(self, cloud_name: str) -> str:
        """What the spec calls, or would call, a pool that the cloud has."""
        named = (pool.name for pool in self.spec.pools if self.cloud_name(pool) == cloud_name)
        return next(named, None) or self.former_names.get(cloud_name) or spec_name(cloud_name)


@dataclass(frozen=True, kw_only=True)
class Site(Design[C, PC], Account[K], Generic[C, PC, K]):
    uid: str
    imported: bool = False
    holdings: Sequence[Holding] = ()
    """What the import recorded. Anything else is ours only if it carries `tags`."""

    @property
    def tags(self) -> dict[str, str]:
        """For every resource that is made. The first proves it ours; the second groups costs."""
        return {OWNER_TAG: self.uid, NAME_TAG: self.document.metadata.name}
