"""Temporal's history of an operation, with its payloads opened so that they can be redacted."""

import base64
import json
from collections import deque
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client, WorkflowHistory
from temporalio.service import RPCError, RPCStatusCode

from boatyard.errors import NotFound, Passing

MOST_EVENTS, MOST_CHILDREN = 1000, 5
ANSWER_WITHIN = timedelta(seconds=5)


async def histories(client: Client, workflow_id: str) -> AsyncIterator[dict[str, Any]]:
    """The end of the last run, and then of those children that did not complete."""
    last, unfinished = await _last_events(client, workflow_id)
    yield await _readable(client, workflow_id, last)
    for child in unfinished[-MOST_CHILDREN:]:
        yield await _readable(client, child, (await _last_events(client, child))[0])


async def _last_events(client: Client, workflow_id: str) -> tuple[list[HistoryEvent], list[str]]:
    last, children = deque[HistoryEvent](maxlen=MOST_EVENTS), dict[str, None]()
    events = client.get_workflow_handle(workflow_id).fetch_history_events(rpc_timeout=ANSWER_WITHIN)
    try:
        async for event in events:
            last.append(event)
            started = event.child_workflow_execution_started_event_attributes.workflow_execution
            done = event.child_workflow_execution_completed_event_attributes.workflow_execution
            if started.workflow_id:
                children[started.workflow_id] = None
            children.pop(done.workflow_id, None)
    except RPCError as error:
        if error.status is RPCStatusCode.NOT_FOUND:
            raise NotFound(f"Temporal has no workflow {workflow_id}, or no longer.") from None
        raise Passing(f"Temporal does not answer: {error.message}") from None
    return list(last), list(children)


async def _readable(client: Client, workflow_id: str, events: list[HistoryEvent]) -> dict[str, Any]:
    history = WorkflowHistory(workflow_id, events).to_json_dict()
    skipped = events[0].event_id - 1 if events else 0
    return {"workflowId": workflow_id, "eventsLeftOut": skipped, **await _opened(client, history)}


async def _opened(client: Client, node: Any) -> Any:
    if isinstance(node, list):
        return [await _opened(client, inner) for inner in node]
    if not isinstance(node, dict):
        return node
    if "encoding" not in node.get("metadata", ()):
        return {key: await _opened(client, inner) for key, inner in node.items()}
    metadata = {key: base64.b64decode(value) for key, value in node["metadata"].items()}
    payload = Payload(metadata=metadata, data=base64.b64decode(node.get("data", "")))
    try:
        if codec := client.data_converter.payload_codec:
            [payload] = await codec.decode([payload])
        return json.loads(payload.data) if payload.data else None
    except Exception:
        # Whatever the codec raises. What cannot be read cannot be redacted.
        return "[left out: not readable]"
