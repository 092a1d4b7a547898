"""After Boatyard is restored: undo what its lost operations left on a cluster."""

from temporalio import workflow

from boatyard.activities.settling import catch_up, finish_settling, plan_settling
from boatyard.model.progress import Outcome
from boatyard.model.requests import SettleRequest
from boatyard.workflows.calls import call
from boatyard.workflows.operation import UNDECODABLE
from boatyard.workflows.planned import PlannedOperation
from boatyard.workflows.steps import carry_out


@workflow.defn(name="settle", failure_exception_types=UNDECODABLE)
class SettleWorkflow(PlannedOperation):
    @workflow.run
    async def run(self, request: SettleRequest) -> Outcome:
        async with self.conducting(request):
            await self.take_cluster()
            self.report.stage(title := "Compare the records with the cluster, and lift our cordons")
            await call(catch_up, self.task, title)
            while steps := await call(plan_settling, self.task, "Look for pools off their size"):
                await carry_out(self, steps[0])
            self.remarks = await call(finish_settling, self.task, "Take off our other marks")
            return self.succeed(f"{request.cluster} is settled.")
