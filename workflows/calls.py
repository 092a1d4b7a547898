"""How workflows call activities: the timeouts, and what a cancellation waits for."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError, FailureError
from temporalio.exceptions import TimeoutError as TemporalTimeout

from boatyard.activities.sites import await_site
from boatyard.model.sites import INTERRUPTED
from boatyard.model.tasks import Task, Waiting
from boatyard.workflows import display

A = TypeVar("A")
R = TypeVar("R")
T = TypeVar("T", bound=Task)

HEARTBEAT = timedelta(seconds=10)
BACKOFF = RetryPolicy(timedelta(seconds=0.5), 1.6, maximum_interval=timedelta(seconds=15))
# Counted in attempts, about four minutes of them: a clock would run on while Boatyard is down.
BOUNDED = RetryPolicy(timedelta(seconds=0.5), 1.6, timedelta(seconds=15), maximum_attempts=24)


@dataclass(frozen=True)
class Limits:
    attempt: timedelta
    heartbeat: timedelta | None = HEARTBEAT
    retries: RetryPolicy = field(default_factory=lambda: BOUNDED)
    queue_suffix: str = ""


BOOKKEEPING = Limits(timedelta(seconds=20), heartbeat=None, retries=BACKOFF)
OPENING = Limits(timedelta(seconds=30), heartbeat=None)
STEP = Limits(timedelta(minutes=10))
IN_LINE = Limits(STEP.attempt, queue_suffix="-line")
# Longer than any pool's bootTimeout, whose own message says what was waited for.
BOOT = Limits(timedelta(hours=4))
TRANSFER = Limits(timedelta(hours=2))
# A site may stay away for weeks.
SITE = Limits(
    timedelta(minutes=2), HEARTBEAT, RetryPolicy(timedelta(seconds=0.5), 1.3, timedelta(seconds=10))
)

awaits_site = ContextVar("awaits_site", default=True)
"""Not while an operation is given up, or one whose site is lost could never end."""


async def call(
    activity: Callable[[A], Awaitable[R]], argument: A, summary: str, limits: Limits = STEP
) -> R:
    """While its site is offline it waits, which uses up no retry and no deadline."""
    while True:
        try:
            return await _call(activity, argument, summary, limits)
        except ActivityError as error:
            if not (isinstance(argument, Task) and (token := _interruption(error))):
                raise
            await _await_site(argument)
            argument = argument.model_copy(update={"resumes": token})


async def call_unless(
    pauses: Callable[[], bool],
    activity: Callable[[T], Awaitable[R]],
    task: T,
    summary: str,
    limits: Limits = STEP,
) -> R | None:
    """`call` at a safe point. None if the operation is to pause while its site is offline."""

    async def wait() -> None:
        with contextlib.suppress(asyncio.CancelledError):
            await _await_site(task)

    while True:
        try:
            return await _call(activity, task, summary, limits)
        except ActivityError as error:
            if not _interruption(error):
                raise
        if not pauses():
            await _until(pauses, asyncio.ensure_future(wait()))
        if pauses():
            return None


async def _until(stops: Callable[[], bool], waiting: asyncio.Future[None]) -> None:
    try:
        await workflow.wait_condition(lambda: waiting.done() or stops())
    finally:
        waiting.cancel()
        await all_of([waiting])


def _interruption(error: ActivityError) -> str | None:
    """The token of an activity that is to be repeated once its site is back."""
    cause = error.cause
    if isinstance(cause, ApplicationError) and cause.type == INTERRUPTED and awaits_site.get():
        return str(cause.details[0])
    return None


async def _await_site(task: Task) -> None:
    await _call(await_site, Task(ticket=task.ticket), "Wait for the site", SITE)


async def _call(
    activity: Callable[[A], Awaitable[R]], argument: A, summary: str, limits: Limits
) -> R:
    handle = workflow.start_activity(
        activity,
        argument,
        summary=display.summary(summary),
        task_queue=workflow.info().task_queue + limits.queue_suffix,
        start_to_close_timeout=limits.attempt,
        heartbeat_timeout=limits.heartbeat,
        retry_policy=limits.retries,
        cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    )
    return (await all_of([handle]))[0]


async def wait_out(
    activity: Callable[[T], Awaitable[Waiting | None]],
    task: T,
    summary: str,
    show: Callable[[str | None], Awaitable[None]],
) -> None:
    """Run an activity that waits in slices, showing between them what it waits for."""
    while waiting := await call(activity, task, summary):
        task = task.model_copy(update=dict(waiting))
        await show(waiting.waiting_for)
    await show(None)


async def all_of(tasks: Sequence[asyncio.Future[R]], *, interruptible: bool = True) -> list[R]:
    """Wait until every task has ended, whatever happens; then raise the first error, if any.

    A cancellation is passed on, waited for, and raised even if the tasks succeeded in spite of it.
    """
    canceled = False
    while not all(task.done() for task in tasks):
        try:
            await workflow.wait_condition(lambda: all(task.done() for task in tasks))
        except asyncio.CancelledError:
            canceled = True
            for task in tasks if interruptible else ():
                task.cancel()
    errors = [error for task in tasks if not task.cancelled() and (error := task.exception())]
    if canceled:
        raise asyncio.CancelledError
    if errors:
        raise errors[0]
    return [task.result() for task in tasks]


async def uninterrupted(steps: Coroutine[Any, Any, R]) -> R:
    """Steps that must not be left half done. A cancellation takes effect after them."""
    return (await all_of([asyncio.ensure_future(steps)], interruptible=False))[0]


def failure(message: str, kind: str | None) -> ApplicationError:
    return ApplicationError(message, type=kind, non_retryable=True)


def root_cause(error: FailureError) -> FailureError:
    while isinstance(error.cause, FailureError) and not isinstance(error, ApplicationError):
        error = error.cause
    return error


def is_cancellation(error: BaseException) -> bool:
    cause = root_cause(error) if isinstance(error, FailureError) else error
    return isinstance(cause, asyncio.CancelledError | CancelledError)


def describe(error: FailureError) -> tuple[str, str | None]:
    """The message for people, and the class of the error."""
    cause = root_cause(error)
    if isinstance(cause, ApplicationError):
        return cause.message or f"The worker failed with {cause.type}; see its log.", cause.type
    if isinstance(cause, TemporalTimeout):
        return "A step timed out again and again. See the worker's log.", None
    return cause.message, None
