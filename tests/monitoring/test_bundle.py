import asyncio
import base64
import contextlib
import json
import secrets

import pytest

from boatyard.model.records import Life
from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.store import Store
from boatyard.store.credentials import Content
from tests.monitoring.bundles import unpacked
from tests.store.samples import ANN, add_cluster
from tests.support.secrecy import leaking

pytestmark = pytest.mark.slow


async def plant(home, project, name, *, is_new=False):
    """One of each sort that the store keeps, with no shape that would give it away."""
    token, signing, recovery, line, leaf = (secrets.token_hex(16) for _ in range(5))
    signing = "whsec_" + base64.b64encode(signing.encode()).decode()
    with contextlib.closing(await Store.open(home.database_url, home.master_key)) as store:
        uid = (
            await add_cluster(store) if is_new else (await store.clusters.named(project, name)).uid
        )
        await store.clusters.set_life(uid, Life.CREATED)
        await store.secrets.put(uid, "token", token)
        await store.secrets.put(
            uid, "keys", json.dumps({"ca": f"a\n{line}\nb", "user": {"token": leaf}})
        )
        recovery = await store.recovery_keys.keep_first(project, recovery)
        hook = Content({"url": "https://chat.example/hook", "secret": signing})
        await store.credentials.add(project, "chat", "webhook", hook, ANN)
    return [token, signing, recovery, line, leaf]


def test_a_clusters_bundle_has_its_story_and_none_of_the_secrets_that_got_into_it(yard, team):
    cluster = team.create(workers=0)
    planted = asyncio.run(plant(yard.home, team.name, cluster.name))
    cluster.world.inject("start", "fail")
    order = {"project": team.name, "cluster": cluster.name, "pool": "workers", "count": 1}
    yard.wait(yard.api.post("/operations/scale", order | {"reason": " ".join(planted)}), "failed")

    files, left_out = unpacked(yard, cluster.name, "-p", team.name, **team.operator.env)
    assert leaking(files, planted) == []
    folder = f"clusters/{team.name}/{cluster.name}"
    operation = json.loads(files[f"{folder}/operations/2-scale.json"])
    assert operation["reason"].split() == ["[redacted]"] * len(planted)
    assert operation["events"]
    parent, child = json.loads(files[f"{folder}/operations/2-scale.history.json"])
    [given] = parent["events"][0]["workflowExecutionStartedEventAttributes"]["input"]["payloads"]
    assert (given["pool"], given["reason"]) == ("workers", operation["reason"])
    assert "as injected" in json.dumps(child)
    assert json.loads(files[f"{folder}/spec.json"])["spec"]["provider"] == "memory"
    assert {entry["subject"] for entry in json.loads(files["audit.json"])} == {
        f"cluster/{team.name}/{cluster.name}"
    }
    assert {path.split("/")[0] for path in files} == {
        *("README.txt", "audit.json", "clusters", "health.json", "versions.json")
    }
    assert "take an administrator" in left_out
    assert team.trail(action="support bundle")[0]["actor"] == team.operator.name

    refused = team.operator.run("support-bundle", status=1)
    assert "Only an administrator" in refused.stderr
    assert "no cluster" in yard.run("support-bundle", "nothing", status=2).stderr


def test_with_nothing_running_the_store_and_the_logs_are_read_and_nothing_is_started(own_yard):
    home = own_yard.home
    planted = asyncio.run(plant(home, "default", "demo", is_new=True))
    planted += [home.token, home.master_key, "from-the-settings"]
    home.log("worker").write_text("Old\n" * 300_000 + f"It said {' and '.join(planted)}.\n")

    files, left_out = unpacked(own_yard, BOATYARD_OIDC_CLIENT_SECRET="from-the-settings")
    assert leaking(files, planted) == []
    assert files["logs/worker.log"].count("[redacted]") == len(planted)
    assert json.loads(files["settings.json"])["BOATYARD_OIDC_CLIENT_SECRET"] == "[redacted]"
    assert json.loads(files["metrics.json"])["boatyard_clusters"] == {"default,unchecked": 1}
    assert "clusters/default/demo/spec.json" in files
    for words in ("stack is not running", "Temporal is out of reach", "its last MiB"):
        assert words in left_out
    assert not own_yard.processes()

    (home.path / "master.key").unlink()
    files, left_out = unpacked(own_yard)
    assert "no master.key" in left_out
    assert "logs/worker.log" not in files
    assert not (home.path / "master.key").exists()


def test_a_server_that_is_down_is_not_mistaken_for_this_home(own_yard):
    own_yard.home.log("worker").write_text("Of another installation\n")
    down = {"BOATYARD_URL": f"http://{LOOPBACK}:{free_ports(1)[0]}", "BOATYARD_TOKEN": "a"}
    files, left_out = unpacked(own_yard, **down)
    assert list(files) == ["README.txt"]
    assert "does not answer" in left_out
    assert "exists already" in own_yard.run("support-bundle", "-f", ".", status=2).stderr
