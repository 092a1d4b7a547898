"""The service's hold on the store and on Temporal."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from boatyard.activities.abandoned import close_abandoned
from boatyard.errors import Passing
from boatyard.model.plan import Gate
from boatyard.model.records import ClusterRecord, OperationRecord
from boatyard.model.sites import AWAITS_SITE
from boatyard.model.views import OperationView
from boatyard.runtime.installation import Installation
from boatyard.store import Store
from boatyard.worker.connection import task_queue, workflow_url
from boatyard.workflows import display

START_WITHIN = timedelta(seconds=20)
NO_WORKER = "No worker is running. Start one with `boatyard up`, or with `boatyard worker`."


@dataclass(frozen=True)
class Service:
    boatyard: Installation
    temporal: Client

    @property
    def store(self) -> Store:
        return self.boatyard.store

    async def open_operations(self, cluster_uid: str) -> tuple[list[OperationRecord], str | None]:
        """Those that Temporal agrees are open, and why they are stalled if they are."""
        recorded = await self.store.operations.open(cluster_uid)
        if not recorded:
            return [], None
        try:
            await close_abandoned(self.temporal, self.store, recorded)
        except Passing as error:
            return recorded, str(error)
        stalled = None if await self.boatyard.has_worker() else NO_WORKER
        return await self.store.operations.open(cluster_uid), stalled

    async def start_workflow(
        self, name: str, argument: object, workflow_id: str, uid: str, title: str, details: str
    ) -> None:
        """Or Passing. Two servers may both do it, for one request that was sent twice."""
        with temporal_errors():
            try:
                await self.temporal.start_workflow(
                    name,
                    argument,
                    id=workflow_id,
                    task_queue=task_queue(),
                    memo={"uid": uid},
                    static_summary=display.summary(display.plain(title)),
                    static_details=details,
                    rpc_timeout=START_WITHIN,
                )
            except WorkflowAlreadyStartedError as error:
                handle = self.temporal.get_workflow_handle(workflow_id, run_id=error.run_id)
                running = await handle.describe(rpc_timeout=START_WITHIN)
                if await running.memo_value("uid", None) != uid:
                    raise Passing(str(error)) from None

    async def view(
        self, cluster: ClusterRecord, operation: OperationRecord, stalled: str | None = None
    ) -> OperationView:
        progress, outcome, waiting_for = operation.progress, operation.outcome, None
        if operation.state.closed:
            stalled = None
        else:
            notes = "; ".join((await self.store.leases.notes(operation.uid))[:3])
            retrying = operation.trouble and f"another try. {operation.trouble}"
            if operation.trouble and operation.trouble.startswith(AWAITS_SITE):
                notes = operation.trouble
            waiting_for = stalled or notes or retrying or progress.waiting_for
        workflow_id, gates = operation.workflow_id, await self._gates(operation)
        return OperationView(
            id=operation.uid,
            cluster=cluster.name,
            project=cluster.project,
            kind=operation.kind,
            title=operation.title,
            state=operation.state,
            workflow_id=workflow_id,
            url=workflow_url(self.temporal, workflow_id) if workflow_id else None,
            waiting_for=waiting_for,
            stalled=stalled,
            stage=progress.stage,
            gate=gates[0] if gates else None,
            gates=gates,
            pause_requested=progress.pause_requested,
            nodes=progress.nodes,
            ignored_signals=progress.ignored_signals,
            message=outcome.message if outcome else None,
            error=operation.error,
            snapshot=outcome.snapshot if outcome else None,
            actor=operation.actor,
            reason=operation.reason,
            ticket=operation.ticket,
            started_at=operation.started_at,
            ended_at=operation.ended_at,
        )

    async def _gates(self, operation: OperationRecord) -> list[Gate]:
        """With the approvals that are recorded, which the workflow may not have counted yet."""
        gates = [] if operation.state.closed else operation.progress.gates
        if not any(gate.approvals for gate in gates):
            return gates
        tallies = {each.id: each.tally for each in await self.store.approvals.gates(operation.uid)}
        return [gate.model_copy(update={"approvals": tallies.get(gate.id)}) for gate in gates]


def current_of(
    cluster: ClusterRecord, open_ones: Sequence[OperationRecord]
) -> OperationRecord | None:
    return min(open_ones, key=lambda each: (each.uid != cluster.holder, each.number), default=None)


@contextlib.contextmanager
def temporal_errors() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise Passing(f"Temporal did not take the request: {error.message}. Try again.") from None
