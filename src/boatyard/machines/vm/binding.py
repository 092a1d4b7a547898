"""Takes a machine that others made, by its Node's provider id. Nothing in the cloud changes."""

import uuid
from collections.abc import Mapping

from boatyard.machines.vm import removing
from boatyard.machines.vm.estate import BOUND, LOGIN, MACHINE, PLACE, TAGGED, Estate
from boatyard.machines.vm.values import Vm
from boatyard.model.state import Machine
from boatyard.spec import Pool


async def find(estate: Estate, pool: Pool, provider_id: str) -> Vm | None:
    settings = estate.settings_of(pool)
    assert settings
    return await estate.cloud.lookup(await estate.site(settings), provider_id)


async def tagged_as(estate: Estate, vm: Vm) -> str | None:
    """Its id, if it has the tag that this cluster brought from an earlier installation."""
    if not await estate.environment.secrets.get(estate.cluster.uid, TAGGED):
        return None
    ours = (await removing.listed(estate)).values()
    return next((each.id for _, each in ours if each.cloud_id == vm.cloud_id), None)


async def bind(
    estate: Estate, machine: Machine, pool: Pool, vm: Vm, login: Mapping[str, str]
) -> bool:
    """`login` has a `user` and a `credential`, or nothing for the cluster's own key.

    False if a cluster has that machine already.
    """
    claims, uid, settings = estate.environment.claims, estate.cluster.uid, estate.settings_of(pool)
    assert settings
    place = f"{PLACE}{uid}/{await estate.where(settings)}"
    await claims.take(await estate.claim(place, place, settings))
    claim = await estate.claim(
        f"{MACHINE}{uid}/{machine.id}",
        machine.id,
        settings,
        pool=pool.name,
        roles=[str(role) for role in machine.roles],
        zone=vm.zone,
        ports=[],
        token=str(uuid.uuid4()),
        **{BOUND: vm.provider_id, LOGIN: dict(login)},
    )
    notes: dict[str, object] = dict.fromkeys(("made", "seen", "ready"), True)
    notes |= {"private": vm.private_address, "public": vm.public_address}
    own = {"host_name": machine.name, "identity": f"vm/bound/{vm.provider_id}", "notes": notes}
    return not await claims.take(claim.model_copy(update=own))
