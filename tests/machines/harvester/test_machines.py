"""Against a real API server, as a user with the manual's role."""

import base64
import json
from urllib.parse import urlsplit

import pytest

from boatyard.errors import Refused, Unauthenticated
from boatyard.machines.harvester import api
from boatyard.machines.harvester.credential import HarvesterCredential
from boatyard.machines.harvester.driver import HarvesterDriver
from boatyard.model.plan import Severity
from boatyard.model.requests import Power
from boatyard.transport.kube.client import MERGE_PATCH
from tests.conformance.binding import check_adoption
from tests.conformance.vm import check_vm_driver, vm_bench
from tests.machines.harvester.double import Harvester, thing
from tests.machines.harvester.double.controller import (
    CLAIMS,
    NAMESPACE,
    NO_QUOTA,
    NO_ROOM,
    SECRETS,
    VMS,
)
from tests.vm.bench import CREDENTIAL, behind_a_site
from tests.vm.fixtures import guests  # noqa: F401
from tests.vm.subject import Subject

pytestmark = pytest.mark.slow
IMAGE = "harvester-public/Ubuntu-24.04.img"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Harvester.running(tmp_path_factory.mktemp("harvester")) as running:
        yield running


@pytest.fixture
def harvester(shared, guests):  # noqa: F811
    shared.controller.guests = guests
    yield shared
    shared.raise_its_bugs()


@pytest.fixture
def subject(harvester, guests):  # noqa: F811
    return Subject(
        driver=HarvesterDriver,
        credential=harvester.credential(),
        machine={"namespace": NAMESPACE, "image": IMAGE, "networks": ["vlan10"]} | guests.settings,
        changed={"cpus": 4},
        zones=["a", "b"],
        rejected=harvester.credential("a-wrong-token"),
        missing={"image": "nothing"},
        inventory=harvester.everything,
        count=lambda: len(harvester.all()),
        full=lambda: harvester.lacking(NO_QUOTA),
    )


@pytest.fixture
async def bench(subject, tmp_path):
    async with vm_bench(subject, tmp_path) as opened:
        yield opened


async def said(bench, record, severity=Severity.BLOCKER):
    findings = await bench.driver.check(record, [bench.demand(record, "workers")])
    return " ".join(f"{f.evidence} {f.remedy}" for f in findings if f.severity is severity)


async def test_conformance(subject, tmp_path):
    await check_vm_driver(subject, tmp_path)


def test_a_credential_says_whose_it_is(harvester, monkeypatch):
    def identify(values):
        return HarvesterCredential(**values).identify()

    assert identify(harvester.credential()).principal == "system:serviceaccount:clusters:boatyard"
    assert identify({"kubeconfig": json.dumps(harvester.admin)}).principal == "boatyard-admin"
    with pytest.raises(Unauthenticated, match="credential update"):
        identify(harvester.credential("a-wrong-token"))
    monkeypatch.setattr(api, "HARVESTER", "/apis/absent.example.com/v1")
    with pytest.raises(Refused, match="is not Harvester"):
        identify(harvester.credential())


async def test_settings_reach_harvester(bench, harvester, monkeypatch):
    monkeypatch.setattr(api, "PAGE", 1)
    network_data = "version: 2\nethernets: {enp1s0: {dhcp4: true}}\n"
    record = await bench.revise(
        await bench.cluster(),
        cpus=3,
        cpuModel="host-passthrough",
        cpuPinning=True,
        memoryGb=8,
        reservedMemoryMb=256,
        diskSizeGb=50,
        diskBus="SCSI",
        extraDisks=[{"sizeGb": 10, "storageClass": "fast"}],
        networks=["vlan10", {"name": "harvester-public/storage", "model": "e1000"}],
        networkData=network_data,
        efi=True,
        secureBoot=True,
        tpm=True,
        vgpus=["nvidia.com/NVIDIA_A2-4Q"],
        hostSelector={"disk": "ssd"},
        spread="required",
        tags={"team": "web"},
    )
    machine = await bench.make(record, "workers", 1)
    (vm,), (secret,) = harvester.all(), harvester.all(SECRETS)
    known, spec = vm["metadata"], vm["spec"]["template"]["spec"]
    domain, devices = spec["domain"], spec["domain"]["devices"]
    assert (known["name"], known["labels"]["tag.harvesterhci.io/team"]) == (machine.name, "web")
    assert known["annotations"]["harvesterhci.io/reservedMemory"] == "256Mi"
    assert domain["resources"]["limits"] == {"cpu": "3", "memory": "8Gi"}
    pinned = {"cores": 3, "model": "host-passthrough", "dedicatedCpuPlacement": True}
    assert domain["cpu"].items() >= pinned.items()
    assert domain["firmware"]["bootloader"]["efi"] == {"secureBoot": True}
    assert (devices["tpm"], devices["gpus"][0]["deviceName"]) == ({}, "nvidia.com/NVIDIA_A2-4Q")
    assert [each["disk"]["bus"] for each in devices["disks"]] == ["scsi", "virtio", "virtio"]
    assert [each["model"] for each in devices["interfaces"]] == ["virtio", "e1000"]
    assert spec["nodeSelector"] == {"disk": "ssd", "topology.kubernetes.io/zone": "a"}
    assert "requiredDuringSchedulingIgnoredDuringExecution" in spec["affinity"]["podAntiAffinity"]
    claims = [each["spec"] for each in harvester.all(CLAIMS)]
    sizes = {each["storageClassName"]: each["resources"]["requests"]["storage"] for each in claims}
    assert sizes == {"longhorn-ubuntu": "50Gi", "fast": "10Gi"}
    data = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    assert data["networkdata"] == network_data
    assert "networkDataSecretRef" in spec["volumes"][-1]["cloudInitNoCloud"]
    assert "qemu-guest-agent" in data["userdata"]
    assert "PRIVATE KEY" not in json.dumps(vm)
    instance = await bench.driver.instance(record, machine.id)
    assert instance.provider_id == f"harvester://{known['uid']}"
    capacity = await bench.driver.capacity(record, record.spec.pool("workers"))
    assert capacity == {"cpu": "3", "memory": "7936Mi", "nvidia.com/gpu": "1"}
    record = await bench.revise(
        record, cpuPinning=False, bootstrap={"format": "ignition"}, networkData=None
    )
    await bench.make(record, "workers", 2)
    assert len(await bench.driver.instances(record)) == 2
    assert "2 of the 2 in Harvester are in use: 1 hosts short" in await said(bench, record)
    await bench.delete(record)
    assert harvester.everything() == []


async def test_a_want_of_room_costs_a_new_machine_but_not_a_stopped_one(bench, harvester):
    record = await bench.cluster()
    with harvester.lacking(NO_ROOM), pytest.raises(Refused, match=NO_ROOM):
        await bench.make(record, "workers", 2)
    assert harvester.everything() == []
    machine = await bench.make(record, "workers", 1)
    await bench.driver.power(record, machine, Power.STOP, "stop")
    for lack in (NO_QUOTA, NO_ROOM):
        with harvester.lacking(lack), pytest.raises(Refused, match=f"could not start.*{lack}"):
            await bench.driver.power(record, machine, Power.START, "start")
    await bench.driver.power(record, machine, Power.START, "start")
    assert (await bench.driver.instance(record, machine.id)).answers


async def test_a_namesake_and_an_attached_volume_are_left_alone(bench, harvester):
    ours, theirs = await bench.cluster(), await bench.cluster()
    first = await bench.make(theirs, "workers", 1)
    disk = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    volume = harvester.add(thing("v1", "PersistentVolumeClaim", f"{NAMESPACE}/pvc-data", spec=disk))
    before = harvester.everything()
    machine = await bench.save(ours, await bench.reserve(ours, "workers", 1), name=first.name)
    await bench.ensure(ours, machine)
    path = f"{VMS}/{first.name}-{machine.id[:8]}"
    volumes = harvester.send("GET", path).checked()["spec"]["template"]["spec"]["volumes"]
    volumes.append({"name": "data", "persistentVolumeClaim": {"claimName": "pvc-data"}})
    # With the annotation gone, Harvester itself removes no volume.
    change = {
        "metadata": {"annotations": {"harvesterhci.io/removedPersistentVolumeClaims": "none"}},
        "spec": {"template": {"spec": {"volumes": volumes}}},
    }
    harvester.send("PATCH", path, change, MERGE_PATCH).checked()
    await bench.delete(ours)
    assert harvester.everything() == before
    harvester.send("DELETE", volume).checked()


async def test_mistakes_are_found_before_anything_is_made(bench, harvester):
    record = await bench.cluster()

    async def changed(**settings):
        return await bench.revise(record, **settings)

    assert not await said(bench, await changed(image="harvester-public/image-x7k2p"))
    for settings, words in (
        ({"image": "harvester-public/ubuntu"}, "which has Ubuntu-24.04.img, broken.img"),
        ({"image": "harvester-public/broken"}, "not ready: failed to download: status 404"),
        ({"diskSizeGb": 3}, "Give it 4 or more"),
        ({"networks": ["vlan11"]}, "network clusters/vlan11, which Harvester does not have"),
        ({"extraDisks": [{"sizeGb": 1, "storageClass": "slow"}]}, "storage class slow, which"),
        ({"hostSelector": {"disk": "tape"}}, "a host with disk=tape"),
        ({"cpuPinning": True}, "a host in zone b, and those that suit it are in a"),
        ({"cpuModel": "Z80"}, "denied the request: no host has that CPU model"),
        ({"namespace": "harvester-public", "networks": ["storage"]}, "docs/harvester.md"),
    ):
        assert words in await said(bench, await changed(**settings))

    record = await changed()
    hard = {"limits.cpu": "2500m", "limits.memory": "64Gi"}
    quota = harvester.add(thing("v1", "ResourceQuota", f"{NAMESPACE}/team", spec={"hard": hard}))
    used = {"status": {"hard": hard, "used": {"limits.cpu": "1"}}}
    harvester.send("PATCH", f"{quota}/status", used, MERGE_PATCH).checked()
    assert "of the quota clusters/team are in use: 0.5 CPUs short" in await said(bench, record)
    harvester.send("DELETE", quota).checked()

    harvester.add(thing("v1", "ServiceAccount", f"{NAMESPACE}/nobody"))
    await bench.credential(CREDENTIAL, harvester.credential(harvester.token_of("nobody")))
    assert "could not check the hosts" in await said(bench, record, Severity.WARNING)
    assert 'cannot list resource "virtualmachineimages"' in await said(bench, record)
    assert harvester.everything() == []


async def test_a_machine_moves_with_its_keys_and_is_bound_by_provider_id(bench):
    await check_adoption(bench)


async def test_it_is_reached_through_the_clusters_site(bench, subject, monkeypatch):
    port = urlsplit(HarvesterCredential(**subject.credential).server).port
    text = subject.credential["kubeconfig"].replace(f"127.0.0.1:{port}", "127.0.0.1:1")
    await bench.credential(CREDENTIAL, {"kubeconfig": text})
    assert not await said(bench, behind_a_site(monkeypatch, await bench.cluster(), port))
