"""Making, switching and removing a machine."""

from boatyard.errors import Busy, Refused, listing
from boatyard.machines.harvester import api, finding, images, objects
from boatyard.machines.harvester.api import CLAIMS, INSTANCES, SECRETS, VMS, Kind, Site
from boatyard.machines.harvester.objects import OFF, ON, OVER_QUOTA, RESUME_AS
from boatyard.machines.vm.site import MACHINE_TAG, OWNER_TAG
from boatyard.machines.vm.values import Order, Ticket, Vm, VmState
from boatyard.model.requests import Power


async def create(site: Site, order: Order) -> None:
    settings, namespace = site.settings, site.settings.namespace
    ours = {OWNER_TAG: site.uid, MACHINE_TAG: order.id}
    if await api.every(site, VMS.path(namespace), ours):
        return
    sources = await images.of_disks(site)
    await api.create(site, SECRETS.path(namespace), objects.secret(settings, order))
    for name in objects.vm_names(order):
        machine = objects.machine(settings, order, name, sources)
        if await api.create(site, VMS.path(namespace), machine):
            return
        # An earlier try may have got there after we looked.
        if await api.every(site, VMS.path(namespace), ours):
            return
    raise Refused(
        f"Namespace {namespace} has machines named {' and '.join(objects.vm_names(order))}, "
        "which are not this one. Remove them, or use another namespace."
    )


async def switch(site: Site, vm: Vm, to: Power) -> None:
    _, instance = vm.raw
    await _set_strategy(site, vm, OFF if to is Power.STOP else ON)
    if to is Power.REBOOT and instance:
        await api.delete(site, INSTANCES, instance)
    if to is not Power.START:
        return

    async def outcome() -> Vm | None:
        found = await finding.lookup(site, vm.provider_id or "")
        return found if found and found.state is not VmState.CHANGING else None

    started = await site.until(outcome, f"Harvester to start {vm.cloud_id}")
    if started.state is VmState.FAILED:
        # Its disks are sound, so it goes back to being a machine that can be started.
        await _set_strategy(site, started, OFF)
        raise Refused(f"Harvester could not start {vm.cloud_id}: {started.detail}")


async def remove(site: Site, ticket: Ticket) -> None:
    ours = {OWNER_TAG: site.uid, MACHINE_TAG: ticket.id}
    await _clear(site, ours, VMS, INSTANCES)
    # Only now: Harvester keeps a volume that is in use, and remakes one that a VM names.
    await _clear(site, ours, CLAIMS, SECRETS)


async def sweep(site: Site) -> None:
    await _clear(site, {OWNER_TAG: site.uid}, CLAIMS, SECRETS)


async def _clear(site: Site, labels: dict[str, str], *kinds: Kind) -> None:
    listed = await api.lists(site, [kind.path(site.settings.namespace) for kind in kinds], labels)
    found = [(kind, each) for kind, items in zip(kinds, listed, strict=True) for each in items]
    for kind, each in found:
        await api.delete(site, kind, each)
    if found:
        names = listing(f"{kind.plural}/{each['metadata']['name']}" for kind, each in found)
        raise Busy(f"Harvester is removing {names}")


async def _set_strategy(site: Site, vm: Vm, strategy: str) -> None:
    notes = {"annotations": {OVER_QUOTA: None, RESUME_AS: ON}}
    await api.patch(site, VMS, vm.raw[0], {"metadata": notes, "spec": {"runStrategy": strategy}})
