"""The Kubernetes API and the etcd of an in-memory cluster."""

import asyncio

from memory_scheduler import schedule

from boatyard.decide.markings import wanted_markings
from boatyard.decide.quorum import has_quorum
from boatyard.errors import BoatyardError, Passing
from boatyard.model.evidence import Evidence
from boatyard.model.gates import Application
from boatyard.model.state import Member, Node
from boatyard.spec.values import Version, duration_text


def refuse_unless(condition, complaint):
    if not condition:
        raise BoatyardError(f"Unsafe: {complaint}")


def is_on_the_network(box):
    return box.get("powered", False) and not box.get("unplugged")


def is_up(box):
    is_sound = "broken" not in box.get("settings", {}).values()
    return is_on_the_network(box) and box["kubelet"] and is_sound


def members(state):
    return [
        Member(name=name, healthy=is_on_the_network(box) and is_sound)
        for name in state["members"]
        for box in [state["machines"].get(name, {})]
        for is_sound in ["version" in box and not box.get("ailing")]
    ]


def control_versions(state):
    boxes = (state["machines"][name] for name in state["members"])
    return sorted(Version.parse(box["version"]) for box in boxes if "version" in box)


class MemoryApi:
    def __init__(self, world):
        self.world = world

    def _state(self):
        state = self.world.peek()
        servers = [state["machines"].get(name, {}).get("settings", {}) for name in state["members"]]
        if all(box.get("etcdOnly") for box in state["machines"].values() if "version" in box):
            raise Passing("There is no API server.")
        if state.get("halted"):
            raise Passing("The control plane is stopped.")
        if not has_quorum(members(state)) or all(s.get("apiServer") == "broken" for s in servers):
            raise Passing("The API does not answer.")
        return state

    async def version(self):
        return str(control_versions(self._state())[0])

    async def nodes(self):
        state = self._state()
        return [_node(state, name) for name in state["nodes"]]

    async def node(self, name):
        state = self._state()
        return _node(state, name) if name in state["nodes"] else None

    async def describe_node(self, name):
        return {"conditions": str(self._state()["nodes"].get(name, {}).get("conditions", []))}

    async def workloads(self):
        return schedule(self.world.peek().get("pods", []), await self.nodes())

    async def evidence(self, inquiry):
        told = self._state().get("evidence", {})
        return Evidence.model_validate({"workloads": await self.workloads()} | told)

    async def applications(self):
        return [Application.model_validate(each) for each in self._state().get("applications", [])]

    async def steer_from(self, nodes, operation, watcher):
        pass

    async def unmark(self, node, *, hand_over=False):
        pass

    async def clear_marks(self, watcher, operations, nodes):
        return False

    async def set_cordon(self, node, *, cordoned, by=None):
        async with self.world.change("cordon" if cordoned else "uncordon", node.name) as state:
            state["nodes"][node.name].update(cordoned=cordoned, cordoned_by=by)

    async def configure(self, node, pool):
        async with self.world.change("configure", node.name) as state:
            wanted = wanted_markings(node, pool)
            taints = [taint.model_dump() for taint in wanted.taints]
            state["nodes"][node.name].update(
                labels=wanted.labels, taints=taints, managed=wanted.managed
            )

    async def judge_pods(self, node, policy):
        return []

    async def drain(self, node, policy, watcher, taints=()):
        """As on a real API server, a drain keeps its own deadline from one call to the next."""
        try:
            async with asyncio.timeout(policy.timeout.total_seconds() - watcher.waited("pods")):
                await self._evict(node, policy, watcher)
        except TimeoutError:
            waited = f"{duration_text(policy.timeout)} of waiting for the test"
            raise BoatyardError(f"Gave up after {waited} to release drain {node.name}.") from None

    async def _evict(self, node, policy, watcher):
        async with self.world.change("drain", node.name, watcher) as state:
            refuse_unless(state["nodes"][node.name]["cordoned"], "drained without a cordon")
            for pod in state.get("pods", ()):
                if pod.get("node") == node.name:
                    refuse_unless(not policy.disable_eviction, "bypassed the budgets")
                    del pod["node"]

    async def purge(self, node):
        async with self.world.change("purge", node.name) as state:
            box = state["machines"].get(node.name, {})
            runs_pods = box.get("powered") and "version" in box and not box.get("unplugged")
            refuse_unless(not runs_pods, "forced pods off a machine that is on")
            state["nodes"].pop(node.name, None)


def _node(state, name):
    machine = state["machines"].get(name, {})
    version = machine.get("reported") or machine.get("version")
    problem = None if machine and is_up(machine) else "is not Ready"
    return Node(name=name, **state["nodes"][name], version=version, problem=problem)
