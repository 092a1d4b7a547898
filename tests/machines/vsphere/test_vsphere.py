import asyncio
import json
from dataclasses import replace

import pytest
from pyVmomi import vim

from boatyard.errors import Passing, Refused
from boatyard.machines.vm import VmSite
from boatyard.model.requests import Power
from tests.conformance.binding import check_adoption
from tests.conformance.vm import blockers, check_vm_driver, vm_bench
from tests.machines.vsphere.inventory import GIB, Vm, disk
from tests.machines.vsphere.rest import NO_SPACE, TAG
from tests.vm.bench import CREDENTIAL, behind_a_site

slow = pytest.mark.slow
ZONES = {
    "a": {"resourcePool": "k8s"},
    "b": {"cluster": "west", "host": "esx-west", "datastoreCluster": "pod"},
}
STATIC = {"subnet": "127.78.0.0/16", "gateway": "127.78.0.1", "nameservers": ["127.78.0.53"]}


@pytest.fixture
async def bench(subject, tmp_path):
    async with vm_bench(subject, tmp_path) as opened:
        yield opened


async def cluster(bench, **settings):
    return await bench.revise(await bench.cluster(), **settings)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def killed_once(condition, call):
    task = asyncio.create_task(call)
    await until(condition)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


@slow
async def test_it_conforms(subject, tmp_path):
    machine = subject.machine | {"zones": ZONES, "networks": ["nodes"]}
    await check_vm_driver(replace(subject, machine=machine, zones=["a", "b"]), tmp_path)


async def test_a_machine_is_what_its_settings_say(bench, vcenter):
    record = await cluster(
        bench,
        cpus=3,
        memoryGb=8,
        diskSizeGb=40,
        networks=["nodes", "VM Network"],
        extraConfig={"isolation.tools.copy.disable": "TRUE"},
        customAttributes={"team": "<ops> & co"},
        tags=[TAG],
        zones=ZONES,
    )
    record = await bench.apply(record, lambda pools: [p | {"zones": ["b"]} for p in pools])
    assert not await blockers(bench, record)
    machine = await bench.make(record, "workers", 1)

    (vm,) = vcenter.vms
    assert (vm.cpus, vm.memory, vm.devices[0].capacityInKB) == (3, 8192, 40 * GIB)
    assert vm.parent is vcenter.folder
    assert vm.placed == {"pool": "dc/host/west/Resources", "host": "esx-west", "datastore": "big"}
    first, second = (card.backing for card in vm.cards)
    assert (first.port.switchUuid, first.port.portgroupKey) == ("50 2a", "dvportgroup-9")
    assert second.deviceName == "VM Network"
    assert (vm.disk_uuid, vm.vapp) == (True, None)
    assert vm.extra["isolation.tools.copy.disable"] == "TRUE"
    assert (vm.attributes, vm.tags) == ({"team": "<ops> & co"}, {TAG})
    assert f"boatyard-cluster-uid: {record.uid}\n" in vm.notes
    assert json.loads(vm.guestinfo("metadata"))["redact"] == ["userdata"]
    assert not vcenter.rest.sessions

    vm.other_addresses = [("127.99.0.1", 32)]
    instance = await bench.driver.instance(record, machine.id)
    assert (instance.address, instance.provider_id) == (vm.guest.address, f"vsphere://{vm.uuid}")
    assert await bench.driver.capacity(record, record.spec.pools[1]) == {
        "cpu": "3",
        "memory": "8Gi",
    }


async def test_mistakes_are_named_before_anything_is_made(bench, vcenter, subject):
    for settings, words in [
        ({"datacenter": "cd"}, "no datacenter at cd"),
        ({"folder": "templates/ubuntu"}, "no folder at dc/vm/templates/ubuntu"),
        ({"cluster": "north"}, "no cluster at dc/host/north"),
        ({"host": "esx-west"}, "no host at dc/host/east/esx-west"),
        ({"datastore": "pod"}, "no datastore at dc/datastore/pod"),
        ({"networks": ["lan"]}, "no network at dc/network/lan"),
        ({"diskSizeGb": 5}, "Set diskSizeGb to 10 or more"),
        ({"vappProperties": {"host": "x"}}, "no vApp property host. It has: hostname"),
        ({"customAttributes": {"owner": "x"}}, "no custom attribute owner"),
        ({"tags": [TAG.replace("5c", "00")]}, "answered 404"),
        ({"contentLibrary": "pictures"}, "0 content libraries named pictures"),
        ({"contentLibrary": "images", "template": "installer"}, "no OVF or VM template named"),
        (STATIC | {"addresses": ["127.78.0.1"]}, "needs 1 static addresses, and has 0"),
    ]:
        assert words in await blockers(bench, await cluster(bench, **settings))
    record = await bench.cluster()
    await bench.credential("cloud", subject.rejected)
    assert "incorrect user name or password" in await blockers(bench, record)
    logins = vcenter.calls.count("Login")
    await bench.credential("cloud", subject.credential | {"caCertificate": None})
    assert "certificate is not trusted" in await blockers(bench, record)
    assert vcenter.calls.count("Login") == logins
    assert not vcenter.vms


@slow
async def test_no_static_address_is_given_twice(bench, vcenter, guests):
    settings = STATIC | {"addresses": ["127.78.0.1-127.78.0.4", "127.78.0.9"]}
    first = await cluster(bench, **settings)
    second = await cluster(bench, **settings, bootstrap={"format": "ignition"})
    foreign = vcenter.keep(Vm("by-hand", vcenter.folder))
    foreign.guest = guests.boot_with_key("root", "", "127.78.0.2")

    places = [(first, "control", 1), (second, "control", 1), (first, "control", 2)]
    machines = await asyncio.gather(*(bench.make(*place) for place in places))
    addresses = [
        (await bench.driver.instance(record, machine.id)).address
        for (record, *_), machine in zip(places, machines, strict=True)
    ]
    assert sorted(addresses) == ["127.78.0.3", "127.78.0.4", "127.78.0.9"]
    assert sorted(vm.guest.address for vm in vcenter.vms) == ["127.78.0.2", *sorted(addresses)]

    late = await bench.reserve(second, "workers", 1)
    with pytest.raises(Refused, match="Every static address of pool workers is in use"):
        await bench.ensure(second, late)
    await bench.driver.destroy(first, machines[0].id)
    await bench.ensure(second, late)
    assert (await bench.driver.instance(second, late.id)).address == addresses[0]

    first = await bench.revise(first, addresses=["127.78.0.1-127.78.0.99"])
    assert [each.unwanted for each in await bench.driver.instances(first)] == [None]


@slow
@pytest.mark.parametrize("item", ["ova", "vmtx"])
async def test_a_content_library_item_is_deployed(bench, vcenter, item):
    settings = {"template": item, "cpus": 4, "vappProperties": {"hostname": "n"}}
    record = await cluster(bench, contentLibrary="images", **settings)
    assert not await blockers(bench, record)
    machine = await bench.reserve(record, "workers", 1)
    vcenter.rest.no_space = True
    with pytest.raises(Refused, match=NO_SPACE):
        await bench.ensure(record, machine)

    # Deployed, and not yet given the UUID by which it is known afterwards.
    vcenter.rest.no_space, vcenter.denied = (
        False,
        {"ReconfigVM_Task": "VirtualMachine.Config.Memory"},
    )
    abandoned = await bench.reserve(record, "workers", 2)
    for each in (machine, abandoned):
        with pytest.raises(Refused, match=r"Grant the account VirtualMachine\.Config\.Memory on"):
            await bench.ensure(record, each)
    assert {each.id for each in await bench.driver.instances(record)} == {machine.id, abandoned.id}

    vcenter.denied = {}
    await bench.driver.destroy(record, abandoned.id)
    await bench.ensure(record, machine)
    assert [(vm.cpus, vm.vapp, vm.power) for vm in vcenter.vms] == [
        (4, {"hostname": "n"}, "poweredOn")
    ]


@slow
async def test_a_delete_waits_only_for_a_deployment_in_doubt(bench, vcenter, monkeypatch):
    record = await cluster(bench, contentLibrary="images", template="ova")
    refused, in_doubt = [await bench.reserve(record, "workers", number) for number in (1, 2)]
    queue = vcenter.rest.queue = []
    with pytest.raises(Passing):
        await bench.ensure(record, in_doubt)
    vcenter.rest.queue, vcenter.rest.no_space = None, True
    for each in (refused, in_doubt):
        with pytest.raises(Refused, match=NO_SPACE):
            await bench.ensure(record, each)
    vcenter.rest.no_space, waits = False, []
    monkeypatch.setattr(VmSite, "note", lambda _, what: waits.append(what))

    await bench.driver.destroy(record, refused.id)
    assert not waits
    removal = asyncio.create_task(bench.driver.destroy(record, in_doubt.id))
    await until(lambda: removal.done() or waits)
    with vcenter.lock:
        queue.pop()()
        assert len(vcenter.vms) == 1
    await removal
    assert not vcenter.vms


@slow
async def test_a_clone_that_outlives_its_worker_is_neither_doubled_nor_orphaned(bench, vcenter):
    record, vcenter.held = await bench.cluster(), {"CloneVM_Task"}
    continued, given_up = [await bench.reserve(record, "workers", number) for number in (1, 2)]
    await killed_once(lambda: len(vcenter.pending) == 1, bench.ensure(record, continued))
    await killed_once(lambda: len(vcenter.pending) == 2, bench.ensure(record, given_up))

    again = asyncio.create_task(bench.ensure(record, continued))
    await until(lambda: len(vcenter.pending) == 3)
    removal, before = (
        asyncio.create_task(bench.driver.destroy(record, given_up.id)),
        len(vcenter.calls),
    )
    await until(lambda: removal.done() or len(vcenter.calls) > before + 25)
    vcenter.held = set()
    await asyncio.gather(again, removal)
    assert [vm.name.rpartition("-")[0] for vm in vcenter.vms] == [continued.name]


@slow
async def test_what_happens_in_the_vcenter_does_not_mislead_it(bench, vcenter):
    record = await cluster(bench, shutdownTimeout="100ms")
    machine = await bench.make(record, "workers", 1)
    (vm,) = vcenter.vms
    backup = vcenter.keep(Vm("backup", vcenter.folder, vm))
    vm.name, vm.notes, vm.parent = "renamed", "Backed up last night", vcenter.template.parent
    vcenter.sessions.clear()
    assert [each.answers for each in await bench.driver.instances(record)] == [True]

    vcenter.datacenter.name, uuid, vm.instance_uuid = "hidden", vm.instance_uuid, "hidden"
    with pytest.raises(Refused, match="the account may not see it"):
        await bench.driver.instances(record)
    vcenter.datacenter.name, vm.instance_uuid = "dc", uuid

    await bench.driver.power(record, machine, Power.STOP, "gently")
    assert "PowerOffVM_Task" not in vcenter.calls
    await bench.driver.power(record, machine, Power.START, "start")
    vm.hangs = True
    await bench.driver.power(record, machine, Power.STOP, "by force")
    assert vm.power == "poweredOff"

    vm.connection = "disconnected"
    assert (await bench.driver.instance(record, machine.id)).powered
    vm.connection = "connected"

    vm.devices += [disk(2001, 1), disk(2002, 100, volume="pv-1")]
    await bench.delete(record)
    assert [each.key for each in vm.devices if isinstance(each, vim.vm.device.VirtualDisk)] == [
        2000,
        2001,
    ]
    assert vcenter.vms == [backup]


async def test_a_machine_moves_with_its_keys_and_is_bound_by_provider_id(bench):
    await check_adoption(bench)


async def test_both_apis_are_reached_through_a_site(bench, subject, monkeypatch):
    direct = await cluster(bench, contentLibrary="images", template="ova")
    far = behind_a_site(monkeypatch, direct, subject.credential["port"])
    await bench.credential(CREDENTIAL, subject.credential | {"port": 1})
    assert not await blockers(bench, far)
    with pytest.raises(Passing, match="does not answer"):
        await bench.driver.check(direct, [bench.demand(direct, "workers")])
    await bench.credential(CREDENTIAL, subject.credential | {"port": 1, "site": "plant"})
    assert not await blockers(bench, direct)
