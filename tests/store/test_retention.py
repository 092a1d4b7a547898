from datetime import UTC, datetime, timedelta

from boatyard.activities.remediation import OPERATIONS_READ
from boatyard.decide.admission import OVERRIDING
from boatyard.model.audit import Search
from boatyard.model.progress import Event, Progress
from boatyard.model.records import Cordon, Life, Snapshot
from boatyard.model.requests.base import revised
from boatyard.model.returning import Origin
from boatyard.model.rollouts import RolloutState
from boatyard.model.tasks import Report
from boatyard.runtime.autoscaler import RESIZINGS_READ
from boatyard.runtime.own_state import pruning
from boatyard.runtime.own_state.settings import RetentionSettings
from boatyard.store import expiry, tables
from boatyard.store.credentials import Content
from tests.store.samples import ANN, add_cluster, ask, end, entry, execute
from tests.store.test_deliveries import operation  # noqa: F401
from tests.store.test_rollouts import add as add_rollout
from tests.store.test_sites import invited

DAY = timedelta(days=1)


async def prune(store, history=DAY, audit=None, after=2 * DAY):
    await pruning.prune(store, RetentionSettings(history, audit), datetime.now(UTC) + after)


async def done(store, cluster, *kinds):
    operations = await ask(store, cluster, *kinds)
    for each in operations:
        await end(store, each)
    return operations


async def revise(store, cluster, **changes):
    (applying,) = await ask(store, cluster, "apply")
    now = (await store.clusters.get(cluster)).document
    await store.clusters.commit(applying, revised(now, **changes))
    await end(store, applying)
    return applying


async def numbers(store, cluster):
    return [each.number for each in reversed(await store.operations.latest(cluster, 999))]


async def trail(store, action=None):
    return await store.trail.search(Search(action=action), None, 999, newest=False)


async def test_old_operations_go_in_audited_batches_with_all_that_is_theirs(
    store, cluster, monkeypatch
):
    monkeypatch.setattr(pruning, "BATCH", 2)
    (first,) = await ask(store, cluster, "drain")
    event = Event(number=1, at=datetime.now(UTC), message="Began")
    await store.operations.report(Report(operation=first.uid, progress=Progress(), events=[event]))
    await store.signals.announce(first.uid, "pause")
    await store.request_keys.fits(first.uid, "a request")
    await end(store, first)
    await done(store, cluster, *["drain"] * 5)
    await prune(store, after=DAY / 2)
    await prune(store, history=None)
    assert await numbers(store, cluster) == [1, 2, 3, 4, 5, 6, 7]

    await prune(store)
    assert await numbers(store, cluster) == [1, 7]
    for table in (tables.events, tables.signals, tables.request_keys):
        assert execute(store, table.select()) == []
    details = [each.detail.split(",")[0] for each in await trail(store, "prune")]
    assert details == ["operations: 2", "operations: 2", "operations: 1"]


async def test_numbers_never_repeat_even_for_a_new_cluster_of_the_name(store, cluster):
    await done(store, cluster, "drain", "drain", "delete")
    await store.clusters.set_life(cluster, Life.DELETED)
    await prune(store)
    assert await numbers(store, await add_cluster(store)) == [5]


async def test_what_anything_still_needs_stays(store, cluster):
    cordoned, marked, guarded, spare, _ = await done(store, cluster, *["upgrade"] * 5)
    await store.cordons.record(cluster, Cordon(node="n", node_uid="u", operation_uid=cordoned.uid))
    await store.marks.record(cluster, marked.uid)
    facts = {"location": "x", "size": 1, "version": None, "taken_at": datetime.now(UTC)}
    guard = Snapshot(name="guard", origin=Origin(operation=guarded.uid), **facts)
    await store.snapshots.save(cluster, guard)
    await store.operations.add(cluster, entry("scale"))
    await add_rollout(store, cluster)
    await done(store, cluster, "drain", "drain")
    before = await numbers(store, cluster)
    await prune(store)
    assert set(before) - set(await numbers(store, cluster)) == {spare.number}


async def test_the_resizings_that_cool_downs_are_read_from_stay(store, cluster, monkeypatch):
    assert {
        ("autoscale", "scale"): RESIZINGS_READ,
        tuple(sorted(["remediate", *OVERRIDING])): OPERATIONS_READ,
    } == {tuple(sorted(kinds)): count for kinds, count in expiry.READ_BACK.items()}
    monkeypatch.setattr(expiry, "READ_BACK", dict.fromkeys(expiry.READ_BACK, 3))
    await done(store, cluster, *["autoscale"] * 5)
    await prune(store)
    assert await numbers(store, cluster) == [1, 4, 5, 6]


async def test_revisions_stay_for_open_operations_and_for_snapshots(store, cluster):
    async def left():
        await prune(store)
        return [each.number for each in await store.clusters.revisions(cluster)]

    await revise(store, cluster, version="1.99")
    for protection in (True, False):
        await revise(store, cluster, deletion_protection=protection)
    facts = {"location": "x", "size": 1, "version": None, "taken_at": datetime.now(UTC)}
    await store.snapshots.save(cluster, Snapshot(name="s", **facts))
    await revise(store, cluster, deletion_protection=True)
    (waiting,) = await ask(store, cluster, "scale")
    await revise(store, cluster, deletion_protection=False)
    # The first is the last of its kind.
    assert await left() == [1, 2, 4, 5, 6]
    await store.snapshots.forget(cluster, "s")
    assert await left() == [1, 5, 6]
    await end(store, waiting)
    assert await left() == [1, 6]


async def test_rollouts_notifications_keys_and_agents_go_too(store, operation):  # noqa: F811
    cluster = operation.cluster_uid
    await end(store, operation)
    await done(store, cluster, "drain")
    sent, waiting = await store.deliveries.queued()
    await store.deliveries.tried(sent.id, None)
    for _ in range(2):
        await store.rollouts.end(
            (await add_rollout(store, cluster)).uid, RolloutState.CANCELED, "Stopped."
        )
    await store.request_keys.fits("refused", "a request")
    await store.request_keys.fits(operation.uid, "a request")
    await invited(store, "lab", "one")
    execute(store, tables.site_agents.update().values(revoked_at=datetime.now(UTC)))
    _, live = await invited(store, "edge", "two")
    await prune(store)
    left = [row.id for row in execute(store, tables.deliveries.select())]
    assert (sent.id in left, waiting.id in left) == (False, True)
    assert [each.number for each in await store.rollouts.all("default")] == [2]
    assert [row.uid for row in execute(store, tables.request_keys.select())] == [operation.uid]
    assert [row.id for row in execute(store, tables.site_agents.select())] == [live.id]


async def test_audit_keeps_what_is_open_and_says_what_went(store, cluster):
    await store.credentials.add("default", "c", "s3", Content({}), ANN)
    await store.credentials.delete("default", "c", ANN)
    (running,) = await ask(store, cluster, "upgrade")
    rollout = await add_rollout(store, cluster)
    await add_cluster(store, name="last")
    execute(store, tables.audit.update().values(at=datetime.now(UTC) - 2 * DAY))
    await prune(store, history=None, audit=DAY, after=timedelta())
    left = await trail(store)
    assert [each.operation_uid or each.subject for each in left[:2]] == [
        running.uid,
        rollout.workflow_id,
    ]
    assert [each.action for each in left[2:]] == ["create", "prune audit"]
    assert (await store.credentials.add("default", "c", "s3", Content({}), ANN)).revision > 1
