"""A provider and a machine driver with no processes. They refuse what would hurt a real cluster."""

import asyncio
import contextlib
import json
import uuid
from datetime import timedelta

from memory_api import MemoryApi, control_versions, is_on_the_network, is_up, members, refuse_unless
from memory_rescue import MemoryRescue
from memory_scheduler import CAPACITY
from memory_upkeep import MemoryUpkeep
from memory_world import World

from boatyard.decide.quorum import has_quorum
from boatyard.errors import BoatyardError, Passing
from boatyard.model.bootstrap import Bootstrap, File
from boatyard.model.plan import Finding
from boatyard.model.requests import Power
from boatyard.model.returning import StoredObject
from boatyard.model.state import ClusterState, Instance
from boatyard.ports import Capabilities, Distribution, MachineDriver
from boatyard.providers.keyring import Keyring
from boatyard.spec import Problem, Role
from boatyard.spec.values import Section, Version

VERSIONS = [Version.parse(text) for text in ("1.31.1", "1.32.1", "1.33.1", "1.33.2", "1.34.1")]
GIVES_UP_AFTER = 20
"""Seconds, as the client of a real API server does."""


class PoolSettings(Section):
    kubelet: str | None = None
    """With `broken` here or in `api_server`, that part does not start."""


class Settings(PoolSettings):
    api_server: str | None = None
    manifest: str | None = None
    pod_range: str | None = None


class MemoryDistribution(Distribution):
    capabilities = Capabilities(Distribution.capabilities.lacks, soak=timedelta(0))
    default_driver = "memory"
    config_model, pool_model, undrained = Settings, PoolSettings, frozenset({"manifest"})

    @classmethod
    def imprint(cls, cluster, pool):
        parts = ("kubelet", "apiServer", "manifest") if Role.ETCD in pool.roles else ("kubelet",)
        return {k: v for k, v in (cluster.spec.config | pool.config).items() if k in parts}

    @classmethod
    def objections(cls, before, after):
        if before.spec.config.get("podRange") != after.spec.config.get("podRange"):
            yield Finding(id="fixed", evidence="podRange cannot change.", remedy="Put it back.")

    def _world(self, cluster):
        return World(self.environment.home, cluster.name)

    @classmethod
    def validate(cls, cluster):
        wanted = Version.parse(cluster.spec.version or "0.0")
        if not any(version.satisfies(wanted) for version in VERSIONS):
            choices = f"Use one of: {', '.join(map(str, VERSIONS))}."
            yield Problem(("spec", "version"), f"there is no Kubernetes {wanted}.", choices)

    async def versions(self, cluster):
        return VERSIONS

    async def observe(self, cluster):
        api = MemoryApi(self._world(cluster))
        if api.world.fault("observe", "")[1]:
            async with api.world.change("observe"):
                pass
        if api.world.peek().get("silent"):
            await asyncio.sleep(GIVES_UP_AFTER)
            return ClusterState(unreachable="The API did not answer in time.")
        etcd = members(api.world.peek())
        try:
            return ClusterState(version=await api.version(), nodes=await api.nodes(), members=etcd)
        except Passing as error:
            return ClusterState(unreachable=str(error), members=etcd)

    async def access(self, cluster):
        return {"kind": "Config"}

    def connect(self, cluster):
        if self._world(cluster).peek().get("unroutable"):
            raise Passing("There is no route to the API.")
        return contextlib.nullcontext(MemoryApi(self._world(cluster)))

    async def bootstrap(self, cluster, pool, version, name):
        token = File("/etc/memory/token", f"join-token-of-{cluster.uid}")
        return Bootstrap(files=[token], scripts=[f"join {pool.name} {version} {name}"])

    async def stage(self, cluster, version, watcher):
        async with self._world(cluster).change("stage", version, watcher):
            pass

    async def stage_node(self, cluster, machine, version, watcher):
        async with self._world(cluster).change("put", machine.name, watcher) as state:
            state["machines"][machine.name]["staged"] = version

    async def start_node(self, cluster, machine, pool, watcher):
        async with self._world(cluster).change("start", machine.name) as state:
            refuse_unless(f"stage {machine.version}" in state["calls"], "started before staging")
            box = state["machines"][machine.name]
            box.setdefault("settings", self.imprint(cluster.document, pool))
            box.update(kubelet=not box.get("cursed"), version=machine.version)
            box["etcdOnly"] = machine.roles == [Role.ETCD]
            state["nodes"].setdefault(machine.name, {"uid": str(uuid.uuid4()), "cordoned": False})
            if Role.ETCD in machine.roles and machine.name not in state["members"]:
                refuse_unless(all(m.healthy for m in members(state)), "joined an ailing etcd")
                state["members"].append(machine.name)

    async def probe(self, cluster, machine):
        box = self._world(cluster).peek()["machines"][machine.name]
        if "broken" in box.get("settings", {}).values():
            raise BoatyardError(f"{machine.name} does not start with these settings.")
        if "version" not in box:
            raise BoatyardError(f"{machine.name} has lost its node, which must join again.")
        return None if is_up(box) and not box.get("ailing") else f"the kubelet of {machine.name}"

    async def converge_node(self, cluster, machine, version, watcher):
        async with self._world(cluster).change("converge", machine.name) as state:
            box, wanted = state["machines"][machine.name], Version.parse(version)
            ceiling = control_versions(state)[0].minor + (machine.name in state["members"])
            refuse_unless(wanted.minor <= ceiling, "broke version skew")
            box["settings"] = self.imprint(cluster.document, cluster.spec.pool(machine.pool))
            if box["version"] != version:
                refuse_unless(box.get("staged") == version, "upgraded before staging")
                refuse_unless(state["nodes"][machine.name]["cordoned"], "upgraded with no cordon")
                refuse_unless(f"drain {machine.name}" in state["calls"], "upgraded with no drain")
                box.update(version=version, kubelet=not box.get("fragile"))
                state["calls"].append(f"installed {machine.name} {version}")

    async def restart_node(self, cluster, machine, watcher):
        async with self._world(cluster).change("restart", machine.name) as state:
            box = state["machines"][machine.name]
            box["kubelet"] = not any(map(box.get, ("hopeless", "hung", "cursed")))

    async def diagnostics(self, cluster, machine):
        async with self._world(cluster).change("diagnose", machine.name) as state:
            return {"kubelet": state["machines"][machine.name].get("log", "")}

    async def leave(self, cluster, machine):
        async with self._world(cluster).change("leave", machine.name) as state:
            state["members"] = [name for name in state["members"] if name != machine.name]
            refuse_unless(has_quorum(members(state)), "lost quorum")

    async def reset_node(self, cluster, machine, watcher):
        async with self._world(cluster).change("reset", machine.name) as state:
            box = state["machines"][machine.name]
            refuse_unless(box["powered"] and not box.get("unplugged"), "reset a dead machine")
            for fact in ("version", "settings", "staged", "hopeless", "chronic", "ailing"):
                box.pop(fact, None)
            box["kubelet"] = False

    def rescue(self, cluster):
        return MemoryRescue(self, cluster, self._world(cluster))

    def upkeep(self, cluster):
        return MemoryUpkeep(self._world(cluster), Keyring(self.environment.secrets, cluster))

    async def dismantle(self, cluster):
        async with self._world(cluster).change("dismantle") as state:
            state.update(nodes={}, members=[])

    async def save_snapshot(self, cluster):
        async with self._world(cluster).change("save") as state:
            if state.get("halted") or not has_quorum(members(state)):
                raise Passing("etcd has no leader.")
            oldest = str(control_versions(state)[0])
            content = json.dumps(
                {"data": state["data"], "nodes": dict(state["nodes"]), "of": oldest}
            )
        yield content.encode()

    async def verify_snapshot(self, cluster, snapshot):
        if self._world(cluster).fault("verify", "")[1] == "fail":
            raise BoatyardError("verify failed, as injected.")
        return len((await _read(snapshot))["nodes"])

    def restore_steps(self, cluster):
        return ["Load the snapshot"]

    async def restore(self, cluster, step, snapshot, token):
        saved = await _read(snapshot())
        async with self._world(cluster).change("restore") as state:
            survivors = {n: node for n, node in state["nodes"].items() if n in state["machines"]}
            state.update(data=saved["data"], nodes=survivors | saved["nodes"])
            boxes = state["machines"]
            left = [n for n in state["members"] if is_on_the_network(boxes.get(n, {}))]
            state["members"] = [n for n in left if "version" in boxes[n]] or state["members"]
            readable = Version.parse(saved["of"]).series <= control_versions(state)[0].series
            refuse_unless(readable, "gave newer data to older programs")

    async def read_snapshot(self, cluster, snapshot):
        data = (await _read(snapshot))["data"]
        return [StoredObject(kind="Datum", name=name, digest=str(data[name])) for name in data]

    async def stage_older(self, cluster, machine, version, watcher):
        async with self._world(cluster).change("put-older", machine.name, watcher) as state:
            refuse_unless(f"stage {version}" in state["calls"], "put before staging")
            refuse_unless(is_on_the_network(state["machines"][machine.name]), "reached the dead")
            state["machines"][machine.name]["staged"] = version

    def rollback_steps(self, cluster):
        return ["halt", "revert", "restore"]

    async def roll_back(self, cluster, step, snapshot, token, versions):
        if step == "restore":
            await self.restore(cluster, step, snapshot, token)
        async with self._world(cluster).change("resume" if step == "restore" else step) as state:
            refuse_unless(step != "revert" or state["halted"], "took back programs that run")
            state["halted"] = step != "restore"
            for name in state["members"] if step == "revert" else ():
                if name in versions and is_on_the_network(state["machines"][name]):
                    _take_back(state, name, versions[name])

    async def return_worker(self, cluster, machine, version, watcher):
        async with self._world(cluster).change("return", machine.name, watcher) as state:
            _take_back(state, machine.name, version)


class MemoryDriver(MachineDriver):
    def _world(self, cluster):
        return World(self.environment.home, cluster.name)

    async def ensure(self, cluster, machine, demand):
        async with self._world(cluster).change("ensure", machine.name) as state:
            new = {"id": machine.id, "powered": True, "kubelet": False}
            box = state["machines"].setdefault(machine.name, new)
            refuse_unless(box["id"] == machine.id, "made a second machine of one name")

    async def instances(self, cluster):
        boxes = self._world(cluster).peek()["machines"].values()
        return [found for box in boxes if (found := self._as_instance(cluster, box))]

    async def instance(self, cluster, instance_id):
        boxes = self._world(cluster).peek()["machines"].values()
        box = next((each for each in boxes if each["id"] == instance_id), None)
        return self._as_instance(cluster, box) if box else None

    def _as_instance(self, cluster, box):
        return None if "host" in box else Instance(id=box["id"], powered=box["powered"])

    async def power(self, cluster, machine, to, token):
        async with self._world(cluster).change(f"power-{to}", machine.name) as state:
            box = state["machines"][machine.name]
            if to is Power.REBOOT:
                if box.get("rebootToken") == token:
                    return
                box.update(rebootToken=token, boots=box.get("boots", 1) + 1)
            if box.get("wrecked") and to is Power.START:
                raise BoatyardError(f"{machine.name} does not power on.")
            box["powered"] = to not in (Power.STOP, Power.WRECK)
            box.update(hung=False, ailing=box.get("chronic", False))
            starts = "version" in box and not (box.get("hopeless") or box.get("cursed"))
            box["kubelet"] = starts and to in (Power.START, Power.REBOOT)
            box["wrecked"] = box.get("wrecked") or to is Power.WRECK

    async def capacity(self, cluster, pool):
        return CAPACITY

    async def destroy(self, cluster, instance_id):
        world = self._world(cluster)
        names = [name for name, box in world.peek()["machines"].items() if box["id"] == instance_id]
        for name in names:
            async with world.change("destroy", name) as state:
                del state["machines"][name]
                state["members"] = [member for member in state["members"] if member != name]


def _take_back(state, name, version):
    box = state["machines"][name]
    refuse_unless(box.get("staged") == version, "went back before staging")
    box.update(version=version, kubelet=True)
    state["calls"].append(f"installed {name} {version}")


async def _read(snapshot):
    try:
        return json.loads(b"".join([chunk async for chunk in snapshot]))
    except ValueError:
        raise BoatyardError("The snapshot is damaged.") from None
