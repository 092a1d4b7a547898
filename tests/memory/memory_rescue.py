"""The rescue of an in-memory cluster. It refuses whatever could leave two clusters."""

import json
from dataclasses import dataclass

from memory_world import World

from boatyard.errors import BoatyardError
from boatyard.model.records import ClusterRecord
from boatyard.ports import Distribution


@dataclass
class MemoryRescue:
    """A machine's `data` is what its member has, if that is behind. `serving` is an address."""

    distribution: Distribution
    cluster: ClusterRecord
    world: World

    async def copy_from(self, machine):
        async with self.world.change("copy", machine.name) as state:
            box = state["machines"][machine.name]
            data = box.get("data", state["data"])
            content = json.dumps(
                {"data": data, "nodes": dict(state["nodes"]), "of": box["version"]}
            )
        yield content.encode()

    async def has_node(self, machine):
        return "version" in self.world.read()["machines"][machine.name]

    async def serving(self):
        return self.world.read().get("serving", [])

    async def found(self, machine, pool, snapshot, watcher):
        saved = json.loads(b"".join([chunk async for chunk in snapshot()]))
        async with self.world.change("found", machine.name, watcher) as state:
            for name in set(state["members"]) - {machine.name}:
                box = state["machines"].get(name, {})
                if box.get("powered") and "version" in box and not box.get("unplugged"):
                    raise BoatyardError(f"Unsafe: founded a second cluster beside {name}")
            state.update(data=saved["data"], nodes=saved["nodes"], members=[], halted=False)
        await self.distribution.start_node(self.cluster, machine, pool, watcher)

    async def rejoin_workers(self):
        async with self.world.change("rejoin") as state:
            for name, box in state["machines"].items():
                if box["powered"] and "version" in box:
                    state["nodes"].setdefault(name, {"uid": box["id"], "cordoned": False})
