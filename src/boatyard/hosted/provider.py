"""What a cloud must tell and do. Boatyard supplies the rest: order, drift, drains, gates, waits."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import ClassVar, Generic

from boatyard.decide.cloud.changes import standard_changes
from boatyard.hosted.account import Account, K
from boatyard.hosted.credential import Credential
from boatyard.hosted.site import PC, C, ClusterConfig, Design, PoolConfig, Site
from boatyard.model.choices import Option, Question
from boatyard.model.cloud import Change, Cost, Holding, Verb
from boatyard.model.live import Found, KubeAccess, LiveCluster, Survey
from boatyard.model.plan import Finding
from boatyard.model.profile import Profile
from boatyard.model.sites import BootstrapNode
from boatyard.model.state import Node
from boatyard.spec import Pool, Problem
from boatyard.spec.blueprint import AddOn


class HostedProvider(ABC, Generic[C, PC, K]):
    """Registered under the entry point group `boatyard.providers`, by its id.

    It keeps no state: the next call may run in another process. Import an SDK only inside the
    methods that call it, since `boatyard validate` loads the class.
    """

    id: ClassVar[str]
    label: ClassVar[str]
    description: ClassVar[str]
    icon: ClassVar[str]
    """An SVG document."""
    boatyard_versions: ClassVar[str]
    """A specifier, such as ">=0.1,<2"."""
    config_model: ClassVar[type[ClusterConfig]]
    pool_model: ClassVar[type[PoolConfig]]
    credential_model: ClassVar[type[Credential]]
    can_import: ClassVar[bool] = False

    most_skew: ClassVar[int] = 3
    """How many minors a pool may be behind the control plane."""
    rollback_rule: ClassVar[str] = "it offers no rollback"
    """When the cloud allows one, worded to follow "because"."""
    locating: ClassVar[Collection[str]] = ()
    """The keys of the config that say where the cluster is, besides `name`."""
    addon_names: ClassVar[Sequence[str]] = ()
    """Of all that `addons` may give, for the blueprints that amend one."""

    @classmethod
    @abstractmethod
    def validate(cls, design: Design[C, PC]) -> Iterable[Problem]:
        """The cloud's rules for names, ranges and combinations. No network and no credential."""

    def fixed(self, design: Design[C, PC], pool: Pool | None) -> Collection[str]:
        """What cannot change once made, with all below it.

        With no pool, dotted paths in the config ("network.cidr"). Otherwise paths in that pool
        ("zones", "config.machineType").
        """
        return ()

    def disrupting(self, design: Design[C, PC], pool: Pool) -> Collection[str]:
        """The paths in a pool whose change replaces its nodes."""
        return ()

    @abstractmethod
    async def offered(self, site: Site[C, PC, K]) -> Sequence[str]:
        """The control plane's versions as the cloud spells them, the oldest first."""

    @abstractmethod
    async def describe(self, site: Site[C, PC, K]) -> LiveCluster:
        """Read it all, whatever the spec says, and leave out our own tags and labels.

        Whatever can change must come from the cloud, or a change to it is never planned. Copy from
        the spec only what the cloud never learns, or what the cloud's value satisfies ("latest").
        """

    async def changes(self, site: Site[C, PC, K], live: LiveCluster) -> list[Change]:
        """What brings the cloud to the spec, in order, versions aside. It changes nothing.

        Only the first is made before Boatyard looks and asks again. Drift that the user has not
        chosen to revert is already part of `site.spec`. Boatyard drains before REMOVE_POOL, and
        turns a SCALE_POOL that shrinks into drains and REMOVE_MACHINE.
        """
        return standard_changes(
            site.spec,
            live,
            (self.config_model, self.pool_model),
            lambda pool: self.disrupting(site, pool),
        )

    async def check(
        self, site: Site[C, PC, K], live: LiveCluster, changes: Sequence[Change]
    ) -> list[Finding]:
        """Quotas, addresses and the cloud's own checks. Asked before each step, so be quick."""
        return []

    @abstractmethod
    async def begin(
        self, site: Site[C, PC, K], live: LiveCluster, change: Change, token: str
    ) -> str | None:
        """Start it, sending only what changes. Return a handle for `poll`, or None if it is done.

        `live` was read just now, and is not busy. After a lost reply or a crash this is called
        again with the same token, a UUID, unless a fresh look shows the change made. To do what
        must come first, such as deleting a failed attempt, start that and raise Busy. A new pool
        takes `change.version`. The handle enters workflow history, so it holds no secret.
        """

    @abstractmethod
    async def poll(self, site: Site[C, PC, K], change: Change, handle: str) -> str | None:
        """What is still awaited, or None once it has succeeded. Raise the cloud's reason if not."""

    async def teardown(self, site: Site[C, PC, K], live: LiveCluster) -> list[Change]:
        """What is left to delete, in order, of that which is provably ours.

        Asked until it is empty. Boatyard has deleted the load-balancer Services and Ingresses if
        the Kubernetes API answered. If the name is now another's cluster, `live.exists` is False.
        """
        return [Change(verb=Verb.DELETE, summary="Delete the cluster")] if live.exists else []

    async def leftovers(self, site: Site[C, PC, K]) -> list[Holding]:
        """What stays in the account after a delete, such as the volumes of claims."""
        return []

    @abstractmethod
    async def access(self, site: Site[C, PC, K]) -> KubeAccess:
        """A fresh way into the Kubernetes API. Asked again as the token nears its end."""

    def access_remedy(self, site: Site[C, PC, K], live: LiveCluster) -> str:
        """What to do when the Kubernetes API cannot be reached, or refuses the credential."""
        return "Give the credential access to the cluster's Kubernetes API."

    def needs_bootstrap_node(self, design: Design[C, PC]) -> bool:
        """Whether only a machine in its network can reach it. If so, write the next three too."""
        return False

    async def start_bootstrap_node(
        self, site: Site[C, PC, K], live: LiveCluster, node: BootstrapNode
    ) -> None:
        """Where it reaches the Kubernetes API and the outside. Called twice, it makes one."""
        raise NotImplementedError

    async def has_bootstrap_node(self, site: Site[C, PC, K], key: str) -> bool:
        raise NotImplementedError

    async def end_bootstrap_node(self, site: Site[C, PC, K], key: str) -> str | None:
        """Asked until it returns None in place of what is still awaited."""
        raise NotImplementedError

    def who_rolls(self, node: Node) -> str | None:
        """Who replaces a node that is in no pool. Boatyard knows Karpenter's by itself."""
        return None

    async def discover(self, account: Account[K], where: Mapping[str, str]) -> list[Found]:
        """Every cluster in the account. `where` narrows it, by keys of `locating`."""
        raise NotImplementedError

    async def choices(self, account: Account[K], question: Question) -> Sequence[Option | str]:
        """Suggestions for the wizard's fields that are marked `Form(choices=question.name)`."""
        return ()

    async def survey(self, site: Site[C, PC, K], live: LiveCluster) -> Survey:
        """For an import: what we may change or delete, and signs that another tool owns it."""
        return Survey()

    async def profile(self, site: Site[C, PC, K]) -> Profile:
        """For templates. Asked before the cluster exists too, and by every sweep, so be quick."""
        return Profile()

    async def addons(self, site: Site[C, PC, K]) -> Sequence[AddOn]:
        """What the blueprint `default` gives it, each at an exact version."""
        return ()

    async def end_of_support(self, site: Site[C, PC, K], live: LiveCluster) -> date | None:
        """Of standard support for the control plane's minor. The sweep asks a few times a day."""
        return None

    async def estimate(self, site: Site[C, PC, K]) -> Cost | None:
        """A month of `site.spec`, from the cloud's own prices."""
        return None

    def cost_url(self, site: Site[C, PC, K]) -> str | None:
        """The cloud's page for what this cluster has cost."""
        return None
