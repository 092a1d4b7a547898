"""In-memory clusters that are written straight into a store, and a count of its statements."""

import contextlib

import sqlalchemy as sa

from boatyard.model.records import Life
from boatyard.model.state import Machine, Membership
from boatyard.spec import Cluster
from boatyard.store import Store
from boatyard.store.crowd import BUSY_PER_WORKER
from tests.memory.memory_world import World
from tests.store.samples import ask, end, entry

VERSION = "1.33.1"
ROLES = {"control": ["etcd", "control-plane"], "workers": ["worker"]}


def document(name, workers=0):
    counts = {"control": 1, "workers": workers}
    pools = [{"name": pool, "roles": ROLES[pool], "count": counts[pool]} for pool in ROLES]
    spec = {"provider": "memory", "version": VERSION, "pools": pools}
    header = {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": name}}
    return Cluster.model_validate(header | {"spec": spec})


async def add_built(boatyard, name, workers=0):
    store, wanted = boatyard.store, document(name, workers)
    created = await store.operations.add_with_cluster(wanted, entry("create"))
    machines = [
        Machine(
            id=f"{pool.name}{slot}",
            name=f"{name}-{pool.name}-{slot + 1}",
            pool=pool.name,
            slot=slot,
            roles=pool.roles,
            driver="memory",
            version=VERSION,
            membership=Membership.JOINED,
        )
        for pool in wanted.spec.pools
        for slot in range(pool.count)
    ]
    await store.machines.save(created.cluster_uid, machines)
    await store.clusters.set_life(created.cluster_uid, Life.CREATED)
    await end(store, created)
    with World(boatyard.home, name).edit() as state:
        running = {"powered": True, "kubelet": True, "version": VERSION}
        state["machines"] = {each.name: running | {"id": each.id} for each in machines}
        state["nodes"] = {each.name: {"uid": each.id, "cordoned": False} for each in machines}
        state["members"] = [machines[0].name]
    return await boatyard.cluster("default", name)


@contextlib.asynccontextmanager
async def crowded(yard, name):
    """The cluster has so many creates on record that the next one must wait in the line."""
    home = yard.home
    with contextlib.closing(await Store.open(home.database_url, home.master_key)) as store:
        uid = (await store.clusters.named("default", name)).uid
        crowd = await ask(store, uid, *["create"] * BUSY_PER_WORKER)
        try:
            yield
        finally:
            for operation in crowd:
                await end(store, operation)


@contextlib.contextmanager
def statements(store):
    seen = []

    def note(connection, cursor, statement, *_):
        if not statement.startswith(("BEGIN", "PRAGMA")):
            seen.append(statement)

    sa.event.listen(store.database.engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        sa.event.remove(store.database.engine, "before_cursor_execute", note)
