import psycopg
import pytest

from boatyard.store import Store
from tests.store.samples import KEY, add_cluster
from tests.support.postgres import running_postgres


@pytest.fixture(scope="session")
def store_server():
    with running_postgres() as postgres:
        yield postgres


@pytest.fixture(scope="session")
def store_database(store_server):
    return store_server.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/boatyard.db"
    # Emptying one database is much quicker than making another.
    url = request.getfixturevalue("store_database")
    with psycopg.connect(url) as link:
        link.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture
async def store(url):
    store = await Store.open(url, KEY)
    yield store
    store.close()


@pytest.fixture
async def cluster(store):
    """The UID of an idle cluster named demo."""
    return await add_cluster(store)
