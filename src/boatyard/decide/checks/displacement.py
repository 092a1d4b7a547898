"""Which pods a plan evicts, whose they are, and which budgets guard them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, Self

from boatyard.decide.autoscaling.matching import belongs_to_its_node
from boatyard.decide.pods import DAEMON_SET, endures, judge, selects
from boatyard.model.evidence import Clearing, Evidence, Inquiry, Source
from boatyard.model.moves import Move
from boatyard.model.pods import Fate, PodVerdict
from boatyard.model.workloads import Budget, Workload

NODES_NAMED = 5


class Subject(NamedTuple):
    """What a finding is about: it outlives its pods, so an id made from it stays the same."""

    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, pod: Workload) -> Self:
        owner = pod.owner
        return cls(pod.namespace, *((owner.kind, owner.name) if owner else ("Pod", pod.name)))

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.kind.lower()}/{self.name}"

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


def by_subject(pods: Iterable[Workload]) -> dict[Subject, list[Workload]]:
    groups = defaultdict(list)
    for pod in pods:
        groups[Subject.of(pod)].append(pod)
    return dict(sorted(groups.items()))


class Displacement:
    def __init__(self, inquiry: Inquiry, evidence: Evidence, now: datetime) -> None:
        self.inquiry, self.evidence, self.now = inquiry, evidence, now
        self.is_whole = Source.ALL_PODS not in evidence.unread
        """Whether every pod is known, so that a workload's can be counted."""
        workloads = evidence.workloads
        self.pods = [pod for pod in workloads.pods if not pod.terminating_since]
        self.peers = by_subject(self.pods)
        self.batches: list[tuple[Clearing, list[Workload]]] = []
        self.refused: list[tuple[Workload, PodVerdict]] = []
        self.clearing_of: dict[str, Clearing] = {}
        """By the UID of each pod that is evicted."""
        self._daemons = {(each.namespace, each.name) for each in workloads.daemons}
        self._budgets: dict[str, list[Budget]] = defaultdict(list)
        self._guards: dict[object, list[Budget]] = {}
        for budget in workloads.budgets:
            self._budgets[budget.namespace].append(budget)
        on_node, alive = defaultdict(list), {node.name for node in workloads.nodes if node.ready}
        for pod in self.pods:
            on_node[pod.node].append(pod)
        for clearing in inquiry.clearings:
            names = [name for name in clearing.nodes if clearing.even_if_dead or name in alive]
            leaving = [
                pod for name in names for pod in on_node[name] if self._leaves(pod, clearing)
            ]
            self.batches.append((clearing, leaving))
            self.clearing_of.update(dict.fromkeys((pod.uid for pod in leaving), clearing))
        self.evicted = [pod for pod in self.pods if pod.uid in self.clearing_of]

    def budgets_of(self, pod: Workload) -> list[Budget]:
        key = (pod.namespace, frozenset(pod.labels.items()))
        if key not in self._guards:
            near = self._budgets[pod.namespace]
            self._guards[key] = [each for each in near if selects(each.selector, pod.labels)]
        return self._guards[key]

    def asks_first(self, pod: Workload) -> bool:
        """Whether it goes by an eviction, which can be refused, rather than by a delete."""
        clearing = self.clearing_of[pod.uid]
        is_deleted = self.inquiry.policy.disable_eviction or pod.node in clearing.off
        return clearing.by_cloud or not is_deleted

    def could_surge(self, pod: Workload) -> bool:
        owner, evidence = Subject.of(pod), self.evidence
        return (
            owner.kind == "Deployment"
            and evidence.replicas.get(owner.id, len(self.peers[owner])) == 1
            and not (pod.has_claims or owner.id in evidence.recreated)
            and not self.clearing_of[pod.uid].by_cloud
        )

    def surges(self, pod: Workload) -> bool:
        """Whether the drain starts a spare before it evicts this pod."""
        return self.inquiry.policy.surge and self.could_surge(pod)

    def samples(self) -> list[Workload]:
        """A pod for each set that Kubernetes treats alike. Those in trouble come first."""
        alike = {likeness(pod): pod for pod in self.evicted if self.asks_first(pod)}
        return sorted(alike.values(), key=lambda pod: (not self.budgets_of(pod), pod.serving))

    def moves(self) -> list[Move]:
        """The largest first."""
        moves = [
            Move(
                workload=str(owner),
                pods=len(pods),
                of=len(self.peers[owner]),
                nodes=sorted({pod.node for pod in pods if pod.node})[:NODES_NAMED],
                budgets=sorted({each.name for pod in pods for each in self.budgets_of(pod)}),
            )
            for owner, pods in by_subject(self.evicted).items()
        ]
        return sorted(moves, key=lambda move: -move.pods)

    def _leaves(self, pod: Workload, clearing: Clearing) -> bool:
        policy = self.inquiry.policy
        if clearing.by_cloud:
            return not belongs_to_its_node(pod)
        if clearing.taints and all(endures(pod.tolerations, each) for each in clearing.taints):
            return False
        if pod.controller == DAEMON_SET and Source.DAEMON_SETS not in self.evidence.unread:
            gone = (pod.namespace, Subject.of(pod).name) not in self._daemons
            pod = pod.model_copy(update={"controller_gone": gone})
        verdict = judge(pod, policy, self.now)
        if verdict.fate is Fate.REFUSE:
            self.refused.append((pod, verdict))
        return verdict.fate is Fate.EVICT


def likeness(pod: Workload) -> tuple[Subject, bool, bool, bool]:
    return Subject.of(pod), pod.started, pod.serving, bool(pod.ailment)
