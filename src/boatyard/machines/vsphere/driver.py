"""The driver `vsphere`. What needs pyVmomi is imported when it is first used."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from boatyard.machines.vm import Order, Ticket, Vm, VmDriver, VmSite
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vsphere import addons
from boatyard.machines.vsphere.credential import VsphereCredential
from boatyard.machines.vsphere.settings import VsphereSettings
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.requests import Power
from boatyard.model.shipped import Shipped
from boatyard.ports import Demand
from boatyard.spec import Pool, Problem
from boatyard.spec.problems import quoted

if TYPE_CHECKING:
    from boatyard.machines.vsphere.vcenter import Vcenter

Site = VmSite[VsphereSettings, VsphereCredential]


class VsphereDriver(VmDriver[VsphereSettings, VsphereCredential]):
    name = "vsphere"
    label = "vSphere"
    description = "Virtual machines cloned from a template in a vCenter"
    settings_model = VsphereSettings
    credential_models = (VsphereCredential,)
    needs = ("pyVmomi",)
    has_zones = True
    addon_names = addons.NAMES
    # A guest reads at most 64 KiB of one value, which is in base64 and may gain network files.
    user_data_limit = 46 * 1024

    @classmethod
    def problems(cls, pool: Pool, settings: VsphereSettings) -> Iterator[Problem]:
        for zone in pool.zones or (None,):
            place, where = settings.placement(zone), f" for zone {quoted(zone)}" if zone else ""
            if zone and zone not in settings.zones:
                advice = "Say under machine.zones which cluster, host or datastore it has."
                yield Problem(("zones",), f"zone {quoted(zone)} is not described.", advice)
                continue
            if not place.cluster:
                yield Problem(("machine",), f"there is no cluster{where}.", "Add one.")
            if not (place.datastore or place.datastore_cluster):
                advice = "Add datastore or datastoreCluster."
                yield Problem(("machine",), f"there is no datastore{where}.", advice)

    async def describe_place(self, site: Site, pool: Pool) -> ApiObject:
        return ApiObject.infrastructure(
            "VSphereCluster",
            server=site.credential.server,
            port=site.credential.port,
            datacenter=site.settings.datacenter,
        )

    def cloud_addons(self, setting: Setting[VsphereSettings]) -> Sequence[Shipped]:
        return addons.addons(setting)

    def cloud_secrets(self, site: Site, pools: Sequence[VsphereSettings]) -> dict[str, Any]:
        return addons.secret_values(site, pools)

    async def preflight(self, site: Site, demand: Demand) -> list[Finding]:
        from boatyard.machines.vsphere.making import preflight

        return await preflight(_vcenter(site), demand)

    async def find(self, site: Site) -> list[Vm]:
        from boatyard.machines.vsphere.finding import find

        return await find(_vcenter(site))

    async def find_one(self, site: Site, machine_id: str) -> Vm | None:
        from boatyard.machines.vsphere.finding import find_one

        return await find_one(_vcenter(site), machine_id)

    async def create(self, site: Site, order: Order) -> None:
        from boatyard.machines.vsphere.making import create

        await create(_vcenter(site), order)

    async def switch(self, site: Site, vm: Vm, to: Power) -> None:
        from boatyard.machines.vsphere.switching import switch

        await switch(_vcenter(site), vm.raw, to)

    async def remove(self, site: Site, ticket: Ticket) -> None:
        from boatyard.machines.vsphere.switching import remove

        await remove(_vcenter(site), ticket)

    async def lookup(self, site: Site, provider_id: str) -> Vm | None:
        from boatyard.machines.vsphere.finding import lookup

        return await lookup(_vcenter(site), provider_id)

    async def discard(self, site: Site, vm: Vm) -> None:
        from boatyard.machines.vsphere.switching import destroy

        await destroy(_vcenter(site), vm.raw, vm.cloud_id)

    async def size(self, site: Site) -> dict[str, str]:
        return {"cpu": str(site.settings.cpus), "memory": f"{site.settings.memory_gb}Gi"}


def _vcenter(site: Site) -> "Vcenter":
    from boatyard.machines.vsphere.vcenter import Vcenter

    return Vcenter(site)
