"""Steps that a cloud carries out. Boatyard drains first, and sees the pool Ready afterwards."""

from temporalio import workflow
from temporalio.exceptions import FailureError

from boatyard.activities.cloud_changes import await_change, begin_change
from boatyard.activities.cloud_pools import allow_recovery, await_pool, forget_cordons
from boatyard.activities.cordons import (
    check_vacate,
    clear_for_taints,
    cordon_nodes,
    give_back_nodes,
)
from boatyard.activities.repairs import confirm_repair
from boatyard.errors import listing
from boatyard.model.cloud import Change, Verb
from boatyard.model.plan import Action, Step
from boatyard.model.progress import NodeProgress
from boatyard.model.tasks import ChangeTask, NodesTask, NodeTask, StepTask
from boatyard.spec.hooks import When
from boatyard.workflows import calls
from boatyard.workflows.calls import call
from boatyard.workflows.membership import vacate
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE, Operation
from boatyard.workflows.planned import PlannedOperation

DRAINED_AT_ONCE = 10
BRING_NODES = (Verb.ADD_POOL, Verb.SCALE_POOL)


async def cloud_step(operation: PlannedOperation, step: Step) -> None:
    task = StepTask(ticket=operation.ticket, step=step)
    if step.action is Action.REPAIR:
        await operation.wait_out(allow_recovery, task, str(step))
        node = NodeTask(ticket=operation.ticket, node=step.nodes[0])
        await call(confirm_repair, node, "Check that the repair may go on")
    elif step.drains:
        await _clear_for_taints(operation, step)
    elif step.nodes:
        await _vacate(operation, step)
    ending = [] if step.drains else step.nodes
    for name in ending:
        await operation.run_hooks(When.BEFORE_TERMINATION, name, pool=step.pool)
    for change in step.changes:
        await make_change(operation, change)
    if step.drains:
        await call(give_back_nodes, operation.task, "Lift our cordons")
    elif step.action is Action.REMOVE:
        await call(forget_cordons, task, "Record that the nodes are gone")
    for name in ending:
        await operation.run_hooks(When.AFTER_TERMINATION, name, pool=step.pool)
    if any(change.disrupts or change.verb in BRING_NODES for change in step.changes):
        await operation.wait_out(await_pool, task, f"Wait until pool {step.pool} is Ready")


async def make_change(operation: Operation, change: Change) -> None:
    operation.report.stage(change.summary)
    task = ChangeTask(ticket=operation.ticket, change=change, nonce=str(workflow.uuid4()))
    trying = task
    while (begun := await call(begin_change, trying, change.summary)).waiting:
        trying = task.model_copy(update={**dict(begun.waiting or ()), "tried": begun.tried})
        await operation.show_wait(trying.waiting_for)
    await operation.show_wait(None)
    if begun.handle is None:
        return
    operation.in_flight, task = change.summary, task.model_copy(update={"handle": begun.handle})
    try:
        await calls.wait_out(await_change, task, f"Wait: {change.summary}", operation.show_wait)
    except FailureError as error:
        if not calls.is_cancellation(error):
            operation.in_flight = None
        raise
    operation.in_flight = None


async def _clear_for_taints(operation: PlannedOperation, step: Step) -> None:
    batch = NodesTask(ticket=operation.ticket, nodes=step.nodes)
    await call(cordon_nodes, batch, f"Cordon {listing(step.nodes, 3)}")
    for name in step.nodes:
        node = NodeTask(ticket=operation.ticket, node=name, pool=step.pool)
        await operation.run_hooks(When.BEFORE_DRAIN, name, pool=step.pool)
        await operation.wait_out(clear_for_taints, node, f"Evict what {name} will not tolerate")
        await operation.run_hooks(When.AFTER_DRAIN, name, pool=step.pool)


async def _vacate(operation: PlannedOperation, step: Step) -> None:
    operation.report.stage(str(step))
    batch, names = NodesTask(ticket=operation.ticket, nodes=step.nodes), listing(step.nodes, 3)
    await call(check_vacate, batch, f"Check that the pods of {names} may be evicted")
    await call(cordon_nodes, batch, f"Cordon {names}")
    for start in range(0, len(step.nodes), DRAINED_AT_ONCE):
        some = step.model_copy(update={"nodes": step.nodes[start : start + DRAINED_AT_ONCE]})
        await operation.on_each_node(VacateNodeWorkflow, some)


@workflow.defn(name="vacate-node", failure_exception_types=UNDECODABLE)
class VacateNodeWorkflow(NodeWorkflow):
    NAME = "vacate-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await vacate(self)
        return await self.finish("drained")
