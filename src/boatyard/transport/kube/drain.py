"""The drain of one node. It is cut off and begun again at any point, and finds where it was."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from boatyard.concurrency import together
from boatyard.decide.pods import DAEMON_SET, endures, judge, refusal
from boatyard.errors import Refused, listing
from boatyard.model.pods import Fate, PodVerdict
from boatyard.model.state import Node
from boatyard.ports import Drainer
from boatyard.spec import DrainPolicy, Taint, TaintEffect
from boatyard.spec.values import duration_text
from boatyard.transport.kube.client import Kube, Object
from boatyard.transport.kube.editing import visible_items
from boatyard.transport.kube.emptying import LOOK_SECONDS, Emptying, gave_up
from boatyard.transport.kube.evicting import BUDGETS
from boatyard.transport.kube.marks import leave_balancers
from boatyard.transport.kube.pods import controller_of, pod_path, pods_on, read_pod, remove_pod
from boatyard.transport.kube.surge import withdraw_surges
from boatyard.transport.kube.volumes import lingering_volumes

__all__ = ["BUDGETS", "Drain", "pod_path", "remove_pod", "survey"]

BALANCER_DELAY = timedelta(seconds=15)
CORDON = Taint(key="node.kubernetes.io/unschedulable", effect=TaintEffect.NO_SCHEDULE)


class Drain:
    def __init__(
        self, kube: Kube, node: Node, policy: DrainPolicy, drainer: Drainer, taints: Sequence[Taint]
    ) -> None:
        self.kube, self.node, self.policy, self.drainer = kube, node, policy, drainer
        self.taints = taints
        """With any, only the pods that they would remove go, and the node stays in service."""

    async def run(self) -> None:
        pods, version = await self._pods_to_go()
        await self.drainer.will_mark()
        if not self.taints and await self._leave_balancers():
            pods, version = await self._pods_to_go()
        if self.drainer.machine_is_off:
            await together(map(self._force_off, pods))
        elif pods := self._without_returners(pods):
            await Emptying(self.kube, self.node, self.policy, self.drainer, pods).run(version)
        if self.policy.surge:
            await withdraw_surges(self.kube, self.drainer, self.node.uid)
        # Kubernetes takes six minutes to give up on a dead node's volumes, and we cannot help it.
        if self.policy.wait_for_volumes and self.node.ready and not self.taints:
            await self._await_volumes()

    async def _pods_to_go(self) -> tuple[list[Object], str]:
        pods, version = await _list_pods(self.kube, self.node, self.policy)
        judged = await _judge_all(self.kube, pods, self.policy)
        if self.taints:
            judged = [(pod, verdict) for pod, verdict in judged if not self._endures(pod)]
        if refused := refusal(self.node.name, [verdict for _, verdict in judged]):
            raise Refused(refused)
        return [pod for pod, verdict in judged if verdict.fate is not Fate.LEAVE], version

    def _without_returners(self, pods: list[Object]) -> list[Object]:
        """A successor that tolerates the cordon may land here, and so would its own, for ever."""
        running = timedelta(seconds=self.drainer.waited("evictions"))
        if running < timedelta(seconds=1):
            return pods
        began = datetime.now(UTC) - running
        return [
            pod
            for pod in pods
            if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < began
            or not endures(pod["spec"].get("tolerations", ()), CORDON)
        ]

    def _endures(self, pod: Object) -> bool:
        return all(endures(pod["spec"].get("tolerations", ()), taint) for taint in self.taints)

    async def _leave_balancers(self) -> bool:
        """Returns whether that took time."""
        await self.drainer.guard()
        if not await leave_balancers(self.kube, self.node.name, self.drainer.operation):
            return False
        chosen = self.policy.load_balancer_delay
        delay = BALANCER_DELAY if chosen is None else chosen
        left = delay.total_seconds() - self.drainer.waited("balancers")
        if left <= 0 or not self.node.ready or not (chosen or await self._has_balancers()):
            return False
        name = self.node.name
        self.drainer.note(f"load balancers to stop sending to {name} ({duration_text(delay)})")
        await asyncio.sleep(left)
        return True

    async def _has_balancers(self) -> bool:
        services = await visible_items(self.kube, "/api/v1/services")
        return any(each["status"].get("loadBalancer", {}).get("ingress") for each in services)

    async def _force_off(self, pod: Object) -> None:
        """It runs no more, so no budget has anything to lose, and no kubelet will see it out."""
        await self.drainer.guard()
        await remove_pod(self.kube, pod, grace_seconds=0)

    async def _await_volumes(self) -> None:
        while volumes := await lingering_volumes(self.kube, self.node):
            waiting_for = f"volumes to detach from {self.node.name}: {listing(volumes)}"
            waited = self.drainer.waited("volumes")
            if waited >= self.policy.timeout.total_seconds():
                remedy = "Mend the storage driver, or set `drain.waitForVolumes: false`."
                raise gave_up(self.policy.timeout, waiting_for, remedy)
            self.drainer.note(waiting_for)
            await asyncio.sleep(min(max(waited / 8, LOOK_SECONDS), 5))


async def survey(kube: Kube, node: Node, policy: DrainPolicy) -> list[tuple[Object, PodVerdict]]:
    pods, _ = await _list_pods(kube, node, policy)
    return await _judge_all(kube, pods, policy)


async def _list_pods(kube: Kube, node: Node, policy: DrainPolicy) -> tuple[list[Object], str]:
    selector = policy.pod_selector or ""
    return await kube.listing("/api/v1/pods", labelSelector=selector, **pods_on(node))


async def _judge_all(
    kube: Kube, pods: list[Object], policy: DrainPolicy
) -> list[tuple[Object, PodVerdict]]:
    async def judged(found: Object) -> tuple[Object, PodVerdict]:
        pod = read_pod(found)
        if pod.controller == DAEMON_SET:
            place = f"namespaces/{pod.namespace}/daemonsets/{controller_of(found)['name']}"
            pod = read_pod(found, controller_gone=not await kube.find(f"/apis/apps/v1/{place}"))
        return found, judge(pod, policy, datetime.now(UTC))

    return await together(map(judged, pods), most=4)
