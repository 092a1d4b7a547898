"""What Temporal's SDK tells of itself: its log, its metrics, and whether the worker still polls."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import cast

from prometheus_client import Counter, Gauge, Histogram
from temporalio.client import Client
from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    MetricBuffer,
    MetricBufferDurationFormat,
    Runtime,
    TelemetryConfig,
)
from temporalio.service import RPCError

from boatyard.errors import Passing
from boatyard.runtime.installation import Installation
from boatyard.telemetry.monitor import Monitor
from boatyard.worker.connection import check, task_queue
from boatyard.workflows.calls import IN_LINE

# A poll ends within 70 seconds, and one that fails is tried again within 10.
SILENT_SECONDS = 180
ANSWER_SECONDS = 2
MOST_UPDATES = 100_000
LATENCIES = (0.01, 0.05, 0.1, 0.5, 1, 5, 15, 60, 300)
# By the SDK's name: the kind, the labels that are kept, and the meaning.
KEPT: dict[str, tuple[type[Counter | Gauge | Histogram], tuple[str, ...], str]] = {
    "activity_schedule_to_start_latency": (Histogram, (), "How long activities waited."),
    "workflow_task_schedule_to_start_latency": (Histogram, (), "How long workflow tasks waited."),
    "workflow_task_execution_latency": (Histogram, (), "How long workflow tasks took."),
    "workflow_task_execution_failed": (Counter, (), "Workflow tasks that failed."),
    "worker_task_slots_available": (Gauge, ("worker_type",), "Free slots."),
    "worker_task_slots_used": (Gauge, ("worker_type",), "Slots in use."),
    "num_pollers": (Gauge, ("poller_type",), "Polls under way."),
    "sticky_cache_size": (Gauge, (), "Workflows kept in memory."),
    "request_failure": (Counter, ("operation", "status_code"), "Calls to Temporal that failed."),
}
POLLS = Counter("boatyard_worker_polls", "Polls for workflow tasks, on which /healthz rests.")


class Vitals:
    """Made before the first connection to Temporal, which takes the runtime that it sets up."""

    def __init__(self, monitor: Monitor, free_slots: Callable[[], int] | None = None) -> None:
        self._buffer = MetricBuffer(MOST_UPDATES, MetricBufferDurationFormat.SECONDS)
        self._polled_at: float | None = None
        forwarding = LogForwardingConfig(logging.getLogger("temporalio"), False, False)
        telemetry = TelemetryConfig(
            logging=LoggingConfig(LoggingConfig.default.filter, forwarding),
            metrics=self._buffer if monitor.is_served else None,
        )
        Runtime.set_default(Runtime(telemetry=telemetry), error_if_already_set=False)
        if monitor.is_served:
            self._metrics = {f"temporal_{name}": _metric(name) for name in KEPT}
            monitor.chores.append(self._take_updates)
            monitor.start_pulse()
        if monitor.is_served and free_slots:
            # The SDK cannot count the slots of a supplier that is not its own.
            free = cast(Gauge, self._metrics["temporal_worker_task_slots_available"])
            free.labels("ActivityWorker").set_function(free_slots)

    def require_polling(self) -> None:
        """A poll that fails counts, since a restart would not bring Temporal back."""
        self._polled_at = self._polled_at or time.monotonic()
        if (silence := time.monotonic() - self._polled_at) > SILENT_SECONDS:
            raise Passing(f"The worker has not polled Temporal for {silence:.0f}s. Restart it.")

    def _take_updates(self) -> None:
        line = task_queue() + IN_LINE.queue_suffix
        for update in self._buffer.retrieve_updates():
            name, attributes = update.metric.name, update.attributes
            is_of_line = attributes.get("task_queue") == line
            if name.startswith("temporal_long_request"):
                # Not for activities, which it rightly stops asking for while its slots are full.
                if attributes.get("operation") == "PollWorkflowTaskQueue":
                    self._polled_at = time.monotonic()
                    POLLS.inc(name == "temporal_long_request")
            # Creates wait in their line by design, which must not read as a want of workers.
            elif not is_of_line and (metric := self._metrics.get(name)):
                if labels := KEPT[name.removeprefix("temporal_")][1]:
                    metric = metric.labels(*(attributes.get(label, "") for label in labels))
                if isinstance(metric, Histogram):
                    metric.observe(update.value)
                elif isinstance(metric, Gauge):
                    metric.set(update.value)
                else:
                    metric.inc(update.value)


def _metric(name: str) -> Counter | Gauge | Histogram:
    kind, labels, meaning = KEPT[name]
    if kind is Histogram:
        return Histogram(f"temporal_{name}_seconds", meaning, labels, buckets=LATENCIES)
    return kind(f"temporal_{name}", meaning, labels)


async def require_store(boatyard: Installation) -> None:
    """Its errors name no address, since anyone may ask."""
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await boatyard.store.processes.running()
    except (Passing, TimeoutError):
        raise Passing("The database does not answer. Check that it is running.") from None


async def require_store_and_temporal(boatyard: Installation, client: Client) -> None:
    await require_store(boatyard)
    try:
        await check(client, timedelta(seconds=ANSWER_SECONDS))
    except RPCError:
        raise Passing("Temporal does not answer. Check that it is running.") from None
