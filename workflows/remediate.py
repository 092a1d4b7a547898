"""Remediation: restart each unhealthy node, and replace it if that does not help."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from boatyard.activities.cordons import give_back_nodes
from boatyard.activities.nodes import await_recovery, order_replacement, restart_node
from boatyard.errors import listing
from boatyard.model.plan import Action
from boatyard.model.progress import Outcome
from boatyard.model.requests import RemediateRequest
from boatyard.model.tasks import NodeTask
from boatyard.workflows.calls import call, describe, is_cancellation
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE
from boatyard.workflows.planned import PlannedOperation
from boatyard.workflows.scale import scale_batch


@workflow.defn(name="remediate", failure_exception_types=UNDECODABLE)
class RemediateWorkflow(PlannedOperation):
    @workflow.run
    async def run(self, request: RemediateRequest) -> Outcome:
        async with self.conducting(request):
            await self.agree_on_plan()
            while step := await self.next_step():
                if step.action is Action.REPAIR:
                    self.report.stage(str(step))
                    await self.on_each_node(RepairNodeWorkflow, step)
                    self.finished(step)
                else:
                    # A replacement: one node to remove, and then one to add.
                    await scale_batch(self, step)
            await call(give_back_nodes, self.task, "Lift the cordons left on repaired nodes")
            if self.course.repaired:
                return self.succeed(f"Repaired {listing(self.course.repaired)}.")
            if self.course.batches:
                return self.succeed("Finished the nodes that were left joining or leaving.")
            return self.succeed(f"Nothing to repair: {request.node or 'every node'} is healthy.")


@workflow.defn(name="repair-node", failure_exception_types=UNDECODABLE)
class RepairNodeWorkflow(NodeWorkflow):
    NAME = "repair-node"

    @workflow.run
    async def run(self, task: NodeTask) -> None:
        self.begin(task)
        try:
            await self.do("restarting", restart_node)
            await self.wait("waiting for it to recover", await_recovery)
        except ActivityError as error:
            if is_cancellation(error):
                raise
            if successor := await self.do(
                f"not recovered. {describe(error)[0]}", order_replacement
            ):
                await self.finish(f"to be replaced by {successor}")
                return
        await self.finish("healthy again")
