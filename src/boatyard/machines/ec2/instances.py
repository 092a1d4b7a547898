"""The instances that carry a cluster's tag."""

import re

from boatyard.machines.ec2.settings import Site, aws_of
from boatyard.machines.ec2.tags import filters, tags_of
from boatyard.machines.vm import MACHINE_TAG, OWNER_TAG, Vm, VmState
from boatyard.providers.eks.aws.calls import Reply

STATES = {"running": VmState.RUNNING, "stopped": VmState.STOPPED}
ENDING = ("shutting-down", "terminated")


async def owned(site: Site, machine_id: str | None = None) -> list[Reply]:
    """With those that are terminated, which EC2 lists for about an hour."""
    wanted = {f"tag:{OWNER_TAG}": site.uid}
    if machine_id:
        wanted[f"tag:{MACHINE_TAG}"] = machine_id
    reservations = await aws_of(site).pages(
        "ec2", "describe_instances", "Reservations", Filters=filters(wanted), MaxResults=1000
    )
    found = (instance for each in reservations for instance in each["Instances"])
    return [instance for instance in found if MACHINE_TAG in tags_of(instance)]


async def lookup(site: Site, provider_id: str) -> Vm | None:
    if not (named := re.fullmatch(r"aws://.*/(i-[0-9a-f]+)", provider_id)):
        return None
    wanted = filters({"instance-id": named[1]})
    reservations = await aws_of(site).pages(
        "ec2", "describe_instances", "Reservations", Filters=wanted, MaxResults=1000
    )
    found = (instance for each in reservations for instance in each["Instances"])
    return next((as_vm(each) for each in found if state_of(each) != "terminated"), None)


def state_of(instance: Reply) -> str:
    return str(instance["State"]["Name"])


def reason_of(instance: Reply) -> str:
    return str(instance.get("StateReason", {}).get("Message", ""))


def as_vm(instance: Reply) -> Vm:
    state, zone = state_of(instance), instance["Placement"]["AvailabilityZone"]
    return Vm(
        id=tags_of(instance).get(MACHINE_TAG, ""),
        cloud_id=instance["InstanceId"],
        state=STATES.get(state, VmState.CHANGING),
        detail="" if state == "running" else f"{state} {reason_of(instance)}".strip(),
        private_address=instance.get("PrivateIpAddress"),
        public_address=instance.get("PublicIpAddress"),
        zone=zone,
        provider_id=f"aws:///{zone}/{instance['InstanceId']}",
        switchable=instance.get("InstanceLifecycle") != "spot",
    )
