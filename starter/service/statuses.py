"""The status of one cluster, as it is now; and of a list, which may be too long to look at."""

import asyncio
from collections.abc import Awaitable, Sequence
from datetime import UTC, datetime

from boatyard.decide.admission import LEASE_FREE
from boatyard.decide.checkups import is_stale
from boatyard.decide.quorum import ailing
from boatyard.decide.sighting import sighting, still_standing
from boatyard.decide.support import end_of_support
from boatyard.model.health import Sighting
from boatyard.model.records import ClusterRecord, Life, OperationRecord
from boatyard.model.requests import Kind
from boatyard.model.sites import Presence
from boatyard.model.views import (
    AddonView,
    CloudView,
    StatusView,
)
from boatyard.runtime import sites
from boatyard.runtime.managed import Managed
from boatyard.starter.service import autoscaling, health
from boatyard.starter.service.context import Service, current_of
from boatyard.starter.service.observing import Observation, glance, observe
from boatyard.store.dossiers import Dossier

OBSERVED_AT_ONCE = 16
MOST_IDLE_LOOKED_AT = 50
BUSY_PHASES = {
    Kind.APPLY: "updating",
    Kind.SCALE: "scaling",
    Kind.AUTOSCALE: "scaling",
    Kind.UPGRADE: "upgrading",
    Kind.ROLL: "upgrading",
    Kind.ROLLBACK: "upgrading",
    Kind.RESOLVE_DRIFT: "updating",
    Kind.REMOVE_MACHINE: "scaling",
    Kind.REMEDIATE: "repairing",
    Kind.RESTORE: "restoring",
    Kind.DELETE: "deleting",
}


async def status(service: Service, cluster: Managed) -> StatusView:
    return await _as_it_is(service, cluster, observe(cluster, priced=True))


async def statuses(service: Service, records: Sequence[ClusterRecord]) -> list[StatusView]:
    """If many are idle, those are as their last health check saw them."""
    turns, now = asyncio.Semaphore(OBSERVED_AT_ONCE), datetime.now(UTC)
    dossiers = await service.store.dossiers.of([record.uid for record in records])

    async def look_at(cluster: Managed) -> StatusView:
        last = dossiers[cluster.record.uid].health
        if last.unreachable and not is_stale(last, now):
            return await _as_it_is(service, cluster, glance(cluster, last.unreachable))
        async with turns:
            return await _as_it_is(service, cluster, observe(cluster, priced=False))

    standing = {
        record.uid: seen
        for record in records
        if not (known := dossiers[record.uid]).is_busy
        and (seen := still_standing(record, known.health, known.last_ended, now))
    }
    views, unknown, environment = {}, [], service.boatyard.environment
    for record in records:
        cluster, dossier = Managed(record, service.store, environment), dossiers[record.uid]
        if len(standing) > MOST_IDLE_LOOKED_AT and record.uid in standing:
            seen, seen_at = standing[record.uid], dossier.health.checked_at
            views[record.uid] = await _view(service, cluster, seen, dossier, seen_at=seen_at)
        else:
            unknown.append(cluster)
    looked_at = await asyncio.gather(*map(look_at, unknown))
    views |= {cluster.record.uid: view for cluster, view in zip(unknown, looked_at, strict=True)}
    return [views[record.uid] for record in records]


async def _as_it_is(service: Service, cluster: Managed, look: Awaitable[Observation]) -> StatusView:
    record = cluster.record
    found, (open_ones, stalled) = await asyncio.gather(look, service.open_operations(record.uid))
    # After the open operations, so that one that has just ended is among the ended.
    [dossier] = (await service.store.dossiers.of([record.uid])).values()
    seen = sighting(record, found.state, found.live, {each.uid for each in open_ones})
    return await _view(service, cluster, seen, dossier, open_ones, stalled, cloud=found.cloud)


async def _view(
    service: Service,
    cluster: Managed,
    seen: Sighting,
    dossier: Dossier,
    open_ones: Sequence[OperationRecord] = (),
    stalled: str | None = None,
    *,
    cloud: CloudView | None = None,
    seen_at: datetime | None = None,
) -> StatusView:
    record, checked = cluster.record, dossier.health
    shown = current_of(record, open_ones) or dossier.last_ended
    is_cut_off = not seen.reachable and bool(await sites.outage(cluster))
    phase = _phase(record, seen, open_ones)
    return StatusView(
        name=record.name,
        project=record.project,
        labels=record.document.metadata.labels,
        provider=record.spec.provider,
        site=Presence(name=site, online=not is_cut_off) if (site := record.spec.site) else None,
        phase="site-offline" if is_cut_off and phase == "unreachable" else phase,
        seen_at=seen_at,
        version=seen.version,
        end_of_support=end_of_support(seen.version, checked.support, datetime.now(UTC).date()),
        problem=seen.problem,
        reachable=seen.reachable,
        health=health.view(checked, dossier.last_verified),
        nodes=seen.nodes,
        pools=seen.pools,
        cloud=cloud,
        autoscaler=await autoscaling.view(cluster),
        etcd=seen.etcd,
        operation=await service.view(record, shown, stalled) if shown else None,
        operations=[await service.view(record, each, stalled) for each in open_ones],
        addons=[AddonView(**dict(each)) for each in dossier.addons],
        undelivered=list(map(str, dossier.undelivered)),
    )


def _phase(record: ClusterRecord, seen: Sighting, open_ones: Sequence[OperationRecord]) -> str:
    working = [each for each in open_ones if each.kind not in LEASE_FREE]
    if record.life is Life.DELETING:
        return "deleting"
    if record.life is Life.CREATING:
        return "creating" if working else "failed"
    current = current_of(record, [each for each in working if not each.is_only_proposed])
    if current and current.kind in BUSY_PHASES:
        return BUSY_PHASES[current.kind]
    if not seen.reachable:
        return "unreachable"
    healthy = all(node.ready for node in seen.nodes) and not ailing(seen.etcd)
    troubled = seen.problem or any(pool.problem for pool in seen.pools)
    troubled = troubled or any(member.alarms for member in seen.etcd)
    return "ready" if healthy and not troubled else "degraded"
