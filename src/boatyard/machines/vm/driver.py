"""A `MachineDriver` for any provider of virtual machines. Importing it loads no SDK."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

from boatyard.errors import BadInput, HostFailed, HostUnavailable, NotFound
from boatyard.hosted.account import K
from boatyard.machines.vm import checking, making, removing
from boatyard.machines.vm.access import Access
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vm.cloud import VmCloud
from boatyard.machines.vm.estate import Estate, Held
from boatyard.machines.vm.power import Powering
from boatyard.machines.vm.settings import VmSettings
from boatyard.machines.vm.site import S
from boatyard.machines.vm.values import Vm, VmState
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.records import ClusterRecord
from boatyard.model.requests import Power
from boatyard.model.shipped import Footing, Shipped
from boatyard.model.state import Instance, Machine
from boatyard.ports import Demand, Host, MachineDriver
from boatyard.spec import Cluster, Pool, Problem
from boatyard.spec.references import owner_and_name


class VmDriver(MachineDriver, VmCloud[S, K]):
    """A subclass implements `VmCloud`. The first of its `credential_models` opens the account."""

    settings_model: ClassVar[type[VmSettings]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "unproven" not in vars(cls) and "name" in vars(cls):
            cls.unproven = (
                f"The driver {cls.name} has been run against a test double of its provider, "
                "never the real one."
            )

    @classmethod
    def validate(cls, cluster: Cluster, pools: Sequence[Pool]) -> Iterable[Problem]:
        for number, pool in enumerate(cluster.spec.pools):
            if pool in pools and pool.machine:
                settings = cls.settings_model.model_validate(pool.machine.settings)
                for problem in checking.problems(cls, pool, settings):
                    yield replace(problem, path=("spec", "pools", number, *problem.path))

    async def check(self, cluster: ClusterRecord, demands: Sequence[Demand]) -> list[Finding]:
        return await checking.check(self.estate(cluster), demands)

    async def ensure(self, cluster: ClusterRecord, machine: Machine, demand: Demand) -> None:
        await making.ensure(self.estate(cluster), machine, demand)

    async def instances(self, cluster: ClusterRecord) -> list[Instance]:
        estate = self.estate(cluster)
        held = {each.id: each for each in await estate.machines()}
        vms = [vm for _, vm in (await removing.listed(estate)).values()]
        return await asyncio.gather(*(_instance(estate, held.get(vm.id), vm) for vm in vms))

    async def instance(self, cluster: ClusterRecord, instance_id: str) -> Instance | None:
        estate = self.estate(cluster)
        held = await estate.machine(instance_id)
        vm = await estate.look(held) if held else None
        return await _instance(estate, held, vm) if vm else None

    async def connect(self, cluster: ClusterRecord, machine: Machine) -> Host:
        estate = self.estate(cluster)
        held = await estate.of(machine)
        if not held.claim.notes.get("ready"):
            raise NotFound(f"Machine {machine.name} is not set up yet. `boatyard apply` goes on.")
        return await Access(estate, held).host()

    async def power(self, cluster: ClusterRecord, machine: Machine, to: Power, token: str) -> None:
        estate = self.estate(cluster)
        held = await estate.of(machine)
        await Powering(estate, held, await estate.site(held.settings)).go(to, token)

    async def destroy(self, cluster: ClusterRecord, instance_id: str) -> None:
        await removing.destroy(self.estate(cluster), instance_id)

    async def capacity(self, cluster: ClusterRecord, pool: Pool) -> dict[str, str] | None:
        estate = self.estate(cluster)
        settings = estate.settings_of(pool)
        return await self.size(await estate.site(settings)) if settings else None

    async def infrastructure(
        self, cluster: ClusterRecord, pools: Sequence[Pool]
    ) -> ApiObject | None:
        site = await self.estate(cluster).site(self._settings(pools[0]))
        return await self.describe_place(site, pools[0])

    def addons(
        self, cluster: Cluster, pools: Sequence[Pool], footing: Footing
    ) -> Sequence[Shipped]:
        return self.cloud_addons(Setting(cluster, [(p, self._settings(p)) for p in pools], footing))

    async def secret_values(self, cluster: ClusterRecord, pools: Sequence[Pool]) -> dict[str, Any]:
        settings = [self._settings(pool) for pool in pools]
        site, name = await self.estate(cluster).site(settings[0]), settings[0].credential
        is_borrowed = owner_and_name(name, cluster.project)[0] != cluster.project
        if is_borrowed and any(site.credential.secrets()):
            raise BadInput(
                f"It would put the secret of credential {name}, which is another project's, in the "
                "cluster. Give the pools a credential of this project, or leave this add-on out."
            )
        return self.cloud_secrets(site, settings)

    async def retire(self, cluster: ClusterRecord, machine: Machine) -> None:
        estate = self.estate(cluster)
        if (held := await estate.machine(machine.id)) and (vm := await estate.look(held)):
            await estate.note(held, retired=True)
            await self.dismiss(await estate.site(held.settings), held.ticket, vm)

    async def dismantle(self, cluster: ClusterRecord) -> None:
        await removing.dismantle(self.estate(cluster))

    def _settings(self, pool: Pool) -> S:
        assert pool.machine
        return cast(S, self.settings_model.model_validate(pool.machine.settings))

    def estate(self, cluster: ClusterRecord) -> Estate:
        models = self.settings_model, self.credential_models[0]
        return Estate(self, *models, self.environment, cluster)


async def _instance(estate: Estate, held: Held | None, vm: Vm) -> Instance:
    if held:
        await estate.note_way(held, vm)
    known = held.claim.notes.get("private") if held else None
    return Instance(
        id=vm.id,
        powered=vm.state is not VmState.STOPPED,
        address=vm.private_address or known or vm.public_address,
        public_address=vm.public_address,
        zone=vm.zone or (held.ticket.zone if held else None),
        provider_id=vm.provider_id,
        silent=await _silence(estate, held, vm),
        switchable=held is not None and vm.switchable and vm.state is not VmState.FAILED,
        unwanted=held.unwanted if held else "has the cluster's tag, and no record",
    )


async def _silence(estate: Estate, held: Held | None, vm: Vm) -> str | None:
    if vm.state is VmState.STOPPED:
        return None
    if vm.state is VmState.FAILED:
        return f"has failed: {vm.detail.rstrip('.')}"
    if not (held and held.claim.notes.get("ready")):
        return "is not set up yet"
    boot = await Access(estate, held).boot()
    if isinstance(boot, HostUnavailable):
        return "does not answer SSH"
    return f"cannot be used: {boot.cause.rstrip('.')}" if isinstance(boot, HostFailed) else None
