"""Which virtual machines are a cluster's, and how they are.

The notes of each say whose it is, but people edit notes and a copy inherits them. So the proof is
its instance UUID, or until that is set its name, both of which derive from the cluster's UID.
"""

import re
import uuid
from ipaddress import ip_address
from typing import Any

from pyVmomi import vim

from boatyard.concurrency import together
from boatyard.machines.vm import MACHINE_TAG, Ticket, Vm, VmState
from boatyard.machines.vsphere.hardware import DEVICES, cards
from boatyard.machines.vsphere.session import Seen
from boatyard.machines.vsphere.vcenter import Site, Vcenter
from boatyard.model.base import Model

UUID, NOTES = "config.instanceUuid", "config.annotation"
POWER, CONNECTION = "runtime.powerState", "runtime.connectionState"
_STATES = {"poweredOn": VmState.RUNNING, "poweredOff": VmState.STOPPED}


class Kept(Model):
    """Recorded before the vCenter is asked for anything."""

    vsphere_place: str | None = None
    """None for a machine that was never asked for, or that is another driver's."""
    zone: str | None = None
    address: str | None = None
    deploying_until: float = 0
    """Of a library's deployment that gave no answer. Nothing shows one that has yet to begin."""


async def recalled(site: Site, machine_id: str) -> Kept:
    return Kept.model_validate_json(await site.recall(machine_id) or "{}")


def place_of(site: Site) -> str:
    return f"{site.settings.datacenter}/{site.settings.folder or ''}"


def uuid_of(site: Site, machine_id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"boatyard:{site.uid}/{machine_id}"))


def name_of(site: Site, ticket: Ticket) -> str:
    return f"{ticket.name}-{uuid_of(site, ticket.id)[:8]}"


def endpoint_addresses(site: Site) -> set[str]:
    """What moves between the control plane's machines, and so is no machine's own."""
    endpoint = site.cluster.spec.config.get("endpoint") or {}
    return {str(endpoint[key]) for key in ("address", "virtualIp") if key in endpoint}


async def locate(vcenter: Vcenter, ticket: Ticket) -> Any:
    """Wherever it has been moved to, and also while it is being copied."""
    name = name_of(vcenter.site, ticket)
    found = await _by_uuid(vcenter, ticket.id)
    return found or await vcenter.at("vm", vcenter.settings.folder, name)


async def settled(vcenter: Vcenter, ticket: Ticket) -> Any:
    """The machine once any copying has ended, or None. Until then it has no configuration."""

    async def look() -> list[Any] | None:
        vm = await locate(vcenter, ticket)
        return [vm] if not vm or UUID in await vcenter.look(vm, UUID) else None

    what = f"the vCenter to finish copying {name_of(vcenter.site, ticket)}"
    return (await vcenter.site.until(look, what))[0]


async def find(vcenter: Vcenter) -> list[Vm]:
    site, refs = vcenter.site, dict[str, Any]()
    ordered = {uuid_of(site, each): each for each in await site.machine_ids()}
    for seen in await _in_folder(vcenter):
        if machine_id := ordered.get(seen.get(UUID, "")) or _by_notes(site, seen):
            refs[machine_id] = seen["ref"]

    ids = sorted({*ordered.values(), *refs})
    found = await together((find_one(vcenter, each, refs.get(each)) for each in ids), most=4)
    return [vm for vm in found if vm]


async def find_one(vcenter: Vcenter, machine_id: str, ref: Any = None) -> Vm | None:
    kept = await recalled(vcenter.site, machine_id)
    if not ref and kept.vsphere_place == place_of(vcenter.site):
        ref = await _by_uuid(vcenter, machine_id)
        if not ref:
            # To an account that has lost its role, every machine seems to be gone.
            await vcenter.named("datacenter", vim.Datacenter)
    paths = (POWER, CONNECTION, "config.uuid", DEVICES, "guest.net")
    seen = ref and await vcenter.look(ref, *paths)
    return _vm(vcenter.site, machine_id, kept, seen) if seen else None


async def _in_folder(vcenter: Vcenter) -> list[Seen]:
    if not (folder := await vcenter.at("vm", vcenter.settings.folder)):
        return []
    paths = ("name", UUID, NOTES)
    return await vcenter.read(lambda: vcenter.session.children(folder, vim.VirtualMachine, *paths))


async def lookup(vcenter: Vcenter, provider_id: str) -> Vm | None:
    """By the UUID of its BIOS, which is not the one that marks a machine of ours."""
    scheme, _, wanted = provider_id.partition("://")
    if scheme != "vsphere":
        return None
    ref = await vcenter.read(
        lambda: vcenter.session.content.searchIndex.FindByUuid(None, wanted, True, False)
    )
    if not ref:
        # To an account that has lost its role, every machine seems to be gone.
        await vcenter.named("datacenter", vim.Datacenter)
    return await find_one(vcenter, "", ref) if ref else None


async def _by_uuid(vcenter: Vcenter, machine_id: str) -> Any:
    wanted = uuid_of(vcenter.site, machine_id)
    return await vcenter.read(
        lambda: vcenter.session.content.searchIndex.FindByUuid(None, wanted, True, True)
    )


def _by_notes(site: Site, seen: Seen) -> str | None:
    if not (noted := re.search(rf"^{MACHINE_TAG}: (\S+)", seen.get(NOTES, ""), re.MULTILINE)):
        return None
    wanted = uuid_of(site, noted[1])
    return noted[1] if seen.get(UUID) == wanted or seen["name"].endswith(wanted[:8]) else None


def _vm(site: Site, machine_id: str, kept: Kept, seen: Seen) -> Vm:
    # Of a host that it has lost, a vCenter shows the last power state that it knew.
    connected = seen.get(CONNECTION) == "connected"
    word = str(seen.get(POWER if connected else CONNECTION, ""))
    state = _STATES.get(word, VmState.CHANGING)
    return Vm(
        id=machine_id,
        cloud_id=seen["ref"]._moId,
        state=state,
        detail="" if state is VmState.RUNNING else word,
        private_address=kept.address or _reported_address(site, seen),
        zone=kept.zone,
        provider_id=f"vsphere://{seen['config.uuid']}" if "config.uuid" in seen else None,
        raw=seen["ref"],
    )


def _reported_address(site: Site, seen: Seen) -> str | None:
    """The first adapter's own: the guest also reports those of pods, services and the endpoint."""
    first = [card.key for card in cards(seen.get(DEVICES, ()))[:1]]
    foreign = endpoint_addresses(site)
    for card in seen.get("guest.net", ()):
        if card.deviceConfigId in first and card.ipConfig:
            for each in card.ipConfig.ipAddress:
                address = ip_address(each.ipAddress)
                is_own = each.prefixLength < 32 and each.ipAddress not in foreign
                if address.version == 4 and is_own and not address.is_link_local:
                    return str(address)
    return None
