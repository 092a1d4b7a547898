import asyncio

import pytest

from boatyard.errors import BadInput, BoatyardError, Refused
from boatyard.model.records import Life
from boatyard.model.requests import Kind
from boatyard.store import Store, tables
from boatyard.store.operations import Entry
from tests.decide.world import document
from tests.store.samples import ANN, KEY, add_cluster, execute

SECRET = "correct horse battery staple"


async def test_neither_a_secret_nor_the_key_is_stored_in_clear(store, cluster):
    for name in ("a", "b"):
        await store.secrets.put(cluster, name, SECRET)
    assert await store.secrets.get(cluster, "a") == SECRET
    everything = str([execute(store, table.select()) for table in tables.metadata.tables.values()])
    assert cluster in everything
    assert SECRET not in everything
    assert KEY not in everything
    assert len({row.sealed[:20] for row in execute(store, tables.secrets.select())}) == 2


@pytest.mark.parametrize("change", ["name", "cluster_uid", "sealed"])
async def test_a_moved_or_damaged_secret_does_not_open(store, cluster, change):
    await store.secrets.put(cluster, "token", SECRET)
    value = {"name": "ca", "cluster_uid": await add_cluster(store, name="b"), "sealed": b"\x01"}
    execute(store, tables.secrets.update().values({change: value[change]}))
    (row,) = execute(store, tables.secrets.select())
    with pytest.raises(BoatyardError, match=f"secret {row.name} .* damaged"):
        await store.secrets.get(row.cluster_uid, row.name)


async def test_rivals_agree_on_the_first_value_and_put_replaces_it(store, cluster):
    kept = await asyncio.gather(*(store.secrets.keep_first(cluster, "ca", v) for v in "abcdef"))
    assert set(kept) == {await store.secrets.get(cluster, "ca")}
    await store.secrets.put(cluster, "ca", "new")
    assert await store.secrets.get(cluster, "ca") == "new"


async def test_an_import_records_the_cluster_with_its_secret_or_neither(store):
    done = Entry(Kind.IMPORT, "Import demo", ANN)
    operation = await store.secrets.add_with_cluster(document(), done, "kubeconfig", SECRET)
    with pytest.raises(Refused, match="exists already"):
        await store.secrets.add_with_cluster(document(), done, "kubeconfig", "other")
    assert (operation.state, operation.workflow_id) == ("succeeded", None)
    assert (await store.clusters.get(operation.cluster_uid)).life is Life.CREATED
    assert await store.secrets.get(operation.cluster_uid, "kubeconfig") == SECRET


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [("x" * 32, Refused, "another master key"), ("x" * 31, BadInput, "fewer than 32")],
)
async def test_a_wrong_master_key_is_refused_at_start(store, url, key, error, message):
    with pytest.raises(error, match=message):
        await Store.open(url, key)
    await store.master_keys.claim()
