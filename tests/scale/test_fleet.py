"""What a check, a list and a plan cost in statements, which must not grow with the fleet."""

from datetime import UTC, datetime, timedelta

import pytest

from boatyard.activities import health
from boatyard.decide.sighting import still_standing
from boatyard.model.plan import Course
from boatyard.model.requests import UpgradeRequest
from boatyard.runtime import checking
from boatyard.starter.service import context, statuses
from tests.memory.memory_world import World
from tests.scale.fleet import add_built, statements
from tests.store.samples import ask, end

MINUTE = timedelta(minutes=1)


@pytest.fixture(autouse=True)
def checked_hourly(monkeypatch):
    async def all_are_running(*_):
        pass

    monkeypatch.setattr(checking, "usual_interval", lambda: 60 * MINUTE)
    monkeypatch.setattr(statuses, "MOST_IDLE_LOOKED_AT", 2)
    monkeypatch.setattr(context, "close_abandoned", all_are_running)
    monkeypatch.setattr(context, "workflow_url", lambda *_: None)


async def add_checked(boatyard, *names):
    for name in names:
        await health.check(await add_built(boatyard, name, workers=1))


async def listed(boatyard):
    records = await boatyard.store.clusters.all()
    views = await statuses.statuses(context.Service(boatyard, None), records)
    return {view.name: view for view in views}


def switch_off(boatyard, *names):
    for name in names:
        World(boatyard.home, name).set_machine(f"{name}-workers-1", powered=False)


async def test_a_long_list_takes_the_same_few_statements_at_any_length(boatyard):
    counts = []
    for names in ("abc", "defghi"):
        await add_checked(boatyard, *names)
        with statements(boatyard.store) as seen:
            await listed(boatyard)
        counts.append(len(seen))
    assert counts == [7, 7]


async def test_a_short_list_looks_and_a_long_one_recalls_the_same(boatyard):
    await add_checked(boatyard, "a", "b")
    looked_at = (await listed(boatyard))["a"]
    switch_off(boatyard, "a")
    assert (await listed(boatyard))["a"].phase == "degraded"

    await add_checked(boatyard, "c")
    recalled = (await listed(boatyard))["a"]
    assert (looked_at.seen_at, recalled.seen_at) == (None, recalled.health.checked_at)
    but_times = {"seen_at": True, "health": {"age_seconds"}}
    assert recalled.model_dump(exclude=but_times) == looked_at.model_dump(exclude=but_times)
    assert (recalled.phase, recalled.operation.kind) == ("ready", "create")


async def test_a_long_list_looks_at_what_has_changed_or_was_never_checked(boatyard):
    await add_checked(boatyard, "a", "b", "c", "busy", "changed")
    await add_built(boatyard, "new", workers=1)
    for name in ("busy", "changed"):
        uid = (await boatyard.cluster("default", name)).record.uid
        [operation] = await ask(boatyard.store, uid, "snapshot")
    await end(boatyard.store, operation)
    switch_off(boatyard, "a", "busy", "changed", "new")
    degraded = [name for name, view in (await listed(boatyard)).items() if view.phase == "degraded"]
    assert degraded == ["busy", "changed", "new"]


async def test_a_check_stands_until_it_is_stale_or_the_spec_is_revised(boatyard):
    await add_checked(boatyard, "a")
    record, now = (await boatyard.cluster("default", "a")).record, datetime.now(UTC)
    checked = await boatyard.store.health.of(record.uid)
    assert still_standing(record, checked, None, now + 120 * MINUTE)
    assert not still_standing(record, checked, None, now + 123 * MINUTE)
    assert not still_standing(record.model_copy(update={"revision": 2}), checked, None, now)


async def test_a_health_check_takes_few_statements(boatyard):
    cluster = await add_built(boatyard, "a", workers=20)
    with statements(boatyard.store) as seen:
        await health.check(cluster)
    assert (await boatyard.store.health.of(cluster.record.uid)).sighting.reachable
    assert len(seen) <= 20


async def test_a_plan_between_batches_reads_the_machines_once(boatyard):
    cluster, request = await add_built(boatyard, "a", 20), UpgradeRequest(cluster="a", to="1.34")
    with statements(boatyard.store) as seen:
        plan = await cluster.plan(
            request, request.revise(cluster.record.document), Course(batches=1)
        )
    assert len(plan.steps) == 21
    assert sum("FROM machines" in each for each in seen) == 1
