"""One sealed value of every sort that the store has."""

from datetime import UTC, datetime

from boatyard.model.access import Grant
from boatyard.model.documents import DocumentRecord
from boatyard.model.passes import Login
from boatyard.model.registrations import FleetServer
from boatyard.model.remediation import Diagnostics
from boatyard.store.credentials import Content
from tests.store.samples import ANN
from tests.store.test_rollouts import add as add_rollout
from tests.store.test_sites import invited, tunnel

SECRET = "a secret \N{SNOWMAN}"


async def seal_everywhere(store, cluster):
    """Returns a check that another store opens all that outlives a process."""
    await store.secrets.put(cluster, "token", SECRET)
    await store.credentials.add("default", "cloud", "s3", Content({"key": SECRET}), ANN)
    await store.recovery_keys.keep_first("default", SECRET)
    await store.request_keys.fits("uid", "a request")
    payload_key = await store.payload_keys.get(key_id := await store.payload_keys.current())
    digest = await store.documents.put_content(SECRET.encode())
    named = {"project": "default", "kind": "Blueprint", "name": "base", "actor": "ann"}
    await store.documents.save([DocumentRecord(**named, body={"a": SECRET})])
    server = FleetServer(project="default", uid="1", kubeconfig={"a": SECRET})
    await store.registrations.save_server(server)
    found = Diagnostics(node="n", at=datetime.now(UTC), sections={"log": SECRET})
    await store.repairs.keep(cluster, "token", found)
    await add_rollout(store, cluster, script=SECRET)
    await store.passes.keep("pass", Login(address="here"), "CODE")
    await store.passes.confirm_login("CODE", Grant.model_construct(name="ann"))
    await store.passes.keep("other", Login(address=SECRET))
    site, agent = await invited(store, "lab", "token")
    await store.tunnels.open(site, tunnel("t", agent), "api")

    async def check(other):
        assert await other.secrets.get(cluster, "token") == SECRET
        assert (await other.credentials.open("default", "cloud"))[1] == {"key": SECRET}
        assert await other.recovery_keys.keep_first("default", "another") == SECRET
        assert await other.payload_keys.get(key_id) == payload_key
        assert await other.request_keys.fits("uid", "a request")
        assert not await other.request_keys.fits("uid", "another request")
        assert await other.documents.content(digest) == SECRET.encode()
        assert [each.body for each in await other.documents.all("default")] == [{"a": SECRET}]
        assert await other.registrations.servers("default") == [server]
        assert await other.repairs.saved(cluster, "n") == [found]

    return check
