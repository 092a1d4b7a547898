"""What a cluster looks like now, with its cloud's side of the story if it has one."""

import asyncio
import contextlib
from dataclasses import dataclass, replace

from boatyard.errors import BoatyardError
from boatyard.hosted.cloud import AnySite, Cloud, Sight
from boatyard.hosted.planner import CloudPlanner
from boatyard.model.cloud import Cost, CostLine
from boatyard.model.live import LiveCluster
from boatyard.model.records import ClusterRecord
from boatyard.model.state import ClusterState
from boatyard.model.views import CloudView
from boatyard.runtime.managed import Managed

PRICES_WITHIN_SECONDS = 15
GLANCE_SECONDS = 0.5


@dataclass(frozen=True)
class Observation:
    state: ClusterState
    live: LiveCluster | None = None
    cloud: CloudView | None = None


async def observe(cluster: Managed, *, priced: bool) -> Observation:
    record = cluster.record
    try:
        if cloud := cluster.cloud:
            sight, state = await cloud.look(record)
            if sight:
                return await _in_cloud(cloud, record, sight, state, priced)
        else:
            state = await cluster.observe()
    except BoatyardError as error:
        # Such as a plug-in that no longer loads, which must not spoil the list of clusters.
        state = ClusterState(unreachable=str(error))
    return Observation(state)


async def glance(cluster: Managed, unreachable: str) -> Observation:
    """At one that the sweep could not reach. Unless it answers at once, the sweep's word holds."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(GLANCE_SECONDS):
            return await observe(cluster, priced=False)
    return Observation(await cluster.unseen(unreachable))


async def estimate(cloud: Cloud, site: AnySite) -> Cost | None:
    """A price list that fails costs the estimate and nothing else."""
    with contextlib.suppress(BoatyardError, TimeoutError):
        async with asyncio.timeout(PRICES_WITHIN_SECONDS):
            return await cloud.ask(site, cloud.hosted.estimate(site))
    return Cost(currency="", lines=[CostLine(item="the price list did not answer", monthly=None)])


async def _in_cloud(
    cloud: Cloud, record: ClusterRecord, sight: Sight, state: ClusterState, priced: bool
) -> Observation:
    live, planner = sight.live, CloudPlanner(cloud, record)
    aim = planner.aim(sight, planner.facts(sight, state, record.document), record.document)
    # At the sizes that the pools have now, which an autoscaler may have chosen.
    sized = aim.site.spec.model_copy(update={"pools": [pool.spec for pool in live.pools]})
    as_it_is = replace(aim.site, document=aim.site.document.model_copy(update={"spec": sized}))
    view = CloudView(
        name=sight.site.name,
        busy=live.busy,
        drift=[gap.difference for gap in aim.drift],
        addons={addon.name: addon.version for addon in live.addons},
        holdings=record.ledger.holdings,
        cost=await estimate(cloud, as_it_is) if priced and live.exists else None,
        cost_url=cloud.hosted.cost_url(sight.site),
    )
    return Observation(state, live, view)
