"""The worker: runs workflows and activities until it is told to stop."""

import asyncio
import gc
import logging
from datetime import timedelta
from functools import partial

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import (
    ActivityInboundInterceptor,
    FixedSizeSlotSupplier,
    Interceptor,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerTuner,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
)

from boatyard.activities import line
from boatyard.activities.catalogue import ACTIVITIES
from boatyard.activities.deliveries import keep_dispatching
from boatyard.activities.failures import ActivityBoundary
from boatyard.activities.state_watch import watch_for_successor
from boatyard.activities.sweeps import Schedules
from boatyard.concurrency import alongside
from boatyard.errors import Refused, listing
from boatyard.home import Home
from boatyard.runtime.installation import Installation
from boatyard.runtime.own_state.backing_up import refuse_if_succeeded
from boatyard.telemetry.monitor import Monitor
from boatyard.worker.connection import connect, task_queue
from boatyard.worker.observing import Observer
from boatyard.worker.settings import stop_grace, worker_slots
from boatyard.worker.slots import Slots
from boatyard.worker.start_up import allow_many_files, check_settings
from boatyard.worker.stopping import stop_on_signal, stopping_on_error
from boatyard.worker.vitals import Vitals, require_store_and_temporal
from boatyard.workflows.calls import IN_LINE
from boatyard.workflows.catalogue import WORKFLOWS, OneArgument
from boatyard.workflows.display import SEARCH_ATTRIBUTES
from boatyard.workflows.priorities import Ranked

USUAL_SLOTS = FixedSizeSlotSupplier(100)
# As Temporal Cloud answers any call of the operator service.
BARRED = (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.UNIMPLEMENTED)
log = logging.getLogger(__name__)


class Boundaries(Interceptor):
    def __init__(self, boatyard: Installation) -> None:
        self._boatyard = boatyard

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:  # noqa: A002
        return ActivityBoundary(next, self._boatyard)

    def workflow_interceptor_class(
        self,
        input: WorkflowInterceptorClassInput,  # noqa: A002
    ) -> type[WorkflowInboundInterceptor]:
        return OneArgument


class Ranks(Interceptor):
    def workflow_interceptor_class(
        self,
        input: WorkflowInterceptorClassInput,  # noqa: A002
    ) -> type[WorkflowInboundInterceptor]:
        return Ranked


async def run_worker(home: Home, monitor: Monitor) -> None:
    check_settings()
    allow_many_files()
    grace, slots = stop_grace(), Slots(worker_slots())
    vitals = Vitals(monitor, slots.free)
    boatyard = await Installation.open(home)
    await refuse_if_succeeded(boatyard.store)
    client = await connect(boatyard.store)
    await register_search_attributes(client)
    stop = stop_on_signal(grace)
    interceptors = [Observer(boatyard.store), Boundaries(boatyard), Ranks()]
    worker = Worker(
        client,
        task_queue=task_queue(),
        workflows=WORKFLOWS,
        activities=ACTIVITIES,
        workflow_runner=UnsandboxedWorkflowRunner(),
        interceptors=interceptors,
        tuner=WorkerTuner.create_composite(
            activity_supplier=slots,
            workflow_supplier=USUAL_SLOTS,
            local_activity_supplier=USUAL_SLOTS,
            nexus_supplier=USUAL_SLOTS,
        ),
        # Cancellation reaches an activity only by its heartbeat.
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        graceful_shutdown_timeout=grace,
    )
    usher = Worker(
        client,
        task_queue=task_queue() + IN_LINE.queue_suffix,
        activities=[line.take_lease_in_turn],
        interceptors=interceptors,
        max_concurrent_activities=line.AT_THE_HEAD,
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        graceful_shutdown_timeout=grace,
    )
    # All that is loaded by now lives until exit, and a full collection would pause to walk it.
    gc.freeze()
    # Listed until its last step has ended, so that no key is rotated from under that step.
    async with boatyard.present_as("worker"), worker, usher:
        log.info("The worker is polling task queue %s", task_queue())
        ready = partial(require_store_and_temporal, boatyard, client)
        with monitor.serving(ready, vitals.require_polling), stopping_on_error(grace):
            await alongside(
                stop.wait(),
                Schedules(boatyard, client, task_queue()).keep(),
                watch_for_successor(boatyard.store),
                keep_dispatching(boatyard.store, client, task_queue()),
            )
        # Together, since they share the time that a stop is given.
        await asyncio.gather(worker.shutdown(), usher.shutdown())
    # Collecting the workflows that are still open would run their `finally` blocks, to no purpose.
    gc.freeze()


async def register_search_attributes(client: Client) -> None:
    """A workflow that sets an unregistered attribute would be stuck."""
    names = [key.name for key in SEARCH_ATTRIBUTES]
    request = AddSearchAttributesRequest(
        namespace=client.namespace,
        search_attributes=dict.fromkeys(names, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD),
    )
    query = " AND ".join(f"{name} IS NULL" for name in names)
    if await _accepts(client, query):
        return
    cause, looks = "they did not appear", 15
    try:
        await client.operator_service.add_search_attributes(request)
    except RPCError as error:
        cause, looks = error.message.rstrip("."), 0 if error.status in BARRED else looks
    # Another worker may have added them, and the server takes a moment to notice.
    for _ in range(looks):
        if await _accepts(client, query):
            return
        await asyncio.sleep(1)
    flags = " ".join(f"--search-attribute {name}=Keyword" for name in names)
    raise Refused(
        f"The Temporal namespace {client.namespace} needs the Keyword search attributes "
        f"{listing(names)}, and adding them failed: {cause}. Have its administrator add them. "
        f"On Temporal Cloud: tcld namespace search-attributes add --namespace {client.namespace} "
        f"{flags}"
    )


async def _accepts(client: Client, query: str) -> bool:
    try:
        await client.count_workflows(query)
    except RPCError as error:
        if error.status is RPCStatusCode.INVALID_ARGUMENT:
            return False
        raise Refused(f"Temporal refuses namespace {client.namespace}: {error.message}") from None
    return True
