"""The child workflow of one node: it reports to its operation, and passes signals on."""

from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, TypeVar

from temporalio import workflow
from temporalio.exceptions import FailureError

from boatyard.activities.hooks import keep_cordoned
from boatyard.model.actions import PointTask
from boatyard.model.progress import NodeProgress
from boatyard.model.tasks import NodesTask, NodeTask, Waiting
from boatyard.spec.hooks import When
from boatyard.workflows import calls
from boatyard.workflows.asking import ask_parent
from boatyard.workflows.controls import NODE_PROGRESS
from boatyard.workflows.display import plain
from boatyard.workflows.hooks import HookRunner

R = TypeVar("R")


class NodeWorkflow:
    NAME: ClassVar[str]

    def begin(self, task: NodeTask) -> None:
        self.task = task
        self.progress = NodeProgress(name=task.node, step="")

    @workflow.signal(name="pause")
    async def pause(self, answer: Any = None) -> None:
        await _operation().signal("pause", answer)

    @workflow.signal(name="resume")
    async def resume(self, answer: Any = None) -> None:
        await _operation().signal("resume", answer)

    @workflow.signal(name="approve")
    async def approve(self, answer: Any = None) -> None:
        await _operation().signal("approve", answer)

    @workflow.signal(name="reject")
    async def reject(self, answer: Any = None) -> None:
        await _operation().signal("reject", answer)

    @workflow.query(name="status")
    def status(self) -> NodeProgress:
        return self.progress

    async def do(
        self,
        step: str,
        activity: Callable[[NodeTask], Awaitable[R]],
        limits: calls.Limits = calls.STEP,
    ) -> R:
        await self.show(step=step)
        return await calls.call(activity, self.task, f"{self.task.node}: {step}", limits)

    async def wait(
        self, step: str, activity: Callable[[NodeTask], Awaitable[Waiting | None]]
    ) -> None:
        await self.show(step=step)
        await calls.wait_out(activity, self.task, f"{self.task.node}: {step}", self._show_wait)

    async def run_hooks(self, when: When) -> None:
        """They may wait for a person, so never where a cancel cannot reach."""
        task = self.task
        point = PointTask(
            ticket=task.ticket, when=when, node=task.node, pool=task.pool, version=task.version
        )
        runner = HookRunner(
            lambda step: self.show(step=step), self._show_wait, ask_parent, lambda: task.ticket
        )
        try:
            await runner.run(point)
        except FailureError as error:
            if when is not When.AFTER_NODE_UPGRADE or calls.is_cancellation(error):
                raise
            suspect = NodesTask(ticket=task.ticket, nodes=[task.node])
            await calls.call(keep_cordoned, suspect, f"{task.node}: keeping its cordon")
            cause, kind = calls.describe(error)
            kept = f"If {task.node} was drained, it stays cordoned until `boatyard uncordon`."
            raise calls.failure(f"{cause}\n{kept}", kind) from None

    async def finish(self, step: str) -> NodeProgress:
        """The last news is the result, since a signal would cost a workflow task on each side."""
        self._note(step=step, done=True)
        await workflow.wait_condition(workflow.all_handlers_finished)
        return self.progress

    async def show(self, **changes: object) -> None:
        before = self.progress
        self._note(**changes)
        if self.progress != before:
            await calls.uninterrupted(_operation().signal(NODE_PROGRESS, self.progress))

    def _note(self, **changes: object) -> None:
        news = self.progress = self.progress.model_copy(update={"waiting_for": None} | changes)
        waits = f"\n\n**Waiting for** {plain(news.waiting_for)}" if news.waiting_for else ""
        workflow.set_current_details(f"**{plain(news.name)}**: {plain(news.step)}{waits}")

    async def _show_wait(self, waiting_for: str | None) -> None:
        if waiting_for:
            await self.show(waiting_for=waiting_for)


def _operation() -> workflow.ExternalWorkflowHandle[Any]:
    parent = workflow.info().parent
    if parent is None:
        raise calls.failure("This workflow is a part of an operation; start that instead.", None)
    return workflow.get_external_workflow_handle(parent.workflow_id)
