"""A driver that lends hosts from a list, as `ssh` does."""

from memory_api import refuse_unless
from memory_provider import MemoryDriver
from memory_shell import MemoryShell

from boatyard.errors import BoatyardError
from boatyard.model.plan import Finding, Severity
from boatyard.model.state import Instance
from boatyard.spec.values import Section


class Settings(Section):
    hosts: list[str]
    switchable: bool = False


class MemoryHosts(MemoryDriver):
    """A host whose name begins with `bad` fails its check."""

    settings_model = Settings

    async def check(self, cluster, demands):
        boxes, findings = self._world(cluster).read()["machines"], []
        for demand in demands:
            if len(_free(demand.pool, boxes)) < demand.new:
                evidence = f"Pool {demand.pool.name} has too few hosts."
                severity = Severity.BLOCKER if demand.vital else Severity.WARNING
                findings.append(Finding(id="few", severity=severity, evidence=evidence, remedy=""))
            for machine in demand.changing:
                if boxes[machine.name].get("deaf"):
                    findings.append(Finding(id="deaf", evidence=f"{machine.name}.", remedy=""))
        return findings

    async def ensure(self, cluster, machine, demand):
        async with self._world(cluster).change("ensure", machine.name) as state:
            if machine.name not in state["machines"]:
                if not (free := _free(demand.pool, state["machines"])):
                    raise BoatyardError(f"No host is fit for {machine.name}.")
                state["machines"][machine.name] = {
                    "id": machine.id,
                    "powered": True,
                    "kubelet": False,
                    "host": free[0],
                    "pool": machine.pool,
                    "switchable": _settings(demand.pool).switchable,
                }

    def _as_instance(self, cluster, box):
        return _instance(cluster, box) if "host" in box else None

    async def connect(self, cluster, machine):
        return MemoryShell(self._world(cluster), machine.name)

    async def power(self, cluster, machine, to, token):
        instance = await self.instance(cluster, machine.id)
        refuse_unless(instance.switchable or (to == "reboot" and instance.answers), "has no switch")
        await super().power(cluster, machine, to, token)


def _settings(pool):
    return Settings.model_validate(pool.machine.settings)


def _free(pool, boxes):
    taken = {box.get("host") for box in boxes.values()}
    return [h for h in _settings(pool).hosts if h not in taken and not h.startswith("bad")]


def _instance(cluster, box):
    pool = cluster.spec.pool(box["pool"])
    is_ours = pool and pool.machine and pool.machine.driver == "memory-hosts"
    is_silent = box.get("unplugged") or box.get("deaf") or not box["powered"]
    powered = box["powered"] or not box["switchable"]
    return Instance(
        id=box["id"],
        powered=powered,
        address=box["host"],
        silent="does not answer" if is_silent and powered else None,
        switchable=box["switchable"],
        lent=True,
        unwanted=None
        if is_ours and box["host"] in _settings(pool).hosts
        else "is no longer listed",
    )
