"""A cluster's machines, as KubeVirt reports them."""

from ipaddress import ip_interface

from boatyard.machines.harvester import api
from boatyard.machines.harvester.api import INSTANCES, MORE_QUOTA, VMS, Site
from boatyard.machines.harvester.objects import FIRST_NIC, OFF, OVER_QUOTA, ZONE_LABEL
from boatyard.machines.vm.site import MACHINE_TAG, OWNER_TAG
from boatyard.machines.vm.values import Vm, VmState
from boatyard.transport.kube.client import Object

HOPELESS = ("CrashLoopBackOff", "DataVolumeError")
NO_ROOM = "Free some room in Harvester, or change the pool's size, zones or hostSelector."


async def find(site: Site) -> list[Vm]:
    paths = [kind.path(site.settings.namespace) for kind in (VMS, INSTANCES)]
    machines, running = await api.lists(site, paths, {OWNER_TAG: site.uid})
    instances = {each["metadata"]["name"]: each for each in running}
    return [
        _vm(each, instances.get(each["metadata"]["name"]))
        for each in machines
        if MACHINE_TAG in each["metadata"]["labels"]
    ]


async def lookup(site: Site, provider_id: str) -> Vm | None:
    paths = [kind.path(site.settings.namespace) for kind in (VMS, INSTANCES)]
    machines, running = await api.lists(site, paths)
    instances = {each["metadata"]["name"]: each for each in running}
    found = (each for each in machines if f"harvester://{each['metadata']['uid']}" == provider_id)
    return next((_vm(each, instances.get(each["metadata"]["name"])) for each in found), None)


def state_of(machine: Object, instance: Object | None) -> tuple[VmState, str]:
    status, known = machine.get("status", {}), machine["metadata"]
    word = status.get("printableStatus", "Pending")
    if "deletionTimestamp" in known:
        return VmState.CHANGING, "Terminating"
    if machine["spec"].get("runStrategy") == OFF:
        if instance or status.get("created"):
            return VmState.CHANGING, "Stopping"
        if over := known.get("annotations", {}).get(OVER_QUOTA):
            return VmState.FAILED, f"{over}. {MORE_QUOTA}"
        return VmState.STOPPED, ""
    live = (instance or {}).get("status", {})
    if instance and live.get("phase") == "Running":
        is_ending = "deletionTimestamp" in instance["metadata"]
        return (VmState.CHANGING, "Restarting") if is_ending else (VmState.RUNNING, "")
    conditions = [*live.get("conditions", ()), *status.get("conditions", ())]
    said = {each["type"]: each["message"].rstrip(".") for each in conditions if each.get("message")}
    if over := next((text for text in said.values() if "exceeded quota" in text), None):
        return VmState.FAILED, f"{over}. {MORE_QUOTA}"
    # Every new machine is unschedulable while its disks are being made.
    unplaced = said.get("PodScheduled", "") if instance else ""
    if (
        word == "ErrorUnschedulable"
        and unplaced
        and "persistentvolumeclaim" not in unplaced.lower()
    ):
        return VmState.FAILED, f"{unplaced}. {NO_ROOM}"
    why = unplaced or said.get("Failure") or said.get("Synchronized")
    detail = f"{word}: {why}" if why else word
    return VmState.FAILED if word in HOPELESS else VmState.CHANGING, detail


def _vm(machine: Object, instance: Object | None) -> Vm:
    state, detail = state_of(machine, instance)
    known = machine["metadata"]
    return Vm(
        id=known.get("labels", {}).get(MACHINE_TAG, ""),
        cloud_id=known["name"],
        state=state,
        detail=detail,
        private_address=address_of(instance) if instance else None,
        zone=machine["spec"]["template"]["spec"].get("nodeSelector", {}).get(ZONE_LABEL),
        provider_id=f"harvester://{known['uid']}",
        raw=(machine, instance),
    )


def address_of(instance: Object) -> str | None:
    """The guest agent also reports the interfaces of pods, and link-local addresses."""
    interfaces = instance.get("status", {}).get("interfaces", ())
    first: Object = next((each for each in interfaces if each.get("name") == FIRST_NIC), {})
    # Its own comes before any virtual address that it holds for now.
    texts = filter(None, [first.get("ipAddress"), *first.get("ipAddresses", ())])
    usable = [ip for ip in (ip_interface(text).ip for text in texts) if not ip.is_link_local]
    return str(min(usable, key=lambda ip: ip.version)) if usable else None
