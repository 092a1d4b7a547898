import dataclasses
import importlib
from types import SimpleNamespace

import pytest
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from boatyard.activities.failures import TRIES_OF_A_BUG, ActivityBoundary


async def failure_of(bug, attempt):
    async def execute(_):
        bug()

    environment = ActivityEnvironment()
    environment.info = dataclasses.replace(environment.info, attempt=attempt)
    boundary = ActivityBoundary(SimpleNamespace(execute_activity=execute), None)
    with pytest.raises(ApplicationError) as raised:
        await environment.run(boundary.execute_activity, None)
    return raised.value


@pytest.mark.parametrize(("attempt", "is_final"), [(1, False), (TRIES_OF_A_BUG, True)])
async def test_a_missing_module_is_named_and_soon_given_up_on(attempt, is_final):
    error = await failure_of(lambda: importlib.import_module("not_installed"), attempt)
    assert "No module named 'not_installed'" in error.message
    assert error.non_retryable is is_final


async def test_a_bug_is_placed_but_its_words_stay_out_of_history():
    error = await failure_of(lambda: int("hunter2"), TRIES_OF_A_BUG)
    assert "ValueError at test_bugs.py:" in error.message
    assert "hunter2" not in error.message
    assert error.__cause__ is error.__context__ is None


@pytest.mark.slow
def test_a_bug_in_a_provider_ends_its_operation_and_frees_the_cluster(create):
    cluster = create(workers=1)
    with cluster.world.edit() as state:
        state["calls"] = None
    said = cluster.run("uncordon", cluster.worker(1), status=1).text
    assert "TypeError at memory_journal.py" in said
    with cluster.world.edit() as state:
        state["calls"] = []
    cluster.run("uncordon", cluster.worker(1))
