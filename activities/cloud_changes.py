"""Asking a cloud for one change, and waiting for it. Each try looks before it asks."""

import uuid
from dataclasses import replace

from temporalio import activity

from boatyard.activities.work import Work, working
from boatyard.decide.cloud.effects import harmless, is_overtaken
from boatyard.errors import Busy, Passing
from boatyard.hosted.planner import CloudPlanner
from boatyard.model.cloud import Change, Verb
from boatyard.model.records import Ledger
from boatyard.model.requests import Kind
from boatyard.model.state import ClusterState
from boatyard.model.tasks import Begun, ChangeTask, Task, Waiting

NOT_OURS = (
    "Boatyard did not begin that. End it in the cloud, or raise `busyTimeout`, and run this again."
)
STILL_RUNNING = "The cloud may still finish it. See `boatyard status`, and run this again."


@activity.defn(name="await-idle")
async def await_idle(task: Task) -> Waiting | None:
    async with working(task) as work:

        async def look() -> str | None:
            return (await work.cloud.sight(work.record)).live.busy

        return await work.in_turns(work.record.spec.busy_timeout, look, NOT_OURS)


@activity.defn(name="begin-change")
async def begin_change(task: ChangeTask) -> Begun:
    async with working(task) as work:
        token = str(uuid.uuid5(uuid.UUID(work.operation.uid), task.nonce))
        tried, handle = task.tried or bool(task.resumes) or activity.info().attempt > 1, None

        async def attempt() -> str | None:
            nonlocal handle
            try:
                handle = await _begin(work, task.change, token)
            except Busy as busy:
                return str(busy).rstrip(".")
            return None

        spec = work.record.spec
        deadline, remedy = (
            (spec.cloud_timeout, STILL_RUNNING) if tried else (spec.busy_timeout, NOT_OURS)
        )
        waiting = await work.in_turns(deadline, attempt, remedy, sending=True)
        return Begun(handle=handle, waiting=waiting, tried=tried)


@activity.defn(name="await-change")
async def await_change(task: ChangeTask) -> Waiting | None:
    async with working(task) as work:

        async def look() -> str | None:
            assert task.handle
            site = replace(await work.cloud.site(work.record), guard=work.guard)
            return await work.cloud.ask(
                site, work.cloud.hosted.poll(site, task.change, task.handle)
            )

        return await work.in_turns(work.record.spec.cloud_timeout, look, STILL_RUNNING)


async def _begin(work: Work, change: Change, token: str) -> str | None:
    cloud, record = work.cloud, work.record
    sight, planner = await cloud.sight(record), CloudPlanner(cloud, record)
    if sight.live.busy:
        raise Busy(sight.live.busy)
    facts = planner.facts(sight, ClusterState(), record.document, work.operation.request)
    aim, kind = planner.aim(sight, facts, record.document), work.operation.kind
    if change.verb is Verb.CONFIGURE_POOL:
        aim = planner.with_dropped_pool(aim, change.pool)
    if not await planner.still_needs(change, aim, kind):
        return None
    if kind is not Kind.DELETE and change.verb in (Verb.REPLACE_MACHINE, Verb.REMOVE_POOL):
        state = await cloud.state(sight)
        if state.unreachable and state.pool(change.pool or ""):
            raise Passing(state.unreachable)
        if is_overtaken(change, state):
            return None
    change = harmless(change, sight.live)
    if change.disrupts and (pool := change.pool):

        def rolling(ledger: Ledger) -> Ledger:
            return ledger.model_copy(update={"rolling": sorted({*ledger.rolling, pool})})

        await work.store.clusters.amend_ledger(record.uid, rolling)
    site = replace(aim.site, guard=work.guard)
    return await cloud.ask(site, cloud.hosted.begin(site, sight.live, change, token))
