"""A private cluster's first agent: a temporary node carries the work until it has its own."""

from temporalio.exceptions import FailureError

from boatyard.activities.sites import install_agent, remove_bootstrap_node, start_bootstrap_node
from boatyard.model.progress import Ticket
from boatyard.model.tasks import Task
from boatyard.workflows.calls import describe, failure
from boatyard.workflows.operation import Operation

NODE_STANDS = "bootstrap node"


async def start_node(operation: Operation) -> None:
    if NODE_STANDS in operation.stages_done:
        raise failure("The agent of the bootstrap node was revoked. Apply again.", "Refused")
    operation.stages_done.append(NODE_STANDS)
    await operation.wait_out(start_bootstrap_node, operation.task, "Start the bootstrap node")


async def hand_over(operation: Operation) -> None:
    if NODE_STANDS in operation.stages_done:
        await operation.wait_out(install_agent, operation.task, "Install the agent in the cluster")
        await _remove_node(operation)


async def give_up(operation: Operation) -> list[str]:
    """After a failure or a cancel. Returns what people must be told."""
    try:
        if NODE_STANDS in operation.stages_done:
            await _remove_node(operation)
    except FailureError as error:
        return [f"The bootstrap node may still run, until the next operation. {describe(error)[0]}"]
    return []


async def _remove_node(operation: Operation) -> None:
    unleased = Task(ticket=Ticket(operation=operation.ticket.operation))
    await operation.wait_out(remove_bootstrap_node, unleased, "Remove the bootstrap node")
    operation.stages_done.remove(NODE_STANDS)
