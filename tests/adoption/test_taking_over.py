"""With the keys from a snapshot, which knows the cluster only as it was."""

import json

import pytest

from boatyard.errors import BadInput, Forbidden
from boatyard.machines.digitalocean.credential import DigitalOceanCredential
from boatyard.machines.digitalocean.driver import DigitalOceanDriver
from boatyard.machines.vm import Vm, VmState
from boatyard.machines.vm.access import Access
from boatyard.machines.vm.estate import BOUND, LOGIN
from boatyard.runtime import archives
from boatyard.store.credentials import Content
from tests.adoption import layouts
from tests.adoption.conftest import ANN, blockers
from tests.adoption.harbour import NODES
from tests.adoption.test_moving import ids
from tests.store import samples

pytestmark = pytest.mark.slow
NEWER = "1.33.5+k3s1"


async def source_from(office):
    async def etcd():
        yield b"etcd as it was"

    cluster = await office.cluster()
    await archives.save(cluster, "nightly", "12345678", etcd(), None)
    key = await archives.recovery_key(office.store, cluster.record)
    return {"place": {"folder": str(office.boatyard.home.path / "snapshots")}, "key": key.text}


def replace_worker(harbour, old, version=layouts.K3S):
    new = harbour.host("pi3")
    for path, content in old.files().items():
        if path.startswith(("/etc/rancher", "/etc/systemd", "/units", "/usr/local/lib")):
            new.write(path, content.decode())
    del harbour.objects[f"{NODES}/{old.name}"]
    old.silent = True
    harbour.register(new, version)
    return new


@pytest.mark.long
async def test_hosts_are_taken_as_they_are_now(harbour, office, new_office):
    (server, worker), second = layouts.k3s(harbour), await new_office()
    spec = await office.adopt_from(server)
    how = {"source": await source_from(office), "take_over": True}
    new = replace_worker(harbour, worker, NEWER)
    harbour.register(server, NEWER)
    server.write("/etc/rancher/k3s/config.yaml", "etcd-expose-metrics: true")
    spec["spec"]["pools"][1]["machine"]["hosts"] = [new.address]

    assert sorted(ids(await second.adopt(spec, **how))) == [
        "settings-differ",
        *["version-differs"] * 2,
    ]
    found = await second.adopt((await second.discover(server)).spec, **how)

    assert (blockers(found), found.snapshots) == ([], ["nightly"])
    cluster = await second.cluster()
    versions = {each.name: each.version for each in await cluster.machines()}
    assert versions == dict.fromkeys((server.name, new.name), NEWER)
    assert (await second.plan()).steps == []
    (snapshot,) = await second.store.snapshots.of(cluster.record.uid)
    assert [each async for each in archives.content_of(cluster, snapshot)] == [b"etcd as it was"]
    assert [each.id for each in (await office.plan()).blockers][:1] == ["fenced"]


async def test_the_command_takes_the_keys_from_a_bucket(harbour, office, new_office, s3, tmp_path):
    bucket, second, key = s3.bucket(), await new_office(), tmp_path / "recovery.key"
    for each in (office, second):
        fields = Content(bucket.fields)
        await each.store.credentials.add("default", "backups", "s3", fields, samples.ANN)
    spec = (await office.discover(layouts.k3s(harbour)[0])).spec
    place = {"bucket": bucket.name, "prefix": "prod", "credential": "backups"}
    spec["spec"]["snapshots"] = {"s3": place}
    assert (await office.adopt(spec)).adopted
    key.write_text((await source_from(office))["key"])
    source = ("--from", f"s3://{bucket.name}/prod", "--bucket-credential", "backups")
    how = ("--take-over", *source, "--key-file", key, "--yes")

    said = (await second.run("adopt", "-f", "-", *how, stdin=json.dumps(spec))).stdout

    assert "Snapshots: nightly." in said
    cluster = await second.cluster()
    (snapshot,) = await second.store.snapshots.of(cluster.record.uid)
    assert [each async for each in archives.content_of(cluster, snapshot)] == [b"etcd as it was"]
    assert [each.id for each in (await office.plan()).blockers][:1] == ["fenced"]


async def test_it_takes_an_administrator_even_from_a_bucket(harbour, office):
    spec = (await office.discover(layouts.k3s(harbour)[0])).spec
    del spec["spec"]["config"]["source"]
    source = {"place": {"s3": {"bucket": "backups", "credential": "backups"}}, "key": "any"}

    with pytest.raises(Forbidden, match="adopt from snapshots"):
        await office.adopt(spec, ANN, source=source)


class Droplets:
    """A cloud whose machines are the harbour's hosts. It notes who logs in to each."""

    def __init__(self, harbour, monkeypatch):
        self.harbour, self.vms, self.tagged, self.logins = harbour, {}, [], {}

        async def lookup(_, site, provider_id):
            return self.vms.get(provider_id)

        async def find(_, site):
            return [vm for tag, vm in self.tagged if tag == site.uid]

        async def host(access):
            held = access.held
            self.logins[held.name] = held.claim.listing[LOGIN]
            return harbour.hosts[self.vms[held.claim.listing[BOUND]].cloud_id]

        async def nothing(*_):
            return []

        monkeypatch.setattr(DigitalOceanDriver, "lookup", lookup)
        monkeypatch.setattr(DigitalOceanDriver, "find", find)
        monkeypatch.setattr(DigitalOceanDriver, "check", nothing)
        monkeypatch.delattr(DigitalOceanCredential, "call")
        monkeypatch.setattr(Access, "host", host)

    def add(self, host):
        provider_id = f"digitalocean://{host.name}"
        self.harbour.objects[f"{NODES}/{host.name}"]["spec"]["providerID"] = provider_id
        facts = {"private_address": host.address, "provider_id": provider_id}
        vm = Vm(id=f"id-of-{host.name}", cloud_id=host.name, state=VmState.RUNNING, **facts)
        return self.vms.setdefault(provider_id, vm)


@pytest.fixture
async def bound(harbour, office, monkeypatch):
    hosts, cloud = layouts.k3s(harbour), Droplets(harbour, monkeypatch)
    roles = {f"node-role.kubernetes.io/{role}": "true" for role in ("etcd", "control-plane")}
    harbour.register(hosts[0], layouts.K3S, roles)
    for host in hosts:
        cloud.add(host)
    spec = (await office.discover(hosts[0])).spec
    machine = {"driver": "digitalocean", "credential": "cloud", "region": "ams3"}
    for pool in spec["spec"]["pools"]:
        pool["machine"] = machine | {"size": "s-2vcpu-4gb", "image": "debian-12-x64"}
    await give_credential(office)
    login = ("--server", hosts[0].address, "--credential", "key", "--user", "ubuntu")
    said = (await office.run("adopt", "-f", "-", *login, stdin=json.dumps(spec))).stdout
    assert all(text in said for text in ("Adopted demo", *cloud.vms))
    return spec, cloud


async def give_credential(office):
    content = Content({"accessToken": "a-token"})
    await office.store.credentials.add("default", "cloud", "digitalocean", content, samples.ANN)


async def test_virtual_machines_are_bound_and_followed(harbour, office, new_office, bound):
    (spec, cloud), second = bound, await new_office()
    plan = await office.plan()
    assert (plan.steps, plan.blockers) == ([], [])
    source, tag = await source_from(office), (await office.cluster()).record.uid
    new = replace_worker(harbour, harbour.hosts["pi2"])
    del cloud.vms["digitalocean://pi2"]
    cloud.tagged.append((tag, cloud.add(new)))
    await give_credential(second)

    found = await second.adopt(spec, source=source, take_over=True)

    assert (blockers(found), [each.name for each in found.nodes]) == ([], ["pi1", "pi3"])
    assert cloud.logins["pi1"] == {"user": "ubuntu", "credential": "key"}
    assert cloud.logins["pi3"] == {}
    assert (await second.plan()).steps == []
    held = await second.store.claims.held()
    assert "pi2" not in [each.host_name for each in held]


async def test_damaged_keys_are_named(office, bound):
    spec, keys = await office.release()
    claim = next(each for each in keys.bundle.claims if each.host_name == "pi2")
    del claim.listing["settings"]

    with pytest.raises(BadInput, match="damaged, at pi2"):
        await office.adopt(spec, keys=keys)
