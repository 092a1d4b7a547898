import asyncio
import re
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa

from boatyard.errors import BadInput, Refused
from boatyard.home import Home
from boatyard.model.audit import Search
from boatyard.model.passes import Login
from boatyard.model.records import Process
from boatyard.runtime.installation import Installation
from boatyard.runtime.own_state import keys
from boatyard.store import Store, database, tables
from boatyard.store.master_keys import MasterKeys
from boatyard.store.sealing import KEY_END, MasterKey, Sealer, may_be_sealed
from tests.store.samples import ANN, KEY, add_cluster, execute
from tests.store.secrets_everywhere import SECRET, seal_everywhere
from tests.support.yard import ROOT

NEW = "n" * 32
SOURCES = [*(ROOT / "src" / "boatyard").rglob("*.py")] + [
    path for top in ("activities", "starter", "worker") for path in (ROOT / top).rglob("*.py")
]


class Killed(BaseException):
    pass


@pytest.fixture
async def both(store, url):
    """A process that has been given the new key, and the old one."""
    with closing(await Store.open(url, lambda: [NEW, KEY])) as opened:
        yield opened


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("MASTER_KEY", "PREVIOUS_MASTER_KEY", "DATABASE_URL"):
        monkeypatch.delenv(f"BOATYARD_{name}", raising=False)
    return Home(tmp_path / "home")


def stored(store):
    """Each value that rotation looks at, with its column."""
    columns = (c for table in tables.metadata.sorted_tables for c in table.c if may_be_sealed(c))
    for column in columns:
        for (value,) in execute(store, sa.select(column)):
            yield column, value.hex() if isinstance(value, bytes) else value or ""


async def test_rotation_reaches_all_that_any_code_seals(store, both, cluster, url, monkeypatch):
    """If this fails for a new secret, add it to `seal_everywhere`."""
    seal, sealed = Sealer.seal, {}

    def watched(*arguments):
        value, caller = seal(*arguments), sys._getframe(1)
        sealed[Path(caller.f_code.co_filename).name, caller.f_code.co_name] = value
        return value

    monkeypatch.setattr(Sealer, "seal", watched)
    check = await seal_everywhere(store, cluster)
    sealing = {p.name for p in SOURCES if re.search(r"sealer\.seal\(", p.read_text())}
    assert {name for name, _ in sealed} == sealing

    done = await keys.move_to_newest(both, ANN)
    assert (done.old_key, done.key, done.damaged) == (MasterKey(KEY).id, MasterKey(NEW).id, ())
    values = list(stored(both))
    moved = [(c, value) for c, value in values if value.startswith(MasterKey(NEW).mark.hex())]
    assert {column for column, _ in moved} == {column for column, _ in values}
    binary = {c for t in tables.metadata.sorted_tables for c in t.c if may_be_sealed(c)}
    assert {column for column, _ in moved} == binary
    for place, value in sealed.items():
        assert any(each.endswith(value[KEY_END:].hex()) for _, each in moved), place
    assert not [column for column, value in values if MasterKey(KEY).id in value]

    with closing(await Store.open(url, NEW)) as alone:
        await check(alone)
        assert (await alone.passes.look(Login, "other")).address == SECRET
        assert [each.secret for each in await alone.tunnels.to("default", "lab")] == ["hush"]
        trail = await alone.trail.search(Search(text="rotation"), None, 9, newest=False)
        assert [each.action for each in trail] == ["begin key rotation", "finish key rotation"]
    with pytest.raises(Refused, match="another master key"):
        await Store.open(url, KEY)


def test_nothing_else_is_derived_from_the_master_key():
    reading = {p.name for p in SOURCES if re.search(r"home\.(given_)?master_key", p.read_text())}
    assert reading == {
        "direct.py",
        "installation.py",
        "keys.py",
        "launcher.py",
        "state_commands.py",
    }


async def test_old_and_new_processes_read_each_other_until_the_switch(store, both, cluster):
    await both.secrets.put(cluster, "token", SECRET)
    assert await store.secrets.get(cluster, "token") == SECRET
    await keys.move_to_newest(both, ANN)
    with pytest.raises(Refused, match="which this process lacks"):
        await store.secrets.put(cluster, "token", "under the old key")
    assert await both.secrets.get(cluster, "token") == SECRET


async def test_it_does_not_begin_while_a_process_lacks_the_new_key(store, both, monkeypatch):
    monkeypatch.setattr(keys, "PATIENCE_SECONDS", 0)
    old = Process(role="worker", host="w1", home_id="h", master_key=MasterKey(KEY).id)
    await store.processes.announce("1", old)
    with pytest.raises(Refused, match=r"lack the new master key.*worker on w1"):
        await keys.move_to_newest(both, ANN)
    assert await store.master_keys.needed() == [MasterKey(KEY).id]


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
async def test_the_switch_waits_for_one_who_is_sealing(store, both, cluster, url):
    has_sealed, may_commit = threading.Event(), threading.Event()

    def write():
        with store.database.transaction(writing=True) as db:
            store.secrets.seal(db, cluster, "late", SECRET, replace=True)
            has_sealed.set()
            may_commit.wait()

    writing = asyncio.create_task(asyncio.to_thread(write))
    await asyncio.to_thread(has_sealed.wait)
    rotating = asyncio.create_task(keys.move_to_newest(both, ANN))
    waiters = sa.text("SELECT 1 FROM pg_locks WHERE NOT granted")
    while not (rotating.done() or await asyncio.to_thread(execute, store, waiters)):
        pass
    may_commit.set()
    await asyncio.gather(writing, rotating)
    with closing(await Store.open(url, NEW)) as alone:
        assert await alone.secrets.get(cluster, "late") == SECRET


async def test_half_a_rotation_needs_both_keys_and_names_a_damaged_value(store, both, cluster, url):
    await store.secrets.put(cluster, "bad", SECRET)
    execute(store, tables.secrets.update().values(sealed=MasterKey(KEY).mark + bytes(80)))
    await both.master_keys.switch(MasterKey(NEW), ANN)
    for key in (KEY, NEW):
        with pytest.raises(Refused, match="halfway to a new master key"):
            await Store.open(url, key)
    assert (await keys.move_to_newest(both, ANN)).damaged == (f"secrets {cluster}/bad",)
    assert (await keys.move_to_newest(both, ANN)).old_key is None


@pytest.mark.parametrize(
    ("owner", "step", "survived"),
    [
        (keys, "write_private", 1),
        (MasterKeys, "switch", 0),
        (MasterKeys, "_move", 0),
        (MasterKeys, "_move", 3),
        (MasterKeys, "finish", 0),
    ],
)
async def test_a_home_s_rotation_may_be_killed_anywhere(home, monkeypatch, owner, step, survived):
    with closing((await Installation.open(home)).store) as running:
        old, cluster = home.master_key, await add_cluster(running)
        check, real = await seal_everywhere(running, cluster), getattr(owner, step)
        calls = iter(range(survived))

        def mortal(*arguments):
            if next(calls, None) is None:
                raise Killed
            return real(*arguments)

        with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
            patch.setattr(owner, step, mortal)
            await keys.rotate_key(home, ANN)
        await check(running)
        with closing((await Installation.open(home)).store) as restarted:
            await check(restarted)
        await keys.rotate_key(home, ANN)
        await running.secrets.put(cluster, "later", SECRET)
    assert home.master_keys()[1:] == [old]
    with closing(await Store.open(home.database_url, home.master_key)) as alone:
        await check(alone)
        assert await alone.secrets.get(cluster, "later") == SECRET


async def test_with_the_keys_in_settings_it_needs_both_and_writes_no_file(home, monkeypatch):
    monkeypatch.setenv("BOATYARD_MASTER_KEY", KEY)
    with pytest.raises(Refused, match="no master key to rotate"):
        await keys.rotate_key(home, ANN)
    (await Installation.open(home)).store.close()
    with pytest.raises(BadInput, match="BOATYARD_PREVIOUS_MASTER_KEY"):
        await keys.rotate_key(home, ANN)
    monkeypatch.setenv("BOATYARD_MASTER_KEY", NEW)
    monkeypatch.setenv("BOATYARD_PREVIOUS_MASTER_KEY", KEY)
    assert (await keys.rotate_key(home, ANN)).key == MasterKey(NEW).id
    assert not list(home.path.glob("master.key*"))


async def test_a_lost_key_is_not_replaced(store, url, home, monkeypatch):
    monkeypatch.setenv("BOATYARD_DATABASE_URL", url)
    with pytest.raises(Refused, match="BOATYARD_MASTER_KEY is not set"):
        await Installation.open(home)
    assert not list(home.path.glob("master.key*"))


async def test_a_database_that_was_only_migrated_gets_a_key(home):
    migrated = database.Database(home.database_url)
    assert migrated.migrate() == (None, database.known_schemas()[0])
    migrated.engine.dispose()
    (await Installation.open(home)).store.close()
    assert len(home.master_keys()) == 1


async def test_a_wrong_key_is_refused_before_any_migration(store, url, monkeypatch):
    monkeypatch.setattr(database, "upgrade", lambda *_: pytest.fail("It migrated"))
    with pytest.raises(Refused, match="another master key"):
        await Store.open(url, NEW)


async def test_a_rotation_that_was_taken_back_moves_nothing_more(store, both, cluster, url):
    await store.secrets.put(cluster, "token", SECRET)
    await both.master_keys.switch(MasterKey(NEW), ANN)
    with closing(await Store.open(url, lambda: [KEY, NEW])) as back:
        await keys.move_to_newest(back, ANN)
    with pytest.raises(Refused, match="Another rotation has begun"):
        await both.master_keys.move_all(MasterKey(KEY).id, MasterKey(NEW))
    assert await store.secrets.get(cluster, "token") == SECRET


async def test_a_new_recovery_key_or_master_key_calls_for_a_backup(both):
    async def is_news(change):
        before = datetime.now(UTC)
        await change
        return await both.lineage.has_new_keys([], before)

    assert await is_news(both.recovery_keys.keep_first("default", "one"))
    assert not await is_news(both.recovery_keys.keep_first("default", "two"))
    assert await is_news(keys.move_to_newest(both, ANN))
