"""Rotate certificates, rotate the key that encrypts Secrets, and defragment etcd."""

from temporalio import workflow

from boatyard.activities import upkeep
from boatyard.activities.backups import save_snapshot
from boatyard.model.plan import Step
from boatyard.model.progress import NodeProgress, Outcome
from boatyard.model.requests.upkeep import (
    DefragmentRequest,
    RotateCertificatesRequest,
    RotateEncryptionKeyRequest,
)
from boatyard.model.tasks import NodeTask, SaveTask, StepTask
from boatyard.model.upkeep import ADMIN, Care
from boatyard.workflows.calls import TRANSFER, call, uninterrupted
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE
from boatyard.workflows.planned import PlannedOperation
from boatyard.workflows.snapshot import verify


class UpkeepOperation(PlannedOperation):
    async def follow_the_plan(self) -> None:
        await self.agree_on_plan()
        while step := await self.next_step():
            assert step.duty
            self.report.stage(str(step))
            await self._take(step, step.duty.care)
            tended = self.course.tended + step.duty.entries(step.nodes)
            self.course = self.course.model_copy(update={"tended": tended})
            self.finished(step)

    async def _take(self, step: Step, care: Care) -> None:
        title = str(step)
        match care:
            case Care.CERTIFICATES | Care.LOAD_KEYS | Care.DEFRAGMENT:
                await self.on_each_node(CHILDREN[care], step)
            case Care.OWN_CERTIFICATES:
                await call(upkeep.rotate_own_certificates, self.task, title)
            case Care.SNAPSHOT:
                order = SaveTask(ticket=self.ticket, occasion="before-key-rotation")
                saved = await call(save_snapshot, order, title, TRANSFER)
                for remark in saved.remarks:
                    self.report.tell(remark)
                await verify(self, saved.name)
            case Care.ADD_KEY | Care.USE_KEY | Care.RETIRE_KEYS | Care.REPLACE_KEY:
                task = StepTask(ticket=self.ticket, step=step)
                await uninterrupted(call(upkeep.advance_keys, task, title, TRANSFER))
            case Care.REWRITE:
                count = await call(upkeep.rewrite_secrets, self.task, title, TRANSFER)
                self.report.tell(f"Secrets rewritten: {count}")
            case Care.COMPACT:
                await call(upkeep.compact_etcd, self.task, title, TRANSFER)
            case Care.LIFT_ALARM:
                await call(upkeep.lift_space_alarm, self.task, title)


@workflow.defn(name="rotate-certificates", failure_exception_types=UNDECODABLE)
class RotateCertificatesWorkflow(UpkeepOperation):
    @workflow.run
    async def run(self, request: RotateCertificatesRequest) -> Outcome:
        async with self.conducting(request):
            await self.follow_the_plan()
            if not self.course.batches:
                return self.succeed(f"No certificate of {request.cluster} was rotated.")
            if ADMIN in request.services or not request.services:
                self.remarks = [*self.remarks, "Older kubeconfigs work until they expire."]
            return self.succeed(f"Cluster {request.cluster} has new certificates.")


@workflow.defn(name="rotate-encryption-key", failure_exception_types=UNDECODABLE)
class RotateEncryptionKeyWorkflow(UpkeepOperation):
    @workflow.run
    async def run(self, request: RotateEncryptionKeyRequest) -> Outcome:
        async with self.conducting(request):
            await self.follow_the_plan()
            return self.succeed(f"Every Secret of {request.cluster} is under a new key.")

    async def undo(self) -> list[str]:
        unfinished = "The rotation is not finished. Run it again, and it goes on from here."
        return [unfinished] if self.course.batches else []


@workflow.defn(name="defragment", failure_exception_types=UNDECODABLE)
class DefragmentWorkflow(UpkeepOperation):
    @workflow.run
    async def run(self, request: DefragmentRequest) -> Outcome:
        async with self.conducting(request):
            await self.follow_the_plan()
            return self.succeed(f"The etcd of {request.cluster} is defragmented.")


@workflow.defn(name="certify-node", failure_exception_types=UNDECODABLE)
class CertifyNodeWorkflow(NodeWorkflow):
    NAME = "certify-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await uninterrupted(self.do("rotating", upkeep.rotate_node_certificates, TRANSFER))
        await self.wait("waiting until healthy", upkeep.await_tended_node)
        return await self.finish("has new certificates")


@workflow.defn(name="rekey-node", failure_exception_types=UNDECODABLE)
class RekeyNodeWorkflow(NodeWorkflow):
    NAME = "rekey-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await uninterrupted(self.do("restarting", upkeep.load_keys, TRANSFER))
        await self.wait("waiting until healthy", upkeep.await_tended_node)
        return await self.finish("has loaded the keys")


@workflow.defn(name="defragment-node", failure_exception_types=UNDECODABLE)
class DefragmentNodeWorkflow(NodeWorkflow):
    NAME = "defragment-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await uninterrupted(self.do("defragmenting", upkeep.defragment_member, TRANSFER))
        return await self.finish("defragmented")


CHILDREN: dict[Care, type[NodeWorkflow]] = {
    Care.CERTIFICATES: CertifyNodeWorkflow,
    Care.LOAD_KEYS: RekeyNodeWorkflow,
    Care.DEFRAGMENT: DefragmentNodeWorkflow,
}
WORKFLOWS: list[type] = [
    RotateCertificatesWorkflow,
    RotateEncryptionKeyWorkflow,
    DefragmentWorkflow,
    *CHILDREN.values(),
]
