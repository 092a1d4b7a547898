from boatyard.model.progress import State
from boatyard.model.records import Author
from boatyard.model.requests import REQUESTS, Kind
from boatyard.store.operations import Entry
from tests.decide.world import document

KEY = "k" * 32
ANN = Author(actor="ann")


def entry(kind, author=ANN, **fields):
    request = REQUESTS[kind].model_construct(cluster="demo")
    return Entry(Kind(kind), f"{kind} demo", author, request, **fields)


async def add_cluster(store, **metadata):
    created = await store.operations.add_with_cluster(document(**metadata), entry("create"))
    await end(store, created)
    return created.cluster_uid


async def ask(store, cluster, *kinds):
    return [await store.operations.add(cluster, entry(kind)) for kind in kinds]


async def end(store, operation):
    await store.operations.end(operation, State.SUCCEEDED, "Done.")


def execute(store, statement):
    with store.database.transaction(writing=True) as db:
        result = db.execute(statement)
        return result.all() if result.returns_rows else None
