"""All that an adoption writes to a cluster: who owns it, and Boatyard's notes on each host."""

from boatyard.concurrency import together
from boatyard.decide.markings import needs_marking
from boatyard.errors import Refused
from boatyard.machines.ssh.mark import Mark
from boatyard.machines.ssh.settings import DRIVER
from boatyard.model.records import ClusterRecord
from boatyard.providers.hosts.adoption import tenure
from boatyard.providers.hosts.adoption.accounting import is_marked
from boatyard.providers.hosts.adoption.deeds import Deed
from boatyard.providers.hosts.adoption.looking import Script
from boatyard.starter.service.adopting.census import AT_ONCE
from boatyard.starter.service.adopting.judging import FOUND
from boatyard.starter.service.adopting.placing import Place, Placing
from boatyard.transport.kube.api import KubernetesApi

STEP = "be adopted"


async def sign(
    placing: Placing, record: ClusterRecord, deed: Deed, api: KubernetesApi, *, fences: bool
) -> None:
    """Every deed comes before any other change. Of two who adopt at once, one host decides."""
    adopter, (first, *others) = placing.census.adopter, placing.places
    machines = {each.name: each for each in await placing.cluster.machines()}

    async def sign_on(place: Place) -> None:
        if not await deed.sign(place.resident.host, place.resident.seen["deed"]):
            raise Refused(f"Somebody else adopted or released {record.name} just now. Look again.")

    async def settle(place: Place) -> None:
        resident, host = place.resident, place.resident.host
        if place.is_new:
            agrees = not FOUND.keys() & machines[resident.name].imprint.keys()
            await adopter.settling(record, place.pool, resident, agrees=agrees).run(host, STEP)
        await Script().call("reown", adopter.state, f"{record.uid}/{resident.name}").run(host, STEP)
        if place.machine.driver == DRIVER:
            mark = Mark(record.uid, place.machine.id, f"{record.project}/{record.name}")
            script = mark.placing(resident.seen["mark"])
            await host.run(["sh", "-s"], step=STEP, stdin=script.encode())
        # Only the note of which labels and taints are the pool's.
        if is_marked(resident.node, place.pool) and needs_marking(resident.node, place.pool):
            await api.configure(resident.node, place.pool)

    await sign_on(first)
    await together(map(sign_on, others), AT_ONCE)
    await deed.publish(api.kube)
    if fences:
        await tenure.outwait_trust()
    await together(map(settle, placing.places), AT_ONCE)
