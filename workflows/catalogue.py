"""Every workflow, and the sandbox that they are tested in."""

from typing import Any

from temporalio.worker import ExecuteWorkflowInput, WorkflowInboundInterceptor
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from boatyard.workflows import upkeep
from boatyard.workflows.addons import SyncAddonsWorkflow
from boatyard.workflows.apply import ApplyWorkflow
from boatyard.workflows.autoscale import AutoscaleWorkflow
from boatyard.workflows.calls import failure
from boatyard.workflows.cloud import VacateNodeWorkflow
from boatyard.workflows.create import CreateWorkflow
from boatyard.workflows.delete import DeleteWorkflow
from boatyard.workflows.drain import DrainNodeWorkflow, DrainWorkflow, UncordonWorkflow
from boatyard.workflows.drift import ResolveDriftWorkflow
from boatyard.workflows.in_place import (
    PatchNodeWorkflow,
    ReconfigureNodeWorkflow,
    UpgradeNodeWorkflow,
)
from boatyard.workflows.membership import AddNodeWorkflow, RemoveNodeWorkflow
from boatyard.workflows.notify import NotifyWorkflow
from boatyard.workflows.power import PowerWorkflow
from boatyard.workflows.recover import RecoverWorkflow
from boatyard.workflows.remediate import RemediateWorkflow
from boatyard.workflows.remove_machine import RemoveMachineWorkflow
from boatyard.workflows.repair import RepairNodeWorkflow
from boatyard.workflows.restore import RestoreWorkflow
from boatyard.workflows.roll import RollWorkflow
from boatyard.workflows.rollback import RollbackWorkflow
from boatyard.workflows.rollouts import RolloutWorkflow
from boatyard.workflows.scale import ScaleWorkflow
from boatyard.workflows.settle import SettleWorkflow
from boatyard.workflows.snapshot import SnapshotWorkflow, VerifySnapshotWorkflow
from boatyard.workflows.sweep import SweepWorkflow
from boatyard.workflows.upgrade import UpgradeWorkflow

WORKFLOWS: list[type] = [
    AddNodeWorkflow,
    ApplyWorkflow,
    AutoscaleWorkflow,
    CreateWorkflow,
    DeleteWorkflow,
    DrainNodeWorkflow,
    DrainWorkflow,
    NotifyWorkflow,
    PatchNodeWorkflow,
    PowerWorkflow,
    ReconfigureNodeWorkflow,
    RecoverWorkflow,
    RemediateWorkflow,
    RemoveMachineWorkflow,
    RemoveNodeWorkflow,
    RepairNodeWorkflow,
    ResolveDriftWorkflow,
    RestoreWorkflow,
    RollWorkflow,
    RollbackWorkflow,
    RolloutWorkflow,
    ScaleWorkflow,
    SettleWorkflow,
    SnapshotWorkflow,
    SweepWorkflow,
    SyncAddonsWorkflow,
    UncordonWorkflow,
    UpgradeNodeWorkflow,
    UpgradeWorkflow,
    VacateNodeWorkflow,
    VerifySnapshotWorkflow,
    *upkeep.WORKFLOWS,
]


def sandbox() -> SandboxedWorkflowRunner:
    """For replaying stored histories, where it catches a clock, a file or chance in workflow code.

    Workers do without: it imports the workflow modules afresh for each run, and keeps each copy.
    """
    shared = ("boatyard.activities", "boatyard.errors", "boatyard.model", "boatyard.spec")
    return SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules(*shared))


class OneArgument(WorkflowInboundInterceptor):
    """Without this, a workflow started with no input would show as running for ever."""

    async def execute_workflow(self, input: ExecuteWorkflowInput) -> Any:  # noqa: A002
        if len(input.args) != 1:
            raise failure('Give one JSON object as input, such as {"cluster": "demo"}.', "BadInput")
        return await super().execute_workflow(input)
