"""The gates after a batch, and what follows when one fails."""

from temporalio import workflow
from temporalio.exceptions import FailureError

from boatyard.activities.gates import try_gates
from boatyard.activities.returning import find_own_way_back
from boatyard.model.actions import JobTask
from boatyard.model.gates import Standing, Trial
from boatyard.model.requests import Kind, RollbackRequest
from boatyard.model.turn import TrialTask
from boatyard.spec import Approval, OnFailure
from boatyard.spec.gates import HealthGate
from boatyard.workflows import display
from boatyard.workflows.calls import call, describe, failure, is_cancellation
from boatyard.workflows.jobs import run_job
from boatyard.workflows.operation import Operation

GATE_FAILED = "GateFailed"


async def stand_trial(operation: Operation, trial: Trial) -> Trial:
    """Until every gate has passed, or the operation is to pause or to continue as new."""
    title = f"Check the gates {'again' if trial.passed else f'after: {trial.after}'}"
    if trial.standing == Standing():
        operation.report.stage(title)
    while not (operation.pause_requested or workflow.info().is_continue_as_new_suggested()):
        task = TrialTask(ticket=operation.ticket, trial=trial)
        if (standing := await operation.unless_paused(try_gates, task, title)) is None:
            break
        if standing.repair_waits and operation.holding:
            operation.report.tell("Letting a waiting repair go first")
            await operation.park()
        if standing.job:
            standing = await _run_job(operation, standing.job, standing)
        elif standing.is_clear:
            await operation.show_wait(None)
            return trial.model_copy(update={"passed": True, "standing": Standing()})
        await operation.show_wait(standing.waiting_for)
        trial = trial.model_copy(update={"standing": standing})
        if standing.failure:
            await _on_failure(operation, trial)
    # Nobody watches during a pause, so the gates start afresh after it.
    return trial.model_copy(update={"standing": Standing()}) if operation.pause_requested else trial


async def _run_job(operation: Operation, gate: HealthGate, standing: Standing) -> Standing:
    assert gate.job
    assert gate.timeout
    task = JobTask(
        ticket=operation.ticket,
        name=gate.name,
        key=str(workflow.uuid4()),
        job=gate.job,
        seconds=gate.timeout.total_seconds(),
    )
    try:
        await run_job(task, operation.show_wait)
    except FailureError as error:
        if is_cancellation(error):
            raise
        return standing.failing(gate.name, describe(error)[0])
    return standing.past(gate.name)


async def _on_failure(operation: Operation, trial: Trial) -> None:
    standing = trial.standing
    cause = f"{standing.failure} The last batch was: {trial.after}."
    if standing.on_failure is OnFailure.FAIL:
        raise failure(f"{cause} Mend the cause, and run it again to finish.", GATE_FAILED)
    if standing.on_failure is OnFailure.ROLLBACK:
        if trial.passed:
            # It may be days later, and a rollback would lose all that was written meanwhile.
            cause += " The gate had passed before the stop, so nothing is rolled back."
        elif started := await _start_rollback(operation, cause):
            raise failure(f"{cause} Rolling back as {started}.", GATE_FAILED)
        else:
            cause += " This operation has no way back, so nothing is rolled back."
    operation.report.tell(cause)
    operation.pause_for(f"{cause} `boatyard resume` checks again.")


async def _start_rollback(operation: Operation, cause: str) -> str | None:
    """An operation of its own, which takes the lease once this one has ended."""
    request, me = operation.request, workflow.info().workflow_id
    if request.kind is Kind.ROLLBACK:
        return None
    way = await call(find_own_way_back, operation.task, "See whether a rollback is possible")
    if way is None:
        return None
    rollback = RollbackRequest(
        cluster=request.cluster,
        project=request.project,
        by=f"the gates of {me}"[:1000],
        reason=cause.replace("\0", "")[:1000],
        ticket=request.ticket,
        queue=True,
        approval=Approval.NONE,
        snapshot=way.snapshot or None,
    )
    started = await workflow.start_child_workflow(
        str(Kind.ROLLBACK),
        rollback,
        id=f"{me}/rollback",
        parent_close_policy=workflow.ParentClosePolicy.ABANDON,
        static_summary=display.summary(rollback.title()),
    )
    return started.id
