"""Drain nodes through the eviction API, and uncordon one again."""

import asyncio

from temporalio import workflow

from boatyard.activities.checks import check_nodes
from boatyard.activities.cordons import (
    cordon_nodes,
    drain_node,
    hand_over_cordon,
    select_nodes,
    uncordon_node,
)
from boatyard.errors import listing
from boatyard.model.progress import NodeProgress, Outcome
from boatyard.model.requests import DrainRequest, UncordonRequest
from boatyard.model.tasks import NodesTask, NodeTask
from boatyard.spec.hooks import When
from boatyard.workflows.calls import all_of, call
from boatyard.workflows.node import NodeWorkflow
from boatyard.workflows.operation import UNDECODABLE, Operation

DRAINED_AT_ONCE = 20


@workflow.defn(name="drain", failure_exception_types=UNDECODABLE)
class DrainWorkflow(Operation):
    @workflow.run
    async def run(self, request: DrainRequest) -> Outcome:
        async with self.conducting(request):
            await self.take_cluster()
            nodes = list(dict.fromkeys(request.nodes))
            nodes = nodes or await call(select_nodes, self.task, f"Select {request.selector}")
            batch, names = NodesTask(ticket=self.ticket, nodes=nodes), listing(nodes, 3)
            for line in await call(check_nodes, batch, f"Check that {names} can be drained"):
                self.report.tell(line)
            await self.before_changes()
            self.report.stage(f"Cordon {names}")
            # All of them first, so that no pod moves to a node that is about to be drained.
            await call(cordon_nodes, batch, f"Cordon {names}")
            await (self._drain_several(nodes) if nodes[1:] else self._drain(nodes[0]))
            await self.past_no_return(
                call(hand_over_cordon, batch, "Leave the cordons to the user")
            )
            return self.succeed(_farewell(request.cluster, nodes))

    async def _drain(self, name: str) -> None:
        await self.run_hooks(When.BEFORE_DRAIN, name)
        task = NodeTask(ticket=self.ticket, node=name)
        await self.wait_out(drain_node, task, f"Evict the pods of {name}")
        await self.run_hooks(When.AFTER_DRAIN, name)

    async def _drain_several(self, nodes: list[str]) -> None:
        """A node that waits holds up no other. After a failure, no more are begun."""
        waiting = nodes[::-1]

        async def take_nodes() -> None:
            try:
                while waiting:
                    name = waiting.pop()
                    task, path = NodeTask(ticket=self.ticket, node=name), ["drain", name]
                    await self.run_node(DrainNodeWorkflow.NAME, task, path, f"Drain {name}")
            finally:
                waiting.clear()

        self.report.stage(f"Evict the pods of {listing(nodes, 3)}")
        await all_of([asyncio.ensure_future(take_nodes()) for _ in nodes[:DRAINED_AT_ONCE]])


def _farewell(cluster: str, nodes: list[str]) -> str:
    if nodes[1:]:
        return (
            f"{listing(nodes)} are drained. Each stays cordoned and out of load balancers until "
            f"`boatyard uncordon {cluster} NODE`."
        )
    return (
        f"{nodes[0]} is drained, and stays cordoned and out of load balancers until "
        f"`boatyard uncordon {cluster} {nodes[0]}`."
    )


@workflow.defn(name="drain-node", failure_exception_types=UNDECODABLE)
class DrainNodeWorkflow(NodeWorkflow):
    NAME = "drain-node"

    @workflow.run
    async def run(self, task: NodeTask) -> NodeProgress:
        self.begin(task)
        await self.run_hooks(When.BEFORE_DRAIN)
        await self.wait("draining", drain_node)
        await self.run_hooks(When.AFTER_DRAIN)
        return await self.finish("drained")


@workflow.defn(name="uncordon", failure_exception_types=UNDECODABLE)
class UncordonWorkflow(Operation):
    @workflow.run
    async def run(self, request: UncordonRequest) -> Outcome:
        async with self.conducting(request):
            await self.take_cluster()
            node = NodeTask(ticket=self.ticket, node=request.node)
            await call(uncordon_node, node, request.title())
            return self.succeed(f"{request.node} takes pods again.")
