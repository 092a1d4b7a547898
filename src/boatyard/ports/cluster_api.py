"""A cluster's Kubernetes API."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from boatyard.model.actions import JobOrder, JobState
from boatyard.model.evidence import Evidence, Inquiry
from boatyard.model.gates import Application
from boatyard.model.pods import PodVerdict
from boatyard.model.state import Node
from boatyard.model.workloads import Workloads
from boatyard.ports.watching import Drainer, Watcher
from boatyard.spec import DrainPolicy, Pool, Taint

Kubeconfig = dict[str, Any]


class ClusterApi(Protocol):
    """What operations ask of Kubernetes. Changes apply to the node's UID, not to its name."""

    async def version(self) -> str: ...

    async def nodes(self) -> list[Node]: ...

    async def node(self, name: str) -> Node | None: ...

    async def describe_node(self, name: str) -> dict[str, str]:
        """Its conditions, events and pods, as text by title."""

    async def workloads(self) -> Workloads: ...

    async def evidence(self, inquiry: Inquiry) -> Evidence:
        """What the pre-flight checks rest on."""

    async def applications(self) -> list[Application]:
        """Every controller that keeps pods running, with its pods."""

    async def run_job(self, order: JobOrder) -> JobState:
        """Start it unless it exists, and say how it stands."""

    async def remove_job(self, order: JobOrder) -> None: ...

    async def set_cordon(self, node: Node, *, cordoned: bool, by: str | None = None) -> None: ...

    async def configure(self, node: Node, pool: Pool) -> None: ...

    async def judge_pods(self, node: Node, policy: DrainPolicy) -> list[PodVerdict]: ...

    async def drain(
        self, node: Node, policy: DrainPolicy, watcher: Drainer, taints: Sequence[Taint] = ()
    ) -> None:
        """Return once the pods are gone, noting meanwhile which of them block, and why.

        With `taints`, only the pods that those would remove.
        """

    async def steer_from(self, nodes: Collection[str], operation: str, watcher: Watcher) -> None:
        """Make new pods prefer other nodes to these."""

    async def unmark(self, node: str, *, hand_over: bool = False) -> None: ...

    async def clear_marks(
        self, watcher: Watcher, operations: Collection[str], nodes: Collection[str]
    ) -> bool:
        """All but those of these operations, and on these nodes. Whether any are left."""

    async def purge(self, node: Node) -> None:
        """Delete the node and its pods at once. Only for a machine that is confirmed off."""
