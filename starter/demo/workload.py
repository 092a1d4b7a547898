"""The demo's application: a Deployment under a disruption budget, and a witness to its health."""

import asyncio
import contextlib

from boatyard.errors import Passing
from boatyard.transport.kube.client import MERGE_PATCH, Kube, Object

REPLICAS, BUDGET = 6, 5
PODS = "/api/v1/namespaces/default/pods"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


class Workload:
    def __init__(self, kube: Kube) -> None:
        self.kube = kube
        self.fewest_ready = REPLICAS
        self.pods_seen: set[str] = set()

    async def deploy(self) -> None:
        labels, name = {"app": "web"}, {"name": "web"}
        template = {
            "metadata": {"labels": labels, "annotations": {"sim.boatyard/startup": "500ms"}},
            "spec": {"containers": [{"name": "web", "image": "web"}]},
        }
        selector = {"selector": {"matchLabels": labels}}
        deployment = {"replicas": REPLICAS, "template": template, **selector}
        await self.create(DEPLOYMENTS, {"metadata": name, "spec": deployment})
        await self.create(BUDGETS, {"metadata": name, "spec": {"minAvailable": BUDGET, **selector}})

    async def create(self, path: str, item: Object) -> None:
        (await self.kube.send("POST", path, item)).checked()

    async def scale(self, replicas: int) -> None:
        patch = {"spec": {"replicas": replicas}}
        (await self.kube.send("PATCH", f"{DEPLOYMENTS}/web", patch, MERGE_PATCH)).checked()

    async def has_ready(self, replicas: int) -> bool:
        return sum(map(_is_ready, await self.kube.items(PODS))) == replicas

    async def nodes_in_use(self) -> set[str]:
        return {pod["spec"].get("nodeName") for pod in await self.kube.items(PODS)}

    async def witness(self) -> None:
        """Count the ready pods after every change to any of them, until cancelled."""
        pods: dict[str, Object] = {}

        def count(pod: Object) -> None:
            self.pods_seen.add(pod["metadata"]["uid"])
            self.fewest_ready = min(self.fewest_ready, sum(map(_is_ready, pods.values())))

        while True:
            with contextlib.suppress(Passing):
                await self.kube.mirror(PODS, pods, count)
            await asyncio.sleep(0.1)


def _is_ready(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", ())
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]
