"""The interfaces between operations and the outside world.

Every method that changes something may be called twice, or after a call that died halfway. None
waits for readiness. Errors are those of `boatyard.errors`, classed here and nowhere else.
"""

from boatyard.ports.cluster_api import ClusterApi, Kubeconfig
from boatyard.ports.distribution import Distribution
from boatyard.ports.driver import Demand, MachineDriver
from boatyard.ports.environment import Budgets, Claims, Credentials, Environment, Machines, Secrets
from boatyard.ports.host import Host, Output
from boatyard.ports.provider import Ability, Capabilities, Provider
from boatyard.ports.route import Route, RouteFailed
from boatyard.ports.streams import SnapshotStore, Stream
from boatyard.ports.upkeep import EtcdSpace, Rescue, Upkeep
from boatyard.ports.watching import Drainer, Watcher

__all__ = [
    "Ability",
    "Budgets",
    "Capabilities",
    "Claims",
    "ClusterApi",
    "Credentials",
    "Demand",
    "Distribution",
    "Drainer",
    "Environment",
    "EtcdSpace",
    "Host",
    "Kubeconfig",
    "MachineDriver",
    "Machines",
    "Output",
    "Provider",
    "Rescue",
    "Route",
    "RouteFailed",
    "Secrets",
    "SnapshotStore",
    "Stream",
    "Upkeep",
    "Watcher",
]
