"""What is decided from the cluster's notes, with hosts that only describe themselves."""

import contextlib
import uuid
from types import SimpleNamespace

import pytest

from boatyard.errors import BoatyardError, HostFailed, HostUnavailable, Refused
from boatyard.model.records import ClusterRecord, Life
from boatyard.model.state import Instance, Machine, Membership
from boatyard.ports import Output
from boatyard.providers.hosts.site import FOUNDED, KEYS
from boatyard.providers.hosts.wiring import Placement
from boatyard.providers.kubeadm import health, inspecting, joining, restoring, services
from boatyard.providers.kubeadm.paths import UNITS
from boatyard.providers.kubeadm.site import Site
from tests.kubeadm.samples import cluster


class Host:
    def __init__(self, world, name, number):
        self.world, self.name, self.address = world, name, f"192.0.2.{number}"
        self.silent, self.forwards, self.etcd_runs = False, True, False

    async def run(self, argv, *, step, **_):
        if self.silent:
            raise HostUnavailable(self.name, step, "it does not answer.")
        owner = f"{self.world.site.cluster.uid}/{self.name}"
        said = f"phase joined\nowner {owner}\naddress eth0 {self.address}/24\n"
        return Output(0, said if step == "describe itself" else "", "")

    @contextlib.asynccontextmanager
    async def dial(self, host, port):
        if not self.forwards:
            raise HostFailed(self.name, "reach a port", "its sshd forbids forwarding.")
        if not any(each.etcd_runs and each.address == host for each in self.world.hosts.values()):
            raise HostUnavailable(self.name, "reach a port", "nothing answers there.")
        yield None


class World:
    def __init__(self, membership=Membership.JOINED, **config):
        document, self.notes = cluster(apiAccess="ssh", **config), {}
        roles = document.spec.pools[0].roles
        shared = {"pool": "control", "roles": roles, "driver": "ssh", "version": "1.33.4"}
        self.machines = [
            Machine(id=str(uuid.uuid4()), name=name, slot=0, membership=membership, **shared)
            for name in "abc"
        ]
        self.hosts = {name: Host(self, name, number) for number, name in enumerate("abc", 1)}
        names = {"uid": str(uuid.uuid4()), "project": "default", "name": "demo"}
        record = ClusterRecord(life=Life.CREATED, revision=1, document=document, **names)
        self.site = Site(SimpleNamespace(secrets=self, machines=self, route=lambda _: None), record)

    async def get(self, uid, name):
        return self.notes.get(name)

    async def keep_first(self, uid, name, value):
        return self.notes.setdefault(name, value)

    async def of(self, record):
        return self.machines

    async def host(self, record, machine):
        return self.hosts[machine.name]


async def test_a_cluster_is_founded_once_and_by_one_node():
    world = World(Membership.JOINING)
    first, second, _ = await world.site.boxes(control=True)
    world.notes[f"founding/{first.machine.id}"] = first.name
    assert await world.site.is_founder(first)
    with pytest.raises(Refused, match="a began to found the cluster"):
        await world.site.is_founder(second)
    del world.machines[0]
    assert await world.site.is_founder(second)
    world.notes[FOUNDED] = second.name
    assert not await world.site.is_founder(second)


async def test_a_kubelet_is_told_its_provider_id_only_for_a_cloud_controller():
    async def unit(world):
        box, *_ = await world.site.boxes(control=True)
        files = services.host_files(box.settings, "1.33.4", box.name, Placement(["192.0.2.1"]))
        return files[f"{UNITS}/kubelet.service"]

    async def instance(record, machine):
        return Instance(id=machine.id, powered=True, provider_id=f"aws:///zone/i-{machine.name}")

    assert "provider-id" not in await unit(World())
    world = World(kubelet={"extraArgs": {"cloud-provider": "external"}})
    world.instance = instance
    assert "--provider-id=aws:///zone/i-a" in await unit(world)
    del world.instance  # The cloud is asked only once.
    assert "--provider-id=aws:///zone/i-a" in await unit(world)


async def test_a_worker_gets_its_programs_only_once_the_first_node_has_its_own(monkeypatch):
    world, seen = World(Membership.JOINING), []
    *_, last = await world.site.boxes(control=True)

    async def install(recipe, watcher):
        seen.append("installed")

    def wait(waiting_for):
        seen.append(waiting_for)
        if len(seen) == 2:
            world.notes[KEYS] = "made"

    monkeypatch.setattr(joining, "_install", install)
    monkeypatch.setattr(joining, "LOOK_SECONDS", 0)
    await joining.prepare(world.site, last, SimpleNamespace(note=wait))
    assert seen == ["the first node to get its programs"] * 2 + ["installed"]


async def test_every_step_of_a_restore_has_the_members_and_the_revision_of_the_first():
    world = World()
    world.hosts["c"].silent = True
    first = await restoring.begin(world.site, None, "token")
    world.hosts["c"].silent = False
    again = await restoring.begin(world.site, None, "token")
    assert first.peers == {"a": "https://192.0.2.1:2380", "b": "https://192.0.2.2:2380"}
    assert (again.peers, again.revision) == (first.peers, first.revision)
    assert (await restoring.begin(world.site, None, "another")).revision > first.revision


async def test_a_restore_does_not_leave_out_a_majority_that_still_runs():
    world = World()
    world.hosts["b"].silent = world.hosts["c"].silent = world.hosts["c"].etcd_runs = True
    with pytest.raises(Refused, match="etcd still runs on c"):
        await restoring.begin(world.site, None, "token")
    world.hosts["c"].etcd_runs = False
    assert list((await restoring.begin(world.site, None, "token")).peers) == ["a"]


async def test_one_that_a_restore_left_out_is_not_believed_until_it_joins_again():
    world = World()
    site, outcast = world.site, await world.site.box(world.machines[2])
    for _ in range(2):
        await site.set_left_out(outcast, True)
    assert [box.name for box in await site.believed()] == ["a", "b"]
    assert await health.faults(site) == {"c": health.LEFT_OUT}
    for rung in (health.probe(site, outcast), health.restart(site, outcast, None)):
        with pytest.raises(BoatyardError, match="left out of a restore"):
            await rung
    await site.set_left_out(outcast, False)
    assert len(await site.believed()) == 3


async def test_forbidden_forwarding_is_named_and_not_taken_for_a_lost_quorum():
    world = World(endpoint={"address": "192.0.2.2"})
    await world.site.keys(make=True)
    dead = await health.observe(world.site)
    assert [member.healthy for member in dead.members] == [False] * 3
    assert list(dead.anchors) == ["b"]

    control = world.site.cluster.spec.pools[0]
    assert await inspecting.findings(world.site, control, world.hosts["a"]) == []
    for host in world.hosts.values():
        host.forwards = False
    state = await health.observe(world.site)
    assert state.members == []
    assert "forbids forwarding" in state.unreachable
    (finding,) = await inspecting.findings(world.site, control, world.hosts["a"])
    assert "forbids forwarding" in finding.evidence
