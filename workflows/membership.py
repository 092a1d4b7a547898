"""Batches in which machines from a driver join, leave, or take labels and taints."""

from temporalio import workflow

from boatyard.activities.batches import admit_node
from boatyard.activities.cordons import cordon_nodes, lift_our_cordon, vacate_node
from boatyard.activities.nodes import mark_nodes, reserve_machines, start_node
from boatyard.activities.removals import destroy_node, retire_node
from boatyard.errors import listing
from boatyard.model.plan import Action, Step
from boatyard.model.progress import NodeProgress
from boatyard.model.tasks import NodesTask, NodeTask, StepTask
from boatyard.spec.hooks import When
from boatyard.workflows.calls import BOOT, call, uninterrupted
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE
from boatyard.workflows.planned import PlannedOperation


async def scale_batch(operation: PlannedOperation, step: Step) -> None:
    if step.version:
        await operation.stage_version(step.version)
    operation.report.stage(str(step))
    ticket, names = operation.ticket, listing(step.nodes, 3)
    batch = NodesTask(ticket=ticket, nodes=step.nodes)
    if step.action is Action.ADD:
        await call(reserve_machines, StepTask(ticket=ticket, step=step), f"Record {names}")
        await operation.on_each_node(AddNodeWorkflow, step)
    elif step.action is Action.REMOVE:
        await call(cordon_nodes, batch, f"Cordon {names}")
        await operation.on_each_node(RemoveNodeWorkflow, step)
    elif step.drains:
        node = NodeTask(ticket=ticket, node=step.nodes[0])
        await call(cordon_nodes, batch, f"Cordon {names}")
        await operation.run_hooks(When.BEFORE_DRAIN, node.node, pool=step.pool)
        await operation.wait_out(vacate_node, node, f"Evict the pods of {names}")
        await operation.run_hooks(When.AFTER_DRAIN, node.node, pool=step.pool)
        await call(mark_nodes, batch, f"Set the labels and taints of {names}")
        await call(lift_our_cordon, node, f"Uncordon {names}")
    else:
        await call(mark_nodes, batch, str(step))


async def vacate(node: NodeWorkflow) -> None:
    await node.run_hooks(When.BEFORE_DRAIN)
    await node.wait("draining", vacate_node)
    await node.run_hooks(When.AFTER_DRAIN)


async def join(node: NodeWorkflow) -> None:
    await node.do("starting", start_node, BOOT)
    await node.wait("waiting until healthy", admit_node)


@workflow.defn(name="add-node", failure_exception_types=UNDECODABLE)
class AddNodeWorkflow(NodeWorkflow):
    NAME = "add-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await join(self)
        return await self.finish(f"joined at {task.version}")


@workflow.defn(name="remove-node", failure_exception_types=UNDECODABLE)
class RemoveNodeWorkflow(NodeWorkflow):
    NAME = "remove-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await vacate(self)
        await self.run_hooks(When.BEFORE_TERMINATION)
        is_done = await uninterrupted(self._remove())
        await self.run_hooks(When.AFTER_TERMINATION)
        return await self.finish(
            "removed" if is_done else "removed; its host is cleaned if it comes back"
        )

    async def _remove(self) -> bool:
        await self.do("leaving the cluster", retire_node)
        return await self.do("stopping and giving up its machine", destroy_node, BOOT)
