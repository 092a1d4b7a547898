"""Workflows that were started by this or an earlier version must go on under today's code."""

import gzip
import json

import pytest
from temporalio import workflow
from temporalio.api.enums.v1 import EventType
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer

from boatyard.workflows.catalogue import WORKFLOWS, sandbox
from tests.workflows.record_histories import HISTORIES

STORED = sorted(HISTORIES.glob("*/*.json.gz"))
BY_NAME = {workflow._Definition.must_from_class(each).name: each for each in WORKFLOWS}


def read(path):
    stored = json.loads(gzip.decompress(path.read_bytes()))
    return WorkflowHistory.from_json(stored.pop("workflowId"), stored)


def replay(history, **how):
    """With its own workflow alone, since each that a Replayer is given is first imported afresh."""
    own = BY_NAME[history.events[0].workflow_execution_started_event_attributes.workflow_type.name]
    replayer = Replayer(
        workflows=[own], data_converter=pydantic_data_converter, workflow_runner=sandbox()
    )
    return replayer.replay_workflow(history, **how)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
async def test_a_stored_history_replays(path):
    result = await replay(read(path), raise_on_replay_failure=False)
    assert result.replay_failure is None


def test_every_workflow_has_a_stored_history():
    assert BY_NAME.keys() == {path.name.partition(".")[0] for path in STORED}


def test_some_stored_histories_end_while_paused():
    def is_paused(history):
        *_, last = (EventType.Name(event.event_type) for event in history.events)
        heard = [e.workflow_execution_signaled_event_attributes.signal_name for e in history.events]
        steered = [name for name in heard if name in ("pause", "resume")]
        return steered[-1:] == ["pause"] and "WORKFLOW_EXECUTION" not in last

    paused = {path.name.partition(".")[0] for path in STORED if is_paused(read(path))}
    assert paused >= {"upgrade", "roll", "scale", "rollout"}


async def test_replay_notices_a_history_that_the_code_would_not_make():
    history = read(next(path for path in STORED if path.name.startswith("drain.")))
    scheduled = [event.activity_task_scheduled_event_attributes for event in history.events]
    next(
        each for each in scheduled if each.activity_type.name == "cordon-nodes"
    ).activity_type.name = "x"
    with pytest.raises(workflow.NondeterminismError):
        await replay(history)
