"""Whether the nodes that changes add, surges included, fit the quotas and the subnets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from boatyard.plugin import Change, Finding, LiveCluster, Roller, Verb, listing, nodes_in, shortfall
from boatyard.providers.eks.addressing import USUAL_ZONE_COUNT
from boatyard.providers.eks.aws.quota import cpu_quota, quota_code, vcpus
from boatyard.providers.eks.common import EksSite, aws_of
from boatyard.providers.eks.pool_config import USUAL_INSTANCE_TYPE, EksPoolConfig
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.subnets import for_pool
from boatyard.spec import Pool

ROLLS = (Verb.UPGRADE_POOL, Verb.ROLL_POOL, Verb.ROLL_BACK_POOL)
FOR_AN_UPGRADE = 5
"""The addresses that EKS may need for the new control plane's interfaces."""


@dataclass(frozen=True)
class Growth:
    pool: Pool
    config: EksPoolConfig
    lasting: int
    passing: int
    """What a surge adds on top of that, and gives back."""


def growths(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> Iterator[Growth]:
    for pool in site.spec.pools:
        mine, present = [c for c in changes if c.pool == pool.name], live.pool(pool.name)
        now = len(present.machines) if present and not present.failed else 0
        sizes = [c.count or 0 for c in mine if c.verb is Verb.SCALE_POOL]
        sizes += [pool.count for c in mine if c.verb is Verb.ADD_POOL]
        if present and pool.autoscaling and any(c.field == "autoscaling" for c in mine):
            sizes.append(pool.autoscaling.min)
        last, peak = (sizes or [now])[-1], max([now, *sizes])
        if present and any(c.verb in ROLLS or c.disrupts for c in mine) and now:
            peak = max(peak, now + _surge(pool, present.spec, present.rolled_by))
        if peak > now:
            lasting = max(last - now, 0)
            yield Growth(pool, site.pool_config(pool), lasting, peak - now - lasting)


def _surge(pool: Pool, present: Pool, roller: Roller) -> int:
    if roller is Roller.BOATYARD:
        return min(nodes_in(pool.upgrade.max_surge, present.count), present.count)
    if present.upgrade.max_surge == 0:
        return 0
    zones = len(present.zones or ()) or USUAL_ZONE_COUNT
    return max(2 * zones, nodes_in(present.upgrade.max_unavailable, present.count))


async def quotas(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> list[Finding]:
    aws = aws_of(site)
    shared: dict[str | None, list[tuple[Growth, str, int]]] = defaultdict(list)
    for growth in growths(site, live, changes):
        present = live.pool(growth.pool.name)
        types = growth.config.instance_types
        if present and not types:
            types = site.pool_config(present.spec).instance_types
        if not types and growth.config.launch_template:
            continue
        sizes = {each: await vcpus(aws, each) or 0 for each in types or [USUAL_INSTANCE_TYPE]}
        largest = max(sizes, key=sizes.__getitem__)
        shared[quota_code(largest, spot=growth.config.spot)].append(
            (growth, largest, sizes[largest])
        )
    found = []
    for parts in shared.values():
        if quota := await cpu_quota(aws, parts[0][1], spot=parts[0][0].config.spot):
            # Pools are rolled one at a time.
            surge = max(growth.passing * cpus for growth, _, cpus in parts)
            less = " or set upgrade.maxSurge to 0" if surge else ""
            found += shortfall(
                quota=f"the quota '{quota.name}' ({quota.code}) of {aws.region}",
                unit="vCPU",
                purpose=f"Pool {listing(growth.pool.name for growth, _, _ in parts)}"
                + ", with its surge," * bool(surge),
                needed=surge + sum(growth.lasting * cpus for growth, _, cpus in parts),
                used=quota.used,
                limit=quota.limit,
                remedy=f"Raise it in Service Quotas{less}, and run this again.",
            )
    return found


async def addresses(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> list[Finding]:
    seen: Seen = live.raw
    if not seen.standing:
        return []
    needs = []
    if any(change.verb is Verb.UPGRADE for change in changes):
        needs.append(("The control plane's upgrade", FOR_AN_UPGRADE, seen.wiring["subnetIds"]))
    for growth in growths(site, live, changes):
        present = live.pool(growth.pool.name)
        has = site.pool_config(present.spec).subnets if present and not present.failed else None
        subnets = seen.subnets_named(has) if has else await for_pool(site, seen, growth.pool)
        needs.append((f"Pool {growth.pool.name}", growth.lasting + growth.passing, subnets))
    found = []
    for purpose, needed, subnets in needs:
        free = sum(seen.subnets.get(each, {}).get("AvailableIpAddressCount", 0) for each in subnets)
        if free < needed:
            evidence = (
                f"{purpose} needs at least {needed} free addresses, and {listing(subnets)} have "
                f"{free}: {needed - free} short."
            )
            remedy = "Free some, or use other subnets."
            found.append(Finding(id="addresses", evidence=evidence, remedy=remedy))
    return found
