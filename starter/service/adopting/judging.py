"""Completes the scratch record of a cluster, and finds all that stands against adopting it."""

from boatyard.decide.machines import free_slots
from boatyard.model.plan import Finding
from boatyard.model.state import Membership
from boatyard.providers.hosts.adoption import accounting, rivals
from boatyard.providers.hosts.site import ADOPTED, FOUNDED
from boatyard.runtime.managed import Managed
from boatyard.starter.service.adopting.comparing import Promised, differences
from boatyard.starter.service.adopting.placing import Placing
from boatyard.store import Store

FOUND = {"the node as it was adopted": "found"}
"""In the imprint of a node that differs from its pool, so that the next plan has it."""


async def judge(placing: Placing, promised: Promised) -> list[Finding]:
    cluster, census, found = placing.cluster, placing.census, list[Finding]()
    record, store, adopter = cluster.record, cluster.store, census.adopter
    ever = await store.machines.ever(record.uid)
    for place in (each for each in placing.places if each.is_new or placing.is_dated):
        own = await differences(adopter, record, place.pool, place.resident, promised)
        imprint = cluster.distribution.imprint(record.document, place.pool) | (FOUND if own else {})
        slot = next(free_slots(place.pool.name, ever)) if place.is_new else place.machine.slot
        now = {"version": place.resident.version, "membership": Membership.JOINED}
        ever = [each for each in ever if each.id != place.machine.id]
        ever.append(place.machine.model_copy(update=now | {"imprint": imprint, "slot": slot}))
        found += own
    await store.machines.save(record.uid, ever)
    await _keep_secrets(placing)
    if placing.is_dated or not placing.known:
        found += accounting.of_places(record.spec, [(p.resident, p.pool) for p in placing.places])
    if not placing.known:
        found += rivals.of_nodes(census.nodes)
    found += accounting.of_state(await cluster.observe())
    names = {each.machine.id: each.machine.name for each in placing.places}
    new = {each.machine.id for each in placing.places if each.is_new}
    for each in await cluster.instances([place.machine for place in placing.places]):
        if each.unwanted and (each.id in new or each.id not in names):
            evidence = f"Machine {names.get(each.id, each.id)} {each.unwanted}."
            found.append(accounting.unaccounted(evidence, "Mend the spec, or remove the machine."))
    return found


async def of_rival_claims(cluster: Managed, real: Store) -> list[Finding]:
    held = await real.claims.held()
    taken = {each.identity for each in held} | {each.place for each in held}
    return [
        Finding(
            id="host-taken",
            evidence=f"{each.host_name} belongs to a cluster of this installation.",
            remedy="Release that one first.",
        )
        for each in await cluster.store.claims.held(cluster.record.uid)
        if taken & {each.identity, each.place}
    ]


async def _keep_secrets(placing: Placing) -> None:
    """What the hosts have outranks what came with the keys, which may be older."""
    cluster, residents = placing.cluster, placing.census.residents
    notes = placing.census.adopter.secrets(residents) | {ADOPTED: "yes", FOUNDED: residents[0].name}
    for place in placing.places:
        if provider_id := place.resident.node.provider_id:
            notes[f"provider-id/{place.machine.id}"] = provider_id
    for name, value in notes.items():
        await cluster.store.secrets.put(cluster.record.uid, name, value)
