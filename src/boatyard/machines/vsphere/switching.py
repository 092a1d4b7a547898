"""Stopping, starting, resetting and removing a machine."""

import asyncio
import contextlib
import time
from typing import Any

from pyVmomi import vim, vmodl

from boatyard.machines.vm import Ticket
from boatyard.machines.vsphere import finding, hardware
from boatyard.machines.vsphere.finding import POWER
from boatyard.machines.vsphere.vcenter import Vcenter
from boatyard.model.requests import Power

LONGEST_PAUSE = 2.0
_SO_ALREADY = vim.fault.InvalidPowerState
_GONE = vmodl.fault.ManagedObjectNotFound


async def switch(vcenter: Vcenter, vm: Any, to: Power) -> None:
    if to is Power.START:
        await vcenter.perform(vm.PowerOnVM_Task, f"start {vm._moId}", _SO_ALREADY)
    elif to is Power.REBOOT:
        await vcenter.perform(vm.ResetVM_Task, f"reset {vm._moId}")
    elif not await _shut_down(vcenter, vm):
        await vcenter.perform(vm.PowerOffVM_Task, f"stop {vm._moId}", _SO_ALREADY)


async def remove(vcenter: Vcenter, ticket: Ticket) -> None:
    if not await finding.locate(vcenter, ticket):
        await _outwait_clones(vcenter, ticket)
        await _outwait_deployment(vcenter, ticket)
    if vm := await finding.settled(vcenter, ticket):
        await destroy(vcenter, vm, finding.name_of(vcenter.site, ticket))


async def destroy(vcenter: Vcenter, vm: Any, name: str) -> None:
    if (await vcenter.look(vm, POWER)).get(POWER) != "poweredOff":
        await vcenter.perform(vm.PowerOffVM_Task, f"stop {name}", _SO_ALREADY, _GONE)
    devices = (await vcenter.look(vm, hardware.DEVICES)).get(hardware.DEVICES, ())
    # Persistent volumes, which would be deleted with the machine. The first disk is its own.
    if volumes := [disk for disk in hardware.disks(devices)[1:] if disk.vDiskId]:
        changes = [hardware.Change(operation="remove", device=disk) for disk in volumes]
        spec = vim.vm.ConfigSpec(deviceChange=changes)
        await vcenter.perform(lambda: vm.ReconfigVM_Task(spec), f"detach the volumes of {name}")
    await vcenter.perform(vm.Destroy_Task, f"delete {name}", _GONE)


async def _shut_down(vcenter: Vcenter, vm: Any) -> bool:
    def ask() -> bool:
        with contextlib.suppress(vim.fault.ToolsUnavailable, vim.fault.InvalidState):
            vm.ShutdownGuest()
            return True
        return False

    patience, pause = vcenter.settings.shutdown_timeout.total_seconds(), 0.05
    if not patience or not await vcenter.write(ask):
        return False
    deadline = time.monotonic() + patience
    while (await vcenter.look(vm, POWER)).get(POWER) != "poweredOff":
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
    return True


async def _outwait_deployment(vcenter: Vcenter, ticket: Ticket) -> None:
    until = (await finding.recalled(vcenter.site, ticket.id)).deploying_until

    async def is_settled() -> bool:
        return time.time() >= until or bool(await finding.locate(vcenter, ticket))

    await vcenter.site.until(is_settled, f"the deployment of {ticket.name} to show in the vCenter")


async def _outwait_clones(vcenter: Vcenter, ticket: Ticket) -> None:
    """A clone that is still queued shows only among its template's tasks, and under no name."""
    asked = (await finding.recalled(vcenter.site, ticket.id)).vsphere_place
    if not asked or vcenter.settings.content_library:
        return
    if template := await vcenter.at("vm", vcenter.settings.template):
        for task in (await vcenter.look(template, "recentTask")).get("recentTask", ()):
            await vcenter.follow(task, "finish cloning the template", vmodl.MethodFault)
