from datetime import UTC, datetime, timedelta

from boatyard.model.progress import Event, Progress
from boatyard.model.records import Snapshot
from boatyard.model.tasks import Report
from boatyard.store import crowd
from boatyard.store.dossiers import Dossier
from tests.store.samples import add_cluster, ask, end

HOUR = timedelta(hours=1)


async def test_only_creates_with_news_take_up_room(store, cluster, monkeypatch):
    async def tell(number, ago):
        event = Event(number=number, at=datetime.now(UTC) - ago, message="News")
        await store.operations.report(
            Report(operation=first.uid, progress=Progress(), events=[event])
        )

    async def seen():
        return await store.crowd.room(), await store.crowd.has_room_for_all()

    monkeypatch.setattr(crowd, "BUSY_PER_WORKER", 1)
    monkeypatch.setattr(crowd, "BUSY_AFTER_NEWS", HOUR)
    first, _ = await ask(store, cluster, "create", "snapshot")
    assert await seen() == (1, True)
    await ask(store, cluster, "create")
    assert await seen() == (1, False)
    await store.leases.take(first.uid)
    assert await seen() == (0, False)
    await tell(1, 2 * HOUR)
    assert await seen() == (1, True)
    await tell(2, HOUR / 2)
    assert await seen() == (0, False)
    await end(store, first)
    assert await seen() == (1, True)


async def test_each_dossier_has_its_own_cluster_s_latest(store, cluster):
    other, now = await add_cluster(store, name="other"), datetime.now(UTC)
    ended, _ = await ask(store, cluster, "drain", "scale")
    await end(store, ended)
    for name, age, verified_at in (("old", 3, now), ("good", 2, now), ("unproven", 1, None)):
        facts = {"location": "/", "size": 1, "version": None, "verified_at": verified_at}
        await store.snapshots.save(cluster, Snapshot(name=name, taken_at=now - age * HOUR, **facts))
    busy, idle, unknown = (await store.dossiers.of([cluster, other, "unknown"])).values()
    assert (busy.is_busy, busy.last_ended.kind, busy.last_verified.name) == (True, "drain", "good")
    assert (idle.is_busy, idle.last_ended.kind, idle.last_verified) == (False, "create", None)
    assert unknown == Dossier()
