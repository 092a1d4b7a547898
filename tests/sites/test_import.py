"""A cluster registers itself from inside. Its API server, RBAC, Helm and the agent are real."""

import base64
import json

import pytest
from ruamel.yaml import YAML

from tests.support.addons import apply, blueprint, config_map
from tests.support.local import LocalCluster, deployment, is_ready
from tests.support.sites import Pods, Site, TlsFront
from tests.support.waiting import until
from tests.support.yard import Handle

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture
def inside(yard):
    cluster = LocalCluster(yard, "walled", workers=1)
    cluster.spec["pools"][1]["labels"] = {"tier": "system"}
    yield cluster.create()
    cluster.run("delete", "--yes")


def pods_of(cluster):
    def get(path):
        return json.loads(cluster.kubectl("get", "--raw", path))

    def post(path, body):
        (file := cluster.yard.folder / "body.json").write_text(json.dumps(body))
        return json.loads(cluster.kubectl("create", "--raw", path, "-f", file))

    place = YAML(typ="safe").load(cluster.kubeconfig)["clusters"][0]["cluster"]
    ca = base64.b64decode(place["certificate-authority-data"]).decode()
    return Pods(cluster.yard.folder, place["server"], ca, get, post)


def test_a_manifest_registers_a_cluster_and_its_agent_carries_all_the_work(yard, inside):
    with TlsFront(yard.folder, yard.api.url) as front:
        site = Site(yard, url=front.url, ca=front.ca, image="registry.example/boatyard:1")
        far = Handle(yard, "far", "imported", None)
        flags = ("--site", site.name, "--manifest", "--node-selector", "tier=system")
        (file := yard.folder / "agent.yaml").write_text(far.run("import", *flags).stdout)
        assert far.status()["phase"] == "site-offline"

        inside.kubectl("apply", "-f", file)
        pods = pods_of(inside)
        (job,) = pods.get("/apis/batch/v1/namespaces/boatyard-agent/jobs")["items"]
        for _ in range(2):
            with pods.run(job) as registering:
                assert registering.ended() == 0, registering.said
        assert site.view["allow"] == [pods.server.netloc]
        account = "--as=system:serviceaccount:boatyard-agent:boatyard-agent"
        asked = ("auth", "can-i", "get", "secret/boatyard-access", "-n", "boatyard-agent", account)
        assert "yes" not in inside.kubectl(*asked, check=False)

        with pods.run(pods.get(Pods.DEPLOYMENT)) as one, pods.run(pods.get(Pods.DEPLOYMENT)) as two:
            site.wait_for_tunnels(2)
            assert [one.home.exists(), two.home.exists()] == [False, False]
        site.wait(online=False)
        assert f"Site {site.name} is offline" in far.status()["problem"]

        with pods.run(pods.get(Pods.DEPLOYMENT)) as restarted:
            site.wait(online=True)
            assert len(site.view["agents"]) == 1
            assert far.status()["phase"] == "ready"
            carries_a_blueprint_and_new_settings(far, site, inside, pods)
            survives_the_drain_of_its_node(far, inside, pods)
            assert "proxy-url" not in far.run("kubeconfig").stdout

            far.run("delete", "--yes")
            assert restarted.ended() == 1


def carries_a_blueprint_and_new_settings(far, site, inside, pods):
    addon = {"name": "notes", "manifests": [config_map("notes", by="helm")]}
    apply(far.yard, blueprint("through", 1, addon))
    far.spec = {"provider": "imported", "site": site.name, "blueprint": "through"}
    far.spec["systemComponentsPlacement"] = {
        "nodeSelector": {"kubernetes.io/hostname": inside.worker(1)}
    }
    far.apply()
    assert inside.get("configmap", "notes")["data"] == {"by": "helm"}
    placed = pods.get(Pods.DEPLOYMENT)["spec"]["template"]["spec"]["nodeSelector"]
    assert placed == {"kubernetes.io/hostname": inside.worker(1)}


def survives_the_drain_of_its_node(far, inside, pods):
    def agents():
        found = pods.get(f"{Pods.NAMESPACE}/pods?labelSelector=app.kubernetes.io/name")["items"]
        return [p for p in found if is_ready(p) and p["spec"]["nodeName"] == inside.worker(1)]

    pods.post("/apis/apps/v1/namespaces/default/deployments", deployment("web", 1))
    until(lambda: any(map(is_ready, inside.pods("web"))) and agents(), "the pods")
    far.run("drain", inside.worker(1), "--yes")
    assert not any(map(is_ready, inside.pods("web")))
    assert agents()


def test_a_kubeconfig_is_imported_through_a_site_that_allows_its_address(yard, inside):
    site, far = Site(yard, "127.0.0.2"), Handle(yard, "beyond", "imported", None)
    flags = ("--kubeconfig", inside.kubeconfig, "--site", site.name)
    assert f"site {site.name} is offline" in far.run("import", *flags, status=1).text
    with site.agent() as agent:
        site.wait(online=True)
        assert "does not allow 127.0.0.1" in far.run("import", *flags, status=1).text
        yard.run("site", "update", site.name, "--allow", "127.0.0.1")
        site.wait(online=True)
        assert f"Site: {site.name} (online)" in far.run("import", *flags).stdout
        assert agent.said.count("Connected as") == 2
    far.run("delete", "--yes")
