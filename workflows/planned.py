"""An operation that works through a plan, which it makes afresh before every batch."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import NoReturn

from temporalio import workflow
from temporalio.exceptions import ChildWorkflowError

from boatyard.activities.cloud_changes import await_idle
from boatyard.activities.planning import plan_next_step, record_spec, stage_version
from boatyard.model.gates import Trial
from boatyard.model.plan import Action, Gate, Step
from boatyard.model.progress import NodeProgress
from boatyard.model.tasks import NamedTask, NodeTask
from boatyard.model.timings import Timing
from boatyard.model.turn import Bearing, BearingTask
from boatyard.spec.hooks import When
from boatyard.workflows import bootstrapping
from boatyard.workflows.calls import TRANSFER, all_of, call, describe, failure, is_cancellation
from boatyard.workflows.early_addons import EarlyAddons
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import CHANGING, Operation
from boatyard.workflows.steering import steer
from boatyard.workflows.trials import stand_trial
from boatyard.workflows.windows import await_window

AGREED, NOTHING_TO_DO = "agreed", "nothing to do"
REMEMBERED, REMEMBERED_REMOVALS = 5, 100
FIRST_RECHECK, SLOWEST_RECHECK = 1, 30


class PlannedOperation(Operation):
    way_back: Callable[[], Awaitable[list[str]]] | None = None
    """Set while a step has more to undo than cordons."""

    def __init__(self) -> None:
        super().__init__()
        self._needs_checks = self._needs_second_look = True
        """Both hold after every stop, during which anything may have happened."""
        self._next_trial: Trial | None = None
        self._step_began = workflow.now()
        self._early_addons: EarlyAddons | None = None

    async def park(self) -> None:
        await self._end_early_addons()
        self._needs_checks = self._needs_second_look = True
        await super().park()

    async def continue_as_new(self) -> NoReturn:
        await self._end_early_addons()
        await super().continue_as_new()

    async def undo(self) -> list[str]:
        await self._end_early_addons()
        told = await (self.way_back() if self.way_back else super().undo())
        return [*told, *await bootstrapping.give_up(self)]

    async def agree_on_plan(self) -> None:
        """Check, ask if that is required, download, and only then record the new spec."""
        if AGREED in self.stages_done:
            return
        await self.take_cluster()
        self.report.stage("Check the cluster and make a plan")
        turn = await self._next_turn()
        self.course = self.course.model_copy(update={"consent": turn.consent})
        for version in turn.versions:
            await self.stage_version(version)
        await call(record_spec, self.task, "Record the spec")
        self.stages_done += [AGREED] if turn.step else [AGREED, NOTHING_TO_DO]

    async def next_step(self) -> Step | None:
        """The safe point between batches, where pauses and gates take effect."""
        if NOTHING_TO_DO in self.stages_done:
            await bootstrapping.hand_over(self)
            return None
        turn = await self._next_turn()
        if self._early_addons and not turn.delivers:
            await self._end_early_addons(at_once=False)
            turn = await self._next_turn()
        if turn.step and CHANGING not in self.stages_done:
            await self.before_changes()
            if When.BEFORE_OPERATION in self.ticket.hooks:
                # They may have taken longer than the window or the plan holds.
                turn = await self._next_turn()
        self._next_trial, self._step_began = turn.trial, self._working_time()
        await steer(self, turn.step, turn.steps_left)
        if turn.step and turn.delivers and not self._early_addons:
            self._early_addons = EarlyAddons(self)
        if turn.step:
            self.report.update(upcoming=turn.upcoming[1:], steps_left=turn.steps_left - 1)
        elif failed := self.course.failed:
            causes = "\n".join(
                f"{node} did not join. {cause}" for node, cause in sorted(failed.items())
            )
            raise failure(f"{causes}\nMend the cause, and run it again to finish.", None)
        elif failures := self.course.addons_failed.values():
            again = "Mend the cause, and run it again."
            raise failure("\n".join([*failures, *self.remarks, again]), None)
        else:
            await bootstrapping.hand_over(self)
        return turn.step

    async def stage_version(self, version: str) -> None:
        async def download() -> None:
            self.report.stage(title := f"Fetch the programs of Kubernetes {version}")
            await call(stage_version, NamedTask(ticket=self.ticket, name=version), title, TRANSFER)

        await self.once(f"stage {version}", download)

    async def on_each_node(self, child: type[NodeWorkflow], step: Step) -> None:
        """One child for each node. If one fails, the others still finish."""
        start = partial(self._run_child, child, step)
        await all_of([asyncio.ensure_future(start(node)) for node in step.nodes])

    def finished(self, step: Step) -> None:
        course = self.course
        added = [name for part in step.parts if part.action is Action.ADD for name in part.nodes]
        removed = step.nodes if step.action is Action.REMOVE else []
        seconds = (self._working_time() - self._step_began).total_seconds()
        self.trial, self._next_trial = self._next_trial or self.trial, None
        self.course = course.model_copy(
            update={
                "batches": course.batches + 1,
                "canaries": course.canaries + ([step.trial] if step.canary else []),
                "repaired": course.repaired + (step.nodes if step.action is Action.REPAIR else []),
                "removed": [*course.removed, *removed][-REMEMBERED_REMOVALS:],
                "added": course.added + added,
                "lately": [*course.lately, str(step)][-REMEMBERED:],
                "took": Timing(work=step.work, pool=step.pool, seconds=seconds),
            }
        )

    async def _end_early_addons(self, *, at_once: bool = True) -> None:
        if self._early_addons:
            await self._early_addons.end(at_once=at_once)
            self._early_addons = None

    def _working_time(self) -> datetime:
        """A clock that stands still at approvals, which say nothing of how long a step takes."""
        return workflow.now() - self.at_gates

    async def _run_child(self, child: type[NodeWorkflow], step: Step, node: str) -> None:
        one = step.model_copy(update={"nodes": [node]})
        task = NodeTask(
            ticket=self.ticket,
            node=node,
            version=step.version,
            drains=step.drains,
            reboots=step.reboots,
            runs_script=step.runs_script,
            batch=step.nodes,
            confirmed_off=node in step.unfenced,
        )
        path = [step.action, node, *filter(None, [step.version])]
        try:
            await self.run_node(child.NAME, task, path, str(one))
        except ChildWorkflowError as error:
            if not step.independent or is_cancellation(error):
                raise
            self.report.node(NodeProgress(name=node, step="failed to join", done=True))
            failed = self.course.failed | {node: describe(error)[0]}
            self.course = self.course.model_copy(update={"failed": failed})

    async def _next_turn(self) -> Bearing:
        blocked_for = 0.0
        while True:
            if self.pause_requested:
                await self.park()
                await self.wait_for_resume()
            if workflow.info().is_continue_as_new_suggested():
                await self.continue_as_new()
            if self.trial and not self.trial.passed:
                await self._stand(self.trial)
                continue
            if (turn := await self._plan()) is None:
                continue
            # Until the spec is recorded nothing is disturbed, so a window holds nothing up.
            hold = turn.hold if AGREED in self.stages_done else None
            if turn.awaits:
                await self.wait_out(await_idle, self.task, f"Wait for {turn.awaits}")
            elif turn.bootstraps:
                await (bootstrapping.start_node(self) if self.holding else self.take_cluster())
            elif turn.out_of_time:
                raise failure(turn.out_of_time, "Refused")
            elif turn.blocked and not hold:
                blocked_for += await self._wait_for_blocker(turn, blocked_for)
            elif turn.gate and not turn.blocked:
                await self._ask(turn.gate, turn)
            elif hold:
                blocked_for = 0
                await await_window(self, hold)
            elif not self.holding:
                await self.take_cluster()
            elif turn.step and turn.repair_waits and self.course.batches:
                self.report.tell("Letting a waiting repair go first")
                await self.park()
                await self.take_cluster()
            elif turn.step and self.trial and self._needs_second_look:
                await self._stand(self.trial)
            elif not (turn.step and self.pause_requested):
                return turn

    async def _plan(self) -> Bearing | None:
        passed, decisions = self.course.gates_passed, self.report.progress.decisions
        task = BearingTask(
            ticket=self.ticket,
            course=self.course,
            checks=self._needs_checks,
            approved_at=max((each.at for each in decisions if each.gate in passed), default=None),
        )
        turn = await self.unless_paused(plan_next_step, task, "Observe the cluster and plan")
        if turn is None:
            return None
        self._needs_checks &= bool(turn.blocked or turn.awaits or turn.hold)
        self.report.update(upcoming=turn.upcoming, steps_left=turn.steps_left)
        self.remarks = turn.remarks
        for line in turn.told:
            self.report.tell(line)
        return turn

    async def _stand(self, trial: Trial) -> None:
        self.trial = await stand_trial(self, trial)
        self._needs_second_look = not self.holding

    async def _ask(self, gate: Gate, turn: Bearing) -> None:
        if gate.approvals:
            await self.stop_for_rule(gate, turn.approval_timeout)
        else:
            await self.park()
            await self.require_approval(gate, turn.approval_timeout, parked=True)
        passed = [*self.course.gates_passed, gate.id, *filter(None, [turn.answers_too])]
        self.course = self.course.model_copy(
            update={"gates_passed": passed, "approved": gate.substance}
        )

    async def _wait_for_blocker(self, turn: Bearing, waited: float) -> float:
        """A blocker refuses a new operation. One under way parks, so that it can be mended."""
        assert turn.blocked
        if (
            AGREED not in self.stages_done and not self.course.gates_passed
        ) or waited >= turn.patience:
            raise failure(turn.blocked, "Refused")
        if self.holding:
            await self.park()
        await self.show_wait(f"a check to pass: {turn.blocked}")
        delay = min(max(waited / 4, FIRST_RECHECK), SLOWEST_RECHECK)
        with contextlib.suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self.pause_requested, timeout=delay, timeout_summary="Check again"
            )
        return delay
