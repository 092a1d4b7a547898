"""Kubernetes on machines that Boatyard runs."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from boatyard.errors import Refused
from boatyard.model.bootstrap import Bootstrap
from boatyard.model.plan import Finding
from boatyard.model.records import ClusterRecord, Snapshot
from boatyard.model.returning import StoredObject
from boatyard.model.shipped import Footing
from boatyard.model.state import Machine
from boatyard.ports.host import Host
from boatyard.ports.provider import Ability, Capabilities, Provider
from boatyard.ports.streams import Stream
from boatyard.ports.upkeep import Rescue, Upkeep
from boatyard.ports.watching import Watcher
from boatyard.spec import Cluster, Pool
from boatyard.spec.values import Section, Version


class Distribution(Provider):
    """A provider that installs Kubernetes on machines from a `MachineDriver`."""

    capabilities = Capabilities(
        lacks={
            Ability.DRIFT: "Boatyard runs its machines, and `apply` brings them to the spec",
        }
    )
    default_driver: ClassVar[str]
    only_default_driver: ClassVar[bool] = False
    """The wizard offers it no other driver."""
    config_model: ClassVar[type[Section] | None] = None
    pool_model: ClassVar[type[Section] | None] = None
    """Of `spec.config` and a pool's `config`. `validate` is called only if they fit."""
    credential_models: ClassVar[Sequence[type[Any]]] = ()
    """The subclasses of `Credential` that its settings name, each under a key `credential`."""
    undrained: ClassVar[frozenset[str]] = frozenset()
    """The parts of an imprint that can change with no harm to a node's pods."""
    tied_to_hosts: ClassVar[Sequence[str]] = ()
    """The paths under `config` that a recovery on other hosts may change, and a restore keeps."""
    brings_etcd: ClassVar[bool] = True
    """If not, `verify_snapshot` only reads the file, and the worker's own etcd restores it."""
    prepares_workers: ClassVar[bool] = False
    """Whether to call `prepare_node`, beside the `start_node` of the first node."""

    @classmethod
    def imprint(cls, cluster: Cluster, pool: Pool) -> dict[str, str]:
        """A digest of each part of a node's settings, by a name for people such as "kubelet".

        A node whose imprint differs from its pool's is converged. No version, label, taint or count
        may enter it, and a later Boatyard must give the same for the same spec.
        """
        return {}

    @classmethod
    def objections(cls, before: Cluster, after: Cluster) -> Iterable[Finding]:
        """To changes that a cluster cannot follow once it is founded."""
        return ()

    @classmethod
    def ports(cls, cluster: Cluster, pool: Pool) -> Sequence[int]:
        """The TCP ports that must be free on a new machine."""
        return ()

    @classmethod
    def footing(cls, cluster: Cluster) -> Footing:
        """By default, its kubelets are taken to be set up for an external cloud controller."""
        return Footing()

    async def channel(self, cluster: ClusterRecord) -> Version | None:
        """For a spec with no version, the one that its release channel names now."""
        return None

    async def has_begun(self, cluster: ClusterRecord) -> bool:
        """Whether `objections` hold already, though no node has yet been started to the end."""
        return False

    async def disown(self, cluster: ClusterRecord) -> bool:
        """Leave word in the cluster that it is released. False if none could be left."""
        return False

    async def own_snapshots(self, cluster: ClusterRecord) -> Mapping[str, Sequence[Snapshot]]:
        """Those that the distribution took by itself, for each node that answers."""
        return {}

    async def inspect(self, cluster: ClusterRecord, pool: Pool, host: Host) -> list[Finding]:
        """What would keep a host that exists already from joining the pool. Changes nothing."""
        return []

    async def bootstrap(
        self, cluster: ClusterRecord, pool: Pool, version: str, name: str | None
    ) -> Bootstrap:
        """All that a worker needs to install the version and join, with nobody logging in to it.

        With no name, the node takes its host's. No private key of a CA may be in it.
        """
        raise Refused(f"A {cluster.spec.provider} cluster takes no machines but its drivers'.")

    @abstractmethod
    async def stage(self, cluster: ClusterRecord, version: str, watcher: Watcher) -> None:
        """Fetch and verify what a version needs, as far as that takes no machine."""

    @abstractmethod
    async def stage_node(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        """Put a version's programs and images on a running node, disturbing nothing."""

    async def prepare_node(
        self, cluster: ClusterRecord, machine: Machine, pool: Pool, watcher: Watcher
    ) -> None:
        """Do for a new worker the part of `start_node` that needs no running cluster."""

    @abstractmethod
    async def start_node(
        self, cluster: ClusterRecord, machine: Machine, pool: Pool, watcher: Watcher
    ) -> None:
        """Install `machine.version`, and found the cluster or join it."""

    @abstractmethod
    async def probe(self, cluster: ClusterRecord, machine: Machine) -> str | None:
        """Say what the node still waits for, or None once it is healthy. May finish its join."""

    @abstractmethod
    async def converge_node(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        """Give the node this version and the spec's settings. Only what differs is restarted."""

    @abstractmethod
    async def restart_node(
        self, cluster: ClusterRecord, machine: Machine, watcher: Watcher
    ) -> None:
        """Restart the node's failed services. A healthy etcd member keeps running."""

    async def diagnostics(self, cluster: ClusterRecord, machine: Machine) -> dict[str, str]:
        """The state and logs of a machine that is on, as text by title. Changes nothing."""
        return {}

    @abstractmethod
    async def leave(self, cluster: ClusterRecord, machine: Machine) -> None:
        """Hand over etcd leadership, and remove the node's member. Its machine may be dead."""

    @abstractmethod
    async def reset_node(self, cluster: ClusterRecord, machine: Machine, watcher: Watcher) -> None:
        """Stop its pods and take all of the cluster off the machine, which then can join afresh.

        Needs nothing from the rest of the cluster, and accepts a machine in any state.
        """

    async def stage_older(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        """As `stage_node`, for a version older than the node's. Skips a host that lost its node."""
        raise _no_way_back(cluster)

    def rollback_steps(self, cluster: ClusterRecord) -> list[str]:
        """As `restore_steps`, for `roll_back`."""
        raise _no_way_back(cluster)

    async def roll_back(
        self,
        cluster: ClusterRecord,
        step: str,
        snapshot: Callable[[], Stream],
        token: str,
        versions: Mapping[str, str],
    ) -> None:
        """As `restore`, and the control plane starts on these versions, by node."""
        raise _no_way_back(cluster)

    async def return_worker(
        self, cluster: ClusterRecord, machine: Machine, version: str, watcher: Watcher
    ) -> None:
        """After `roll_back`, restart a worker on the older version, and wait for its kubelet."""
        raise _no_way_back(cluster)

    async def read_snapshot(self, cluster: ClusterRecord, snapshot: Stream) -> list[StoredObject]:
        """Needs nothing of the cluster."""
        raise _no_way_back(cluster)

    def rescue(self, cluster: ClusterRecord) -> Rescue:
        raise Refused(f"A {cluster.spec.provider} cluster cannot be recovered.")

    def upkeep(self, cluster: ClusterRecord) -> Upkeep:
        raise Refused(f"A {cluster.spec.provider} cluster cannot {Ability.UPKEEP}.")

    @abstractmethod
    async def dismantle(self, cluster: ClusterRecord) -> None:
        """Remove what the cluster has besides its machines."""

    @abstractmethod
    def save_snapshot(self, cluster: ClusterRecord) -> Stream: ...

    @abstractmethod
    async def verify_snapshot(self, cluster: ClusterRecord, snapshot: Stream) -> int:
        """Restore into a scratch etcd, and return the number of keys read back."""

    @abstractmethod
    def restore_steps(self, cluster: ClusterRecord) -> list[str]:
        """Titles for people, in order. Each is passed back to `restore`."""

    @abstractmethod
    async def restore(
        self, cluster: ClusterRecord, step: str, snapshot: Callable[[], Stream], token: str
    ) -> None:
        """The token is the same for all the steps of one restore."""


def _no_way_back(cluster: ClusterRecord) -> Refused:
    return Refused(f"A {cluster.spec.provider} cluster cannot return to older programs.")
