"""Backups of the store, through a real S3 server, from and into both databases."""

import json
import os
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
import sqlalchemy as sa

from boatyard.errors import BoatyardError, Refused
from boatyard.home import Home
from boatyard.model.own_state import StateJob
from boatyard.model.records import Cordon, Process
from boatyard.model.rollouts import RolloutState
from boatyard.runtime.own_state import keys
from boatyard.runtime.own_state.backing_up import Backups, refuse_if_succeeded
from boatyard.snapshots import state_archive
from boatyard.store import Store, dumping, restoring, tables
from boatyard.store.credentials import Content
from boatyard.store.database import Database, known_schemas
from boatyard.store.sealing import MasterKey, Sealer
from tests.store.samples import ANN, KEY, add_cluster, ask, end, execute
from tests.store.secrets_everywhere import seal_everywhere
from tests.store.test_deliveries import operation  # noqa: F401
from tests.store.test_rollouts import add as add_rollout

NEW = "n" * 32
pytestmark = pytest.mark.slow
on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


def holding(*texts):
    return Sealer(lambda: texts)


@pytest.fixture
def bucket(s3):
    return s3.bucket()


@pytest.fixture
async def backups(store, bucket, monkeypatch):
    monkeypatch.setenv("BOATYARD_BACKUP_URL", f"s3://{bucket.name}/own")
    monkeypatch.setenv("BOATYARD_BACKUP_CREDENTIAL", "ops/bucket")
    await store.credentials.add("ops", "bucket", "s3", Content(bucket.fields), ANN)
    return Backups.of(store)


@pytest.fixture
def elsewhere(tmp_path):
    return f"sqlite:///{tmp_path}/elsewhere.db"


async def restored(backups, url, *texts, name=None):
    return await (await backups.vault()).restore(name, holding(*texts or [KEY]), url, ANN)


def rows(store):
    kept = (table for table in tables.metadata.sorted_tables if table.name not in dumping.LEFT_OUT)
    return {table.name: sorted(map(repr, execute(store, table.select()))) for table in kept}


def table_names(url):
    engine = Database(url).engine
    with engine.connect() as db:
        names = sa.inspect(db).get_table_names()
    engine.dispose()
    return names


async def test_all_comes_back_in_the_other_database(
    store, cluster, backups, bucket, url, store_server, elsewhere
):
    check = await seal_everywhere(store, cluster)
    (rollout,) = await store.rollouts.all("default")
    await store.rollouts.end(rollout.uid, RolloutState.CANCELED, "No \0 more.")
    made, before = await backups.take(), rows(store)
    target = store_server.new_database() if url.startswith("sqlite") else elsewhere
    assert (await restored(backups, target)).name == made.name

    with closing(await Store.open(target, KEY)) as other:
        after = rows(other)
        changed = {name for name in before if before[name] != after[name]}
        assert changed == {"audit", "clusters", "settings"}
        assert set(before["audit"]) < set(after["audit"])
        await check(other)
        await add_cluster(other, name="later")
    assert b"demo" not in bucket.read(f"own/{made.name}")
    assert (await store.state_jobs.of(StateJob.BACKUP)).succeeded_at is not None


async def test_a_dump_is_of_one_moment_and_holds_up_no_writer(store, cluster):
    with dumping.dumping(store.database, holding(KEY)) as dump:
        await add_cluster(store, name="meanwhile")
        text = b"".join(dump.pieces).decode()
    assert cluster in text
    assert "meanwhile" not in text
    assert KEY not in text


async def test_a_large_store_comes_in_pieces(store, cluster):
    for number in range(4):
        await store.secrets.put(cluster, str(number), "x" * dumping.PIECE)
    with dumping.dumping(store.database, holding(KEY)) as dump:
        assert len(list(dump.pieces)) > 4


@on_sqlite
async def test_what_was_open_is_closed_as_lost(store, operation, backups, elsewhere):  # noqa: F811
    cluster = operation.cluster_uid
    await end(store, operation)
    (sending,) = await store.deliveries.queued()
    await store.deliveries.dispatched(sending.id)
    (upgrade,) = await ask(store, cluster, "upgrade")
    await store.leases.take(upgrade.uid)
    await store.cordons.record(cluster, Cordon(node="n", node_uid="u", operation_uid=upgrade.uid))
    rollout = await add_rollout(store, cluster)
    await backups.take()
    (unknown,) = await ask(store, cluster, "scale")
    assert (await restored(backups, elsewhere)).lost == [upgrade.workflow_id, rollout.workflow_id]

    with closing(await Store.open(elsewhere, KEY)) as other:
        lost, record = await other.operations.get(upgrade.uid), await other.clusters.get(cluster)
        assert (lost.state, lost.error, record.holder) == ("failed", "Lost", None)
        assert "restored from a backup" in lost.outcome.message
        assert record.ledger.restored_at
        assert [each.disturbed for each in await other.cordons.left_behind(cluster)] == [True]
        assert (await other.rollouts.get(rollout.uid)).progress.state == "failed"
        queued = await other.deliveries.queued()
        assert queued[0].id == sending.id
        assert upgrade.uid in [each.subject for each in queued]
        assert (await ask(other, cluster, "scale"))[0].number > unknown.number + 1000
        assert (await add_rollout(other, cluster)).number > 1000


@on_sqlite
async def test_a_bad_backup_is_refused_and_leaves_nothing(
    store, cluster, backups, bucket, store_server, elsewhere
):
    # So that rows have been loaded by the time that the damage is met.
    for number in range(3):
        await store.secrets.put(cluster, str(number), os.urandom(500_000).hex())
    path = f"own/{(await backups.take()).name}"
    whole, targets = bucket.read(path), [elsewhere, store_server.new_database()]
    for content, said in [
        (whole[:-1], "altered or cut short"),
        (whole[:-9000] + bytes([whole[-9000] ^ 1]) + whole[-8999:], "altered or cut short"),
        (whole[:40], "altered or cut short"),
        (b"", "is empty"),
        (b"something else\n", "not a backup"),
        (whole.replace(b"state 1", b"state 2", 1), "needs a newer Boatyard"),
    ]:
        bucket.write(path, content)
        for target in targets:
            with pytest.raises(Refused, match=said):
                await restored(backups, target)
            assert table_names(target) == []
    bucket.write(path, whole)
    with pytest.raises(Refused, match=f"needs the master key {MasterKey(KEY).id}"):
        await restored(backups, elsewhere, NEW)
    assert (await restored(backups, elsewhere)).clusters == 1


@on_sqlite
async def test_a_backup_by_a_newer_version_is_refused(store, backups, bucket, elsewhere):
    made, key = await backups.take(), MasterKey(KEY)
    head = {"takenAt": str(made.taken_at), "boatyard": "9.0", "schemaVersion": "9", "generation": 1}
    packed = state_archive.pack(iter([f"{json.dumps(head)}\n".encode()]), key.id, key.for_backups)
    bucket.write(f"own/{made.name}", b"".join([chunk async for chunk in packed]))
    with pytest.raises(Refused, match=r"written by Boatyard 9\.0, which is newer"):
        await restored(backups, elsewhere)


@on_sqlite
async def test_rows_are_loaded_in_their_own_schema_and_then_migrated(
    cluster, backups, elsewhere, monkeypatch
):
    steps, upgrade = [], restoring.upgrade

    def watched(db, schema):
        upgrade(db, schema)
        steps.append((schema, db.scalar(sa.text("SELECT count(*) FROM clusters"))))

    await backups.take()
    monkeypatch.setattr(restoring, "upgrade", watched)
    await restored(backups, elsewhere)
    assert steps == [(known_schemas()[0], 0), ("head", 1)]


async def test_only_an_empty_and_idle_database_is_filled(store, cluster, backups, url, elsewhere):
    await backups.take()
    before = rows(store)
    with pytest.raises(Refused, match=r"not empty: it has .*clusters"):
        await restored(backups, url)
    assert rows(store) == before

    with closing(await Store.open(elsewhere, NEW)) as started:
        await started.processes.announce("1", Process(role="api", host="h1", home_id="h"))
        with pytest.raises(Refused, match=r"is running on .* at h1"):
            await restored(backups, elsewhere)
        await started.processes.withdraw("1")
    assert (await restored(backups, elsewhere)).clusters == 1


@on_sqlite
async def test_each_backup_needs_one_key_even_amid_a_rotation(
    store, cluster, backups, url, tmp_path
):
    check = await seal_everywhere(store, cluster)
    early = await backups.take()
    with closing(await Store.open(url, lambda: [NEW, KEY])) as both:
        await both.master_keys.switch(MasterKey(NEW), ANN)
        amid = await (backups := replace(backups, store=both)).take()
        await keys.move_to_newest(both, ANN)
        assert (early.key, amid.key) == (MasterKey(KEY).id, MasterKey(NEW).id)
        for made, texts in ((early, [NEW, KEY]), (amid, [NEW])):
            target = f"sqlite:///{tmp_path}/{made.key}.db"
            await restored(backups, target, *texts, name=made.name)
            with closing(await Store.open(target, NEW)) as other:
                await check(other)


@on_sqlite
async def test_old_backups_go_and_a_failure_is_recorded(store, backups, bucket, tmp_path):
    bucket.write("own/notes.txt", b"Not ours.")
    brief = replace(backups, settings=replace(backups.settings, kept_for=timedelta.resolution))
    assert await brief.is_due()
    made = [await brief.take() for _ in range(4)]
    assert bucket.files() == [*(f"own/{each.name}" for each in made[1:]), "own/notes.txt"]
    assert not await brief.is_due()
    await add_cluster(store)
    assert await brief.is_due()
    home = Home(tmp_path / "home")
    assert (await (await brief.vault()).verify(None, holding(KEY), home)).name == made[-1].name
    assert not list(home.folder("scratch").iterdir())

    bucket.deny("DeleteObject")
    await brief.take()
    assert len(bucket.files()) == 5
    assert (await store.state_jobs.of(StateJob.BACKUP)).failure is None

    bucket.deny("PutObject")
    with pytest.raises(BoatyardError, match="access is denied"):
        await brief.take()
    job = await store.state_jobs.of(StateJob.BACKUP)
    assert "access is denied" in job.failure
    assert job.succeeded_at < job.failed_at


@on_sqlite
async def test_an_installation_that_comes_back_stands_down(store, backups, bucket, elsewhere):
    await backups.take()
    await restored(backups, elsewhere)
    await refuse_if_succeeded(store)
    with closing(await Store.open(elsewhere, KEY)) as other:
        later = await Backups.of(other).take()
        await refuse_if_succeeded(other)
    for step in (backups.take(), refuse_if_succeeded(store)):
        with pytest.raises(Refused, match="has been restored elsewhere"):
            await step
    bucket.deny("ListBucket")
    with pytest.raises(Refused, match="has been restored elsewhere"):
        await refuse_if_succeeded(store)
    bucket.deny()
    await (await backups.vault()).files.delete(later.location)
    await refuse_if_succeeded(store)
