"""What all operations share: their record, their lease, and a tidy end however it comes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from datetime import timedelta
from typing import Any, NoReturn, TypeVar

from pydantic import ValidationError
from temporalio import workflow
from temporalio.exceptions import FailureError

from boatyard.activities.cordons import give_back_nodes
from boatyard.activities.line import take_lease_in_turn
from boatyard.activities.operations import (
    cancel_open_operations,
    close_operation,
    open_operation,
    release_lease,
    report_progress,
    take_lease,
)
from boatyard.errors import listing
from boatyard.model.actions import PointTask
from boatyard.model.plan import Course, Gate
from boatyard.model.progress import Carried, NodeProgress, Outcome, State, Ticket
from boatyard.model.requests import Request
from boatyard.model.tasks import Admission, Closing, NodeTask, Opening, Report, Task, Waiting
from boatyard.spec.hooks import When
from boatyard.workflows import calls, display
from boatyard.workflows.asking import REJECTED
from boatyard.workflows.calls import BOOKKEEPING, call, uninterrupted
from boatyard.workflows.controls import Controls
from boatyard.workflows.hearing import as_started
from boatyard.workflows.hooks import HookRunner
from boatyard.workflows.windows import await_start

R = TypeVar("R")
T = TypeVar("T", bound=Task)
CHANGING = "changing"
UNDECODABLE = (ValidationError,)
"""Input that does not fit fails the workflow. Any other bug only stalls it, until it is fixed."""


class Operation(Controls):
    def __init__(self) -> None:
        super().__init__()
        self.ticket = Ticket(operation="")
        self.holding = False
        self._is_crowded = False
        self.course = Course()
        self.stages_done: list[str] = []
        self.outcome = Outcome(message="Done.")
        self.remarks: list[str] = []
        """What the message of success must add."""
        self.in_flight: str | None = None
        """A change that a cloud has taken, and that no cancel can call back."""

    @property
    def task(self) -> Task:
        return Task(ticket=self.ticket)

    @contextlib.asynccontextmanager
    async def conducting(self, request: Request) -> AsyncIterator[None]:
        self.request = as_started(request)
        self.report.begin(self.request)
        self.start_listening()
        try:
            if gate := await uninterrupted(self._open()):
                await self.stop_for_rule(gate)
            await await_start(self)
            yield
        except (asyncio.CancelledError, FailureError) as error:
            if self.ticket.operation:
                await uninterrupted(self._abandon(error))
            else:
                self.report.update(state=State.FAILED)
            if isinstance(error, FailureError) and not calls.is_cancellation(error):
                raise calls.failure(*calls.describe(error)) from None
            raise
        if flaw := await self._after_changes(State.SUCCEEDED):
            message, kind = f"{self.outcome.message}\n{flaw[0]}", flaw[1]
            with contextlib.suppress(asyncio.CancelledError):
                await uninterrupted(self._close(State.FAILED, Outcome(message=message), kind))
            raise calls.failure(message, kind)
        with contextlib.suppress(asyncio.CancelledError):
            await uninterrupted(self._close(State.SUCCEEDED, self.outcome))

    async def before_changes(self) -> None:
        """Run the hooks before the operation, once. Those after it are due from here on."""
        if CHANGING not in self.stages_done:
            self.stages_done.append(CHANGING)
            await self.run_hooks(When.BEFORE_OPERATION)
            if not self.holding:
                await self.take_cluster()

    async def run_hooks(
        self,
        when: When,
        node: str | None = None,
        *,
        pool: str | None = None,
        outcome: State | None = None,
    ) -> None:
        """They may wait for a person, so never where a cancel cannot reach."""

        async def announce(step: str) -> None:
            self.report.stage(f"{node}: {step}" if node else step[0].upper() + step[1:])

        async def ask(gate: Gate, timeout: timedelta) -> None:
            # With no node in hand, a repair must not wait for a person's answer.
            if node is None:
                await self.park()
            await self.require_approval(gate, timeout, parked=node is None)
            if when is When.BEFORE_OPERATION:
                await self.take_cluster()

        version = getattr(self.request, "to", None)
        point = PointTask(
            ticket=self.ticket, when=when, node=node, pool=pool, version=version, outcome=outcome
        )
        await HookRunner(announce, self.show_wait, ask, lambda: self.ticket).run(point)

    def succeed(self, message: str, snapshot: str | None = None) -> Outcome:
        self.outcome = Outcome(message="\n".join([message, *self.remarks]), snapshot=snapshot)
        return self.outcome

    async def undo(self) -> list[str]:
        """After a failure or a cancel. Returns what people must be told."""
        return [f"The cloud goes on with: {self.in_flight}."] if self.in_flight else []

    async def take_cluster(self) -> None:
        """Take the lease, and stay out of everyone's way for as long as a pause lasts."""
        task = self.task
        while self.pause_requested or not self.holding:
            if self.pause_requested:
                await self.park()
                await self.wait_for_resume()
                task = self.task
                continue
            if not (admission := await self._ask_for_lease(task)):
                continue
            if admission.gate:
                await self.stop_for_rule(admission.gate)
            elif admission.ticket:
                self.ticket, self.holding = admission.ticket, True
            waiting = admission.waiting
            task = task.model_copy(update=dict(waiting)) if waiting else self.task
            await self.show_wait(waiting.waiting_for if waiting else None)

    async def take_cluster_from_others(self) -> None:
        """Cancel the open operations, unless asked to queue behind them, and take the lease."""
        while True:
            if self.pause_requested:
                await self.park()
                await self.wait_for_resume()
            if self.request.queue:
                break
            title = "Cancel open operations"
            if (
                answer := await self.unless_paused(cancel_open_operations, self.task, title)
            ) is None:
                continue
            if not isinstance(answer, Gate):
                for other in answer:
                    self.report.tell(f"Cancelled {other}")
                break
            await self.stop_for_rule(answer)
        await self.take_cluster()

    async def unless_paused(
        self, activity: Callable[[T], Awaitable[R]], task: T, title: str
    ) -> R | None:
        """At a safe point, a pause does not wait for a site that is offline."""
        return await calls.call_unless(lambda: self.pause_requested, activity, task, title)

    async def stop_for_rule(self, gate: Gate, timeout: timedelta | None = None) -> None:
        await self.park()
        await self.meet_rule(self.ticket.operation, gate, timeout)

    async def park(self) -> None:
        """Give up the lease, so that a repair, a drain or a scale can run meanwhile."""
        self.ticket, self.holding = self.ticket.model_copy(update={"epoch": None}), False
        await call(release_lease, self.task, "Release the lease", BOOKKEEPING)

    async def past_no_return(self, steps: Coroutine[Any, Any, R]) -> R:
        """Steps that finish whatever is asked meanwhile; the operation then ends as they did."""
        task = asyncio.ensure_future(steps)
        try:
            await calls.all_of([task], interruptible=False)
        except asyncio.CancelledError:
            self.report.tell("The request to cancel came too late")
        return task.result()

    async def once(self, stage: str, steps: Callable[[], Awaitable[object]]) -> None:
        """Run a stage unless this operation has, in this run or in an earlier one."""
        if stage not in self.stages_done:
            await steps()
            self.stages_done.append(stage)

    async def wait_out(
        self, activity: Callable[[T], Awaitable[Waiting | None]], task: T, title: str
    ) -> None:
        self.report.stage(title)
        await calls.wait_out(activity, task, title, self.show_wait)

    async def run_node(self, name: str, task: NodeTask, path: Sequence[str], title: str) -> None:
        """A child workflow, whose id is this one's followed by the path."""
        last = await workflow.execute_child_workflow(
            name,
            task,
            id="/".join([workflow.info().workflow_id, *path]),
            result_type=NodeProgress,
            static_summary=display.summary(title),
        )
        self.node_progress(last)

    async def show_wait(self, waiting_for: str | None) -> None:
        self.report.update(waiting_for=waiting_for)

    async def continue_as_new(self) -> NoReturn:
        await self.report.stop()
        carried = Carried(
            ticket=self.ticket,
            progress=self.report.progress,
            course=self.course,
            events_told=self.report.events_told,
            unsent=self.report.unsent,
            stages_done=self.stages_done,
            trial=self.trial,
            heard=self.report.heard,
        )
        workflow.continue_as_new(self.request.model_copy(update={"carried": carried}))

    async def _ask_for_lease(self, task: Task) -> Admission | None:
        title = f"Take the lease on {self.request.cluster}"
        if not self._is_crowded:
            return await self.unless_paused(take_lease, task, title)
        self._is_crowded = False
        await self.show_wait("its turn among the clusters that are being created")
        return await calls.call_unless(
            lambda: self.pause_requested, take_lease_in_turn, task, title, calls.IN_LINE
        )

    async def _open(self) -> Gate | None:
        gate = None
        if carried := self.request.carried:
            self.ticket, self.holding = carried.ticket, carried.ticket.epoch is not None
            self.course, self.stages_done = carried.course, list(carried.stages_done)
            self.trial = carried.trial
        else:
            opening = Opening(
                kind=self.request.kind,
                arguments=self.request.model_dump(mode="json", exclude_defaults=True),
                run_id=workflow.info().first_execution_run_id,
                is_child=workflow.info().parent is not None,
            )
            opened = await call(
                open_operation, opening, "Check and record the request", calls.OPENING
            )
            self.ticket, gate = Ticket(operation=opened.operation, hooks=opened.hooks), opened.gate
            self._is_crowded = opened.is_crowded
        self.report.send_to_store(self.ticket.operation)
        return gate

    async def _abandon(self, error: asyncio.CancelledError | FailureError) -> None:
        if isinstance(error, FailureError) and not calls.is_cancellation(error):
            message, kind = calls.describe(error)
            state = State.CANCELED if kind == REJECTED else State.FAILED
        else:
            reason = workflow.cancellation_reason()
            state, kind = State.CANCELED, None
            message = f"Cancelled by {reason}" if reason else "Cancelled."
        calls.awaits_site.set(False)
        self.report.update(gate=None, gates=[], waiting_for=None, stage="Undoing what it began")
        message = "\n".join([message, *await self.undo()])
        unleased = Task(ticket=Ticket(operation=self.ticket.operation))
        # If this fails, the undo log keeps the cordons for the next operation.
        with contextlib.suppress(FailureError):
            if kept := await call(give_back_nodes, unleased, "Lift our cordons"):
                message += f"\nStill cordoned, because it may be broken: {listing(kept)}."
        if flaw := await self._after_changes(state):
            message += f"\n{flaw[0]}"
        await self._close(state, Outcome(message=message), kind)

    async def _after_changes(self, state: State) -> tuple[str, str | None] | None:
        """Run the hooks after the operation, and describe their failure."""
        if CHANGING not in self.stages_done or When.AFTER_OPERATION not in self.ticket.hooks:
            return None
        try:
            if state is not State.SUCCEEDED:
                # Whoever comes to mend the cluster must not wait for them.
                await self.park()
            await self.run_hooks(When.AFTER_OPERATION, outcome=state)
        except (asyncio.CancelledError, FailureError) as error:
            if isinstance(error, FailureError) and not calls.is_cancellation(error):
                return calls.describe(error)
            self.report.tell("The request to cancel came too late, and stopped only the hooks")
        return None

    async def _close(self, state: State, outcome: Outcome, error: str | None = None) -> None:
        await self.report.stop()
        self.report.update(
            state=state,
            stage=outcome.message,
            waiting_for=None,
            gate=None,
            gates=[],
            pause_requested=False,
        )
        # With no request of its own, it was cancelled through one of its nodes' workflows.
        if workflow.cancellation_reason() is not None or (state is State.CANCELED and not error):
            self.report.heard.append(self.hearings.of_cancel())
        heard, self.report.heard = self.report.heard, []
        closing = Closing(
            operation=self.ticket.operation,
            progress=self.report.progress,
            events=self.report.unsent,
            heard=heard,
            state=state,
            outcome=outcome,
            error=error,
        )
        await call(close_operation, closing, "Record how it ended", BOOKKEEPING)
        while heard := self.report.heard:
            self.report.heard = []
            late = Report(operation=closing.operation, progress=closing.progress, heard=heard)
            await call(report_progress, late, "Record the signals that came late", BOOKKEEPING)
