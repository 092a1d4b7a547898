"""Delete a cluster. An imported one is only forgotten, and snapshots always stay."""

from temporalio import workflow

from boatyard.activities.clusters import forget_cluster, tear_down
from boatyard.errors import listing
from boatyard.model.progress import Outcome
from boatyard.model.requests import DeleteRequest
from boatyard.workflows.calls import TRANSFER, call
from boatyard.workflows.operation import UNDECODABLE, Operation


@workflow.defn(name="delete", failure_exception_types=UNDECODABLE)
class DeleteWorkflow(Operation):
    @workflow.run
    async def run(self, request: DeleteRequest) -> Outcome:
        async with self.conducting(request):
            await self.take_cluster_from_others()
            return await self.past_no_return(self._delete(request.cluster))

    async def _delete(self, name: str) -> Outcome:
        self.report.stage(title := "Remove all that Boatyard made for the cluster")
        destroyed = await call(tear_down, self.task, title, TRANSFER)
        places = await call(forget_cluster, self.task, "Forget the cluster and its secrets")
        kept = f" Its snapshots stay in {listing(places)}." if places else ""
        fate = "is deleted" if destroyed else "is forgotten, and keeps running"
        return self.succeed(f"Cluster {name} {fate}.{kept}")
