"""What the drivers share, called as the core calls it."""

import asyncio
import base64
import collections
import contextlib
import os

import pytest

from boatyard.errors import BoatyardError, HostFailed, NotFound, Refused
from boatyard.machines.ssh.driver import SshDriver
from boatyard.model.requests import Power
from boatyard.transport.ssh import HostKeyChanged
from tests.conformance.vm import Killed, despite
from tests.ssh import dock
from tests.ssh.sshd import Key, Sshd
from tests.vm.bench import CREDENTIAL
from tests.vm.pond import TOKEN

pytestmark = pytest.mark.slow


@pytest.fixture
async def record(bench):
    return await bench.cluster()


async def unwanted(bench, record):
    return [each.unwanted for each in await bench.driver.instances(record)]


@pytest.mark.parametrize("form", ["cloud-init", "ignition"])
async def test_the_key_in_user_data_serves_for_one_login(bench, record, pond, form):
    record = await bench.revise(record, bootstrap={"format": form})
    machine = await bench.make(record, "workers", 1)
    guest = pond.guest(machine.name)
    lasting = (guest.etc / "ssh/ssh_host_ed25519_key").read_text()
    assert "PRIVATE KEY" in lasting
    assert lasting != guest.setup.host_key
    login = await bench.store.secrets.get(record.uid, "vm-login-key")
    assert login.split("\\n")[3].encode() not in base64.b64decode(pond.vm(machine.name)["data"])

    guest.rebuild(guest.setup.host_key)
    with pytest.raises(HostKeyChanged):
        await (await bench.driver.connect(record, machine)).run(["true"], step="answer")
    await bench.driver.destroy(record, machine.id)
    assert not await bench.store.secrets.get(record.uid, f"vm/{machine.id}/host-key")


async def test_a_reboot_happens_once_for_each_token(bench, record, pond):
    machine = await bench.make(record, "workers", 1)
    for token in ("one", "one", "two"):
        await despite(
            Killed(),
            bench.driver,
            lambda token=token: bench.driver.power(record, machine, Power.REBOOT, token),
        )
    assert pond.guest(machine.name).starts == 3


async def test_ssh_takes_the_chosen_address_and_a_jump_host(bench, record, pond, tmp_path):
    # The pool's port is bound there, and nothing listens.
    pond.next_vm = {"public": "127.0.0.1"}
    record = await bench.revise(record, bootTimeout="1s")
    machine = await bench.reserve(record, "workers", 1)
    with pytest.raises(BoatyardError, match=r"1s of waiting for .* to answer SSH \(127.0.0.1:"):
        await bench.ensure(record, machine)
    with pytest.raises(NotFound):
        await bench.driver.connect(record, machine)

    record = await bench.revise(record, bootTimeout="2m", sshAddress="private")
    await bench.ensure(record, machine)
    key = Key.new(tmp_path / "key")
    with contextlib.closing(Sshd(tmp_path / "jump", key)) as jump:
        await bench.credential("jump", {"privateKey": key.private}, "ssh")
        hop = {"address": jump.address, "port": jump.port, "user": "root", "credential": "jump"}
        record = await bench.revise(record, sshAddress=None, jump=[hop])
        host = await bench.driver.connect(record, machine)
        await host.run(["true"], step="answer")
        assert jump.logins == 1
    assert host.address == pond.guest(machine.name).address
    assert len(pond.guests.all) == 1


async def test_cloud_init_is_waited_for_and_its_failure_is_told(bench, record, pond):
    pond.guests.shims["cloud-init"] = (
        "[ -e /run/asked ] && echo status: error && exit 1; touch /run/asked; echo status: running"
    )
    machine = await bench.reserve(record, "workers", 1)
    with pytest.raises(HostFailed, match=r"cloud-init-output\.log"):
        await bench.ensure(record, machine)
    pond.guests.shims.clear()
    record = await bench.revise(record, bootstrap={"extra": "#!/bin/sh\n:"})
    await bench.ensure(record, machine)
    assert [guest.destroyed for guest in pond.guests.all] == [True, False]


async def test_a_late_want_of_capacity_is_told_and_the_next_try_starts_afresh(bench, record, pond):
    pond.next_vm = {"state": "failed", "detail": f"No capacity in zone a for {TOKEN}."}
    machine = await bench.reserve(record, "workers", 1)
    with pytest.raises(Refused, match=r"No capacity in zone a for \[secret\]"):
        await bench.ensure(record, machine)
    assert not pond.vms
    pond.next_vm = {}
    await bench.ensure(record, machine)
    assert pond.vm(machine.name)["serves"]


async def test_machines_ordered_at_once_are_spread_and_a_new_zone_is_filled(bench, record, pond):
    def zoned(*zones):
        return bench.apply(record, lambda pools: [p | {"zones": zones} for p in pools])

    async def order(*numbers):
        """With no quota each gets its zone, and nothing has to boot."""
        machines = [await bench.reserve(record, "workers", number) for number in numbers]
        with pond.full():
            await asyncio.gather(
                *(bench.ensure(record, m) for m in machines), return_exceptions=True
            )
        claims = await bench.store.claims.held()
        return collections.Counter(c.listing["zone"] for c in claims if "zone" in c.listing)

    assert await order(*range(1, 7)) == {"a": 3, "b": 3}
    record = await zoned("a", "b", "c")
    assert await order(7, 8) == {"a": 3, "b": 3, "c": 2}
    await bench.make(record, "workers", 9)
    assert await unwanted(bench, await zoned("a", "b")) == [
        "was not made in one of its pool's zones"
    ]


async def test_u10_a_new_field_or_default_in_a_later_boatyard_replaces_nothing(
    bench, record, pond, monkeypatch
):
    """https://github.com/rancher/rancher/issues/53458"""
    await bench.make(record, "workers", 1)
    things = dict(pond.things)

    class Later(bench.driver.settings_model):
        image: str = "a newer default"
        encrypted: bool = True

    monkeypatch.setattr(type(bench.driver), "settings_model", Later)
    record = await bench.apply(record, lambda pools: [p | {"labels": {"a": "b"}} for p in pools])
    assert (await unwanted(bench, record), pond.things) == ([None], things)
    changed = await bench.revise(record, encrypted=False)
    assert await unwanted(bench, changed) == ["was made with another encrypted"]


async def test_a_machine_is_found_where_it_was_made(bench, record, pond):
    await bench.credential(CREDENTIAL, pond.credential, account="pond")
    await bench.credential("renamed", pond.credential, account="pond")
    await bench.credential("other", pond.credential, account="lake")
    old = await bench.make(record, "workers", 1)

    record = await bench.revise(record, credential="renamed")
    assert await unwanted(bench, record) == [None]
    assert list(await bench.store.credentials.users()) == [("default", "renamed")]
    await bench.credential("renamed", pond.credential, account="sea")
    with pytest.raises(Refused, match="now opens sea"):
        await bench.driver.instances(record)
    await bench.credential("renamed", pond.credential, account="pond")

    record = await bench.revise(record, credential="other")
    assert await unwanted(bench, record) == ["was made with another credential"]
    record = await bench.revise(record, region="south")
    assert await unwanted(bench, record) == ["was made with another region"]
    assert ("default", "renamed") in await bench.store.credentials.users()
    for thing in pond.things.values():
        thing["busy"] = True
    await bench.driver.destroy(record, old.id)
    assert pond.things == {}, "the place that it was the last to leave is swept"
    assert list(await bench.store.credentials.users()) == [("default", "other")]


async def test_one_with_the_tag_and_no_record_goes_with_the_cluster(bench, record, pond):
    machine = await bench.make(record, "workers", 1)
    await bench.store.claims.free(await bench.store.claims.of(record.uid, machine.id))
    assert await unwanted(bench, record) == ["has the cluster's tag, and no record"]
    await bench.delete(record)
    assert pond.things == {}


async def test_no_two_machines_lease_one_address(bench, record):
    estates = [bench.driver.estate(each) for each in (record, await bench.cluster())]
    one, other = [await e.site(e.settings_of(record.spec.pools[0])) for e in estates]
    choices = ["x", "y", "z"]
    asked = [(one, "1"), (one, "1"), (one, "2"), (other, "1"), (other, "2")]
    got = await asyncio.gather(*(site.lease(name, "lan", choices) for site, name in asked))
    assert got[0] == got[1]
    assert sorted(map(str, got[1:])) == ["None", *choices]
    assert await one.lease("3", "another lan", choices) == "x"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"credential": "none"}, "There is no credential 'none'"),
        ({"jump": [{"address": "127.0.0.1", "user": "a", "credential": CREDENTIAL}]}, "type ssh"),
        ({"bootstrap": {"extra": f"#!/bin/sh\n{os.urandom(4000).hex()}"}}, "the limit is 4096"),
        ({"bootstrap": {"extra": "#cloud-config\nhostname: a"}}, "sets hostname"),
    ],
)
async def test_a_plan_finds_what_would_fail(bench, record, settings, words):
    assert words in str((await bench.findings(await bench.revise(record, **settings)))[0])


async def test_a_missing_extra_is_named(bench, record):
    bench.driver.needs = ["no_such_package.compute"]
    assert "pip install 'boatyard[memory-vms]'" in str((await bench.findings(record))[0])


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({"jump": ["127.0.0.1"]}, ("jump", 0)),
        ({"bootstrap": {"format": "ignition"}}, ("bootstrap", "format")),
        ({"bootstrap": {"extra": "packages: [jq]"}}, ("bootstrap", "extra")),
    ],
)
async def test_validation_names_the_key(bench, record, settings, path, monkeypatch):
    monkeypatch.setattr(type(bench.driver), "formats", ["cloud-init"])
    record = await bench.revise(record, **settings)
    problem = next(iter(bench.driver.validate(record.document, record.spec.pools[1:])))
    assert problem.path == ("spec", "pools", 1, "machine", *path)


async def test_ssh_hosts_and_virtual_machines_share_a_cluster(bench, record, pond, tmp_path):
    async def supplied():
        found = [await driver.instances(record) for driver in (bench.driver, lender)]
        return [[(each.id, each.unwanted) for each in instances] for instances in found]

    key, lender = Key.new(tmp_path / "key"), SshDriver(bench.driver.environment)
    await bench.credential("key", {"privateKey": key.private}, "ssh")
    with contextlib.closing(Sshd(tmp_path / "host", key)) as host:
        virtual = bench.spec["pools"]
        record = await bench.apply(record, lambda _: [virtual[0], dock.pool(host, count=1)])
        made, taken = (
            await bench.make(record, "control", 1),
            await bench.reserve(record, "workers", 1),
        )
        demand = bench.demand(record, "workers")
        assert not [f for f in await lender.check(record, [demand]) if f.severity == "blocker"]
        await lender.ensure(record, taken, demand)
        assert await supplied() == [[(made.id, None)], [(taken.id, None)]]

        swapped = [virtual[0] | {"zones": None, "machine": dock.pool("127.0.0.1")["machine"]}]
        record = await bench.apply(record, lambda _: [*swapped, virtual[1]])
        assert await supplied() == [
            [(made.id, "is from memory-vms, which its pool no longer uses")],
            [(taken.id, "is no longer among the pool's hosts")],
        ]
        await bench.delete(record)
        assert [len(each) for each in await supplied()] == [0, 1]
        await lender.dismantle(record)
    assert (pond.things, await bench.store.claims.held()) == ({}, [])
