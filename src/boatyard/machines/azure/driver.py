"""The `azure` machine driver."""

from collections.abc import Iterable, Sequence
from typing import Any

from boatyard.hosted.account import Account
from boatyard.machines.azure import addons, checks, finding, life, resources
from boatyard.machines.azure.parts import Kind, Site
from boatyard.machines.azure.settings import AzureSettings
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vm.driver import VmDriver
from boatyard.machines.vm.values import Order, Ticket, Vm
from boatyard.model.choices import Option, Question
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.requests import Power
from boatyard.model.shipped import Shipped
from boatyard.ports import Demand
from boatyard.providers.aks import arm
from boatyard.providers.aks.choices import choices
from boatyard.providers.aks.credential import AzureCredential
from boatyard.providers.aks.sizes import offered_sizes
from boatyard.spec import Cluster, Pool, Problem
from boatyard.spec.problems import quoted

ZONES = ("1", "2", "3")
BARRED_USERS = frozenset(
    [
        "1",
        "123",
        "a",
        "actuser",
        "adm",
        "admin",
        "admin1",
        "admin2",
        "administrator",
        "aspnet",
        "backup",
        "console",
        "david",
        "guest",
        "john",
        "owner",
        "root",
        "server",
        "sql",
        "support",
        "support_388945a0",
        "sys",
        "test",
        "test1",
        "test2",
        "test3",
        "user",
        "user1",
        "user2",
        "user3",
        "user4",
        "user5",
    ]
)


class AzureDriver(VmDriver[AzureSettings, AzureCredential]):
    name = "azure"
    label = "Azure"
    description = "Virtual machines on Microsoft Azure."
    settings_model = AzureSettings
    credential_models = (AzureCredential,)
    has_zones = True
    addon_names = addons.NAMES
    needs = ("azure.mgmt.compute", "azure.mgmt.network")
    user_data_limit = 65535
    user_data_gzip = True

    @classmethod
    def problems(cls, pool: Pool, settings: AzureSettings) -> Iterable[Problem]:
        if odd := [zone for zone in pool.zones or () if zone not in ZONES]:
            yield Problem(("zones",), f"Azure has no zone {quoted(odd[0])}.", "Write 1, 2 or 3.")
        if pool.zones and settings.availability_set:
            yield Problem(
                ("machine", "availabilitySet"),
                "a machine is in a zone or in an availability set, not both.",
                "Remove this, or the pool's zones.",
            )
        if settings.ssh_user.lower() in BARRED_USERS:
            message = f"Azure does not allow a user named {settings.ssh_user}."
            yield Problem(("machine", "sshUser"), message, "Leave it out, or choose another.")

    @classmethod
    def validate(cls, cluster: Cluster, pools: Sequence[Pool]) -> Iterable[Problem]:
        yield from super().validate(cluster, pools)
        for pool in pools[1:]:
            if _own_network(pool) != _own_network(pools[0]):
                yield Problem(
                    ("spec", "pools", cluster.spec.pools.index(pool), "machine"),
                    f"its machines could not reach those of pool {pools[0].name}.",
                    "Give both a vnet, or the same resourceGroup, location and subnetPrefix.",
                )

    async def choices(
        self, account: Account[AzureCredential], question: Question
    ) -> Sequence[Option | str]:
        return await choices(account, question)

    async def describe_place(self, site: Site, pool: Pool) -> ApiObject:
        group, vnet, subnet = addons.network_of(site)
        network = {"vnet": {"name": vnet, "resourceGroup": group}, "subnets": [{"name": subnet}]}
        return ApiObject.infrastructure(
            "AzureCluster",
            subscriptionID=site.credential.subscription_id,
            resourceGroup=site.settings.resource_group,
            location=site.settings.location,
            networkSpec=network,
        )

    def cloud_addons(self, setting: Setting[AzureSettings]) -> Sequence[Shipped]:
        return addons.addons(setting)

    def cloud_secrets(self, site: Site, pools: Sequence[AzureSettings]) -> dict[str, Any]:
        return addons.secret_values(site)

    async def preflight(self, site: Site, demand: Demand) -> list[Finding]:
        return await checks.preflight(site, demand)

    async def find(self, site: Site) -> list[Vm]:
        return await finding.find(site)

    async def find_one(self, site: Site, machine_id: str) -> Vm | None:
        return next(iter(await finding.find(site, machine_id)), None)

    async def create(self, site: Site, order: Order) -> None:
        await life.create(site, order)

    async def switch(self, site: Site, vm: Vm, to: Power) -> None:
        group = site.settings.resource_group
        await arm.write(site, lambda client: resources.sdk().switch(client, group, vm.cloud_id, to))

    async def remove(self, site: Site, ticket: Ticket) -> None:
        await life.remove(site, ticket)

    async def lookup(self, site: Site, provider_id: str) -> Vm | None:
        return await finding.lookup(site, provider_id)

    async def discard(self, site: Site, vm: Vm) -> None:
        await resources.discard(site, Kind.VM, {"name": vm.cloud_id})

    async def sweep(self, site: Site) -> None:
        await life.sweep(site)

    async def size(self, site: Site) -> dict[str, str] | None:
        size = (await offered_sizes(site, site.settings.location)).get(site.settings.size.lower())
        if size is None or "MemoryGB" not in size["abilities"]:
            return None
        memory = round(float(size["abilities"]["MemoryGB"]) * 1024)
        # Of Azure's sizes with GPUs, only some in the NV and NG series have another maker's.
        is_nvidia = site.settings.size.lower().startswith(("standard_nc", "standard_nd"))
        gpus = size["abilities"].get("GPUs") if is_nvidia else None
        return {"cpu": str(size["cpus"]), "memory": f"{memory}Mi"} | (
            {"nvidia.com/gpu": gpus} if gpus else {}
        )


def _own_network(pool: Pool) -> tuple[str, ...] | None:
    assert pool.machine
    given = AzureSettings.model_validate(pool.machine.settings)
    if given.vnet:
        return None
    return given.resource_group.lower(), given.location, given.subnet_prefix
