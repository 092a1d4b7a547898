"""Looks at a cluster for the health sweep. Nothing here raises for one that does not answer."""

import asyncio
import functools
import logging
import os
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from boatyard.decide import checkups, support
from boatyard.decide.admission import LEASE_FREE
from boatyard.errors import BadInput, BoatyardError
from boatyard.model.evidence import Inquiry
from boatyard.model.health import Certificates, Checkup, CloudSupport
from boatyard.model.live import LiveCluster
from boatyard.model.records import Life
from boatyard.model.state import ClusterState
from boatyard.runtime import sites
from boatyard.runtime.managed import Managed
from boatyard.spec.health import HealthPolicy

SETTING = "BOATYARD_HEALTH_INTERVAL"
LOOK_SECONDS, CERTIFICATES_SECONDS, SUPPORT_SECONDS = 60, 30, 20
log = logging.getLogger(__name__)


@functools.cache
def usual_interval() -> timedelta | None:
    text = os.environ.get(SETTING, "").strip() or "1m"
    if text.lower() == "off":
        return None
    try:
        return HealthPolicy.model_validate({"interval": text}).interval
    except ValidationError:
        raise BadInput(
            f"{SETTING} is {text!r}. Write whole seconds, like 30s or 5m, or off."
        ) from None


def interval(cluster: Managed) -> timedelta | None:
    if cluster.record.life not in (Life.CREATING, Life.CREATED):
        return None
    return cluster.record.spec.health.interval or usual_interval()


async def check_up(cluster: Managed) -> Checkup:
    store, uid, at = cluster.store, cluster.record.uid, datetime.now(UTC)
    earlier = await store.operations.open(uid)
    state, live = await _look(cluster)
    # What was seen may be the doing of an operation that began or ended meanwhile.
    operations = {each.uid: each for each in [*earlier, *await store.operations.open(uid)]}
    record = await store.clusters.get(uid)
    return Checkup(
        record=record.model_copy(update={"holder": record.holder or cluster.record.holder}),
        at=at,
        state=state,
        live=live,
        site_outage=await sites.outage(cluster) if state.unreachable else None,
        operations=list(operations.values()),
    )


async def certificates(
    cluster: Managed, checkup: Checkup, known: Certificates | None
) -> Certificates | None:
    """What cannot be read now is taken to be as it was."""
    last = await cluster.store.operations.last_ended(cluster.record.uid)
    changed_at = last.ended_at if last and last.kind not in LEASE_FREE else None
    if checkup.state.unreachable or not checkups.certificates_are_due(
        known, changed_at, checkup.at
    ):
        return known

    async def shown() -> dict[str, datetime]:
        async with cluster.provider.connect(cluster.record) as api:
            return (await api.evidence(Inquiry(rolling=True))).certificates

    nodes, earlier = {node.name for node in checkup.state.nodes}, known.expiries if known else {}
    found: dict[str, datetime] = {}
    try:
        async with asyncio.timeout(CERTIFICATES_SECONDS):
            found |= await shown()
            found |= await cluster.provider.certificates(cluster.record)
    except Exception as error:
        log.warning("The certificates of %s were not read: %s", cluster.record.name, _why(error))
        return Certificates(read_at=checkup.at, expiries=earlier | found, complete=False)
    silent = nodes - {name.partition(":")[0] for name in found}
    kept = {name: ends for name, ends in earlier.items() if name.partition(":")[0] in silent}
    return Certificates(read_at=checkup.at, expiries=kept | found, complete=not kept)


async def cloud_support(
    cluster: Managed, checkup: Checkup, known: CloudSupport | None
) -> CloudSupport | None:
    """Asked here, and seldom, so that `list` need not."""
    cloud, live = cluster.cloud, checkup.live
    minor = support.minor_of(live.version) if live else None
    if not (cloud and live and minor and support.is_due(known, minor, checkup.at)):
        return known
    try:
        async with asyncio.timeout(SUPPORT_SECONDS):
            site = await cloud.site(cluster.record)
            ends = await cloud.ask(site, cloud.hosted.end_of_support(site, live))
            return CloudSupport(minor=minor, ends=ends, read_at=checkup.at)
    except Exception as error:
        log.warning("The end of support of %s was not read: %s", cluster.record.name, _why(error))
    ends = known.ends if known and known.minor == minor else None
    return CloudSupport(minor=minor, ends=ends, read_at=checkup.at)


async def _look(cluster: Managed) -> tuple[ClusterState, LiveCluster | None]:
    try:
        async with asyncio.timeout(LOOK_SECONDS):
            if cloud := cluster.cloud:
                sight, state = await cloud.look(cluster.record)
                return state, sight.live if sight else None
            return await cluster.observe(), None
    except Exception as error:
        # Even a plug-in's bug, or the cluster would go unwatched with nobody told.
        return ClusterState(unreachable=_why(error)), None


def _why(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "The look took too long, and was ended."
    if isinstance(error, BoatyardError):
        return str(error)
    log.error("A health check failed", exc_info=error)
    return f"The look failed with {type(error).__name__}. See the worker's log."
