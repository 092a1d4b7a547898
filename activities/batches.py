"""The steps on either side of a node's change. Each is one activity, as every node pays for it."""

from temporalio import activity

from boatyard.activities.cordons import check_drain, cordon_nodes, lift_our_cordon
from boatyard.activities.nodes import await_node, mark_nodes, stage_nodes
from boatyard.model.tasks import NodesTask, NodeTask, StepTask, Waiting


@activity.defn(name="prepare-batch")
async def prepare_batch(task: StepTask) -> None:
    if task.step.version:
        # Again, since a node may have joined meanwhile, or have thrown its unused images away.
        await stage_nodes(task)
    batch = NodesTask(ticket=task.ticket, nodes=task.step.nodes)
    await check_drain(batch)
    # The whole batch first, so that no pod moves to a node that is about to be drained.
    await cordon_nodes(batch)


@activity.defn(name="admit-node")
async def admit_node(task: NodeTask) -> Waiting | None:
    """Wait until a new one is healthy, and then give it its pool's labels and taints."""
    if waiting := await await_node(task):
        return waiting
    await mark_nodes(NodesTask(ticket=task.ticket, nodes=[task.node]))
    return None


@activity.defn(name="return-node")
async def return_node(task: NodeTask) -> Waiting | None:
    """Wait until it is healthy, and then let it take pods again."""
    if waiting := await await_node(task):
        return waiting
    await lift_our_cordon(task)
    return None
