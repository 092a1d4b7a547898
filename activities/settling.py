"""After Boatyard is restored, brings each cluster's records up to date and undoes what was left."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

from temporalio import activity

from boatyard.activities.abandoned import close_abandoned
from boatyard.activities.cordons import give_back
from boatyard.activities.launching import start_unasked
from boatyard.activities.work import Work, working
from boatyard.decide import catching_up
from boatyard.decide.cloud import surges
from boatyard.decide.planning import outage_finding
from boatyard.errors import BoatyardError, Passing, Refused, listing
from boatyard.hosted.planner import CloudPlanner
from boatyard.model.plan import Step
from boatyard.model.progress import State
from boatyard.model.records import Author, Life
from boatyard.model.requests import Kind, SettleRequest
from boatyard.model.state import ClusterState, Instance, Membership
from boatyard.model.tasks import Task
from boatyard.runtime.managed import Managed

ACTOR = "state restore"
EAGER_FOR, RETRY_AFTER = timedelta(hours=1), timedelta(minutes=15)
LOOK_SECONDS = 60


def interval(cluster: Managed) -> timedelta | None:
    record = cluster.record
    if (since := record.ledger.restored_at) is None or record.life is not Life.CREATED:
        return None
    return timedelta(seconds=5 if datetime.now(UTC) - since < EAGER_FOR else 300)


async def start_if_due(cluster: Managed) -> None:
    """Once the cluster answers; and again once a node that had to stay cordoned is healthy."""
    record, store = cluster.record, cluster.store
    if settling := [o for o in await store.operations.open(record.uid) if o.kind is Kind.SETTLE]:
        await close_abandoned(activity.client(), store, settling)
        return
    # The last one may have ended since the sweep read the clusters.
    if (since := (await store.clusters.get(record.uid)).ledger.restored_at) is None:
        return
    tries = await store.operations.ended(record.uid, [Kind.SETTLE], 1)
    last = next((each for each in tries if each.started_at >= since), None)
    rests = bool(last and last.ended_at and datetime.now(UTC) - last.ended_at < RETRY_AFTER)
    if last and rests and last.state is not State.SUCCEEDED:
        return
    try:
        await cluster.require_owned()
    except Refused:
        return  # Taken over since the backup, so all that is on it is its new owner's.
    # A cloud can take a surge back even if its cluster's API is out of reach.
    if outage_finding(state := await cluster.observe()) and not record.ledger.surges:
        return
    kept = {cordon.node for cordon in await store.cordons.left_behind(record.uid)}
    sick = {node.name for node in state.nodes if node.cordoned and not node.ready}
    if not (last and last.state is State.SUCCEEDED and kept and kept <= sick):
        request = SettleRequest(cluster=record.name, project=record.project, queue=True)
        await start_unasked(cluster, request, ACTOR)


async def catch_up_first(work: Work) -> None:
    """For an operation that gets there before `settle`. A silent cluster must not stop it."""
    if work.record.ledger.restored_at and work.operation.kind is not Kind.SETTLE:
        with contextlib.suppress(BoatyardError, TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                await _catch_up(work)


@activity.defn(name="catch-up")
async def catch_up(task: Task) -> None:
    async with working(task) as work:
        if not await _is_out_of_sight(work):
            await _catch_up(work)
            await give_back(work, own=False)


@activity.defn(name="plan-settling")
async def plan_settling(task: Task) -> list[Step]:
    """What takes pools back to their sizes."""
    async with working(task) as work:
        record = work.record
        if not (cloud := work.cluster.cloud):
            return catching_up.surge_undo(record, await _observe(work))
        sight = await cloud.sight(record)
        facts = CloudPlanner(cloud, record).facts(sight, await cloud.state(sight), record.document)
        return surges.returns(facts, undoing=True)


@activity.defn(name="finish-settling")
async def finish_settling(task: Task) -> list[str]:
    """Returns what people must be told."""
    async with working(task) as work:
        if await _is_out_of_sight(work):
            await _amend(work, surges={})
            return ["Its API is out of reach, so any cordon of ours is lifted once that answers."]
        store, record, state = work.store, work.record, await _observe(work)
        kept = [cordon.node for cordon in await store.cordons.left_behind(record.uid)]
        if healthy := [n.name for n in state.nodes if n.name in kept and n.ready]:
            await give_back(work, own=False)
            raise Passing(f"Our cordon is not lifted yet from {listing(healthy)}.")
        running = [each.uid for each in await store.operations.open(record.uid)]
        async with work.connect() as api:
            await api.clear_marks(work, running, kept)
        await _amend(work, surges={}, restored_at=record.ledger.restored_at if kept else None)
        lines = [f"Cordoned until it is healthy: {listing(kept)}."] if kept else []
        if record.spec.pools and not work.cluster.cloud:
            unrecorded = [each for held in (await _unrecorded(work)).values() for each in held]
            lines += catching_up.remarks(record, state, unrecorded)
        return lines


async def _catch_up(work: Work) -> None:
    store, record, state = work.store, work.record, await _observe(work)
    told = []
    running = [each.uid for each in await store.operations.open(record.uid)]
    # Their own operations are in no record, so they pass for those of one that has ended.
    maker = (await store.operations.ended(record.uid, list(Kind), 1))[0].uid
    logged = await store.cordons.of(record.uid)
    for cordon in (found := catching_up.unlogged_cordons(state, logged, running, maker)):
        await store.cordons.record(record.uid, cordon)
        told.append(f"{cordon.node} has a cordon of ours")
    await store.marks.record(record.uid, maker)

    changed = list(catching_up.moved_on(state, [*logged, *found]))
    told += [f"{machine.name} runs {machine.version}" for machine in changed]
    for machine in catching_up.vanished(state):
        await work.guard()
        await work.cluster.driver(machine.driver).destroy(record, machine.id)
        changed.append(machine.model_copy(update={"membership": Membership.GONE}))
        told.append(f"{machine.name} has been removed")
    await work.guard()
    await store.machines.save(record.uid, changed)
    told += await _take_in(work, state)
    if told:
        detail = f"Since the backup: {listing(told, separator='; ')}."
        author = Author(actor=ACTOR)
        await store.operations.audit(record.uid, author, "catch up", work.operation.uid, detail)


async def _take_in(work: Work, state: ClusterState) -> list[str]:
    """Records the machines that were made after the backup, and keeps new names clear of all."""
    record, unrecorded = work.record, await _unrecorded(work)
    if not (ever := await work.store.machines.ever(record.uid)):
        return []
    found = catching_up.recognised(record, state, ever, unrecorded)
    strays = catching_up.strays(record, state)
    has_unnamed = sum(map(len, unrecorded.values())) > len(found)
    spacers = catching_up.spacers(record, [*ever, *found], strays, has_unnamed=has_unnamed)
    await work.guard()
    await work.store.machines.save(record.uid, [*found, *spacers])
    return [f"{machine.name} has been made" for machine in found]


async def _amend(work: Work, **changes: object) -> None:
    amend = work.store.clusters.amend_ledger
    await amend(work.record.uid, lambda ledger: ledger.model_copy(update=changes))


async def _is_out_of_sight(work: Work) -> bool:
    return bool(work.cluster.cloud and (await work.cluster.observe()).unreachable)


async def _observe(work: Work) -> ClusterState:
    if outage := outage_finding(state := await work.cluster.observe()):
        raise Passing(str(outage))
    return state


async def _unrecorded(work: Work) -> dict[str, list[Instance]]:
    """By driver."""
    ever = await work.store.machines.ever(work.record.uid)
    known = {machine.id for machine in ever}
    found = {}
    for name in sorted({machine.driver for machine in ever}):
        held = await work.cluster.driver(name).instances(work.record)
        found[name] = [each for each in held if each.id not in known]
    return found
