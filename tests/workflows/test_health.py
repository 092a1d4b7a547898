"""The health sweep from its Schedule to the pager, on clusters in memory."""

import asyncio
import json
import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from boatyard.activities import health, sweeps
from boatyard.errors import BadInput
from boatyard.model.health import Alarm
from boatyard.model.records import Author, ClusterRecord, Ledger
from boatyard.model.requests import Kind
from boatyard.runtime import checking
from boatyard.runtime.installation import Installation
from boatyard.runtime.managed import Managed
from boatyard.store.operations import Entry
from tests.decide.world import document
from tests.support import pager as pagerduty
from tests.support.health import WATCHED, alarms, checks
from tests.support.receiver import SECRET, Receiver, store_credential
from tests.support.secrecy import places_that_leak
from tests.support.waiting import until


@pytest.fixture
def watched(describe):
    """Deleted afterwards, or their sweeps would go on beside other tests."""
    made = []

    def described(**spec):
        made.append(describe(**{"workers": 1, "health": WATCHED} | spec))
        return made[-1]

    yield described
    for cluster in made:
        with cluster.world.edit() as state:
            state.update(faults={}, halted=False)
        cluster.run("delete", "--yes")


@pytest.fixture
def paged(yard, watched):
    with Receiver() as receiver:
        cluster, pager = watched(), pagerduty.Pager()
        receiver.answer, chat, duty = pager.answer, f"{cluster.name}-chat", f"{cluster.name}-duty"
        store_credential(yard, chat, "webhook", url=f"{receiver.url}/chat", secret=SECRET)
        url = receiver.url + pagerduty.PATH
        store_credential(yard, duty, "pagerduty", routingKey=pagerduty.KEY, url=url)
        wishes = [{"credential": chat, "events": ["alarm"]}, {"credential": duty}]
        cluster.spec["notifications"] = wishes
        cluster.apply()
        yield cluster, pager, receiver


def is_all_delivered(yard, credential):
    with closing(sqlite3.connect(yard.home.path / "boatyard.db")) as db:
        states = db.execute("SELECT state FROM deliveries WHERE credential = ?", [credential])
        return set(states) == {("delivered",)}


def test_a_dead_node_pages_once_with_the_command_that_resolves_it(yard, paged):
    cluster, pager, receiver = paged
    node = cluster.worker(1)
    cluster.world.set_machine(node, kubelet=False)
    [alert] = until(lambda: list(pager.open.values()), "the page")
    assert (alert["severity"], alert["source"]) == ("error", f"default/{cluster.name}")
    checks(cluster, 1)
    shown = cluster.run("status").stdout
    assert "Health: error (" in shown
    assert f"error: {node} is not Ready." in shown

    yard.run(*shlex.split(alert["summary"].partition("Next: ")[2])[1:], "--yes")
    until(lambda: not pager.open and len(receiver.at("/chat")) > 1, "the resolution")
    assert pager.log == ["trigger", "resolve"]
    assert {request.status for request in receiver.requests} == {200, 202}
    raised, resolved = (request.verified for request in receiver.at("/chat"))
    assert (raised["type"], resolved["type"]) == ("alarm.raised", "alarm.resolved")
    assert raised["text"].endswith(f"Next: {alert['custom_details']['next']}")
    assert cluster.status()["health"]["result"] == "healthy"


@pytest.mark.slow
def test_an_outage_neither_raises_nor_resolves_a_node_and_a_restart_repeats_nothing(yard, paged):
    cluster, pager, _ = paged
    node = f"node/{cluster.worker(1)}"
    cluster.world.set_machine(cluster.worker(1), kubelet=False)
    alarms(cluster, node)
    with cluster.world.edit() as state:
        state["halted"] = True
    alarms(cluster, node, "unreachable")
    until(lambda: len(pager.open) == 2, "both pages")
    # One that was sent and not yet recorded would be sent again, under the same key.
    until(lambda: is_all_delivered(yard, f"{cluster.name}-duty"), "both to be recorded")
    yard.kill("worker")
    checks(cluster, 2)
    with cluster.world.edit() as state:
        state["halted"] = False
    alarms(cluster, node)
    until(lambda: len(pager.open) == 1, "the resolution")
    assert pager.log == ["trigger", "trigger", "resolve"]
    assert places_that_leak(yard, [pagerduty.KEY]) == []


@pytest.mark.slow
def test_a_cluster_that_hangs_holds_up_neither_the_sweep_nor_the_list(yard, watched):
    silent, other = watched(), watched()
    silent.apply()
    other.apply()
    with silent.world.edit() as state:
        state["halted"] = True
    alarms(silent, "unreachable")
    silent.world.inject("observe", "hold")
    until(lambda: silent.world.calls("held"), "a check to hang")
    checks(other, 3)
    assert silent.world.calls("held") == ["held observe"], "one look at a time, and still the first"
    rows = {line.split()[0]: line.split()[3:] for line in yard.run("list").stdout.splitlines()}
    assert rows[silent.name][:4] == ["unreachable", "-", "?/2", "critical"]
    assert rows[other.name][:4] == ["ready", "1.33.1", "2/2", "healthy"]


@pytest.mark.slow
def test_expiry_and_the_last_verified_snapshot_are_shown(watched):
    cluster, ends = watched(), datetime.now(UTC) + timedelta(days=20)
    with cluster.world.edit() as state:
        state["evidence"] = {"certificates": {"api-server": ends.isoformat()}}
    cluster.apply()
    assert "expires in 19 days" in alarms(cluster, "certificates")["certificates"]["text"]
    assert cluster.status()["health"]["lastVerifiedSnapshot"] is None
    name = cluster.json("snapshot create")["name"]
    cluster.run("snapshot verify", name)
    assert f"Last verified snapshot: {name}, " in cluster.run("status").stdout

    with cluster.world.edit() as state:
        state["evidence"]["certificates"]["api-server"] = (ends + timedelta(365)).isoformat()
    cluster.run("scale", "workers", 2)
    alarms(cluster)


@pytest.mark.slow
def test_by_default_every_cluster_is_swept_in_batches(own_yard):
    count = 2 * sweeps.BATCH + 1

    async def fill():
        store = (await Installation.open(own_yard.home)).store
        for number in range(count):
            spec = document(name=f"c{number}", provider="memory")
            entry = Entry(Kind.IMPORT, "Import", Author(actor="ann"))
            await store.operations.add_with_import(spec, entry, Ledger())
        store.close()

    asyncio.run(fill())
    del own_yard.env["BOATYARD_HEALTH_INTERVAL"]
    own_yard.run("up")
    query = "--query=WorkflowType='sweep' AND ExecutionStatus='Completed'"
    sweep, *_ = until(
        lambda: json.loads(own_yard.temporal("workflow", "list", query, "-o", "json"))
    )
    shown = own_yard.temporal("workflow", "show", "-w", sweep["execution"]["workflowId"])
    assert shown.count("ActivityTaskScheduled") == 1 + 3

    def results():
        return [each["health"]["result"] for each in own_yard.api.get("/clusters")]

    until(lambda: results() == ["critical"] * count, "a result for each")


async def test_clusters_that_hang_take_no_place_from_the_rest(monkeypatch):
    monkeypatch.setattr(sweeps, "PLACE_SECONDS", 0.01)
    last, reached = 3 * sweeps.AT_ONCE, asyncio.Event()

    async def visit(cluster):
        if cluster.record.name == last:
            reached.set()
        await reached.wait()

    records = (ClusterRecord.model_construct(name=n, project="default") for n in range(last + 1))
    async with asyncio.timeout(60):
        await sweeps.visit_all([Managed(record, None, None) for record in records], visit)


async def test_a_part_that_fails_keeps_its_alarms_and_becomes_one(monkeypatch):
    async def broken(cluster, checkup):
        raise KeyError("a secret")

    async def frozen(cluster, checkup):
        return [Alarm(id="frozen", severity="error", text="Frozen.", next="thaw")]

    record = ClusterRecord.model_construct(name="demo", project="default", document=document())
    monkeypatch.setattr(health, "EXAMINERS", {"a": broken, "b": frozen})
    failed, sound = [await health._ask(name, Managed(record, None, None), None) for name in "ab"]
    [alarm] = failed.alarms
    assert alarm.text == "The a check failed with KeyError. See the worker's log."
    assert [failed.undecided(name) for name in (alarm.id, "stale")] == [False, True]
    assert ([each.id for each in sound.alarms], sound.undecided("stale")) == (["frozen"], False)


@pytest.mark.parametrize("text", ["often", "0s", "1.5s"])
def test_a_bad_interval_in_the_environment_is_named(monkeypatch, text):
    monkeypatch.setenv(checking.SETTING, text)
    with pytest.raises(BadInput, match=f"BOATYARD_HEALTH_INTERVAL is '{text}'"):
        checking.usual_interval.__wrapped__()
