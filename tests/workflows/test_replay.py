"""Workflows that were started by this or an earlier version must go on under today's code."""

import gzip
import json

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer

from boatyard.workflows.catalogue import WORKFLOWS, sandbox
from tests.workflows.record_histories import HISTORIES

STORED = sorted(HISTORIES.glob("*/*.json.gz"))


def read(path):
    stored = json.loads(gzip.decompress(path.read_bytes()))
    return WorkflowHistory.from_json(stored.pop("workflowId"), stored)


def replayer():
    return Replayer(
        workflows=WORKFLOWS, data_converter=pydantic_data_converter, workflow_runner=sandbox()
    )


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.name}")
async def test_a_stored_history_replays(path):
    result = await replayer().replay_workflow(read(path), raise_on_replay_failure=False)
    assert result.replay_failure is None


def test_every_workflow_has_a_stored_history():
    names = {workflow._Definition.must_from_class(each).name for each in WORKFLOWS}
    assert names == {path.name.partition(".")[0] for path in STORED}


async def test_replay_notices_a_history_that_the_code_would_not_make():
    history = read(next(path for path in STORED if path.name.startswith("drain.")))
    scheduled = [event.activity_task_scheduled_event_attributes for event in history.events]
    next(
        each for each in scheduled if each.activity_type.name == "cordon-nodes"
    ).activity_type.name = "x"
    with pytest.raises(workflow.NondeterminismError):
        await replayer().replay_workflow(history)
