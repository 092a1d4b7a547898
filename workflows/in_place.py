"""A batch of nodes whose programs, settings or operating system change where they stand."""

from datetime import timedelta

from temporalio import workflow

from boatyard.activities.batches import prepare_batch, return_node
from boatyard.activities.cordons import drain_node, lift_our_cordon
from boatyard.activities.nodes import await_node, converge_node, stage_nodes
from boatyard.activities.patching import reboot_drained_node, run_script
from boatyard.errors import listing
from boatyard.model.plan import Action, Step
from boatyard.model.progress import NodeProgress
from boatyard.model.tasks import NodeTask, StepTask
from boatyard.spec.hooks import When
from boatyard.workflows.calls import BOOT, TRANSFER, call, uninterrupted
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE
from boatyard.workflows.planned import PlannedOperation
from boatyard.workflows.snapshot import safeguard

PLAN_HOLDS_FOR = timedelta(seconds=30)


async def begin_hop(operation: PlannedOperation, step: Step) -> bool:
    """Once for each version, before any node takes it. False if the step must be planned again.

    Staging on a large cluster can outlast a window, and a pause must hold before the snapshot.
    """
    version, began = step.version, workflow.now()
    assert version

    async def stage() -> None:
        operation.report.stage(title := f"Put the programs and images of {version} on every node")
        everywhere = Step(action=Action.UPGRADE, version=version)
        await call(stage_nodes, StepTask(ticket=operation.ticket, step=everywhere), title, TRANSFER)

    await operation.stage_version(version)
    await operation.once(f"stage {version} everywhere", stage)
    if operation.pause_requested or workflow.now() - began > PLAN_HOLDS_FOR:
        return False
    if not step.unguarded:
        await operation.once(f"snapshot before {version}", lambda: safeguard(operation, version))
    return True


async def change_batch(operation: PlannedOperation, step: Step) -> None:
    operation.report.stage(str(step))
    if step.drains or step.action is Action.UPGRADE:
        task = StepTask(ticket=operation.ticket, step=step)
        await call(prepare_batch, task, f"Check and cordon {listing(step.nodes, 3)}", TRANSFER)
    await operation.on_each_node(CHILDREN[step.action], step)


async def drain(node: NodeWorkflow) -> None:
    await node.run_hooks(When.BEFORE_DRAIN)
    await node.wait("draining", drain_node)
    await node.run_hooks(When.AFTER_DRAIN)


async def return_to_service(node: NodeWorkflow) -> None:
    if When.AFTER_NODE_UPGRADE not in node.task.ticket.hooks:
        await node.wait("waiting until healthy", return_node)
        return
    await node.wait("waiting until healthy", await_node)
    await node.run_hooks(When.AFTER_NODE_UPGRADE)
    await call(lift_our_cordon, node.task, f"{node.task.node}: uncordoning")


@workflow.defn(name="upgrade-node", failure_exception_types=UNDECODABLE)
class UpgradeNodeWorkflow(NodeWorkflow):
    NAME = "upgrade-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await drain(self)
        await self.run_hooks(When.BEFORE_NODE_UPGRADE)
        await uninterrupted(self.do(f"installing {task.version}", converge_node))
        await return_to_service(self)
        return await self.finish(f"upgraded to {task.version}")


@workflow.defn(name="reconfigure-node", failure_exception_types=UNDECODABLE)
class ReconfigureNodeWorkflow(NodeWorkflow):
    NAME = "reconfigure-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        if task.drains:
            await drain(self)
        await self.run_hooks(When.BEFORE_NODE_UPGRADE)
        await uninterrupted(self.do("changing its settings", converge_node))
        await return_to_service(self)
        return await self.finish("has its new settings")


@workflow.defn(name="patch-node", failure_exception_types=UNDECODABLE)
class PatchNodeWorkflow(NodeWorkflow):
    NAME = "patch-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await drain(self)
        await self.run_hooks(When.BEFORE_NODE_UPGRADE)
        await uninterrupted(self._patch())
        await return_to_service(self)
        return await self.finish("rebooted" if task.reboots else "has run the script")

    async def _patch(self) -> None:
        if self.task.runs_script:
            await self.do("running the script", run_script, TRANSFER)
        if self.task.reboots:
            await self.do("rebooting", reboot_drained_node, BOOT)


CHILDREN: dict[Action, type[NodeWorkflow]] = {
    Action.UPGRADE: UpgradeNodeWorkflow,
    Action.RECONFIGURE: ReconfigureNodeWorkflow,
    Action.ROLL: PatchNodeWorkflow,
}
