"""Who goes first on a worker that has more to do than it can take."""

import asyncio

import pytest
from temporalio.common import Priority

from boatyard.model.requests import RestoreRequest
from boatyard.worker import slots
from boatyard.workflows.priorities import priority_of
from tests.support.histories import connect
from tests.support.plant import Plant, stop
from tests.support.waiting import until

FLOOD = 16


@pytest.mark.parametrize(
    ("name", "argument", "expected"),
    [
        ("remediate", {"cluster": "a"}, Priority(1, "default")),
        ("restore", RestoreRequest(cluster="a", project="b", snapshot="c"), Priority(1, "b")),
        ("sweep", {"chore": "health"}, Priority(2)),
        ("upgrade", {"project": "é" * 99}, Priority(3, "?" * 64)),
        ("rollout", {"project": "b"}, Priority(3, "b")),
        ("upgrade", None, Priority(3, "default")),
        ("upgrade-node", {}, Priority.default),
    ],
)
def test_ranks(name, argument, expected):
    assert priority_of(name, argument) == expected


async def test_only_so_many_go_on_without_a_slot(monkeypatch):
    monkeypatch.setattr(slots, "HOLDS_SECONDS", 0)
    monkeypatch.setattr(slots, "IN_HAND_PER_SLOT", 3)
    supplier, used = slots.Slots(1), []
    for _ in range(3):
        permit = await supplier.reserve_slot(None)
        used.append(slots.SlotReleaseContext(None, permit))
        supplier.mark_slot_used(used[-1])
    fourth = asyncio.create_task(supplier.reserve_slot(None))
    assert not (await asyncio.wait([fourth], timeout=3 * slots.TICK_SECONDS))[0]
    supplier.release_slot(used[0])
    await fourth


@pytest.fixture(scope="module")
def plant(temporal, tmp_path_factory):
    with Plant(tmp_path_factory.mktemp("turns"), temporal, BOATYARD_WORKER_SLOTS="1") as plant:
        plant.server()
        plant.worker()
        plant.ready()
        plant.api.post("/projects", {"name": "quiet"})
        plant.busy, plant.hurt, plant.quiet = (
            plant.describe(name, workers=0) for name in ("busy", "hurt", "quiet")
        )
        plant.quiet.project = "quiet"
        for cluster in (plant.busy, plant.hurt, plant.quiet):
            cluster.set_up()
        yield plant


def power_on(cluster):
    names = {"cluster": cluster.name, "project": cluster.project or "default"}
    return names | {"node": cluster.control(1), "action": "start"}


@pytest.mark.slow
def test_steps_that_wait_keep_nobody_out(plant):
    plant.busy.world.inject("power-start", "hold")
    hogs = [plant.api.post("/operations/power", power_on(plant.busy)) for _ in range(2)]
    until(lambda: plant.busy.world.calls("held"), "the only slot to be taken")
    plant.wait(plant.api.post("/operations/power", power_on(plant.quiet)), "succeeded")
    plant.busy.world.clear("power-start")
    for each in hogs:
        plant.wait(each, "succeeded")


@pytest.mark.slow
def test_a_repair_and_another_project_overtake_a_flood(plant):
    """All start as from Temporal's CLI, with no rank. Unranked, they would end in this order."""
    requests = {f"flood{n}": ("power", power_on(plant.busy)) for n in range(FLOOD)}
    requests["quiet"] = ("power", power_on(plant.quiet))
    requests["repair"] = ("remediate", {"cluster": plant.hurt.name})

    async def order_of_ends():
        client, handles, ended = await connect(plant), {}, {}
        for name, request in requests.items():
            where = {"id": f"{plant.name}-{name}", "task_queue": plant.name}
            handles[name] = await client.start_workflow(*request, **where)
        plant.worker()
        for name, handle in handles.items():
            await asyncio.wait_for(handle.result(), 240)
            ended[name] = (await handle.describe()).close_time
        return sorted(ended, key=ended.get)

    stop(plant.children[-1])
    order = asyncio.run(order_of_ends())
    assert max(order.index("repair"), order.index("quiet")) < FLOOD / 2, order
