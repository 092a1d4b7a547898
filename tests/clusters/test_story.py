"""One cluster's whole life on a real control plane."""

import psutil

from tests.support.local import LocalCluster, budget, deployment
from tests.support.programs import NEW
from tests.support.secrecy import places_that_leak, secrets_of


def api_servers(yard):
    programs = [psutil.Process(process.pid).exe() for process in yard.processes()]
    return [program for program in programs if program.endswith("kube-apiserver")]


def test_create_upgrade_restore_and_delete(own_yard):
    yard = own_yard
    cluster = LocalCluster(yard, "story", version="1.33").create()
    control = cluster.get("node", cluster.control(1))
    assert "node-role.kubernetes.io/control-plane" in control["metadata"]["labels"]
    assert [taint["key"] for taint in control["spec"]["taints"]] == [
        "node-role.kubernetes.io/control-plane"
    ]
    cluster.make(
        deployment("web", 6, annotations={"startup": "300ms"}), budget("web", "web", minAvailable=5)
    )
    cluster.wait_ready("web", 6)

    before = (yard.processes(), cluster.kubelet_starts(), cluster.json("history"))
    assert "nothing to change" in cluster.apply().stdout
    assert (yard.processes(), cluster.kubelet_starts(), cluster.json("history")) == before

    first_pods = set(cluster.names("pods"))
    with cluster.ready_counts("web") as counts:
        cluster.run("upgrade", "--to", "1.34")
    assert min(counts) == 5
    assert not first_pods & set(cluster.names("pods"))
    assert cluster.runs_everywhere(NEW)
    assert [NEW in program for program in api_servers(yard)] == [True]
    assert cluster.cordoned() == []

    cluster.kubectl("create", "configmap", "early")
    snapshot = cluster.json("snapshot create")["name"]
    assert "objects" in cluster.run("snapshot verify", snapshot).stdout
    cluster.kubectl("delete", "configmap", "early")
    cluster.kubectl("create", "configmap", "late")
    cluster.run("restore", snapshot, "--yes")
    assert {"early", "late"} & set(cluster.names("configmaps")) == {"early"}
    cluster.kubectl("scale", "deployment", "web", "--replicas=8")
    cluster.wait_ready("web", 8)

    yard.run("import", "twin", "--kubeconfig", cluster.kubeconfig)
    yard.run("drain", "twin", cluster.worker(1))
    assert places_that_leak(yard, secrets_of(yard, cluster.json("kubeconfig"))) == []

    running = yard.processes()
    cluster.run("delete", "--yes")
    assert sum(process.alive for process in running) == 4, "only the stack and its supervisor stay"
    assert list((yard.home.path / "local").iterdir()) == []
