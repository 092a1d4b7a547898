"""A cluster never has two owners."""

import asyncio
from unittest.mock import AsyncMock

import pytest
from temporalio.testing import ActivityEnvironment

from boatyard.activities import snapshot_watch, work
from boatyard.activities.work import installation, working
from boatyard.errors import HostFailed, Refused
from boatyard.model.progress import Ticket
from boatyard.model.records import Author, Snapshot
from boatyard.model.tasks import Task
from boatyard.providers.hosts.adoption import tenure
from boatyard.runtime import checking
from boatyard.starter.service import bootstrapping, snapshots
from boatyard.starter.service.adopting import releasing
from boatyard.store.adoptions import Adoptions
from tests.adoption import layouts
from tests.adoption.conftest import blockers
from tests.adoption.test_adopting import converge
from tests.rancher.sandbox import Watcher
from tests.store.samples import end, entry

pytestmark = pytest.mark.slow


def ids(found):
    return [each.partition(":")[0] for each in blockers(found)]


@pytest.mark.parametrize("with_keys", [True, False])
async def test_it_moves_only_once_it_is_released(harbour, office, new_office, with_keys):
    hosts, second = layouts.k3s(harbour), await new_office()
    spec = await office.adopt_from(hosts[0])
    for host in hosts:
        await converge(office, host)
        host.runs(*_unit_with_our_drop_ins(host))
        host.calls()
    assert ids(await second.adopt(spec)) == ["owned"]

    spec, keys = await office.release()
    found = await second.adopt(spec, keys=keys if with_keys else None)

    assert (blockers(found), found.adopted) == ([], True)
    assert ((await second.plan()).steps, await office.store.clusters.all()) == ([], [])
    assert [host.calls() for host in hosts] == [[], []]
    assert ids(await office.adopt(spec)) == ["owned"]
    assert "stale-keys" in ids(await office.adopt(spec, keys=keys, take_over=True))
    await converge(second, hosts[1], generation=1)
    assert "systemctl start --no-block k3s-agent" in hosts[1].calls()


@pytest.mark.parametrize("answers", ["hosts", "api", "nothing"])
async def test_a_release_says_so_if_it_could_leave_no_word(harbour, office, new_office, answers):
    hosts, second = layouts.k3s(harbour), await new_office()
    spec = await office.adopt_from(hosts[0])
    cluster, author = await office.cluster(), Author(actor="ann")
    given = await releasing.hand_over(office.service, cluster, author)
    for host in hosts:
        host.silent, harbour.api_is_up = answers != "hosts", answers == "api"

    released = await releasing.release(office.service, cluster, author, given.receipt)

    for host in hosts:
        host.silent, harbour.api_is_up = False, True
    is_lost = answers == "nothing"
    assert ["--take-over" in each for each in released.remarks] == [True] * is_lost
    assert ids(await second.adopt(spec, dry_run=True)) == ["owned"] * is_lost


async def an_activity_of(office, meanwhile=None):
    uid = (await office.cluster()).record.uid
    operation = await office.store.operations.add(uid, entry("upgrade"))

    async def activity():
        installation.set(office.boatyard)
        async with working(Task(ticket=Ticket(operation=operation.uid))):
            if meanwhile:
                await meanwhile()

    try:
        await ActivityEnvironment().run(activity)
    finally:
        await end(office.store, operation)


def _unit_with_our_drop_ins(host):
    (unit,) = host.at("/usr/local/lib/systemd/system").glob("*.service")
    found = sorted(host.at(f"/etc/systemd/system/{unit.name}.d").iterdir())
    return (
        unit.stem,
        unit.read_text(),
        {f"/{p.relative_to(host.root)}": p.read_text() for p in found},
    )


@pytest.mark.parametrize("witness", ["hosts", "api", "worker"])
async def test_an_owner_that_was_taken_over_changes_nothing(harbour, office, new_office, witness):
    (server, worker), second = layouts.k3s(harbour), await new_office()
    spec = await office.adopt_from(server)
    assert (await second.adopt(spec, take_over=True)).adopted
    before, old = harbour.everything(), await office.cluster()
    server.silent, harbour.api_is_up = witness != "hosts", witness == "api"
    worker.silent = witness != "worker"

    with pytest.raises(Refused, match="released or taken over"):
        await an_activity_of(office)
    server.silent, worker.silent, harbour.api_is_up = False, False, True
    assert [each.id for each in await old.obstacles()] == ["fenced"]
    with pytest.raises(Refused, match="released or taken over"):
        await old.provider.connect(old.record).__aenter__()
    # The hosts refuse too, should an activity have been under way.
    with pytest.raises(HostFailed, match="has lost node"):
        await converge(office, worker)
    with pytest.raises(HostFailed, match="part of another cluster"):
        await old.distribution.reset_node(old.record, await old.machine(worker.name), Watcher())
    await office.release()

    assert harbour.everything() == before
    assert (await second.plan()).blockers == []


async def test_an_activity_under_way_is_stopped_before_the_next_owner_begins(
    harbour, office, new_office, monkeypatch
):
    monkeypatch.setattr(work, "DEED_SECONDS", 0.1)
    second, spec = await new_office(), await office.adopt_from(layouts.k3s(harbour)[0])
    has_begun = asyncio.Event()

    async def without_end():
        has_begun.set()
        await asyncio.Event().wait()

    async def outwait():
        assert await second.store.clusters.all() == []
        await asyncio.wait([running], timeout=60)

    running = asyncio.create_task(an_activity_of(office, without_end))
    await has_begun.wait()
    monkeypatch.setattr(tenure, "outwait_trust", outwait)
    assert (await second.adopt(spec, take_over=True)).adopted

    with pytest.raises(Refused, match="released or taken over"):
        running.result()


async def test_an_owner_that_was_taken_over_deletes_no_snapshot_and_lets_no_node_join(
    harbour, office, new_office, tmp_path
):
    spec, old = await office.adopt_from(layouts.k3s(harbour)[0]), await office.cluster()
    (file := tmp_path / "kept").touch()
    facts = {"size": 0, "version": None, "taken_at": "2026-01-01T00:00:00Z"}
    await old.store.snapshots.save(old.record.uid, Snapshot(name="a", location=str(file), **facts))
    await (await new_office()).adopt(spec, take_over=True)

    with pytest.raises(Refused, match="released or taken over"):
        await snapshots.delete(office.service, old, "a", Author(actor="ann"))
    with pytest.raises(Refused, match="released or taken over"):
        await bootstrapping.hand_out(old, bootstrapping.BootstrapOrder(pool="workers"), "ann")

    assert file.exists()


async def test_an_owner_that_was_taken_over_schedules_no_snapshot(
    harbour, office, new_office, monkeypatch
):
    spec = (await office.discover(layouts.k3s(harbour)[0])).spec
    spec["spec"]["snapshots"] = {"schedule": "@daily"}
    assert (await office.adopt(spec)).adopted
    monkeypatch.setattr(snapshot_watch, "start_unasked", start := AsyncMock())
    await snapshot_watch.start_if_due(await office.cluster())
    assert start.await_count == 1

    assert (await (await new_office()).adopt(spec, take_over=True)).adopted
    await snapshot_watch.start_if_due(old := await office.cluster())

    assert start.await_count == 1
    (alarm,) = await snapshot_watch.examine(old, await checking.check_up(old))
    assert (alarm.id, alarm.next) == ("backup-stopped", "boatyard release demo --project default")


@pytest.mark.parametrize("step", ["let_go", "dismiss_agents"])
async def test_an_operation_that_opens_during_a_release_is_not_left_running(
    harbour, office, monkeypatch, step
):
    await office.adopt_from(layouts.k3s(harbour)[0])
    opened = []

    async def opening(cluster, _):
        opened.append(await office.store.operations.add(cluster.record.uid, entry("scale")))

    with monkeypatch.context() as patch, pytest.raises(Refused, match="began just now"):  # noqa: PT012
        patch.setattr(releasing, step, opening)
        await office.release()

    # It either keeps the cluster, or can change nothing.
    assert [f.id for f in (await office.plan()).blockers] == ["fenced"] * (step != "let_go")
    await end(office.store, *opened)
    await office.release()
    assert await office.store.clusters.all() == []


async def test_an_adoption_that_broke_off_goes_on(harbour, office, new_office, monkeypatch):
    server, _ = layouts.k3s(harbour)
    spec, add = (await office.discover(server)).spec, Adoptions.add

    async def dying(shelf, *arguments):
        if shelf is office.store.adoptions:
            raise Refused("The store is gone.")
        return await add(shelf, *arguments)

    with monkeypatch.context() as patch, pytest.raises(Refused):  # noqa: PT012
        patch.setattr(Adoptions, "add", dying)
        await office.adopt(spec)

    assert ids(await (await new_office()).adopt(spec)) == ["owned"]
    assert (await office.adopt(spec)).adopted
    assert (await office.plan()).blockers == []
    spec["metadata"]["name"] = "twin"
    assert "owned-here" in ids(await office.adopt(spec, take_over=True))


async def test_no_record_goes_before_its_keys_are_handed_over(harbour, office):
    await office.adopt_from(layouts.k3s(harbour)[0])
    cluster, author = await office.cluster(), Author(actor="ann")
    given = await releasing.hand_over(office.service, cluster, author)
    assert given.kubeconfig["clusters"][0]["cluster"]["server"] == "https://192.0.2.11:6443"
    await office.store.secrets.put(cluster.record.uid, "newer", "a key")

    for receipt, why in ((None, "would lose its keys"), (given.receipt, "has changed since")):
        with pytest.raises(Refused, match=why):
            await releasing.release(office.service, cluster, author, receipt)

    assert (await office.plan()).blockers == []


async def test_hosts_do_not_come_back_unseen_as_another_providers(harbour, office):
    await office.adopt_from(layouts.k3s(harbour)[0])
    spec, keys = await office.release()
    manifest = keys.bundle.manifest.model_copy(update={"provider": "local"})
    keys = keys.model_copy(update={"bundle": keys.bundle.model_copy(update={"manifest": manifest})})
    pools = [{"name": "control", "roles": ["etcd", "control-plane"], "count": 1}]
    local = {"provider": "local", "version": "1.33.4", "pools": pools}

    with pytest.raises(Refused, match="Only kubeadm, RKE2 and K3s"):
        await office.adopt(spec | {"spec": local}, keys=keys)
