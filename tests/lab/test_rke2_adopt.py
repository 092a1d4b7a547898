"""An RKE2 cluster, laid out as Rancher does it, is adopted, restored and upgraded."""

import pytest

from tests.lab import adopting
from tests.lab.standin import steps
from tests.lab.standin.by_hand import Node
from tests.lab.standin.release import standin_folder
from tests.support.programs import NEW
from tests.support.secrecy import places_that_leak

pytestmark = [pytest.mark.lab, pytest.mark.timeout(2400)]

HOSTS = 2
DROP_IN = "config.yaml.d/50-rancher.yaml"
TOKEN, AGENT_TOKEN = "ranchers-token-for-servers", "ranchers-token-for-agents"
AGENT = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
TAINTS = [
    "node-role.kubernetes.io/control-plane:NoSchedule",
    "node-role.kubernetes.io/etcd:NoExecute",
]


def describe(lab):
    """Discovery writes the rest."""
    return {"provider": "rke2"}


def max_pods(life):
    return [node["status"]["capacity"]["pods"] for node in life.get("nodes")["items"]]


def test_lay_it_out_as_rancher_does(life):
    first, second = life.lab.hosts
    server, agent = Node(life.lab, first, "rke2"), Node(life.lab, second, "rke2", "agent")
    own = {
        server: {"token": TOKEN, "agent_token": AGENT_TOKEN, "cni": "calico", "node_taint": TAINTS},
        agent: {"token": AGENT_TOKEN, "server": server.url},
    }
    for node, keys in own.items():
        node.install()
        labels = ["cattle.io/os=linux", f"rke.cattle.io/machine=of-{node.host.name}"]
        node.configure(DROP_IN, **keys, node_label=labels, kubelet_arg=["max-pods=77"])
        node.host.run("cat >/etc/systemd/system/rancher-system-agent.service", stdin=AGENT)
        node.host.run(
            f"systemctl enable --now rancher-system-agent && systemctl enable {node.unit}"
        )
        node.start()
        node.wait_until_active()
    server.wait_for_nodes(server, agent)
    server.kubectl("create", "configmap", "early")
    first.run("rke2 etcd-snapshot save")


def test_nothing_changes_while_ranchers_agent_runs(life):
    adopting.discover(life, standin_folder())

    refused = life.yard.run("adopt", "-f", life.file, status=1)

    assert "rancher-system-agent on" in refused.text
    assert [host.run("ls /var/lib/boatyard", check=False) for host in life.lab.hosts] == ["", ""]


def test_it_is_adopted_with_no_restart_and_an_empty_plan(life):
    for host in life.lab.hosts:
        host.run("systemctl disable --now rancher-system-agent")

    adopting.adopt(life, life.yard, life.file)

    assert life.spec["config"]["cni"] == "calico"
    life.log_in()
    steps.assert_whole(life)


def test_a_snapshot_of_rke2s_own_is_restored(life):
    (snapshot,) = life.json("snapshot list")
    life.kubectl("delete", "configmap", "early")

    life.run("restore", snapshot["name"], "--yes")

    assert "early" in life.names("configmaps")
    steps.assert_whole(life)


def test_an_upgrade_keeps_ranchers_settings_and_drops_its_file(life):
    life.run("upgrade", "--to", steps.exact(life, NEW))

    life.spec["version"] = steps.exact(life, NEW)
    assert steps.runs_everywhere(life, NEW)
    steps.assert_whole(life)
    assert max_pods(life) == ["77"] * HOSTS
    for host in life.lab.hosts:
        assert "rancher" not in host.run("ls /etc/rancher/rke2/config.yaml.d")
    life.yard.run("plan", "-f", life.file, "--detailed-exitcode")
    assert places_that_leak(life.yard, [TOKEN, AGENT_TOKEN]) == []
