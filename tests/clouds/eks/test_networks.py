"""New VPCs: IPv6, subnets for pods, and what a failed attempt leaves."""

import re

import pytest

from boatyard.plugin import BoatyardError, Refused
from boatyard.providers.eks.recording.pool import pool_record
from boatyard.providers.eks.templates.userdata import Home, user_data
from boatyard.spec import Pool
from tests.clouds.eks.accounts import asked, quick_double  # noqa: F401
from tests.clouds.eks.samples import NO_EBS, Driven
from tests.clouds.support import kinds

pytestmark = pytest.mark.slow


def subnets(double, ids):
    return double.call("ec2", "DescribeSubnets", SubnetIds=ids)["Subnets"]


async def test_an_ipv6_cluster_gets_its_cni_values_and_refuses_self_managed_groups(double):
    cni = {"vpc-cni": {"configurationValues": "env: {WARM_PREFIX_TARGET: '2'}"}}
    vpc = {"separateControlPlane": True}
    cluster = Driven(double, "six", ipFamily="IPv6", vpc=vpc, addons=NO_EBS | cni)
    del cluster.pools[0]["zones"]
    await cluster.apply()

    assert cluster.values("vpc-cni") == {
        "env": {
            "ENABLE_PREFIX_DELEGATION": "true",
            "ENABLE_V6_EGRESS": "true",
            "ENABLE_SUBNET_DISCOVERY": "false",
            "WARM_PREFIX_TARGET": "2",
        },
        "init": {"env": {"ENABLE_V6_EGRESS": "true"}},
    }
    role = cluster.addon("vpc-cni")["serviceAccountRoleArn"].rpartition("/")[2]
    allowed = double.call("iam", "GetRolePolicy", RoleName=role, PolicyName="boatyard")
    assert "ec2:AssignIpv6Addresses" in str(allowed["PolicyDocument"])

    nodes = subnets(double, cluster.group("workers")["subnets"])
    control = subnets(double, cluster.cluster["resourcesVpcConfig"]["subnetIds"])
    assert len({each["AvailabilityZone"] for each in nodes}) == 3
    assert all(each["Ipv6CidrBlockAssociationSet"] for each in nodes + control)
    assert [each["CidrBlock"][-3:] for each in control] == ["/28"] * 3

    # The spec need not repeat what the cluster is.
    del cluster.config["ipFamily"]
    cluster.pools.append({"name": "own", "count": 1, "config": {"selfManaged": True}})
    assert "takes only managed pools" in await cluster.blockers()


async def test_failed_attempts_give_their_reasons_and_nothing_is_made_twice(double):
    cluster = Driven(
        double,
        "pods",
        vpc={"zones": double.zones[:2]},
        customNetworking={"cidr": "100.64.0.0/16"},
        addons=NO_EBS,
    )
    double.place.cloudformation.fail_next("AWS::EC2::NatGateway", "Too many NAT gateways")
    with pytest.raises(BoatyardError, match=r"ROLLBACK_COMPLETE: Nat\w+ \(.*Too many NAT gateways"):
        await cluster.apply()
    double.fail_next("create", "No capacity for a control plane")
    with pytest.raises(BoatyardError, match="No capacity for a control plane"):
        await cluster.apply()
    cluster.config["vpc"]["cidr"] = "10.20.0.0/16"
    double.fail_next("add-pool", "No m5.xlarge is left")
    with pytest.raises(BoatyardError, match=r"node group workers .*No m5\.xlarge is left"):
        await cluster.apply()
    cluster.pools[0] |= {"name": "graviton", "config": {"instanceTypes": ["m6g.large"]}}
    await cluster.apply()

    made = kinds(double.inventory("pods"))
    counted = ("vpc", "nat-gateway", "cluster", "nodegroup", "stack", "subnet")
    assert [made.count(kind) for kind in counted] == [1, 1, 1, 1, 2, 6]
    group = cluster.group("graviton")
    assert group["amiType"] == "AL2023_ARM_64_STANDARD"
    assert subnets(double, group["subnets"])[0]["CidrBlock"].startswith("10.20.")

    values = cluster.values("vpc-cni")
    assert values["env"]["AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"] == "true"
    for zone, config in values["eniConfig"]["subnets"].items():
        (subnet,) = subnets(double, [config["id"]])
        assert (subnet["AvailabilityZone"], subnet["CidrBlock"][:7]) == (zone, "100.64.")
    assert sorted(values["eniConfig"]["subnets"]) == double.zones[:2]
    calls = [call.name for call in double.faults.changes()]
    assert calls.index("eks:CreateAddon") < calls.index("eks:CreateNodegroup")

    cluster.config["vpc"]["nat"] = "Disable"
    assert "pool graviton would have no way out" in await cluster.blockers()
    cluster.config["vpc"]["nat"] = "HighlyAvailable"
    assert await cluster.blockers() == ""

    # An m5.large has 3 interfaces of 10 addresses, and an m5.xlarge 4 of 15.
    seen, own = (await cluster.live()).raw, {"selfManaged": True}
    for config, limits in (
        (own | {"instanceTypes": ["m5.xlarge", "m5.large"]}, ["20"]),
        ({"ami": double.add_image("golden", "1.32"), "instanceTypes": ["m5.xlarge"]}, ["44"]),
        (own | {"maxPodsPerNode": 110}, ["110"]),
        (own | {"kubeletExtraConfig": "maxPods: 50"}, ["50"]),
        ({}, []),
    ):
        record = await pool_record(cluster.site, seen, Pool(name="p", count=1, config=config), None)
        assert re.findall(r'"maxPods": (\d+)', user_data(Home(), "p", record)) == limits

    # What the CNI and a load balancer controller leave behind would block the VPC's deletion.
    wiring = cluster.cluster["resourcesVpcConfig"]
    leave_strays(
        double, "pods", wiring["vpcId"], group["subnets"][0], wiring["clusterSecurityGroupId"]
    )
    tags = {"kubernetes.io/cluster/pods": "owned", "karpenter.sh/nodepool": "default"}
    ec2, data = double.place.ec2, {"ImageId": double.add_image("karpenter", "1.32")}
    with double.cloud.lock:
        instance = ec2.launch(data, "m5.large", ec2.subnet(group["subnets"][0]), tags, False)
    with pytest.raises(Refused, match=rf"holds instance {instance.id} \(Karpenter\)"):
        await cluster.bench.delete(cluster.document)
    assert "nat-gateway" in kinds(double.inventory("pods"))
    assert instance.id in [each.id for each in await cluster.bench.provider.leftovers(cluster.site)]

    with double.cloud.lock:
        ec2.terminate(instance)
    await cluster.bench.delete(cluster.document)
    assert await cluster.bench.provider.leftovers(cluster.site) == []
    assert double.inventory("pods") == []


def leave_strays(double, name, vpc, subnet, cluster_group):
    def tagged(kind, key, value):
        return [{"ResourceType": kind, "Tags": [{"Key": key, "Value": value}]}]

    double.call(
        "ec2",
        "CreateNetworkInterface",
        SubnetId=subnet,
        Groups=[cluster_group],
        TagSpecifications=tagged("network-interface", "cluster.k8s.amazonaws.com/name", name),
    )
    group = double.call(
        "ec2",
        "CreateSecurityGroup",
        GroupName="k8s-elb-a1",
        Description="For a Service",
        VpcId=vpc,
        TagSpecifications=tagged("security-group", f"kubernetes.io/cluster/{name}", "owned"),
    )["GroupId"]
    rule = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}
    double.call("ec2", "AuthorizeSecurityGroupIngress", GroupId=cluster_group, IpPermissions=[rule])


async def test_subnets_are_found_by_their_ranges_and_zones(double):
    double.add_network()  # Another VPC with the same ranges.
    vpc, ids = double.add_network(zones=3)
    named = [ids[0], "10.0.16.0/20", double.zones[2]]
    cluster = Driven(double, "named", vpc={"subnets": named}, addons=NO_EBS)
    del cluster.pools[0]["zones"]
    cluster.pools[0]["config"]["subnets"] = ["10.0.99.0/24"]
    assert f"{vpc} has no subnet that fits 10.0.99.0/24" in await cluster.blockers()
    cluster.pools[0]["config"]["subnets"] = named[1:]
    await cluster.apply()
    assert sorted(cluster.cluster["resourcesVpcConfig"]["subnetIds"]) == sorted(ids)
    assert sorted(cluster.group("workers")["subnets"]) == sorted(ids[1:])

    double.call(
        "ec2", "CreateSubnet", VpcId=vpc, AvailabilityZone=double.zones[2], CidrBlock="10.0.99.0/24"
    )
    (pool,) = (await cluster.live()).pools
    assert (pool.spec.config["subnets"], pool.spec.zones) == (named[1:], list(double.zones[1:3]))
    cluster.pools[0]["count"] = 2
    assert len(await cluster.apply()) == 1
    cluster.pools.append({"name": "more", "count": 1, "config": {"subnets": named[2:]}})
    with pytest.raises(Refused, match=f"{double.zones[2]} fits subnet-.* Give the id or range"):
        await cluster.apply()
