from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from boatyard.model.health import Certificates, Health, Standing
from boatyard.model.notices import Notice
from boatyard.model.own_state import StateJob
from boatyard.model.progress import Event, EventKind, Progress, State
from boatyard.model.records import Life, Process, Snapshot
from boatyard.model.sites import Invitation, SiteSettings, Tunnel
from boatyard.model.tasks import Report
from boatyard.starter.service import metrics
from boatyard.store import tables
from boatyard.store.deliveries import enqueue
from tests.decide.world import document
from tests.store.samples import ANN, add_cluster, ask, entry, execute

DEMO = ("default", "demo")


def ago(**time):
    return datetime.now(UTC) - timedelta(**time)


def seen(store, cluster, *alarms, **facts):
    usual = {"severity": "error", "text": "", "next": "", "source": "", "since": ago(hours=1)}
    standing = [Standing(id=name, raised=raised, **usual) for name, raised in alarms]
    report = Health(
        **{"checked_at": ago(), "interval": timedelta(minutes=1)} | facts, alarms=standing
    )
    row = {"cluster_uid": cluster, "report": report.model_dump(mode="json")}
    execute(store, tables.health.insert().values(row))


async def test_clusters_are_counted_by_phase_in_the_same_queries_however_many_they_are(store):
    queries = []
    sa.event.listen(store.database.engine, "before_cursor_execute", lambda *_: queries.append(1))
    await metrics.read(store)
    with_none = len(queries)
    uids = [await add_cluster(store, name=name) for name in "abcde"]
    for uid in uids:
        await store.clusters.set_life(uid, Life.CREATED)
    seen(store, uids[0], ("backup-stale", True), checked_at=ago(hours=1))
    seen(store, uids[1], ("node/b-1", True), ("node/b-2", True), ("pool/b", False))
    seen(store, uids[2], unreachable="No answer.")
    await ask(store, uids[3], "upgrade")
    await store.operations.add_with_cluster(document(name="f"), entry("create"))
    failed = await store.operations.add_with_cluster(document(name="g"), entry("create"))
    await store.operations.end(failed, State.FAILED, "No.")
    queries.clear()
    found = await metrics.read(store)
    assert len(queries) == with_none
    phases = ("ready", "degraded", "unreachable", "upgrading", "unchecked", "creating", "failed")
    assert found["clusters"] == {("default", phase): 1 for phase in phases}
    assert found["clusters_stale"] == {("default",): 1}
    assert found["alarms"] == {
        ("default", "a", "backup-stale", "error"): 1,
        ("default", "b", "node", "error"): 2,
    }
    assert found["recent_operation_failures"] == {("default", "g", "create"): 1}
    execute(
        store, tables.operations.update().filter_by(uid=failed.uid).values(ended_at=ago(hours=2))
    )
    assert not (await metrics.read(store))["recent_operation_failures"]


async def test_an_operation_waits_from_its_last_step_or_from_when_it_asked(store, cluster):
    parked, running, asking, _ = await ask(store, cluster, "upgrade", "drain", "scale", "roll")
    await store.leases.take(parked.uid)
    await store.leases.release(parked.uid)
    await store.leases.take(running.uid)
    events = [
        Event(number=1, at=ago(hours=5), message="Asks", kind=EventKind.WAIT),
        Event(number=2, at=ago(hours=2), message="A remark"),
    ]
    for operation, state in ((running, State.RUNNING), (asking, State.AWAITING_APPROVAL)):
        report = Report(operation=operation.uid, progress=Progress(state=state), events=events)
        await store.operations.report(report)
    waits = (await metrics.read(store))["operation_waiting_seconds"]
    assert {key[2:]: seconds // 3600 for key, seconds in waits.items()} == {
        ("upgrade", "parked"): 0,
        ("drain", "running"): 2,
        ("scale", "awaiting-approval"): 5,
        ("roll", "queued"): 0,
    }


async def test_the_newest_sound_snapshot_and_the_first_certificate_count(store, cluster):
    old, good, bad = ago(days=3), ago(days=2), ago(days=1)
    for name, at, failure in (("a", old, None), ("b", good, None), ("c", bad, "Torn.")):
        snapshot = Snapshot(
            name=name, location="", size=1, version=None, taken_at=at, failure=failure
        )
        await store.snapshots.save(cluster, snapshot)
    seen(store, cluster, certificates=Certificates(read_at=old, expiries={"a": bad, "b": old}))
    found = await metrics.read(store)
    assert found["snapshot_timestamp_seconds"] == {DEMO: good.timestamp()}
    assert found["certificate_expiry_timestamp_seconds"] == {DEMO: old.timestamp()}


async def test_notifications_count_until_they_arrive_or_are_long_given_up(store, cluster):
    with store.database.transaction(writing=True) as db:
        for at in (ago(), ago(), ago(), ago(days=1), ago(days=8)):
            enqueue(db, cluster, "a", Notice(type="a", at=at, lines=["A"], data={}), ["chat"])
    _, arrived, retried, *lost = await store.deliveries.queued()
    await store.deliveries.tried(arrived.id, None)
    await store.deliveries.tried(retried.id, "No answer.")
    for each in lost:
        await store.deliveries.give_up(each.id, "Gone.")
    assert (await metrics.read(store))["undelivered_notifications"] == {
        (*DEMO, state): 1 for state in ("queued", "sending", "given-up")
    }


async def test_a_site_counts_once_it_has_an_agent(store):
    async def tunnels():
        return (await metrics.read(store))["site_tunnels"]

    site = await store.sites.create("default", "depot", SiteSettings(), ANN)
    await store.sites.invite(site, "token", Invitation(), timedelta(hours=1), ANN)
    assert await tunnels() == {}
    _, agent = await store.sites.admit("key", "token", "", "host")
    assert await tunnels() == {("default", "depot"): 0}
    await store.tunnels.open(
        site, Tunnel(id="a", agent_id=agent.id, host="", port=1, secret="s"), "me"
    )
    execute(store, tables.tunnels.update().values(expires_at=ago(hours=-1)))
    assert await tunnels() == {("default", "depot"): 1}
    execute(store, tables.tunnels.update().values(expires_at=ago(seconds=1)))
    assert await tunnels() == {("default", "depot"): 0}


async def test_no_worker_and_no_backup_are_zeros_and_not_gaps(store):
    names = ("processes", "state_backup_timestamp_seconds", "state_backup_failing")
    found, at = await metrics.read(store), ago(hours=3)
    assert [found[name] for name in names] == [{("api",): 0, ("worker",): 0}, {(): 0}, {(): 0}]
    await store.processes.announce("a", Process(role="worker", host="a", home_id="a"))
    execute(store, tables.processes.update().values(expires_at=ago(hours=-1)))
    await store.state_jobs.succeeded(StateJob.BACKUP, at)
    await store.state_jobs.failed(StateJob.BACKUP, "No bucket.")
    found = await metrics.read(store)
    assert [found[name] for name in names] == [
        {("api",): 0, ("worker",): 1},
        {(): at.timestamp()},
        {(): 1},
    ]
