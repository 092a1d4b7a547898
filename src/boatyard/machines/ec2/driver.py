"""The `ec2` machine driver."""

from collections.abc import Iterator, Sequence

from boatyard.errors import Busy, Refused
from boatyard.hosted.account import Account
from boatyard.machines.ec2 import addons, groups, instances, launching, lookups, preflight, targets
from boatyard.machines.ec2.settings import Ec2Settings, Site, aws_of
from boatyard.machines.vm import Order, Ticket, Vm, VmDriver
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vm.sent import Sent
from boatyard.model.choices import Option, Question
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.requests import Power
from boatyard.model.shipped import Shipped
from boatyard.ports import Demand
from boatyard.providers.eks.aws.calls import AwsError, Reply
from boatyard.providers.eks.aws.credential import AwsCredential
from boatyard.providers.eks.choices import choices
from boatyard.spec import Pool, Problem
from boatyard.spec.problems import quoted

SWITCHES = {
    Power.START: ("start_instances", {}),
    # It still tries a clean shutdown first, but does not wait for ever on one.
    Power.STOP: ("stop_instances", {"Force": True}),
    Power.REBOOT: ("reboot_instances", {}),
}


class Ec2Driver(VmDriver[Ec2Settings, AwsCredential]):
    name = "ec2"
    label = "Amazon EC2"
    description = "Instances in an AWS account"
    settings_model = Ec2Settings
    credential_models = (AwsCredential,)
    has_zones = True
    addon_names = addons.NAMES
    user_data_limit = 16 * 1024
    user_data_gzip = True

    @classmethod
    def problems(cls, pool: Pool, settings: Ec2Settings) -> Iterator[Problem]:
        region = settings.region
        for number, zone in enumerate(pool.zones or ()):
            if not zone.startswith(region) or zone == region:
                message = f"{quoted(zone)} is not a zone of {region}."
                yield Problem(("zones", number), message, f"Write one like {region}a.")
        for number, arn in enumerate(settings.target_groups):
            if arn.split(":")[3] != region:
                place = ("machine", "targetGroups", number)
                yield Problem(place, f"it is not in {region}.", "Use one in the pool's region.")

    async def choices(
        self, account: Account[AwsCredential], question: Question
    ) -> Sequence[Option | str]:
        return await choices(account, question)

    async def describe_place(self, site: Site, pool: Pool) -> ApiObject:
        own = site.settings
        vpc = own.vpc_id or (await lookups.network(site))[0]["VpcId"]
        network = {"vpc": {"id": vpc}, "subnets": [{"id": each} for each in own.subnets]}
        return ApiObject.infrastructure("AWSCluster", "v1beta2", region=own.region, network=network)

    def cloud_addons(self, setting: Setting[Ec2Settings]) -> Sequence[Shipped]:
        return addons.addons(setting)

    async def preflight(self, site: Site, demand: Demand) -> list[Finding]:
        return await preflight.check(site, demand)

    async def find(self, site: Site) -> list[Vm]:
        found = await instances.owned(site)
        return [instances.as_vm(it) for it in found if instances.state_of(it) != "terminated"]

    async def create(self, site: Site, order: Order) -> None:
        await launching.launch(site, order)

    async def switch(self, site: Site, vm: Vm, to: Power) -> None:
        if to is Power.STOP and not vm.switchable:
            raise Refused(f"{vm.cloud_id} is a spot instance, which cannot stop. Replace it.")
        operation, options = SWITCHES[to]
        try:
            await aws_of(site).write("ec2", operation, InstanceIds=[vm.cloud_id], **options)
        except AwsError as error:
            if error.code in ("IncorrectInstanceState", "IncorrectState"):
                raise Busy(f"{vm.cloud_id} to finish changing its state") from None
            raise

    async def remove(self, site: Site, ticket: Ticket) -> None:
        sent = await Sent.recall(site, ticket.id)

        async def all_listed() -> tuple[list[Reply]] | None:
            found = await instances.owned(site, ticket.id)
            is_there = any(launching.answers(each, sent) for each in found)
            return (found,) if is_there or not sent.may_yet_appear else None

        (found,) = await site.until(all_listed, f"EC2 to list the instance of {ticket.name}")
        # Also one that EC2 took back, or that somebody else terminated.
        for target in {*(each["InstanceId"] for each in found), *filter(None, [sent.cloud_id])}:
            await targets.deregister(site, target)
        for instance in found:
            if instances.state_of(instance) not in instances.ENDING:
                await aws_of(site).write(
                    "ec2", "terminate_instances", InstanceIds=[instance["InstanceId"]]
                )

    async def lookup(self, site: Site, provider_id: str) -> Vm | None:
        return await instances.lookup(site, provider_id)

    async def discard(self, site: Site, vm: Vm) -> None:
        await aws_of(site).write("ec2", "terminate_instances", InstanceIds=[vm.cloud_id])

    async def size(self, site: Site) -> dict[str, str]:
        found = await lookups.instance_type(site)
        size = {
            "cpu": str(found["VCpuInfo"]["DefaultVCpus"]),
            "memory": f"{found['MemoryInfo']['SizeInMiB']}Mi",
        }
        gpus = found.get("GpuInfo", {}).get("Gpus", ())
        if count := sum(each.get("Count", 0) for each in gpus if each["Manufacturer"] == "NVIDIA"):
            size["nvidia.com/gpu"] = str(count)
        return size

    async def sweep(self, site: Site) -> None:
        await groups.remove_all(site)

    async def admit(self, site: Site, ticket: Ticket, vm: Vm) -> None:
        await targets.register(site, vm.cloud_id)

    async def dismiss(self, site: Site, ticket: Ticket, vm: Vm) -> None:
        await targets.deregister(site, vm.cloud_id)
