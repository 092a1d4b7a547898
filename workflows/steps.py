"""Carries out one step of a plan, whatever its kind."""

import asyncio
from datetime import timedelta
from functools import partial

from temporalio.exceptions import FailureError

from boatyard.activities.cloud_pools import record_pool_size
from boatyard.activities.cordons import check_vacate, give_back_nodes
from boatyard.activities.planning import plan_undo
from boatyard.model.plan import Action, Course, Step
from boatyard.model.tasks import NodesTask, StepTask
from boatyard.workflows.addons import addon_step
from boatyard.workflows.calls import call
from boatyard.workflows.cloud import cloud_step
from boatyard.workflows.in_place import begin_hop, change_batch
from boatyard.workflows.membership import scale_batch
from boatyard.workflows.planned import PlannedOperation
from boatyard.workflows.repair import RepairNodeWorkflow

UNDO_WITHIN = timedelta(minutes=3)
ROLLING = (Action.UPGRADE, Action.RECONFIGURE, Action.ROLL)


async def take_step(operation: PlannedOperation, step: Step) -> None:
    if step.size is not None:
        task = StepTask(ticket=operation.ticket, step=step)
        await call(record_pool_size, task, f"Record the size of pool {step.pool}")
    installs = step.action is Action.UPGRADE and not step.all_changes
    if installs and not await begin_hop(operation, step):
        return
    await (_replace if step.parts else carry_out)(operation, step)
    operation.course = course_after(operation.course, step)
    operation.finished(step)


def course_after(course: Course, step: Step) -> Course:
    """With what later plans must know of the step, and cannot see on the nodes."""
    patched = step.nodes if step.reboots or step.runs_script else []
    mends = bool(step.parts) and step.mends
    traces = {
        "rolled": course.rolled + patched,
        "roster": step.roster or course.roster,
        "disrupted": course.disrupted or (step.action in ROLLING and not mends),
    }
    return course.model_copy(update=traces)


async def carry_out(operation: PlannedOperation, step: Step) -> None:
    if step.addon:
        await addon_step(operation, step.addon)
    elif step.changes:
        await cloud_step(operation, step)
    elif step.action in ROLLING:
        await change_batch(operation, step)
    elif step.action is Action.REPAIR:
        operation.report.stage(str(step))
        await operation.on_each_node(RepairNodeWorkflow, step)
    else:
        await scale_batch(operation, step)


async def _replace(operation: PlannedOperation, step: Step) -> None:
    """Add the surge, drain and remove the old nodes, add the rest. The same for any machines."""
    operation.report.stage(str(step))
    old = NodesTask(ticket=operation.ticket, nodes=step.nodes)
    await call(check_vacate, old, "Check that the old nodes' pods may be evicted")
    # The undo adds no machine of ours, since a new one may be what has failed.
    adds_last = step.parts[-1].action is Action.ADD and not step.all_changes
    for part in step.parts:
        is_short = adds_last and (part.action is Action.REMOVE or part is step.parts[-1])
        operation.way_back = partial(_lift_surge, operation, step, is_short=is_short)
        await carry_out(operation, part)
    operation.way_back = None


async def _lift_surge(operation: PlannedOperation, step: Step, *, is_short: bool) -> list[str]:
    async def lift() -> None:
        # The old nodes first, so that the pods of the new ones have a place.
        await call(give_back_nodes, operation.task, "Lift our cordons")
        task = StepTask(ticket=operation.ticket, step=step)
        while undo := await call(plan_undo, task, f"See how far pool {step.pool} is off its size"):
            await carry_out(operation, undo[0])

    try:
        await asyncio.wait_for(lift(), UNDO_WITHIN.total_seconds())
    except (FailureError, TimeoutError):
        return [f"Pool {step.pool} is not back at its size. `boatyard apply` takes it there."]
    short = f"Pool {step.pool} may be short of nodes. `boatyard apply` takes it back to its size."
    return [short] if is_short else []
