"""A record goes last, so that whatever a try leaves behind is found by the next."""

from collections.abc import Awaitable, Callable

from boatyard.concurrency import each_of
from boatyard.errors import Busy
from boatyard.machines.vm.estate import Estate, Held, Site, blotted
from boatyard.machines.vm.values import Ticket, Vm

AT_ONCE = 25


async def destroy(estate: Estate, machine_id: str) -> None:
    await _destroy(estate, machine_id)
    unused = [place for place in await estate.places() if place.unwanted]
    used = {await estate.where(each.settings) for each in await estate.machines()} if unused else ()
    for place in unused:
        site = await estate.site(place.settings)
        # Two credentials may open one account without our knowing.
        if await estate.where(place.settings) not in used and not await estate.cloud.find(site):
            await _sweep(estate, place)


async def dismantle(estate: Estate) -> None:
    ids = {*(held.id for held in await estate.machines()), *await listed(estate)}
    await each_of(sorted(ids), lambda each: _destroy(estate, each), AT_ONCE)
    for place in await estate.places():
        await _sweep(estate, place)


async def listed(estate: Estate) -> dict[str, tuple[Site, Vm]]:
    """By id, those that it has adopted, and all with its tag in any place where it has ordered."""
    found: dict[str, tuple[Site, Vm]] = {}
    for place in await estate.places():
        site = await estate.site(place.settings)
        found |= {vm.id: (site, blotted(site, vm)) for vm in await estate.cloud.find(site)}
    for held in await estate.machines():
        if held.bound and (vm := await estate.look(held)):
            found[held.id] = await estate.site(held.settings), vm
    return found


async def _destroy(estate: Estate, machine_id: str) -> None:
    claims, uid = estate.environment.claims, estate.cluster.uid
    if held := await estate.machine(machine_id):
        site = await estate.site(held.settings)
        if vm := await estate.look(held):
            await estate.cloud.dismiss(site, held.ticket, vm)
        await (_discard(estate, site, held) if held.bound else _remove(estate, site, held.ticket))
    elif stray := (await listed(estate)).get(machine_id):
        site, vm = stray
        ticket = Ticket(id=vm.id, name=vm.cloud_id, pool="", roles=(), zone=vm.zone)
        await _remove(estate, site, ticket)
    else:
        return
    await estate.environment.secrets.forget(uid, f"vm/{machine_id}/")
    for claim in (await claims.of(uid, f"{machine_id}/lease"), held.claim if held else None):
        if claim:
            await claims.free(claim)


async def _remove(estate: Estate, site: Site, ticket: Ticket) -> None:
    async def is_gone() -> bool:
        return not await estate.cloud.find_one(site, ticket.id)

    await _insist(site, lambda: estate.cloud.remove(site, ticket), f"{ticket.name} to be removed")
    await site.until(is_gone, f"{ticket.name} to be gone")


async def _discard(estate: Estate, site: Site, held: Held) -> None:
    async def discard() -> None:
        if vm := await estate.look(held):
            await estate.cloud.discard(site, vm)

    async def is_gone() -> bool:
        return not await estate.look(held)

    await _insist(site, discard, f"{held.name} to be removed")
    await site.until(is_gone, f"{held.name} to be gone")


async def _sweep(estate: Estate, place: Held) -> None:
    site = await estate.site(place.settings)
    await _insist(site, lambda: estate.cloud.sweep(site), "what the machines shared to be removed")
    await estate.environment.claims.free(place.claim)


async def _insist(site: Site, call: Callable[[], Awaitable[None]], what: str) -> None:
    obstacle = ""

    async def is_done() -> bool:
        nonlocal obstacle
        try:
            await call()
        except Busy as busy:
            obstacle = str(busy).rstrip(".")
            return False
        return True

    await site.until(is_done, lambda: f"{what} ({obstacle})")
