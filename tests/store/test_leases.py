import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from boatyard.model.progress import Ticket
from boatyard.model.records import Cordon
from boatyard.store import leases, tables
from boatyard.store.leases import Attempt, LeaseLost
from tests.store.samples import add_cluster, ask, end, execute


@pytest.fixture(autouse=True)
def work_expires_only_when_told(monkeypatch):
    monkeypatch.setattr(leases, "WORK_EXPIRES_AFTER", timedelta(hours=1))


def expire_work(store):
    execute(store, tables.work.update().values(expires_at=datetime(2000, 1, 1, tzinfo=UTC)))


async def holding(store, cluster, kind="upgrade"):
    (operation,) = await ask(store, cluster, kind)
    ticket = await store.leases.take(operation.uid)
    assert isinstance(ticket, Ticket)
    return operation, ticket


async def test_exactly_one_of_many_takers_wins_each_time(store, cluster):
    rivals = await ask(store, cluster, *["scale"] * 6)
    for epoch in range(1, 11):
        # With nobody in the line, only the lock keeps them apart.
        for rival in rivals:
            await store.leases.release(rival.uid)
        answers = await asyncio.gather(*(store.leases.take(r.uid) for r in rivals[::-1]))
        (winner,) = [answer for answer in answers if isinstance(answer, Ticket)]
        assert winner.epoch == epoch
        assert {a.uid for a in answers if a is not winner} == {winner.operation}


async def test_taking_again_keeps_the_epoch_and_taking_anew_raises_it(store, cluster):
    operation, ticket = await holding(store, cluster)
    assert await store.leases.take(operation.uid) == ticket
    assert await store.leases.held_by(operation.uid) == ticket
    await store.leases.release(operation.uid)
    assert await store.leases.held_by(operation.uid) is None
    assert (await store.leases.take(operation.uid)).epoch == ticket.epoch + 1


async def test_only_its_holder_frees_a_lease(store, cluster):
    operation, ticket = await holding(store, cluster)
    (other,) = await ask(store, cluster, "scale")
    await store.leases.release(other.uid)
    await end(store, other)
    await holding(store, await add_cluster(store, name="apart"))
    assert await store.leases.held_by(operation.uid) == ticket


async def test_the_line_is_served_repairs_first_and_then_in_order(store, cluster):
    line = await ask(store, cluster, "upgrade", "scale", "remediate", "drain")
    served = []
    while line:
        answers = [await store.leases.take(operation.uid) for operation in line[::-1]]
        (ticket,) = [answer for answer in answers if isinstance(answer, Ticket)]
        winner = next(operation for operation in line if operation.uid == ticket.operation)
        served.append(winner.kind)
        line.remove(winner)
        await end(store, winner)
    assert served == ["remediate", "upgrade", "scale", "drain"]


async def test_a_parked_operation_lets_repairs_by_and_keeps_its_place(store, cluster):
    upgrade, _ = await holding(store, cluster)
    await store.leases.release(upgrade.uid)
    (apply,) = await ask(store, cluster, "apply")
    assert (await store.leases.take(apply.uid)).uid == upgrade.uid
    repair, _ = await holding(store, cluster, "remediate")
    assert (await store.leases.take(upgrade.uid)).uid == repair.uid
    await end(store, repair)
    assert (await store.leases.take(apply.uid)).uid == upgrade.uid
    assert await store.leases.take(upgrade.uid) == Ticket(operation=upgrade.uid, epoch=3)


async def test_a_snapshot_works_without_the_lease_and_keeps_a_restore_out(store, cluster):
    upgrade, _ = await holding(store, cluster)
    snapshot, ticket = await holding(store, cluster, "snapshot")
    assert ticket.epoch is None
    assert await store.leases.renew_work(Attempt(ticket, "save", 1), None) == 0
    await end(store, upgrade)
    (restore,) = await ask(store, cluster, "restore")
    assert (await store.leases.take(restore.uid)).uid == snapshot.uid


async def test_work_under_an_old_epoch_is_stopped(store, cluster):
    operation, old = await holding(store, cluster)
    await store.leases.release(operation.uid)
    with pytest.raises(LeaseLost):
        await store.leases.renew_work(Attempt(old, "drain", 1), None)
    new = await store.leases.take(operation.uid)
    with pytest.raises(LeaseLost):
        await store.leases.renew_work(Attempt(old, "drain", 1), None)
    assert await store.leases.renew_work(Attempt(new, "drain", 1), None) == 0


@pytest.mark.parametrize("kind", ["upgrade", "snapshot"])
async def test_a_closed_operation_can_neither_work_nor_take_the_lease(store, cluster, kind):
    operation, ticket = await holding(store, cluster, kind)
    await end(store, operation)
    with pytest.raises(LeaseLost):
        await store.leases.renew_work(Attempt(ticket, "drain", 1), None)
    with pytest.raises(LeaseLost):
        await store.leases.take(operation.uid)


async def test_a_later_attempt_stops_an_earlier_one_and_waits_for_it(store, cluster):
    _, ticket = await holding(store, cluster)
    first, second = Attempt(ticket, "drain", 1), Attempt(ticket, "drain", 2)
    await store.leases.renew_work(first, None)
    assert await store.leases.renew_work(second, None) == 1
    with pytest.raises(LeaseLost, match="later attempt"):
        await store.leases.renew_work(first, None)
    assert await store.leases.renew_work(Attempt(ticket, "another", 1), None) == 0
    await store.leases.end_work(first)
    assert await store.leases.renew_work(second, None) == 0


async def test_a_stalled_attempt_that_wakes_after_its_successor_ended_is_stopped(store, cluster):
    operation, ticket = await holding(store, cluster)
    stalled, successor = Attempt(ticket, "drain", 1), Attempt(ticket, "drain", 2)
    await store.leases.renew_work(stalled, None)
    expire_work(store)
    assert await store.leases.renew_work(successor, "pods") == 0
    await store.leases.end_work(successor)
    await add_cluster(store, name="whose-closing-sweeps-old-work")
    assert await store.leases.notes(operation.uid) == []
    with pytest.raises(LeaseLost, match="later attempt"):
        await store.leases.renew_work(stalled, None)
    await end(store, operation)
    assert execute(store, tables.work.select()) == []


async def test_attempts_may_start_over_as_they_do_when_an_activity_is_reset(store, cluster):
    _, ticket = await holding(store, cluster)
    for number in (1, 2, 1):
        assert await store.leases.renew_work(Attempt(ticket, "drain", number), None) == 0
        await store.leases.end_work(Attempt(ticket, "drain", number))


@pytest.mark.parametrize("how", ["ends", "expires"])
async def test_a_closed_operations_work_lingers_until_it_ends_or_expires(store, cluster, how):
    operation, ticket = await holding(store, cluster)
    attempt = Attempt(ticket, "drain", 1)
    await store.leases.renew_work(attempt, "pods to leave")
    assert await store.leases.notes(operation.uid) == ["pods to leave"]
    assert await store.leases.lingering(cluster) == []
    await end(store, operation)
    assert await store.leases.lingering(cluster) == [operation.workflow_id]
    assert await store.leases.lingering(await add_cluster(store, name="apart")) == []
    if how == "ends":
        await store.leases.end_work(attempt)
    else:
        expire_work(store)
    assert await store.leases.lingering(cluster) == []


async def test_the_undo_log_outlives_its_operation_and_is_kept_per_cluster(store, cluster):
    operation, _ = await holding(store, cluster)
    apart = await add_cluster(store, name="apart")
    a, b = (Cordon(node=n, node_uid=f"uid-{n}", operation_uid=operation.uid) for n in "ab")
    for where, cordon in [(cluster, b), (cluster, a), (cluster, a), (apart, a), (apart, b)]:
        await store.cordons.record(where, cordon)
    await store.cordons.mark_disturbed(cluster, "b")
    await end(store, operation)
    disturbed = b.model_copy(update={"disturbed": True})
    assert await store.cordons.of(cluster) == [a, disturbed]
    await store.cordons.forget(cluster, "a")
    assert await store.cordons.of(cluster) == [disturbed]
    assert await store.cordons.of(apart) == [a, b]
