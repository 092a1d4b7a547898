"""The examples of eksctl, Rancher and CAPRKE2, if BOATYARD_CLUSTER_SAMPLES names their folder."""

import os
import re
from pathlib import Path

import pytest

from tests.convert.support import converted
from tests.rancher.test_old_k3s import LAST, journey
from tests.support.yard import ROOT

FOLDER = Path(os.environ.get("BOATYARD_CLUSTER_SAMPLES") or ROOT.parent / "shared" / "samples")
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="BOATYARD_CLUSTER_SAMPLES is not set")
VARIABLES = {
    "CLUSTER_NAME": "demo",
    "NAMESPACE": "default",
    "RKE2_VERSION": "v1.33.4+rke2r1",
    "KUBERNETES_VERSION": "v1.33.4",
    "CONTROL_PLANE_MACHINE_COUNT": "3",
    "WORKER_MACHINE_COUNT": "2",
    "AWS_REGION": "eu-west-1",
    "AWS_CONTROL_PLANE_MACHINE_TYPE": "m5.large",
    "AWS_NODE_MACHINE_TYPE": "m5.xlarge",
    "REGISTRATION_VIP": "192.0.2.10",
    "CLUSTER_API_HOSTNAME": "192.0.2.10",
    "CLUSTER_API_PORT": "6443",
}
RKE2, DOCKER = "1.33.4+rke2r1", "control-plane=3 worker-md-0=2"
RANGES = {"network.podCidr": "10.45.0.0/16", "network.serviceCidr": "10.46.0.0/16"}
K3S_NETWORK = {"network": None, "cni": None}
PUBLIC = {"endpoint.publicAccess": True, "endpoint.privateAccess": False, "vpc": None}
SUBNETS = ["subnet-0b2512f8c6ae9bf30", "subnet-08cb9a2ed60394ce3", "subnet-00f71956cdec8f1dc"]
BY_ID_OR_RANGE = [
    *("192.168.160.0/19", "subnet-00110ffa3ef259d0c", "subnet-0a96e24163ef2c9c3"),
    *("subnet-0324095a4f2188967", "subnet-083814b087bad140b", "subnet-03a1260affe6f9944"),
]
# By the start of a file's name: the version, each pool's count and bounds, and the network.
CONVERTED = {
    "eksctl/01": ("1.34", "ng-1=1", PUBLIC),
    "eksctl/02": ("1.34", "", {"vpc.cidr": "10.10.0.0/16", "endpoint.publicAccess": False}),
    "eksctl/03": ("1.34", "ng1-public=4 ng2-private=10", PUBLIC),
    "eksctl/04": ("1.34", "ng-1=2", {"vpc.id": "vpc-0dd338ecf29863c55", "vpc.subnets": SUBNETS}),
    "eksctl/05": (
        "1.34",
        "ng1-public=2:2-8 ng2-private-a=2 ng3-private-b=4",
        {"vpc.zones": ["eu-west-2a", "eu-west-2b", "eu-west-2c"]},
    ),
    "eksctl/08": ("1.34", "ng-1=2:2-5", PUBLIC),
    "eksctl/09": ("1.34", "ng-1=2", {"vpc.nat": "HighlyAvailable"}),
    "eksctl/11": ("1.34", "ng-1=1", PUBLIC),
    "eksctl/13": ("1.34", "ng-1=1", PUBLIC),
    "eksctl/14": ("1.34", "windows-ng=2:2-3 linux-ng=2:2-3", PUBLIC),
    "eksctl/15": (
        "1.34",
        "managed-ng-public=3:2-4 managed-ng-private=2 custom-ami=2 custom-launch-template=2",
        PUBLIC,
    ),
    "eksctl/16": ("1.34", "ng-1=1", PUBLIC),
    "eksctl/19": ("1.34", "ng-1=2", PUBLIC),
    "eksctl/20": ("1.34", "ng1-public=4 ng2-public-ssh=4", PUBLIC),
    "eksctl/22": ("1.34", "launch-template-ng=2 custom-nodegroup=2", PUBLIC),
    "eksctl/24": (
        "1.34",
        "ng-1=2 ng-2=2",
        {"vpc.id": "vpc-0c24b1cc77da8f463", "vpc.subnets": BY_ID_OR_RANGE},
    ),
    "eksctl/25": ("1.18", "mng1=2", PUBLIC),
    "eksctl/26": ("1.34", "spot=2 spot-2=2 on-demand=2", PUBLIC),
    "eksctl/30": ("1.21", "mng-1=2", {"ipFamily": "ipv6"}),
    "eksctl/34": (
        "1.34",
        "ng1-public=2:2-8 ng2-private=2:2-8 ng3-public=2:2-8 mng1-public=2",
        PUBLIC,
    ),
    "eksctl/39": ("1.34", "mng1=2", PUBLIC),
    "eksctl/40": ("1.29", "ng=2", PUBLIC),
    "eksctl/42": ("1.34", "", PUBLIC | {"autoMode.nodePools": ["general-purpose", "system"]}),
    "rancher-aks/create-example-udr": (
        "1.19.9",
        "masters=1 workers=6:1-6",
        {"networkPlugin": "kubenet"},
    ),
    "rancher-aks/create-example.": (
        "1.19.9",
        "masters=1 workers=6:1-6",
        {"networkPlugin": "kubenet", "outboundType": "loadBalancer"},
    ),
    "rancher-eks/basic": ("1.28", "nodenametest=2", PUBLIC),
    "rancher-eks/create": ("1.15", "mycluster-ng1=1:1-2", {"endpoint.privateAccess": True}),
    "rancher-gke/cluster-autopilot": ("1.27.3-gke.100", "", {"network.podCidr": "10.43.0.0/16"}),
    "rancher-gke/cluster-basic": (
        "1.19.10-gke.1600",
        "example-node-pool=3",
        {"network.podCidr": "10.42.0.0/16", "network.name": "default"},
    ),
    "rancher-gke/cluster-full": (
        "1.19.10-gke.1600",
        "example-node-pool-1=9:3-9 example-node-pool-2=9:6-12",
        {"network.podCidr": "10.100.0.0/16", "network.controlPlaneCidr": "10.77.27.0/28"},
    ),
    "rancher/caprke2-aws": (RKE2, "control-plane=3 md-0=2", {"network.podCidr": "192.168.0.0/16"}),
    "rancher/caprke2-docker-airgap": (RKE2, DOCKER, RANGES | {"cni": "calico"}),
    "rancher/caprke2-docker-basic": (RKE2, DOCKER, RANGES),
    "rancher/caprke2-docker-cis": (RKE2, DOCKER, RANGES),
    "rancher/caprke2-docker-kube": (RKE2, DOCKER, RANGES | {"endpoint.address": "192.0.2.10"}),
    "rancher/caprke2-metal3": (
        RKE2,
        "control-plane=1 workers=1",
        {"network.podCidr": "192.168.0.0/18", "endpoint.address": "192.0.2.10"},
    ),
    "rancher/caprke2-openstack": (
        "1.30.8+rke2r1",
        "control-plane=3 workers=3",
        {"network.podCidr": "192.168.0.0/16", "cni": "calico"},
    ),
    "rancher/provv1-elemental": ("1.27.8+k3s2", "fire-pool=1", K3S_NETWORK),
    "rancher/provv1-proxy": ("1.24.8+k3s1", "pool1=1", K3S_NETWORK),
    "rancher/provv1-quickstart": ("1.24.8+k3s1", "fire-pool=1", K3S_NETWORK),
    "rancher/provv1-several": ("1.23.7+k3s1", "control-plane-pool=3 workers-pool=1", {}),
}
# Rancher refuses this file too: it names no subnet for its routes.
PART_OF_THE_NETWORK_IS_LOST = {"rancher-aks/create-example-udr": "spec.outboundType"}
IMPORTS = ("rancher-aks/import", "rancher-eks/import", "rancher-gke/cluster-registered")
OLD_K3S = [start for start in CONVERTED if start.startswith("rancher/provv1-")]
CLASS = "rancher/caprke2-clusterclass"


def samples():
    return {*FOLDER.glob("hosted/*/*.yaml"), *FOLDER.glob("rancher/*.yaml")}


def path_of(start):
    (path,) = (each for each in samples() if f"{each.parent.name}/{each.name}".startswith(start))
    return path


def sample(start, **options):
    others = dict.fromkeys(re.findall(r"\$\{(\w+)\}", path_of(start).read_text()), "any")
    return converted(path_of(start), variables=others | VARIABLES, **options)


def sizes(result):
    return " ".join(
        "{name}={count}".format_map(pool)
        + (":{min}-{max}".format_map(pool["autoscaling"]) if "autoscaling" in pool else "")
        for pool in result.pools.values()
    )


def test_every_sample_has_a_test():
    starts = (*CONVERTED, *IMPORTS, CLASS)
    assert sorted(map(path_of, starts)) == sorted(samples())


@pytest.mark.parametrize("start", CONVERTED)
def test_version_pools_and_network_carry_over(start):
    result, (version, pools, network) = sample(start), CONVERTED[start]
    assert (result.spec["version"], sizes(result)) == (version, pools)
    for dotted, wanted in network.items():
        *outer, key = dotted.split(".")
        assert (result.config[outer[0]] if outer else result.config).get(key) == wanted
    if place := PART_OF_THE_NETWORK_IS_LOST.get(start):
        assert place in result.lost


@pytest.mark.parametrize("start", IMPORTS)
def test_a_registration_leads_to_import(start):
    result = sample(start)
    assert (result.spec, result.lost) == ({"provider": "imported"}, set())
    assert f"--provider {start[8:11]} --credential" in result.said()


def test_the_class():
    template = sample(CLASS).spec["template"]["spec"]
    assert [pool["name"] for pool in template["pools"]] == ["control-plane", "default-worker"]
    assert template["config"]["cni"] == "calico"


def test_a_group_keeps_the_subnet_that_has_only_a_range():
    result = sample("eksctl/24")
    assert result.pools["ng-2"]["config"]["subnets"] == [BY_ID_OR_RANGE[0], BY_ID_OR_RANGE[2]]
    assert not result.lost


@pytest.mark.parametrize("start", OLD_K3S)
def test_old_releases_of_k3s_are_planned_as_they_are_and_then_minor_by_minor(start):
    version = CONVERTED[start][0]
    later = [each for each in LAST if each[:4] > version[:4]]
    assert journey(sample(start)) == [version, *later]


def test_the_settings_of_old_releases_carry_over():
    assert "config" not in sample("rancher/provv1-several").spec
    registries, host = sample("rancher/provv1-elemental").config["registries"], "172.18.0.2:30000"
    assert registries["mirrors"] == {host: {"endpoints": [f"http://{host}"]}}
    assert registries["configs"] == {host: {"insecureSkipVerify": True}}
    assert ".cluster.local" in sample("rancher/provv1-proxy").config["proxy"]["noProxy"]
