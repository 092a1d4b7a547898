import asyncio
import socket
import subprocess
import sys
import traceback

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from boatyard.errors import BadInput, BoatyardError, Passing, Refused
from boatyard.store import Store, tables
from tests.store.samples import KEY, add_cluster, execute

PASSWORD = "hunter2"
OPEN_ON_CUE = """
import asyncio, sys
from boatyard.store import Store
print(flush=True)
asyncio.run(Store.open(*input().split()))
"""


async def complaint(url, kind=BoatyardError):
    with pytest.raises(kind) as caught:
        await Store.open(url, KEY)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_migrations_build_the_declared_tables(store):
    with store.database.transaction(writing=False) as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []
        # Alembic does not compare primary keys.
        for name, table in tables.metadata.tables.items():
            key = sa.inspect(db).get_pk_constraint(name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


async def test_what_was_stored_is_there_after_opening_again(store, cluster, url):
    again = await Store.open(url, KEY)
    assert (await again.clusters.named("default", "demo")).uid == cluster
    again.close()


async def test_a_newer_database_is_refused(store, url):
    execute(store, sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert "newer Boatyard" in await complaint(url, Refused)


async def test_threads_open_a_new_database_at_once(url):
    stores = await asyncio.gather(*(Store.open(url, KEY) for _ in range(6)))
    cluster = await add_cluster(stores[0])
    for store in stores:
        assert (await store.clusters.get(cluster)).name == "demo"
        store.close()


async def test_threads_open_different_databases_at_once(tmp_path):
    urls = [f"sqlite:///{tmp_path}/{number}.db" for number in range(6)]
    for store in await asyncio.gather(*(Store.open(url, KEY) for url in urls)):
        await add_cluster(store)
        store.close()


def test_processes_open_a_new_database_at_once(url):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    rivals = [subprocess.Popen([sys.executable, "-c", OPEN_ON_CUE], **pipes) for _ in range(3)]
    for rival in rivals:
        rival.stdout.readline()
    for rival in rivals:
        rival.stdin.write(f"{url} {KEY}\n".encode())
        rival.stdin.flush()
    assert [(rival.communicate()[1], rival.returncode) for rival in rivals] == [(b"", 0)] * 3


@pytest.mark.parametrize(
    "text",
    [
        "",
        "sqlite://",
        "sqlite:///:memory:",
        f"ann:{PASSWORD}",
        f"mysql://ann:{PASSWORD}@127.0.0.1/db",
        f"postgresql://ann:{PASSWORD}/db",
        f"postgresql://ann:{PASSWORD}@127.0.0.1:port/db",
        f"postgresql://ann:{PASSWORD}@/db?host=127.0.0.1&port=none",
    ],
)
async def test_a_bad_url_is_refused_without_its_password(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "BOATYARD_DATABASE_URL" in await complaint(text, BadInput)


@pytest.mark.parametrize("rest", [PASSWORD, f"x/{PASSWORD}", f"x?{PASSWORD}=1"])
async def test_a_password_with_a_bare_at_sign_is_not_taken_for_the_host(rest, monkeypatch):
    monkeypatch.setattr(sa, "create_engine", lambda *_, **__: pytest.fail("It would connect"))
    assert "%40" in await complaint(f"postgresql://ann:x@{rest}@127.0.0.1/db", BadInput)


@pytest.mark.parametrize(
    "form",
    ["postgresql://ann:{1}@127.0.0.1:{0}/db", "postgres://ann@127.0.0.1:{0}/db?password={1}"],
)
async def test_an_unreachable_server_is_named_without_its_password(form):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        assert f"127.0.0.1:{port}/db" in await complaint(form.format(port, PASSWORD), Passing)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("", "password authentication failed"), ("?sslmod=require", "sslmod")],
)
async def test_a_refused_connection_gives_its_cause(store_server, ending, cause):
    url = store_server.url("postgres").replace(store_server.password, PASSWORD)
    assert cause in await complaint(url + ending)


async def test_a_new_sqlite_file_is_private(tmp_path):
    store = await Store.open(f"sqlite:///{tmp_path}/db", KEY)
    modes = {(tmp_path / name).stat().st_mode & 0o777 for name in ("db", "db-wal")}
    store.close()
    assert modes == {0o600}


@pytest.mark.parametrize("name", ["text", "folder", "text/db"])
async def test_a_path_that_holds_no_database_is_named(tmp_path, name):
    (tmp_path / "text").write_text("not a database " * 100)
    (tmp_path / "folder").mkdir()
    assert f"{tmp_path}/{name}" in await complaint(f"sqlite:///{tmp_path}/{name}", Refused)


async def test_a_damaged_sqlite_file_gives_one_message(tmp_path):
    path = tmp_path / "db"
    (await Store.open(f"sqlite:///{path}", KEY)).close()
    path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xff"))
    assert "malformed" in await complaint(f"sqlite:///{path}")


async def test_a_full_disk_gives_one_message_and_loses_nothing(tmp_path):
    store = await Store.open(f"sqlite:///{tmp_path}/db", KEY)
    cluster = await add_cluster(store)
    await store.secrets.put(cluster, "token", "old")
    execute(store, sa.text("PRAGMA max_page_count = 1"))
    with pytest.raises(Passing) as caught:
        await store.secrets.put(cluster, "token", "new" * 100_000)
    assert str(caught.value) == (
        f"The database sqlite:///{tmp_path}/db failed: database or disk is full. "
        "Free some disk space."
    )
    assert await store.secrets.get(cluster, "token") == "old"
    store.close()
