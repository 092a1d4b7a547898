"""Picks a fit host for a machine, and makes it the cluster's."""

import asyncio
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from boatyard.errors import HostFailed, Refused
from boatyard.machines.ssh import fitness
from boatyard.machines.ssh.fleet import Fleet
from boatyard.machines.ssh.mark import Mark
from boatyard.machines.ssh.settings import Listing
from boatyard.machines.ssh.survey import survey
from boatyard.model.claims import Claim
from boatyard.model.plan import Finding, Severity
from boatyard.model.state import Machine
from boatyard.ports import Demand
from boatyard.transport.ssh import HostKeyChanged

# Only so that parallel calls begin with different hosts. The store decides who gets which.
_turns: weakref.WeakValueDictionary[tuple[object, str], asyncio.Lock]
_turns = weakref.WeakValueDictionary()


@dataclass
class Candidate:
    listing: Listing
    findings: list[Finding] = field(default_factory=list)
    asides: list[Finding] = field(default_factory=list)
    """Worth a warning, but no reason to pass it over."""
    claim: Claim | None = None
    """As it would be taken. None if the host did not say who it is."""
    stranger: HostKeyChanged | None = None

    def failed(self, error: HostFailed) -> Self:
        self.findings.append(fitness.of_failure(error))
        self.stranger = error if isinstance(error, HostKeyChanged) else None
        return self


async def candidates(fleet: Fleet, pool: str) -> list[Listing]:
    """Those never used, then the longest free: one that was just given back may be faulty."""
    mine = {held.listing.place for held in await fleet.held()}
    free = [each for each in fleet.listed.values() if each.pool == pool and each.place not in mine]
    place = fleet.place_of
    freed = await fleet.environment.claims.freed(list(map(place, free)))
    return sorted(free, key=lambda e: freed[place(e)].timestamp() if place(e) in freed else 0)


async def examine(
    fleet: Fleet, listing: Listing, demand: Demand, instance_id: str, rivals: Sequence[Claim]
) -> Candidate:
    cluster, name = fleet.cluster, listing.label
    if holder := next((each for each in rivals if each.place == fleet.place_of(listing)), None):
        return Candidate(listing, [fitness.of_a_claim(name, holder, cluster.project)])
    try:
        found = await survey(fleet, listing)
    except HostFailed as error:
        return Candidate(listing).failed(error)
    candidate = Candidate(listing, list(fitness.of_any_host(name, found, listing)))
    candidate.findings += fitness.of_a_new_host(name, found, demand.ports)
    if found.kernel == "Linux" and found.is_root:
        await _ask_the_distribution(fleet, candidate, demand)
    if not fitness.has_identity(found):
        return candidate
    candidate.claim = Claim(
        place=fleet.place_of(listing),
        identity=found.machine_id,
        host_name=found.name,
        cluster_uid=cluster.uid,
        instance_id=instance_id,
        listing=listing.model_dump(mode="json"),
        notes={"replaces": found.mark},
    )
    for rival in rivals:
        candidate.findings += fitness.of_a_rival(name, candidate.claim, rival, cluster.project)
    if found.mark and not any(rival.identity == found.machine_id for rival in rivals):
        mark = Mark.parse(found.mark)
        if not await fleet.environment.claims.has_lapsed(mark.cluster_uid, mark.instance_id):
            candidate.findings.append(fitness.of_a_mark(name, found.mark, cluster.project))
    return candidate


async def _ask_the_distribution(fleet: Fleet, candidate: Candidate, demand: Demand) -> None:
    if not demand.inspect:
        return
    try:
        findings = await demand.inspect(await fleet.host(candidate.listing))
    except HostFailed as error:
        candidate.failed(error)
        return
    for each in findings:
        (candidate.findings if each.severity is Severity.BLOCKER else candidate.asides).append(each)


async def ensure(fleet: Fleet, machine: Machine, demand: Demand) -> None:
    held = await fleet.find(machine.id)
    if held and (
        held.claim.notes.get("marked") or not await _mark(fleet, held.listing, held.claim)
    ):
        return
    waiting = [(each, _turn(each)) for each in await candidates(fleet, demand.pool.name)]
    troubles: list[Finding] = []
    while waiting:
        index = next((n for n, (_, turn) in enumerate(waiting) if not turn.locked()), 0)
        listing, turn = waiting.pop(index)
        async with turn:
            findings = await _try(fleet, listing, machine, demand)
        if findings is None:
            return
        troubles += findings
    said = "".join(f"\n{each}" for each in troubles) or " All of its hosts are in use. Add one."
    raise Refused(f"Pool {demand.pool.name} has no fit host for {machine.name}.{said}")


async def _try(
    fleet: Fleet, listing: Listing, machine: Machine, demand: Demand
) -> list[Finding] | None:
    """None once the machine has a host, and no finding if a sibling has taken this one."""
    claims, cluster = fleet.environment.claims, fleet.cluster
    rivals = await claims.held()
    mine = [each for each in rivals if each.cluster_uid == cluster.uid]
    if twin := next((each for each in mine if each.instance_id == machine.id), None):
        # An earlier try of this very call, which still runs, got there first.
        return await _mark(fleet, Listing.model_validate(twin.listing), twin) or None
    if any(each.place == fleet.place_of(listing) for each in mine):
        return []
    candidate = await examine(fleet, listing, demand, machine.id, rivals)
    if candidate.stranger:
        raise candidate.stranger
    if candidate.findings or not candidate.claim:
        overtaken = await claims.of(cluster.uid, machine.id)
        return await _try(fleet, listing, machine, demand) if overtaken else candidate.findings
    if await claims.take(candidate.claim):
        return await _try(fleet, listing, machine, demand)
    return await _mark(fleet, listing, candidate.claim) or None


async def _mark(fleet: Fleet, listing: Listing, claim: Claim) -> list[Finding]:
    """Finish taking a host, or give it up and say why."""
    claims, mark = fleet.environment.claims, Mark.of(fleet.cluster, claim)
    try:
        script = mark.placing(claim.notes["replaces"])
        there = (await fleet.ask(listing, script, "be marked as the cluster's")).strip()
    except HostKeyChanged:
        raise
    except HostFailed as error:
        finding = fitness.of_failure(error)
    else:
        if there == str(mark):
            await claims.note(claim, {"marked": True})
            return []
        finding = fitness.of_a_mark(listing.label, there, fleet.cluster.project)
    await claims.free(claim)
    return [finding]


def _turn(listing: Listing) -> asyncio.Lock:
    return _turns.setdefault((asyncio.get_running_loop(), listing.route), asyncio.Lock())
