"""The scale benchmark: its checks can fail, and a mishap does not cost a long run its figures."""

import sys
import tempfile
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from benchmarks.scale import __main__ as command
from benchmarks.scale import creating, idling, stack, upgrading
from benchmarks.scale.stack import NotDone
from boatyard.errors import Passing
from tests.scale.fleet import VERSION, add_built
from tests.support.memory import MemoryCluster


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["scale", *arguments])
    with pytest.raises(SystemExit) as leaving:
        command.main()
    return leaving.value.code


@pytest.fixture
def no_processes(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(stack.Yard, "run", lambda *_: None)
    monkeypatch.setattr(stack, "Stack", lambda *_: None)


@pytest.mark.parametrize("mishap", [NotDone("c7 failed."), Passing("No worker is running.")])
def test_a_row_that_fails_keeps_its_logs_and_the_turns_before_it_and_stops_no_other(
    monkeypatch, no_processes, tmp_path, capsys, mishap
):
    def create_many(_, count):
        if count == 1000:
            raise mishap
        return creating.Burst(first=3, last=42, megabytes=200, spent={})

    monkeypatch.setattr(creating, "create_many", create_many)
    monkeypatch.setattr(upgrading, "measure", lambda f, *_: f.judge("an upgrade", 2, "times", 1))
    assert run(monkeypatch) == "Missed: create and idle, which did not finish; an upgrade."
    (kept,) = tmp_path.iterdir()
    said = capsys.readouterr()
    assert "42.00 s" in said.out
    assert str(mishap) in said.err
    assert str(kept) in said.err


@pytest.mark.parametrize(
    ("large", "missed"),
    [
        ({}, []),
        ({"last": 601}, ["creating 1000 clusters", "time per cluster, 1000 against 100"]),
        ({"last": 521}, ["time per cluster, 1000 against 100"]),
        ({"first": 61}, ["the first of them"]),
        ({"megabytes": 401}, ["the worker at its largest"]),
    ],
)
def test_each_target_for_creates_can_be_missed(monkeypatch, no_processes, large, missed):
    def create_many(_, count):
        usual = {"first": 3, "last": 0.4 * count, "megabytes": 200, "spent": {}}
        return creating.Burst(**usual | (large if count == 1000 else {}))

    monkeypatch.setattr(creating, "create_many", create_many)
    assert run(monkeypatch, "create") == (f"Missed: {'; '.join(missed)}." if missed else 0)


@pytest.mark.parametrize(
    ("seconds", "events", "ending"),
    [
        (1299, 10_000, 0),
        (1301, 10_000, "Missed: time per node, 1000 against 100."),
        (1000, 10_001, "Missed: the longest history."),
    ],
)
def test_each_target_for_an_upgrade_can_be_missed(monkeypatch, seconds, events, ending):
    runs = {100: upgrading.Upgrade(100, {}, [1]), 1000: upgrading.Upgrade(seconds, {}, [1, events])}
    monkeypatch.setattr(upgrading, "upgrade", lambda size, *_: runs[size])
    assert run(monkeypatch, "upgrade") == ending


def test_a_create_s_time_includes_its_request(monkeypatch):
    """The API checks and plans before it records an operation, and that may grow with the fleet."""

    def at(seconds):
        return datetime.fromtimestamp(seconds, UTC).isoformat()

    fleet = SimpleNamespace(
        clusters=[None],
        start_create=lambda: {"startedAt": at(105), "endedAt": at(106)},
        finish=lambda operation, pause: operation,
    )
    monkeypatch.setattr(idling, "time", SimpleNamespace(time=lambda: 100))
    monkeypatch.setattr(idling, "require_built", lambda *_: None)
    assert idling._time_creates(fleet, 1) == [6]


async def test_work_that_the_provider_does_not_show_is_not_done(boatyard):
    await add_built(boatyard, "a", workers=1)
    cluster = MemoryCluster(boatyard, "a")
    stack.require_built(cluster, 2, VERSION)
    for nodes, version in ((3, VERSION), (2, stack.NEW)):
        with pytest.raises(NotDone, match="does not have"):
            stack.require_built(cluster, nodes, version)
    with cluster.world.edit() as state:
        state["nodes"]["a-workers-1"]["cordoned"] = True
    with pytest.raises(NotDone, match="a cordon"):
        stack.require_built(cluster, 2, VERSION)


@pytest.mark.parametrize(
    ("age", "silent", "words"), [(600, set(), "passed a by"), (0, {"a"}, "a is ready")]
)
def test_a_round_that_skips_a_cluster_or_misjudges_it_is_not_done(age, silent, words):
    began = time.time()
    health = {
        "result": "healthy",
        "checkedAt": datetime.fromtimestamp(began - age, UTC).isoformat(),
    }
    listed = [{"name": "a", "phase": "ready", "health": health}]
    fleet = SimpleNamespace(api=SimpleNamespace(get=lambda _: listed))
    with pytest.raises(NotDone, match=words):
        idling._require_checked(fleet, [SimpleNamespace(name="a")], silent, began)
