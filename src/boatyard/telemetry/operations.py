"""An operation's start, steps and end, in the log and in the metrics."""

import logging
from collections.abc import Iterable

from prometheus_client import Counter, Histogram

from boatyard.model.progress import Event, State
from boatyard.model.records import OperationRecord
from boatyard.model.requests import REQUESTS

ENDED = Counter("boatyard_operations_ended", "Operations that ended.", ["kind", "outcome"])
DURATION = Histogram(
    "boatyard_operation_duration_seconds",
    "From the request to the end of those that succeeded, with all waits.",
    ["kind"],
    buckets=(10, 30, 60, 180, 600, 1800, 3600, 3 * 3600, 8 * 3600, 24 * 3600),
)
# Prometheus sees no increase in a series that begins at one.
for _kind in REQUESTS:
    DURATION.labels(_kind)
    for _state in State:
        if _state.closed:
            ENDED.labels(_kind, _state)
log = logging.getLogger(__name__)


def tell_start(operation: OperationRecord) -> None:
    fields = {"event": "operation.started", "kind": operation.kind, "actor": operation.actor}
    log.info("Started: %s", operation.title, extra={"fields": fields})


def tell_steps(events: Iterable[Event]) -> None:
    for event in events:
        fields = {"event": "operation.step", "node": event.node}
        log.info("%s", event.message, extra={"fields": fields})


def tell_end(operation: OperationRecord, project: str, cluster: str) -> None:
    """It names all, since the operation may be ended by a request or by another's activity."""
    assert operation.ended_at
    seconds = (operation.ended_at - operation.started_at).total_seconds()
    ENDED.labels(operation.kind, operation.state).inc()
    if operation.state is State.SUCCEEDED:
        DURATION.labels(operation.kind).observe(seconds)
    fields = {
        "project": project,
        "cluster": cluster,
        "workflow_id": operation.workflow_id,
        "event": "operation.ended",
        "kind": operation.kind,
        "outcome": operation.state,
        "seconds": round(seconds, 3),
    }
    level = logging.ERROR if operation.state is State.FAILED else logging.INFO
    said = operation.outcome.message if operation.outcome else ""
    log.log(level, "%s %s. %s", operation.title, operation.state, said, extra={"fields": fields})
