"""`.ClusterValues` for every provider."""

import contextlib
import importlib
import json
from types import SimpleNamespace

import pytest

from boatyard import registry
from boatyard.decide import templating
from boatyard.decide.addons.cluster_api import objects_for
from boatyard.decide.addons.moves import Mover, Wish
from boatyard.errors import Passing
from boatyard.model.addons import AddonStanding, AddonState
from boatyard.model.profile import Profile
from boatyard.model.records import Life
from boatyard.model.state import Machine
from boatyard.runtime.addons.survey import Survey, fitter_for
from boatyard.runtime.cluster_values import cluster_values
from boatyard.testing import Bench
from tests.clouds.rig.kubernetes import NoKubernetes
from tests.support.addons import apply, chart, config_map, fleet
from tests.support.described import GUID, changed, on_machines
from tests.support.local import LocalCluster
from tests.support.programs import NEW, OLD
from tests.support.waiting import until

POOLS = [
    {"name": "control", "roles": ["etcd", "control-plane"], "count": 3},
    {"name": "workers", "count": 2, "labels": {"tier": "web"}},
]
LOCAL = {"provider": "local", "version": "1.33", "pools": POOLS}
PLANES = {
    "kubeadm": ("KubeadmControlPlane", "10.244.0.0/16"),
    "rke2": ("RKE2ControlPlane", "10.42.0.0/16"),
    "k3s": ("KThreesControlPlane", "10.42.0.0/16"),
}
PLACES = {
    "ec2": ("AWSCluster", "${.region} ${.network.vpc.id}", "eu-west-1 vpc-0123456789abcdef0"),
    "azure": ("AzureCluster", "${.subscriptionID} ${.resourceGroup}", f"{GUID} shop"),
    "digitalocean": ("DOCluster", "${.region}", "fra1"),
    "vsphere": ("VSphereCluster", "${.server} ${.datacenter}", "vcenter.example.com dc1"),
    "harvester": ("HarvesterCluster", "${.targetNamespace}", "guests"),
}
CLOUDS = {
    "eks": ("AWSManagedControlPlane", ["region", "network.vpc.id", "network.vpc.cidrBlock"]),
    "gke": ("GCPManagedControlPlane", ["project", "region", "network.name"]),
    "aks": ("AzureManagedControlPlane", ["subscriptionID", "nodeResourceGroupName", "location"]),
}


def keys(tree):
    if isinstance(tree, list):
        return [keys(each) for each in tree[:1]]
    return {k: keys(v) for k, v in tree.items()} if isinstance(tree, dict) else type(tree)


def answering(cluster, version):
    """As a created cluster whose API server gives this version."""

    async def ask():
        return version

    created = changed(cluster, life=Life.CREATED)
    created.provider.connect = lambda _: contextlib.nullcontext(SimpleNamespace(version=ask))
    return created


async def record_servers(cluster, *versions):
    shared = {"pool": "control", "roles": ["etcd", "control-plane"], "membership": "joined"}
    machines = [
        Machine(id=f"m{n}", name=f"shop-control-{n}", slot=n, driver="ssh", version=v, **shared)
        for n, v in enumerate(versions, 1)
    ]
    await cluster.store.machines.save(cluster.record.uid, machines)


async def test_a_cluster_has_the_shape_of_cluster_apis(register):
    values = await cluster_values(await register.add(LOCAL, labels={"env": "prod"}))
    cluster, named = values["Cluster"], {"name": "shop", "namespace": "p1"}
    assert cluster["metadata"] == named | {"labels": {"env": "prod"}, "annotations": {}}
    assert cluster["spec"]["clusterNetwork"] == {
        "pods": {"cidrBlocks": []},
        "services": {"cidrBlocks": ["198.19.0.0/16"]},
        "serviceDomain": "cluster.local",
    }
    workers = {"name": "workers", "class": "workers", "replicas": 2}
    assert cluster["spec"]["topology"] == {
        "version": "v1.33",
        "controlPlane": {"replicas": 3},
        "workers": {
            "machineDeployments": [workers | {"metadata": {"labels": {"tier": "web"}}}],
            "machinePools": [],
        },
        "classRef": {"name": "", "namespace": ""},
        "variables": [],
    }
    references = {"controlPlaneRef": "ControlPlane", "infrastructureRef": "InfrastructureCluster"}
    for reference, key in references.items():
        assert values[key].keys() == {"apiVersion", "kind", "metadata", "spec"}
        head = {"apiVersion": values[key]["apiVersion"], "kind": values[key]["kind"]}
        assert cluster["spec"][reference].items() >= (named | head).items()
    assert values["ControlPlane"]["spec"] == {
        "controlPlaneEndpoint": {"host": "", "port": 0},
        "version": "v1.33",
        "replicas": 3,
    }


async def test_a_class_and_its_variables_are_in_the_topology(register):
    document = (await register.add(LOCAL)).record.document
    given = {"cluster_class": "edge@3", "variables": {"zone": "a", "disks": [1, 2]}}
    document = document.model_copy(update={"spec": document.spec.model_copy(update=given)})
    topology = objects_for(document, {}, Profile(), False)["Cluster"]["spec"]["topology"]
    assert topology["classRef"] == {"name": "edge", "namespace": "p1"}
    assert topology["variables"] == [
        {"name": "disks", "value": [1, 2]},
        {"name": "zone", "value": "a"},
    ]


@pytest.mark.parametrize("provider", PLANES)
async def test_a_distribution_has_its_control_plane_and_each_drivers_place(register, provider):
    for driver, (kind, template, said) in PLACES.items():
        cluster = await register.add(on_machines(provider, driver))
        before = await cluster_values(cluster)
        plane, place = before["ControlPlane"], before["InfrastructureCluster"]
        (pods,) = before["Cluster"]["spec"]["clusterNetwork"]["pods"]["cidrBlocks"]
        assert (plane["kind"], pods) == PLANES[provider]
        assert (place["kind"], templating.render(template, place["spec"])) == (kind, said)
        after = await cluster_values(answering(cluster, "1.33.4+rke2r1"))
        assert after["ControlPlane"]["spec"]["version"] == "v1.33.4+rke2r1"
        assert keys(before) == keys(after)
        assert "hush" not in json.dumps(after)


@pytest.mark.parametrize("provider", PLANES)
async def test_the_endpoint_is_the_specs_or_the_first_servers(register, provider):
    async def endpoint(cluster):
        return (await cluster_values(cluster))["Cluster"]["spec"]["controlPlaneEndpoint"]

    given = {"endpoint": {"address": "api.example.com", "port": 8443}}
    cluster = await register.add(on_machines(provider, "ec2", given))
    assert await endpoint(cluster) == {"host": "api.example.com", "port": 8443}

    async def host(record, machine):
        return SimpleNamespace(address=f"fd00::{machine.slot}")

    cluster = await register.add(on_machines(provider, "ec2"))
    await record_servers(cluster, "1.33.4", "1.33.4")
    object.__setattr__(cluster.environment.machines, "host", host)
    if provider == "kubeadm":
        await cluster.store.secrets.put(cluster.record.uid, "endpoint", "fd00::1")
    assert await endpoint(cluster) == {"host": "fd00::1", "port": 6443}


async def test_an_imported_cluster_has_its_server_and_its_running_version(register):
    cluster = await register.add(LOCAL)
    spec = cluster.record.spec.model_copy(update={"provider": "imported", "pools": []})
    cluster = changed(cluster, document=cluster.record.document.model_copy(update={"spec": spec}))
    kubeconfig = {"clusters": [{"cluster": {"server": "https://ann:hush@k.example.com/c/1"}}]}
    await cluster.store.secrets.put(cluster.record.uid, "kubeconfig", json.dumps(kubeconfig))
    values = await cluster_values(answering(cluster, "1.32.1-eks-5d4a308"))
    assert values["ControlPlane"]["spec"] == {
        "controlPlaneEndpoint": {"host": "k.example.com", "port": 443},
        "version": "v1.32.1",
        "replicas": 0,
    }


async def test_api_servers_of_two_versions_give_one_value(register):
    cluster = await register.add(LOCAL)
    await record_servers(cluster, "1.33.10", "1.33.9")
    for answer in ("1.33.10", "1.33.9"):
        values = await cluster_values(answering(cluster, answer))
        assert values["ControlPlane"]["spec"]["version"] == "v1.33.9"


async def test_nothing_is_guessed_for_a_created_cluster_that_does_not_answer(register):
    cluster = changed(await register.add(LOCAL), life=Life.CREATED)
    with pytest.raises(Passing, match=r"values of cluster shop cannot be read.*no control plane"):
        await cluster_values(cluster)


def bundle(name, **values):
    resources, targets = [{"content": json.dumps(config_map(name))}], [{"clusterSelector": {}}]
    return fleet("Bundle", name, resources=resources, helm={"values": values}, targets=targets)


async def test_values_that_cannot_be_read_keep_only_their_own_addon_from_a_sweep(shelf):
    await shelf.keep(bundle("plain"))
    await shelf.keep(bundle("live", kind="${ .ClusterValues.Cluster.kind }"))
    cluster = await shelf.stored_cluster("shop")
    ready = AddonStanding(name="live", state=AddonState.READY)
    await shelf.store.addons.amend(cluster.record.uid, "live", dict(ready))
    with pytest.raises(Passing):
        await (await fitter_for(cluster)).addons(None)

    async def newest():
        return {}

    installer = SimpleNamespace(kube=None, version="1.33", releases=SimpleNamespace(newest=newest))
    survey = await Survey.of(await fitter_for(cluster, skips_unread=True), installer)
    situation = (await survey.inspected()).situation
    steps = Mover(situation, Wish(is_automatic=True)).steps("1.33")
    assert list(map(str, steps)) == ["Install add-on plain"]
    live, plain = situation.standings["live"], situation.standings["plain"]
    assert (live.state, live.is_out_of_reach, plain.is_out_of_reach) == (ready.state, True, False)
    assert "values of cluster shop cannot be read" in live.message


async def test_the_project_default_has_the_namespace_that_it_has_in_fleet(shelf):
    await shelf.keep(bundle("where", space="${ .ClusterNamespace }"))
    assert (await shelf.addons())["where"].values == {"space": "fleet-default"}


@pytest.mark.parametrize("name", [pytest.param("eks", marks=pytest.mark.slow), "gke", "aks"])
async def test_a_hosted_cluster_gains_what_its_cloud_assigns_under_the_same_keys(register, name):
    kind, paths = CLOUDS[name]
    with importlib.import_module(f"tests.clouds.{name}.double").Double(NoKubernetes()) as double:
        double.faults.duration = 0
        register.credentials[double.credential_type] = double.credential()
        spec = double.spec("shop", double.versions[0], pools={"workers": 1})
        cluster = await register.add(spec | {"credential": double.credential_type})
        before, created = await cluster_values(cluster), changed(cluster, life=Life.CREATED)
        with pytest.raises(Passing):
            await cluster_values(created)
        bench = Bench(registry.provider_class(name), double.credential())
        await bench.converge(cluster.record.document)
        after = await cluster_values(created)
        assert after == await cluster_values(created)
        assert not any(secret in json.dumps(after) for secret in double.secrets())

    assert keys(before) == keys(after)
    assert after["ControlPlane"]["kind"] == kind
    assert after["ControlPlane"]["spec"]["version"].startswith(f"v{double.versions[0]}")
    assert after["Cluster"]["spec"]["topology"]["workers"]["machinePools"][0]["replicas"] == 1
    assigned = [
        "${ .Cluster.spec.controlPlaneEndpoint.host }",
        "${ index .Cluster.spec.clusterNetwork.pods.cidrBlocks 0 }",
        "${ index .Cluster.spec.clusterNetwork.services.cidrBlocks 0 }",
    ]
    assert [templating.render(each, before) for each in assigned] == ["", "", ""]
    for template in (*assigned, *(f"${{ .InfrastructureCluster.spec.{p} }}" for p in paths)):
        assert templating.render(template, after), template


async def test_the_vpc_of_ec2_machines_is_looked_up_from_their_subnets(register):
    with importlib.import_module("tests.clouds.eks.double").Double(NoKubernetes()) as double:
        register.credentials["aws"] = double.credential()
        vpc, subnets = double.add_network()[:2]
        spec = on_machines("k3s", "ec2", region=double.region, vpcId=None, subnets=subnets)
        values = await cluster_values(await register.add(spec))
    assert values["InfrastructureCluster"]["spec"]["network"]["vpc"] == {"id": vpc}


@pytest.mark.slow
def test_a_value_is_rendered_again_when_the_running_version_changes(quick_yard):
    cluster = LocalCluster(quick_yard, "valued", workers=0)
    settings = {
        "version": "${ .ClusterValues.ControlPlane.spec.version }",
        "port": "${ .ClusterValues.Cluster.spec.controlPlaneEndpoint.port }",
    }
    files = {name: text for name, text in chart().items() if name != "templates/web.yaml"}
    bundle = fleet(
        "Bundle",
        "valued",
        resources=[{"name": name, "content": text} for name, text in files.items()],
        helm={"values": {"settings": settings}},
        targets=[{"clusterName": cluster.name}],
    )
    apply(quick_yard, bundle)
    cluster.create()

    def shown():
        return json.loads(cluster.get("configmap", "valued")["data"]["settings"])

    assert shown()["version"] == f"v{OLD}"
    assert f"https://127.0.0.1:{shown()['port']}" in cluster.kubeconfig.read_text()
    cluster.run("upgrade", "--to", NEW, "--queue")
    until(lambda: shown()["version"] == f"v{NEW}", "the new version in the ConfigMap")
    assert len(cluster.get("secrets", "-l", "owner=helm,name=valued")["items"]) == 2
