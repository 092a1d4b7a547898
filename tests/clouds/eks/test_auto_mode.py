"""EKS Auto Mode: from the start, turned on and off, and in a cluster that others made."""

import json

import pytest

from boatyard.plugin import Severity
from boatyard.providers.eks.checks import auto_mode as checks
from boatyard.providers.eks.templates.cluster import AUTO_MODE_POLICIES, AUTO_NODE_POLICIES
from boatyard.spec import loads
from tests.clouds.eks.accounts import asked, quick_double  # noqa: F401
from tests.clouds.eks.double import foreign
from tests.clouds.eks.double.errors import AwsError
from tests.clouds.eks.double.iam import MANAGED
from tests.clouds.eks.permissions import OUTSIDE_THE_POLICY, allows
from tests.clouds.eks.samples import NO_EBS, Driven
from tests.clouds.eks.test_import import imported
from tests.clouds.eks.test_rules import complaints
from tests.clouds.support import described, plan_of

ON = {"enabled": True}
BARE = NO_EBS | {name: {"enabled": False} for name in ("vpc-cni", "kube-proxy", "coredns")}


def policies(double, role):
    reply = double.call("iam", "ListAttachedRolePolicies", RoleName=role.rpartition("/")[2])
    return {each["PolicyName"] for each in reply["AttachedPolicies"]}


async def warnings(cluster):
    found = await cluster.bench.check(cluster.document, await cluster.changes())
    return " ".join(str(each) for each in found if each.severity is Severity.WARNING)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"autoMode": {"nodePools": ["system"]}}, "autoMode.enabled: missing"),
        ({"autoMode": ON | {"nodePools": ["gpu"]}}, "general-purpose"),
        ({"autoMode": ON | {"nodePools": ["system", "system"]}}, "named twice"),
        ({"autoMode": ON | {"nodePools": [], "nodeRole": "own"}}, "there are none"),
        ({"autoMode": ON, "access": {"authenticationMode": "CONFIG_MAP"}}, "needs access entries"),
        ({"autoMode": ON, "vpc": {"nat": "Disable"}}, "no way out"),
        ({"autoMode": ON, "vpc": {"separateControlPlane": True}}, "small subnets"),
    ],
)
def test_what_validate_refuses(config, words):
    (said,) = complaints(config)
    assert words in said


def test_what_validate_allows():
    assert "1.28 has no Auto Mode" in complaints({"autoMode": ON}, version="1.28")[0]
    assert complaints({"autoMode": {"enabled": False, "nodePools": ["system"]}}) == []
    assert complaints({"autoMode": ON | {"nodePools": []}, "vpc": {"nat": "Disable"}}) == []


@pytest.mark.slow
async def test_a_cluster_that_starts_in_auto_mode_and_leaves_it(double):
    cluster = Driven(double, "auto", pools={}, autoMode=dict(ON), addons=dict(BARE))
    cluster.config["serviceCidr"] = "172.16.0.0/20"
    cluster.config["iam"] = {"withOidc": False}
    assert (await cluster.apply())[1:] == ["Create the cluster, in Auto Mode"]
    made, role = cluster.cluster, cluster.cluster["computeConfig"]["nodeRoleArn"]
    assert made["computeConfig"]["nodePools"] == ["general-purpose", "system"]
    assert made["kubernetesNetworkConfig"]["serviceIpv4Cidr"] == "172.16.0.0/20"
    assert policies(double, role) == set(AUTO_NODE_POLICIES)
    assert policies(double, made["roleArn"]) > set(AUTO_MODE_POLICIES)
    assert {role, made["roleArn"]} < set(cluster.ask("ListAccessEntries")["accessEntries"])

    cluster.config["autoMode"] = ON | {"nodePools": []}
    assert "end the nodes of the built-in pool general-purpose" in await warnings(cluster)
    await cluster.apply()
    assert cluster.cluster["computeConfig"] == {"enabled": True, "nodePools": []}
    cluster.config["autoMode"] = ON | {"nodePools": ["system"]}
    assert await cluster.apply() == ["Change the built-in pools of Auto Mode"]
    assert cluster.cluster["computeConfig"]["nodeRoleArn"] == role

    foreign.add_role(double.call, "other", "ec2", AUTO_NODE_POLICIES)
    cluster.config["autoMode"]["nodeRole"] = "other"
    assert "EKS cannot change that" in await cluster.blockers()
    del cluster.config["autoMode"]
    assert await cluster.changes() == [], "what is left out is kept"
    cluster.config["vpc"] = {"nat": "Disable"}
    assert "no way out" in await cluster.blockers()
    del cluster.config["vpc"]

    cluster.pools.append({"name": "workers", "count": 1})
    assert "cannot work without vpc-cni" in await cluster.blockers()
    cluster.config |= {"addons": NO_EBS, "autoMode": {"enabled": False}}
    assert "delete its load balancers" in await warnings(cluster)
    steps = await cluster.apply()
    assert "Add pool workers" in steps
    assert steps[-1].startswith("Turn Auto Mode off")
    assert cluster.cluster["storageConfig"] == {"blockStorage": {"enabled": False}}

    tags = [{"ResourceType": "volume", "Tags": [{"Key": "eks:eks-cluster-name", "Value": "auto"}]}]
    claim = double.call(
        "ec2", "CreateVolume", AvailabilityZone=double.zones[0], Size=1, TagSpecifications=tags
    )
    await cluster.bench.delete(cluster.document)
    assert role not in [each["Arn"] for each in double.call("iam", "ListRoles")["Roles"]]
    left = await cluster.bench.provider.leftovers(cluster.site)
    assert claim["VolumeId"] in [each.id for each in left]
    calls = {call.name for call in double.faults.calls} - OUTSIDE_THE_POLICY.keys()
    assert [name for name in calls if not allows(name)] == []


@pytest.mark.slow
async def test_a_cluster_with_a_role_of_its_own_moves_to_auto_mode(double, monkeypatch):
    control = foreign.add_role(double.call, "control", "eks", ["AmazonEKSClusterPolicy"])
    nodes = foreign.add_role(double.call, "nodes", "ec2", AUTO_NODE_POLICIES)
    iam, vpc = {"serviceRole": "control", "withOidc": False}, {"subnets": double.add_network()[1]}
    cluster = Driven(double, "own", iam=iam, vpc=vpc, addons=NO_EBS)
    await cluster.apply()
    with pytest.raises(AwsError, match="must all be enabled or disabled"):
        double.call("eks", "UpdateClusterConfig", name="own", computeConfig=ON)

    cluster.config["autoMode"] = ON | {"nodeRole": "nodes"}
    assert "does not trust EKS with sts:TagSession" in await cluster.blockers()
    assert "lacks AmazonEKSBlockStoragePolicy" in await warnings(cluster)
    trust = {"Effect": "Allow", "Principal": {"Service": "eks.amazonaws.com"}}
    trust["Action"] = ["sts:AssumeRole", "sts:TagSession"]
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    # moto takes sts:TagSession only in a new role.
    double.place.iam.role(control).assume_role_policy_document = document
    for name in AUTO_MODE_POLICIES:
        double.call("iam", "AttachRolePolicy", RoleName="control", PolicyArn=MANAGED + name)
    with monkeypatch.context() as patch:
        patch.setitem(checks.OLDEST_ADDONS, "vpc-cni", "v1.99.0-eksbuild.1")
        assert "needs vpc-cni v1.99.0-eksbuild.1 or later" in await cluster.blockers()

    cluster.pools.clear()
    cluster.config["addons"] = BARE
    assert "Pool workers needs vpc-cni" in await cluster.blockers()
    cluster.config["addons"] = NO_EBS
    assert (await cluster.apply())[:2] == ["Turn Auto Mode on", "Remove pool workers"]
    cluster.config["addons"] = BARE
    await cluster.apply()
    assert cluster.ask("ListAddons")["addons"] == []

    bench, _, survey, spec = await imported(double, "own")
    both = ["general-purpose", "system"]
    assert spec["config"]["autoMode"] == {"enabled": True, "nodePools": both, "nodeRole": nodes}
    assert control not in spec["config"]["access"]["entries"]
    document = {"metadata": {"name": "own"}, "spec": spec}
    assert await bench.converge(bench.site(document, imported=True, holdings=survey.holdings)) == []


@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["eks"], indirect=True)
def test_through_the_command(yard, cloud):
    cluster = described(yard, cloud, pools={})
    cluster.spec["config"] |= {
        "vpc": {"subnets": cloud.add_network()[1]},
        "addons": BARE,
        "autoMode": ON | {"nodePools": ["system"]},
    }
    lines = plan_of(cluster)["cost"]["lines"]
    assert [line["item"] for line in lines if line["monthly"] is None] == [
        "Auto Mode's nodes, and its fee for each"
    ]
    cluster.apply()
    cluster.run("upgrade", "--to", cloud.versions[1])
    assert cloud.version(cluster.name) == cloud.versions[1]

    compute = cloud.cluster(cluster.name).facts["computeConfig"]
    compute["nodePools"] = ["general-purpose", "system"]
    cluster.spec["version"] = cloud.versions[1]
    plan = plan_of(cluster)
    assert [each["path"] for each in plan["drift"]] == ["spec.config.autoMode.nodePools"]
    assert plan["steps"] == []
    assert loads(cluster.run("export").stdout)[0].spec.config["autoMode"]["nodePools"] == ["system"]
