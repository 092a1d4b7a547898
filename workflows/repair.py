"""The repair of one machine from a driver: ever stronger remedies, and at last a replacement."""

from collections.abc import Awaitable, Callable

from temporalio import workflow
from temporalio.exceptions import ActivityError

from boatyard.activities.cordons import cordon_nodes, lift_our_cordon
from boatyard.activities.repairs import (
    CalledOff,
    await_recovery,
    is_serving,
    order_replacement,
    reboot_node,
    restart_node,
    save_diagnostics,
    wipe_node,
)
from boatyard.model.progress import NodeProgress
from boatyard.model.tasks import NodesTask, NodeTask
from boatyard.workflows.calls import BOOT, call, describe, is_cancellation, uninterrupted
from boatyard.workflows.membership import join, vacate
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE


@workflow.defn(name="repair-node", failure_exception_types=UNDECODABLE)
class RepairNodeWorkflow(NodeWorkflow):
    NAME = "repair-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        healed = await self._try("restarting", restart_node, self._recover)
        drains = not healed and await self._drain_if_serving(task)
        healed = healed or await self._try("rebooting", reboot_node, self._recover)
        if not healed:
            # Again, since the host may answer only now, and the next rungs leave nothing of it.
            await self.do("saving its diagnostics", save_diagnostics)
            # The reboot may have brought its pods back, though not its health.
            drains = drains or await self._drain_if_serving(task)
        healed = healed or await self._try("resetting", wipe_node, lambda: join(self))
        if healed and drains:
            await call(lift_our_cordon, task, f"{task.node}: uncordoning")
        successor = None if healed else await self.do("looking again", order_replacement)
        return await self.finish(f"to be replaced by {successor}" if successor else "healthy again")

    async def _drain_if_serving(self, task: NodeTask) -> bool:
        if not await call(is_serving, task, f"{task.node}: does it serve pods?"):
            return False
        cordon = NodesTask(ticket=task.ticket, nodes=[task.node])
        await call(cordon_nodes, cordon, f"{task.node}: cordoning")
        await vacate(self)
        return True

    async def _try(
        self,
        step: str,
        remedy: Callable[[NodeTask], Awaitable[bool]],
        then: Callable[[], Awaitable[None]],
    ) -> bool:
        try:
            if not await uninterrupted(self.do(step, remedy, BOOT)):
                await self.show(step=f"{step} does not apply")
                return False
            await then()
        except ActivityError as error:
            if is_cancellation(error) or describe(error)[1] == CalledOff.__name__:
                raise
            await self.show(step=f"not recovered. {describe(error)[0]}")
            return False
        return True

    async def _recover(self) -> None:
        await self.wait("waiting for it to recover", await_recovery)
