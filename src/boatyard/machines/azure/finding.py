"""A cluster's machines, as Azure reports them."""

import asyncio

from boatyard.machines.azure import parts, resources
from boatyard.machines.azure.parts import Kind, Site
from boatyard.machines.vm.site import MACHINE_TAG
from boatyard.machines.vm.values import Vm, VmState
from boatyard.providers.aks import arm
from boatyard.providers.aks.reasons import one_line, remedy
from boatyard.providers.aks.wire import Json, dig


async def find(site: Site, machine_id: str | None = None) -> list[Vm]:
    machines = list(filter(_machine_id, await resources.owned(site, Kind.VM, machine_id)))
    if not machines:
        return []
    interfaces = {_machine_id(each): each for each in await resources.owned(site, Kind.NIC)}
    addresses = {_machine_id(each): each for each in await resources.owned(site, Kind.IP)}
    # Azure's list of a group's machines cannot include their power states.
    views = await asyncio.gather(*(_statuses(site, each["name"]) for each in machines))
    return [
        _vm(site, each, view, interfaces.get(_machine_id(each)), addresses.get(_machine_id(each)))
        for each, view in zip(machines, views, strict=True)
        if view is not None
    ]


async def lookup(site: Site, provider_id: str) -> Vm | None:
    """Not of a scale set, whose machines are no resources of their own."""
    name = provider_id.rpartition("/")[2]
    if provider_id.lower() != f"azure://{parts.id_of(site, Kind.VM, name)}".lower():
        return None
    found = await resources.get(site, Kind.VM, name)
    if not found or (view := await _statuses(site, name)) is None:
        return None
    first, *_ = dig(found, "properties.networkProfile.networkInterfaces") or [None]
    nic = await _by_id(site, Kind.NIC, dig(first, "id"))
    own, *_ = dig(nic, "properties.ipConfigurations") or [None]
    public = await _by_id(site, Kind.IP, dig(own, "properties.publicIPAddress.id"))
    return _vm(site, found, view, nic, public)


async def _by_id(site: Site, kind: Kind, path: str | None) -> Json | None:
    steps = (path or "").split("/")
    return await resources.get(site, kind, steps[-1], steps[4]) if path else None


def state_of(statuses: list[Json]) -> tuple[VmState, str]:
    """From codes such as PowerState/running and ProvisioningState/failed/AllocationFailed."""
    words = {}
    cause = ""
    for status in statuses:
        subject, word, code = [*str(status.get("code")).split("/"), "", ""][:3]
        words[subject] = word
        if word == "failed":
            cause = one_line(f"{code or 'Failed'}: {status.get('message', '')}")
    power, work = words.get("PowerState"), words.get("ProvisioningState", "unknown")
    if work == "deleting":
        return VmState.CHANGING, work
    # A failed extension, or a disk that is being attached, leaves a machine running.
    if power == "running" and work != "creating":
        return VmState.RUNNING, ""
    if work == "failed" and power != "stopped":
        return VmState.FAILED, f"{cause} {remedy(cause).replace('vmSize', 'size')}"
    if power in ("stopped", "deallocated") and work in ("succeeded", "failed"):
        return VmState.STOPPED, str(power)
    return VmState.CHANGING, ", ".join(filter(None, (work, power)))


async def _statuses(site: Site, name: str) -> list[Json] | None:
    group = site.settings.resource_group
    found: list[Json] | None = await arm.read(
        site, lambda client: resources.sdk().statuses(client, group, name)
    )
    return found


def _machine_id(resource: Json) -> str:
    return parts.tag(resource, MACHINE_TAG) or ""


def _vm(site: Site, found: Json, view: list[Json], nic: Json | None, public: Json | None) -> Vm:
    state, detail = state_of(view)
    first, *_ = dig(nic, "properties.ipConfigurations") or [None]
    # Azure's cloud provider writes the group in lower case.
    where = parts.id_of(site, Kind.VM, found["name"], site.settings.resource_group.lower())
    return Vm(
        id=_machine_id(found),
        cloud_id=found["name"],
        state=state,
        detail=detail,
        private_address=dig(first, "properties.privateIPAddress"),
        public_address=dig(public, "properties.ipAddress"),
        zone=next(iter(found.get("zones") or ()), None),
        provider_id=f"azure://{where}",
    )
