"""From a server's address to a cluster with an empty plan, through the real scripts."""

import copy
import json
import tarfile
import zipfile

import pytest

from boatyard.errors import Forbidden, HostFailed, Refused
from boatyard.model.audit import Search
from boatyard.model.plan import Action
from boatyard.providers.hosts.adoption.units import variables
from boatyard.providers.kubeadm import catalogue, etcd_tools
from boatyard.providers.kubeadm.shell import Script
from boatyard.providers.kubeadm.site import Site
from boatyard.providers.rancher import restoring
from boatyard.providers.rancher.credentials import RegistryCredential
from boatyard.runtime import backups, own_snapshots
from boatyard.runtime.archives import content_of
from boatyard.spec import Cluster
from boatyard.spec.privileges import A_FILE
from tests.adoption import layouts
from tests.adoption.conftest import ANN, blockers
from tests.adoption.harbour import NODES
from tests.rancher.releases import publish, relist
from tests.rancher.sandbox import Watcher

pytestmark = pytest.mark.slow
SECRETS = (layouts.TOKEN, layouts.AGENT_TOKEN, layouts.S3_SECRET, layouts.REGISTRY_PASSWORD)


async def converge(office, host, version=None, **config):
    cluster = await office.cluster()
    tree = cluster.record.document.model_dump(mode="json")
    tree["spec"]["config"] |= config
    cluster, machine = (
        cluster.following(Cluster.model_validate(tree)),
        await cluster.machine(host.name),
    )
    await cluster.distribution.converge_node(
        cluster.record, machine, version or machine.version, Watcher()
    )
    return json.loads(json.dumps(host.config()).replace(str(host.root), ""))


@pytest.mark.parametrize("layout", [layouts.rancher, layouts.k3s, layouts.kubeadm])
async def test_it_is_adopted_with_no_restart_and_an_empty_plan(harbour, office, layout):
    hosts = layout(harbour)
    before = harbour.everything()

    found = await office.discover(hosts[0])
    found.spec["spec"] |= {"deletionProtection": False, "remediation": {"mode": "act"}}
    rehearsal = await office.adopt(found.spec, dry_run=True)

    assert (blockers(found), blockers(rehearsal), rehearsal.adopted) == ([], [], False)
    assert (harbour.everything(), await office.store.clusters.all()) == (before, [])
    assert [each for each in SECRETS if each in found.model_dump_json()] == []

    assert (await office.adopt(found.spec)).adopted

    for host in hosts:
        theirs = {p: c for p, c in host.files().items() if not p.startswith("/var/lib/boatyard/")}
        assert "systemctl" not in theirs.pop("/calls").decode()
        assert theirs | {"/calls": b""} == before[0][host.name]
    plan, cluster = await office.plan(), await office.cluster()
    assert (plan.steps, plan.blockers) == ([], [])
    assert [node.name for node in (await cluster.observe()).nodes] == [h.name for h in hosts]
    spec = cluster.record.spec
    assert (spec.deletion_protection, spec.remediation.mode) == (True, "report")
    trail = await office.store.trail.search(Search(cluster="demo"), None, 10, newest=False)
    assert [(each.actor, each.action) for each in trail] == [("ann", "discover"), ("ann", "adopt")]


async def test_an_upgrade_keeps_ranchers_settings_and_takes_its_files_away(harbour, office):
    server, worker = layouts.rancher(harbour)
    await office.adopt_from(server)

    config = await converge(office, server, "1.33.4+rke2r2")
    joined = await converge(office, worker, "1.33.4+rke2r2")

    assert (config["token"], config["agent-token"]) == (layouts.TOKEN, layouts.AGENT_TOKEN)
    assert joined["token"] == f"{layouts.PIN}::node:{layouts.AGENT_TOKEN}"
    assert (config["cni"], config["disable"]) == (["calico"], ["rke2-ingress-nginx"])
    assert (config["node-name"], config["node-external-ip"]) == (server.name, "203.0.113.7")
    assert config["etcd-s3-secret-key"] == layouts.S3_SECRET
    assert "anonymous-auth=false" in config["kube-apiserver-arg"]
    assert joined["kubelet-arg"] == ["max-pods=200"]
    manifests = server.at(f"{layouts.DATA}/server/manifests")
    assert [path.name for path in manifests.rglob("*.yaml")] == ["boatyard-chart-values.yaml"]
    assert "1400" in (manifests / "boatyard-chart-values.yaml").read_text()
    for host in (server, worker):
        files = host.files()
        assert layouts.DROP_IN not in files
        assert f"/var/lib/boatyard/rke2/supplanted{host.at(layouts.DROP_IN)}" in files
        assert files["/etc/rancher/node/password"].decode() == f"password-of-{host.name}"
        assert layouts.REGISTRY_PASSWORD in files["/etc/rancher/rke2/registries.yaml"].decode()
        assert "proxy.example.com" in files["/etc/rancher/rke2/boatyard/environment"].decode()


async def test_a_setting_that_is_dropped_later_is_gone(harbour, office):
    server, worker = layouts.rancher(harbour)
    await office.adopt_from(server)

    config = await converge(office, worker, kubelet={}, environment={}, registries={})

    assert "kubelet-arg" not in config
    assert not worker.at("/etc/rancher/rke2/registries.yaml").exists()
    assert worker.at("/usr/local/lib/systemd/system/rke2-agent.env").read_text() == "HOME=/root\n"
    assert worker.at(layouts.RANCHERS_VARIABLES).read_text() == ""


async def test_the_arguments_and_variables_of_k3s_move_into_its_files(harbour, office):
    server, worker = layouts.k3s(harbour)
    await office.adopt_from(server)

    config, joined = await converge(office, server), await converge(office, worker)

    assert (config["disable"], config["cluster-init"]) == (["traefik"], True)
    start = server.at("/etc/systemd/system/k3s.service.d/boatyard-start.conf").read_text()
    assert start.endswith("/usr/local/bin/k3s server\n")
    assert joined["token"].endswith(f"::node:{layouts.TOKEN}")
    assert worker.at("/etc/systemd/system/k3s-agent.service.env").read_text() == ""


async def test_an_old_k3s_keeps_the_agent_token_that_has_no_file(harbour, office):
    old, newer = "1.23.7+k3s1", "1.24.17+k3s1"
    for version in (old, newer):
        publish(office.releases, "k3s", version)
    server, worker = layouts.k3s(harbour, old)
    passwords = f"{layouts.TOKEN},server,server,k3s:server\n"
    passwords += f"{layouts.AGENT_TOKEN},node,node,k3s:agent\n"
    server.write("/var/lib/rancher/k3s/server/cred/passwd", passwords)
    server.write("/etc/rancher/k3s/config.yaml", f"cluster-secret: {layouts.TOKEN}")

    spec = await office.adopt_from(server)

    assert (spec["spec"]["version"], (await office.plan()).steps) == (old, [])
    assert layouts.TOKEN not in json.dumps(spec)
    assert (await converge(office, server, newer))["agent-token"] == layouts.AGENT_TOKEN
    assert (await converge(office, worker, newer))["token"].endswith(f":{layouts.AGENT_TOKEN}")


@pytest.mark.parametrize("path", [layouts.DROP_IN, layouts.DROP_IN.replace("50-", "99-")])
async def test_what_was_edited_since_the_adoption_is_not_lost_in_silence(harbour, office, path):
    server, worker = layouts.rancher(harbour)
    await office.adopt_from(server)
    worker.write(path, '{"selinux": true}')

    with pytest.raises(HostFailed, match="has changed since the cluster was adopted"):
        await converge(office, worker)

    assert (worker.calls(), worker.at(path).exists()) == ([], True)


async def test_kubeadms_spec_has_what_was_edited_on_the_hosts(harbour, office):
    server, worker = layouts.kubeadm(harbour)

    spec = (await office.adopt_from(server))["spec"]

    config, (control, workers) = spec["config"], spec["pools"]
    assert config["endpoint"] == {"address": server.address}
    assert config["apiServer"]["extraArgs"] == {"oidc-client-id": "edited-in-place"}
    assert config["apiServer"]["certNames"] == ["api.example.com"]
    assert config["apiServer"]["extraVolumes"][0]["hostPath"] == "/var/log/audit"
    assert config["controllerManager"]["extraArgs"] == {"cluster-name": "kubernetes"}
    assert config["scheduler"]["extraArgs"] == {"bind-address": "0.0.0.0"}
    assert (config["addons"], config["cni"]) == ({"kubeProxy": False}, {"installed": True})
    assert config["proxy"] == {"https": "http://proxy.example.com:3128"}
    assert "/usr/lib/cni" in config["containerd"]["config"]
    assert control["config"]["kubelet"]["config"] == {"failSwapOn": False, "maxPods": 200}
    assert workers["config"]["kubelet"]["extraArgs"] == {"v": "2", "image-gc-low-threshold": "60"}

    await Script().call("supplant").run(worker, "give way")

    units = worker.at("/etc/systemd/system")
    assert (
        units / "kubelet.service.d/10-kubeadm.conf"
    ).read_text() == "[Service]\nCPUAccounting=true\n"
    assert "PROXY" not in (units / "containerd.service.d/http-proxy.conf").read_text()
    assert str(worker.at("/usr/local/bin/kubelet").readlink()) == "/usr/bin/kubelet"
    assert "--v=" not in str(variables(worker.at("/var/lib/kubelet/kubeadm-flags.env").read_text()))


async def test_every_obstacle_is_named_and_changes_nothing(harbour, office):
    server, worker = layouts.rancher(harbour)
    spec, other = (await office.discover(server)).spec, harbour.host("other")
    objects = copy.deepcopy(harbour.objects)

    async def refusal(change=lambda _: None):
        change((changed := copy.deepcopy(spec))["spec"])
        before = harbour.everything()
        found = await office.adopt(
            changed, waive=["unaccounted", "manager-active", "fixed-setting"]
        )
        assert (found.adopted, harbour.everything()) == (False, before)
        assert await office.store.clusters.all() == await office.store.credentials.all() == []
        harbour.objects = copy.deepcopy(objects)
        return "\n".join(blockers(found))

    def spare(spec):
        spec["pools"][1]["machine"]["hosts"].append(other.address)

    harbour.register(other, layouts.RKE2)
    assert "Node other (192.0.2.13) is on no host" in await refusal()
    other.silent = True
    assert "unaccounted: Host other failed" in await refusal(spare)
    other.silent = False
    other.runs("kubelet")
    assert "Host other runs kubelet, and is no node" in await refusal(spare)

    worker.runs("rancher-system-agent", state="inactive")
    harbour.members.append("ghost")
    harbour.deploy("cattle-cluster-agent")
    harbour.deploy("upgrades", image="rancher/system-upgrade-controller:v0.15.2")
    harbour.objects[f"{NODES}/{worker.name}"]["metadata"]["annotations"] = {
        "cluster.x-k8s.io/machine": "a"
    }
    server.write(f"{layouts.DATA}/server/manifests/rancher/cluster-agent.yaml", "kind: Any")
    said = await refusal(lambda spec: spec["config"].update(cni="canal", kubelet={}))
    for words in (
        f"rancher-system-agent on {worker.name}",
        "Rancher's agent runs: cattle-system/cattle-cluster-agent",
        "An upgrade controller runs: cattle-system/upgrades",
        "brings Rancher's agent back",
        "cluster-api: ",
        "not the nodes with that role: ghost",
        "wrong about what cannot change: cni",
        "the spec lacks kubelet-arg max-pods",
    ):
        assert words in said


async def test_a_difference_that_is_waived_shows_in_the_plan(harbour, office):
    server, worker = layouts.k3s(harbour)
    spec = (await office.discover(server)).spec
    spec["spec"]["pools"][1]["config"] = {"options": {"selinux": True}}

    assert (await office.adopt(spec, waive=["settings-differ"])).adopted

    steps = (await office.plan()).steps
    assert [(step.action, step.nodes) for step in steps] == [(Action.RECONFIGURE, [worker.name])]


async def test_a_manager_that_comes_back_stops_every_change(harbour, office):
    server, _ = layouts.rancher(harbour)
    await office.adopt_from(server)

    server.runs("rancher-system-agent")
    harbour.deploy("system-upgrade-controller")

    assert [each.id for each in (await office.plan()).blockers] == [
        "manager-active",
        "upgrader-active",
    ]


async def test_an_agent_that_comes_back_on_a_worker_stops_its_first_change(harbour, office):
    server, worker = layouts.rancher(harbour)
    await office.adopt_from(server)
    worker.runs("rancher-system-agent")

    with pytest.raises(HostFailed, match="rancher-system-agent is back"):
        await converge(office, worker)

    assert (worker.calls(), worker.at(layouts.DROP_IN).exists()) == ([], True)


async def test_a_credential_from_the_hosts_is_held_to_the_rules_for_any(
    harbour, office, monkeypatch
):
    server, _ = layouts.rancher(harbour)
    spec = (await office.discover(server)).spec
    del spec["spec"]["config"]["source"]
    before, field = harbour.everything(), RegistryCredential.model_fields["username"]

    with monkeypatch.context() as patch:
        patch.setattr(field, "metadata", [A_FILE])
        with pytest.raises(Forbidden, match=r"demo-registry-mirror-example-com\.username"):
            await office.adopt(spec, ANN)
    assert (harbour.everything(), await office.store.credentials.all()) == (before, [])

    registries = server.at("/etc/rancher/rke2/registries.yaml")
    registries.write_text(registries.read_text().replace('"ci"', '""'))
    with pytest.raises(Refused, match="makes no credential demo-registry") as refusal:
        await office.discover(server)
    assert layouts.REGISTRY_PASSWORD not in str(refusal.value)


async def test_the_distributions_own_snapshots_are_listed_and_restored(
    harbour, office, monkeypatch
):
    monkeypatch.setattr(restoring, "moved_forward", lambda snapshot, *_: snapshot)
    server, _ = layouts.rancher(harbour)
    await office.adopt_from(server)
    cluster = await office.cluster()
    (old,) = await office.store.snapshots.of(cluster.record.uid)
    assert [chunk async for chunk in content_of(cluster, old)] == [b"etcd as it was"]
    with pytest.raises(Refused, match="the distribution's own"):
        await backups.remove(cluster, old)

    server.at(f"{layouts.SNAPSHOTS}/{old.name}").unlink()
    with zipfile.ZipFile(server.at(f"{layouts.SNAPSHOTS}/later.zip"), "w") as packed:
        packed.writestr("later", "etcd as it became")
    await own_snapshots.refresh(cluster)
    (new,) = await office.store.snapshots.of(cluster.record.uid)
    for step in cluster.distribution.restore_steps(cluster.record)[:2]:
        await cluster.distribution.restore(
            cluster.record, step, lambda: content_of(cluster, new), "t"
        )

    (copied,) = server.at("/var/lib/boatyard/rke2/snapshots").iterdir()
    assert copied.read_text() == "etcd as it became"
    assert not server.at(layouts.DROP_IN).exists(), "a reset is refused while it names a server"


async def test_a_kubeadm_host_gets_etcds_programs_for_its_first_snapshot(harbour, office, tmp_path):
    server, _ = layouts.kubeadm(harbour)
    await office.adopt_from(server)
    (folder := office.releases / catalogue.folder_of(layouts.KUBEADM, "amd64")).mkdir(parents=True)
    for name in catalogue.PROGRAMS.values():
        (folder / name).write_text(name)
    (tmp_path / "etcdutl").touch(0o755)
    with tarfile.open(folder / "etcd.tar.gz", "w:gz") as packed:
        packed.add(tmp_path / "etcdutl", "etcd-v3/etcdutl")
    relist(office.releases)
    site = Site(office.boatyard.environment, (await office.cluster()).record)
    (box,) = await site.boxes(control=True)

    await etcd_tools.provide(site, [box])

    await box.script("snapshots").call("find_etcd").run(server, "find etcd's programs")
    assert server.at("/usr/local/lib/boatyard/v1.33.4/etcd/etcd-v3/etcdutl").exists()
