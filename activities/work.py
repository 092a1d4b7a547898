"""What every activity runs inside: heartbeats, the lease check, and waits that come in slices."""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import replace
from datetime import timedelta

from temporalio import activity

from boatyard.activities.stopping import rest, slice_of
from boatyard.errors import BoatyardError, Passing, Refused, SiteOffline, Unauthenticated
from boatyard.hosted.cloud import Cloud
from boatyard.model.records import OperationRecord
from boatyard.model.sites import Tunnel
from boatyard.model.tasks import Task, Waiting
from boatyard.ports import ClusterApi
from boatyard.runtime.installation import Installation
from boatyard.runtime.managed import Managed
from boatyard.runtime.sites import awaited_route
from boatyard.spec.values import duration_text
from boatyard.store.leases import Attempt, LeaseLost
from boatyard.transport.sites.route import SiteRoute

installation: ContextVar[Installation] = ContextVar("installation")

TICK_SECONDS = 1
DEED_SECONDS = 3
POLL_SECONDS = 0.2
# A wait returns to its workflow soon at first, so that people see what it is for, then seldom.
SHORTEST_SLICE, LONGEST_SLICE = 2, 120


class Overdue(BoatyardError):
    """A wait met its deadline."""


class Interrupted(BoatyardError):
    """The site is offline. The workflow waits for it, and then repeats the activity."""

    def __init__(self, cause: SiteOffline, token: str) -> None:
        super().__init__(str(cause))
        self.token = token


class Work:
    def __init__(self, task: Task, operation: OperationRecord, cluster: Managed) -> None:
        info = activity.info()
        self.task, self.operation, self.cluster = task, operation, cluster
        cluster.environment = replace(cluster.environment, watcher=self)
        self.record, self.store = cluster.record, cluster.store
        self.attempt = Attempt(
            task.ticket, f"{info.workflow_run_id}/{info.activity_id}", info.attempt
        )
        self.waiting_for = task.waiting_for
        self.lost: LeaseLost | Refused | None = None
        self.cut: SiteOffline | None = None
        self._way: tuple[SiteRoute, Tunnel] | None = None
        self.checking = asyncio.Lock()
        self._checked_at = 0.0
        self._earlier_attempts = 0

    @property
    def token(self) -> str:
        return self.task.resumes or self.attempt.activity

    @property
    def cloud(self) -> Cloud:
        if self.cluster.cloud is None:
            raise Refused(f"Cluster {self.record.name} is not a hosted one.")
        return self.cluster.cloud

    def connect(self) -> AbstractAsyncContextManager[ClusterApi]:
        return self.cluster.provider.connect(self.record)

    def note(self, waiting_for: str) -> None:
        self.waiting_for = waiting_for

    async def guard(self) -> None:
        """Call before each change, which must not rest on what a cut tunnel made it see."""
        await self._renew()
        if self._way:
            await self._way[0].require(self._way[1])

    @contextlib.asynccontextmanager
    async def through(
        self, route: SiteRoute | None, main: asyncio.Task[object]
    ) -> AsyncIterator[None]:
        """The block is stopped as soon as the tunnel that it began with is lost."""
        if route is None:
            yield
            return

        async def watch(tunnel: Tunnel) -> None:
            try:
                while True:
                    await asyncio.sleep(TICK_SECONDS)
                    await route.require(tunnel)
            except SiteOffline as cut:
                self.cut = cut
                main.cancel()

        async with route.steady() as tunnel:
            self._way, watching = (route, tunnel), asyncio.create_task(watch(tunnel))
            try:
                yield
            finally:
                watching.cancel()

    async def _renew(self) -> None:
        """Callers that arrive together share one look at the store."""
        asked_at = time.monotonic()
        async with self.checking:
            if self._checked_at < asked_at:
                began = time.monotonic()
                renew = self.store.leases.renew_work
                self._earlier_attempts = await renew(self.attempt, self.waiting_for)
                self._checked_at = began

    async def within(
        self, deadline: timedelta, wait: Awaitable[object], what: str, remedy: str
    ) -> Waiting | None:
        """Give `wait` one slice of the deadline. None means that it is over."""
        self.note(self.waiting_for or what)
        waited, left = self.task.waited, deadline.total_seconds() - self.task.waited
        share = min(max(waited, SHORTEST_SLICE), LONGEST_SLICE, left)
        began = time.monotonic()
        try:
            async with slice_of(share) as timer:
                await wait
        except TimeoutError:
            if not timer.expired():
                raise
            waiting_for = self.waiting_for or what
            if activity.is_worker_shutdown():
                share = min(share, time.monotonic() - began)
            if share >= left:
                raise _overdue(deadline, waiting_for, remedy) from None
            return Waiting(waiting_for=waiting_for, waited=waited + share)
        return None

    async def in_turns(
        self,
        deadline: timedelta,
        look: Callable[[], Awaitable[str | None]],
        remedy: str,
        *,
        sending: bool = False,
    ) -> Waiting | None:
        """`within` and `poll` for a cloud: ever less often, and no look is cut off halfway.

        With `sending`, each turn may spend a scarce call, so the pauses double. Its passing errors
        go to Temporal, which gives up on them after a few minutes.
        """
        outlast = () if sending else Passing
        growth, longest = (1.0, 60) if sending else (1 / 8, 20)
        began, share = time.monotonic(), min(max(self.task.waited, SHORTEST_SLICE), LONGEST_SLICE)
        while True:
            try:
                waiting_for = await look()
            except Unauthenticated as error:
                waiting_for = f"`boatyard credential update`: {str(error).rstrip('.')}"
            except outlast as error:
                waiting_for = f"the cloud to answer: {str(error).rstrip('.')}"
            if waiting_for is None:
                return None
            self.note(waiting_for)
            waited = self.task.waited + time.monotonic() - began
            if waited >= deadline.total_seconds():
                raise _overdue(deadline, waiting_for, remedy)
            pause = min(max(waited * growth, POLL_SECONDS), longest) * random.uniform(0.8, 1.2)
            if await rest(pause):
                waited = self.task.waited + time.monotonic() - began
                return Waiting(waiting_for=waiting_for, waited=waited)
            if waited - self.task.waited >= share:
                return Waiting(waiting_for=waiting_for, waited=waited + pause)

    async def poll(self, look: Callable[[], Awaitable[str | None]]) -> None:
        """Until `look` names nothing more to wait for. A failed look is not a failed wait."""
        while True:
            try:
                waiting_for = await look()
            except Passing as error:
                waiting_for = f"the cluster to answer: {str(error).rstrip('.')}"
            if waiting_for is None:
                return
            self.note(waiting_for)
            await asyncio.sleep(POLL_SECONDS if self.task.waited < 60 else TICK_SECONDS)

    async def outlast_earlier_attempts(self) -> None:
        await self.guard()
        while self._earlier_attempts:
            await asyncio.sleep(POLL_SECONDS)
            await self.guard()

    async def keep_alive(self, main: asyncio.Task[object]) -> None:
        while True:
            activity.heartbeat(*filter(None, [self.waiting_for]))
            await asyncio.sleep(TICK_SECONDS)
            try:
                with contextlib.suppress(Passing):
                    await self._renew()
            except LeaseLost as lost:
                self.lost = lost
                main.cancel()
                return

    @contextlib.asynccontextmanager
    async def while_owned(self, main: asyncio.Task[object]) -> AsyncIterator[None]:
        """The block is stopped once another installation has taken the cluster over."""

        async def watch() -> None:
            try:
                while True:
                    await asyncio.sleep(DEED_SECONDS)
                    with contextlib.suppress(Passing):
                        await self.cluster.require_owned()
            except Refused as fenced:
                self.lost = fenced
                main.cancel()

        await self.cluster.require_owned()
        watching = asyncio.create_task(watch())
        try:
            yield
        finally:
            watching.cancel()


async def keep_heartbeating() -> None:
    """For an activity outside `working`, so that its loss is noticed in seconds."""
    while True:
        activity.heartbeat()
        await asyncio.sleep(TICK_SECONDS)


def _overdue(deadline: timedelta, waiting_for: str, remedy: str) -> Overdue:
    return Overdue(
        f"Gave up after {duration_text(deadline)} of waiting for {waiting_for}. {remedy}"
    )


async def operation_and_cluster(uid: str) -> tuple[OperationRecord, Managed]:
    boatyard = installation.get()
    operation, record = await boatyard.store.operations.with_cluster(uid)
    cluster, draft = boatyard.managed(record), None if operation.committed else operation.draft
    return operation, cluster.reached_as(draft) if draft else cluster


@contextlib.asynccontextmanager
async def working(task: Task, *, awaits_site: bool = True) -> AsyncIterator[Work]:
    """While the block runs, the lease's next holder waits. If the lease is lost, it is stopped."""
    boatyard, main = installation.get(), asyncio.current_task()
    assert main
    store = boatyard.store
    operation, cluster = await operation_and_cluster(task.ticket.operation)
    work = Work(task, operation, cluster)
    ticking = asyncio.create_task(work.keep_alive(main))
    try:
        await work.outlast_earlier_attempts()
        has_site = awaits_site and work.record.spec.site
        route = await awaited_route(work.cluster, operation.request) if has_site else None
        async with work.through(route, main), work.while_owned(main):
            yield work
    except asyncio.CancelledError:
        if work.lost:
            raise work.lost from None
        if work.cut:
            raise Interrupted(work.cut, work.token) from None
        raise
    except SiteOffline as cut:
        raise Interrupted(cut, work.token) from None
    except (Passing, Unauthenticated) as error:
        with contextlib.suppress(Passing):
            await store.operations.note_trouble(operation.uid, str(error))
        if isinstance(error, Unauthenticated) and operation.committed:
            # A key that is being rotated is refused for a while, and then replaced.
            raise Passing(str(error)) from None
        raise
    except BoatyardError:
        raise
    except Exception as error:
        # Nobody classed it, so it is retried. Meanwhile status must not look as if all were well.
        trouble = f"The worker failed with {type(error).__name__}; see its log."
        with contextlib.suppress(Passing):
            await store.operations.note_trouble(operation.uid, trouble)
        raise
    finally:
        # Not while it is renewing, or the renewal could land after the end.
        async with work.checking:
            ticking.cancel()
        with contextlib.suppress(Passing):
            await store.leases.end_work(work.attempt)
