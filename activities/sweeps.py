"""Recurring work. Each chore has one Temporal Schedule, for as long as any cluster needs it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
)
from temporalio.service import RPCError, RPCStatusCode

from boatyard.activities import (
    addon_watch,
    autoscaling,
    fleet_watch,
    health,
    kubeconfig_watch,
    settling,
    snapshot_watch,
    state_watch,
)
from boatyard.activities.work import installation, keep_heartbeating
from boatyard.concurrency import alongside
from boatyard.errors import BoatyardError, NotFound
from boatyard.model.tasks import Sweep
from boatyard.runtime import checking
from boatyard.runtime.autoscaler import Autoscaler
from boatyard.runtime.installation import Installation
from boatyard.runtime.managed import Managed
from boatyard.store import Store
from boatyard.telemetry import logs

BATCH, AT_ONCE, PLACE_SECONDS = 64, 16, 0.5
ANSWER_WITHIN = timedelta(seconds=5)
LONGEST_SWEEP = timedelta(hours=1)
# Also bounds how many pile up while no worker runs.
LONGEST_OVERLAP = timedelta(minutes=10)
CHECK_SECONDS, TRUSTED_SECONDS = 60, 10
# Between two health checks of a large fleet, so that a round leaves room for requested work.
SPACING_SECONDS = 0.04
log = logging.getLogger(__name__)
_seen_lately: dict[str, tuple[timedelta, float]] = {}
"""By its id, the interval that a Schedule had, and until when a burst of operations trusts that."""


@dataclass(frozen=True)
class Chore:
    interval: Callable[[Managed], timedelta | None]
    """How often a cluster needs it, if at all. The Schedule runs at the shortest."""
    visit: Callable[[Managed], Awaitable[None]]
    """May be called early, or twice. It changes a cluster only by starting an operation."""
    takes_turns: bool = False
    """A visit passes by a cluster that another is at. So no sweep need wait for the last to end."""
    concerned: Callable[[Store], Awaitable[Callable[[Managed], bool]]] | None = None
    """Narrows its clusters by what only the store knows."""

    async def among(self, store: Store, clusters: Iterable[Managed]) -> list[Managed]:
        needy = list(filter(self.interval, clusters))
        return list(filter(await self.concerned(store), needy)) if self.concerned else needy


@dataclass(frozen=True)
class Errand:
    """Recurring work that belongs to no cluster."""

    interval: Callable[[Installation], Awaitable[timedelta | None]]
    run: Callable[[Installation], Awaitable[None]]
    """May be called early, or beside itself."""


CHORES = {
    "autoscaling": Chore(lambda cluster: Autoscaler(cluster).interval, autoscaling.look_at),
    "snapshots": Chore(snapshot_watch.interval, snapshot_watch.start_if_due),
    "settling": Chore(settling.interval, settling.start_if_due),
    "health": Chore(checking.interval, health.check, takes_turns=True),
    addon_watch.ADDONS: Chore(
        lambda _: addon_watch.usual_interval(), addon_watch.look_at, concerned=addon_watch.concerned
    ),
}
ERRANDS = {
    addon_watch.SOURCES: Errand(addon_watch.polling_interval, addon_watch.poll_sources),
    fleet_watch.ERRAND: Errand(fleet_watch.interval, fleet_watch.tend),
    kubeconfig_watch.ERRAND: Errand(kubeconfig_watch.interval, kubeconfig_watch.tend),
    state_watch.BACKUP: Errand(state_watch.backup_interval, state_watch.back_up_if_due),
    state_watch.RETENTION: Errand(state_watch.retention_interval, state_watch.prune),
}


@activity.defn(name="sweep-batch")
async def sweep_batch(sweep: Sweep) -> list[Sweep] | None:
    """Visit the clusters; or, if they are too many for one batch, return the batches."""
    if sweep.chore in ERRANDS:
        await alongside(_run_errand(sweep.chore), keep_heartbeating())
        return None
    if sweep.chore not in CHORES:
        raise NotFound.among("chore", sweep.chore, [*CHORES, *ERRANDS])
    return await alongside(_sweep(sweep), keep_heartbeating())


async def _run_errand(name: str) -> None:
    boatyard = installation.get()
    await ERRANDS[name].run(boatyard)
    if not await ERRANDS[name].interval(boatyard):
        await Schedules(boatyard, activity.client(), activity.info().task_queue).retire(name)


async def _sweep(sweep: Sweep) -> list[Sweep] | None:
    boatyard, chore = installation.get(), CHORES[sweep.chore]
    shelf = boatyard.store.clusters
    records = await (shelf.between(*sweep.batch) if sweep.batch else shelf.all())
    clusters = await chore.among(boatyard.store, map(boatyard.managed, records))
    if not sweep.batch and not clusters:
        await Schedules(boatyard, activity.client(), activity.info().task_queue).retire(sweep.chore)
    if not sweep.batch and len(clusters) > BATCH:
        uids = sorted(cluster.record.uid for cluster in clusters)
        batches = (uids[first : first + BATCH] for first in range(0, len(uids), BATCH))
        return [Sweep(chore=sweep.chore, batch=(each[0], each[-1])) for each in batches]
    spacing = SPACING_SECONDS if sweep.batch and chore.takes_turns else 0
    await visit_all(clusters, chore.visit, spacing)
    return None


async def visit_all(
    clusters: Sequence[Managed], visit: Callable[[Managed], Awaitable[None]], spacing: float = 0
) -> None:
    """A few at a time. A slow visit only waits for the network, so it goes on without its place."""
    places = asyncio.Semaphore(AT_ONCE)

    async def guarded(cluster: Managed) -> None:
        logs.bind(project=cluster.record.project, cluster=cluster.record.name)
        try:
            await visit(cluster)
        except Exception:
            # One cluster's trouble must not keep the sweep from the others.
            log.exception("A sweep failed at %s", cluster.record.name)

    async def in_turn(cluster: Managed) -> None:
        async with places:
            await asyncio.wait([group.create_task(guarded(cluster))], timeout=PLACE_SECONDS)

    async with asyncio.TaskGroup() as group:
        for cluster in clusters:
            group.create_task(in_turn(cluster))
            await asyncio.sleep(spacing)


@dataclass(frozen=True)
class Schedules:
    boatyard: Installation
    client: Client
    task_queue: str

    async def ensure(self, only_for: Managed | None = None) -> None:
        """Never fails: the worker tries again. It asks Temporal nothing unless a chore is due.

        With `only_for`, no other cluster is read, and so a Schedule can only get faster.
        """
        try:
            records = [] if only_for else await self.boatyard.store.clusters.all()
        except BoatyardError as error:
            log.warning("The Schedules could not be set up: %s", error)
            return
        clusters = [only_for] if only_for else list(map(self.boatyard.managed, records))
        for name in [*CHORES, *(() if only_for else ERRANDS)]:
            try:
                if every := await self._interval(name, clusters):
                    await self._ensure(name, every, may_slow=only_for is None)
            except Exception as error:
                log.warning("The Schedule %s could not be set up: %s", self._id(name), error)

    async def keep(self) -> None:
        while True:
            await self.ensure()
            await asyncio.sleep(CHECK_SECONDS)

    async def retire(self, chore: str) -> None:
        with contextlib.suppress(RPCError):
            await self.client.get_schedule_handle(self._id(chore)).delete(rpc_timeout=ANSWER_WITHIN)
        _seen_lately.pop(self._id(chore), None)
        # A cluster may have come to need it just now.
        await self.ensure()

    async def _interval(self, name: str, clusters: Sequence[Managed]) -> timedelta | None:
        if name in ERRANDS:
            return await ERRANDS[name].interval(self.boatyard)
        needy = await CHORES[name].among(self.boatyard.store, clusters)
        return min(filter(None, map(CHORES[name].interval, needy)), default=None)

    async def _ensure(self, chore: str, every: timedelta, *, may_slow: bool) -> None:
        had, until = _seen_lately.pop(self._id(chore), (every, 0))
        if may_slow or every < had or time.monotonic() >= until:
            await self._set(chore, every, may_slow=may_slow)
            had, until = every, time.monotonic() + TRUSTED_SECONDS
        _seen_lately[self._id(chore)] = had, until

    async def _set(self, chore: str, every: timedelta, *, may_slow: bool) -> None:
        spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(every)])
        handle = self.client.get_schedule_handle(self._id(chore))
        try:
            found = (await handle.describe(rpc_timeout=ANSWER_WITHIN)).schedule
        except RPCError as error:
            if error.status is not RPCStatusCode.NOT_FOUND:
                raise
            with contextlib.suppress(ScheduleAlreadyRunningError):
                await self.client.create_schedule(
                    handle.id,
                    self._schedule(chore, spec),
                    trigger_immediately=_takes_turns(chore),
                    rpc_timeout=ANSWER_WITHIN,
                )
            return
        now = min((each.every for each in found.spec.intervals), default=timedelta.max)
        if every < now or (may_slow and every > now):
            # With its state, so that a Schedule that someone paused in Temporal stays paused.
            found.spec = spec
            await handle.update(lambda _: ScheduleUpdate(found), rpc_timeout=ANSWER_WITHIN)

    def _schedule(self, chore: str, spec: ScheduleSpec) -> Schedule:
        overlaps = _takes_turns(chore)
        action = ScheduleActionStartWorkflow(
            "sweep",
            Sweep(chore=chore),
            id=self._id(chore),
            task_queue=self.task_queue,
            execution_timeout=LONGEST_OVERLAP if overlaps else LONGEST_SWEEP,
        )
        overlap = ScheduleOverlapPolicy.ALLOW_ALL if overlaps else ScheduleOverlapPolicy.SKIP
        # Sweeps that were missed are not made up for: the next one sees all that they would have.
        policy = SchedulePolicy(overlap, catchup_window=timedelta(seconds=10))
        return Schedule(action=action, spec=spec, policy=policy)

    def _id(self, chore: str) -> str:
        return f"sweep/{self.task_queue}/{chore}"


def _takes_turns(name: str) -> bool:
    return name in CHORES and CHORES[name].takes_turns
