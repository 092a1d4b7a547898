"""Whose turn it is while workers are busy: repairs first, and then each project in turn."""

from typing import Any

from temporalio import workflow
from temporalio.common import Priority
from temporalio.worker import (
    ExecuteWorkflowInput,
    StartActivityInput,
    StartChildWorkflowInput,
    WorkflowInboundInterceptor,
    WorkflowOutboundInterceptor,
)

from boatyard.model.access import DEFAULT_PROJECT
from boatyard.model.requests import REQUESTS, Kind

URGENT, WATCHING, ROUTINE = 1, 2, 3
URGENT_KINDS = frozenset({Kind.REMEDIATE, Kind.RESTORE, Kind.RECOVER, Kind.ROLLBACK})
LONGEST_KEY = 64


def priority_of(name: str, argument: object) -> Priority:
    """By a workflow's name, and its argument as a model or as JSON. A node's inherits."""

    def field(key: str) -> object:
        return argument.get(key) if isinstance(argument, dict) else getattr(argument, key, None)

    if name == "sweep" and field("chore") == "health":
        # It is what finds the need for a repair.
        return Priority(WATCHING)
    if name not in REQUESTS and name != "rollout":
        return Priority.default
    # From Temporal, the project may be any text, and a key that is too long stalls the workflow.
    project = str(field("project") or DEFAULT_PROJECT).encode("ascii", "replace")[:LONGEST_KEY]
    return Priority(URGENT if name in URGENT_KINDS else ROUTINE, project.decode())


class Ranked(WorkflowInboundInterceptor):
    """Ranks the steps from inside, since a workflow started from Temporal has no rank."""

    def init(self, outbound: WorkflowOutboundInterceptor) -> None:
        self._steps = _RankedSteps(outbound)
        super().init(self._steps)

    async def execute_workflow(self, input: ExecuteWorkflowInput) -> Any:  # noqa: A002
        argument = next(iter(input.args), None)
        self._steps.priority = priority_of(workflow.info().workflow_type, argument)
        return await super().execute_workflow(input)


class _RankedSteps(WorkflowOutboundInterceptor):
    priority = Priority.default

    def start_activity(self, input: StartActivityInput) -> workflow.ActivityHandle[Any]:  # noqa: A002
        input.priority = self.priority
        return super().start_activity(input)

    async def start_child_workflow(
        self,
        input: StartChildWorkflowInput,  # noqa: A002
    ) -> workflow.ChildWorkflowHandle[Any, Any]:
        own = priority_of(input.workflow, input.args[0])
        input.priority = self.priority if own == Priority.default else own
        return await super().start_child_workflow(input)
