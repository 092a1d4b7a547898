"""What operations cost Temporal, and the line in which many creates wait."""

import ast
import asyncio
import sys
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from temporalio.client import Client
from temporalio.testing import ActivityEnvironment

from boatyard import workflows
from boatyard.activities import line
from boatyard.activities.work import installation
from tests.scale.fleet import crowded

# These may come any number of times, as on a slow machine.
WAITS = ("admit-node", "drain-node", "return-node", "take-lease")


async def activities_of(yard, prefix):
    """Of a workflow and its children, as (name, task queue), with each wait's slices as one."""
    client, found = await Client.connect(yard.temporal_address), []

    async def read(workflow_id):
        async for event in client.get_workflow_handle(workflow_id).fetch_history_events():
            if event.HasField("activity_task_scheduled_event_attributes"):
                facts = event.activity_task_scheduled_event_attributes
                one = (facts.activity_type.name, facts.task_queue.name)
                if not (one[0] in WAITS and found[-1] == one):
                    found.append(one)
            elif event.HasField("child_workflow_execution_started_event_attributes"):
                started = event.child_workflow_execution_started_event_attributes
                await read(started.workflow_execution.workflow_id)

    await read(prefix)
    return found


async def test_the_activities_of_a_create_and_of_each_node_s_upgrade(yard, create):
    cluster = create(workers=0)
    created = await activities_of(yard, cluster.status()["operation"]["workflowId"])
    assert len(created) == 12
    assert {queue for _, queue in created} == {"boatyard"}

    cluster = create(workers=2)
    upgrade = yard.wait(cluster.start("upgrade", "--to", "1.33.2"), "succeeded")
    names = [name for name, _ in await activities_of(yard, upgrade["workflowId"])]
    *_, before_last, last = (at for at, name in enumerate(names) if name == "prepare-batch")
    per_node = ["prepare-batch", "drain-node", "converge-node", "return-node", "plan-next-step"]
    assert names[before_last:last] == per_node


async def test_a_create_among_many_waits_in_the_line(yard, create):
    async with crowded(yard, create(workers=0).name):
        cluster = create(workers=0)
    created = await activities_of(yard, cluster.status()["operation"]["workflowId"])
    assert created[1] == ("take-lease-in-turn", "boatyard-line")
    assert len(created) == 12


@pytest.mark.parametrize(("patience", "left"), [(600, []), (0, [0, -3, 1])])
async def test_the_head_of_the_line_waits_for_room_but_not_for_ever(monkeypatch, patience, left):
    answers = [0, -3, 1]

    async def room():
        return answers.pop(0)

    async def take_lease(task):
        return list(answers)

    monkeypatch.setattr(line, "take_lease", take_lease)
    monkeypatch.setattr(line, "POLL_SECONDS", 0)
    monkeypatch.setattr(line, "LONGEST_AT_THE_HEAD", timedelta(seconds=patience))

    async def wait():
        installation.set(SimpleNamespace(store=SimpleNamespace(crowd=SimpleNamespace(room=room))))
        return await ActivityEnvironment().run(line.take_lease_in_turn, None)

    assert await asyncio.create_task(wait()) == left


def test_workflow_code_has_no_clock_chance_or_outside_world_of_its_own():
    """Workers run it with no sandbox, and stored histories do not take every branch."""
    harmless = {"asyncio", "collections", "contextlib", "contextvars", "dataclasses", "datetime"}
    harmless |= {"functools", "itertools", "json", "re", "typing"}
    barred = {"datetime.now", "datetime.today", "date.today", "asyncio.to_thread", "open", "input"}
    for path in Path(workflows.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        modules = [each.module for each in nodes if isinstance(each, ast.ImportFrom)]
        modules += [a.name for each in nodes if isinstance(each, ast.Import) for a in each.names]
        standard = {each.partition(".")[0] for each in modules} & sys.stdlib_module_names
        assert standard <= harmless, path.name
        assert not barred & {ast.unparse(n.func) for n in nodes if isinstance(n, ast.Call)}
        assert not any(isinstance(each, ast.Global) for each in nodes), path.name
