"""Converted specs, made on the doubles of AWS and vCenter."""

import pytest

from boatyard.home import Home
from boatyard.machines.ec2.driver import Ec2Driver
from boatyard.machines.vsphere.driver import VsphereDriver
from boatyard.providers.eks.provider import EksProvider
from boatyard.testing import Bench
from tests.clouds.eks.accounts import quick_double  # noqa: F401
from tests.convert.support import converted, of_text
from tests.machines.ec2.conftest import aws  # noqa: F401
from tests.machines.ec2.double import tags_asked
from tests.machines.vsphere.conftest import server, subject, vcenter  # noqa: F401
from tests.machines.vsphere.inventory import GIB
from tests.vm.bench import NoDistribution, VmBench
from tests.vm.fixtures import guests  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "version", "pools", "ranges"),
    [
        ("rafay-v1.yaml", "1.32", {"infra": 2}, {"10.30.0.0/16"}),
        ("rafay-v3.yaml", "1.33", {"apps": 1}, {"192.168.0.0/16", "100.64.0.0/16"}),
    ],
)
async def test_rafays_clusters(double, name, version, pools, ranges):
    (document,) = converted(name).documents
    cluster, bench = (
        document["metadata"]["name"],
        Bench(EksProvider, double.credential(), timeout=60),
    )
    await bench.converge(document)
    assert (double.version(cluster), double.pools(cluster)) == (version, pools)
    made = double.call("eks", "DescribeCluster", name=cluster)["cluster"]["resourcesVpcConfig"]
    (vpc,) = double.call("ec2", "DescribeVpcs", VpcIds=[made["vpcId"]])["Vpcs"]
    assert {each["CidrBlock"] for each in vpc["CidrBlockAssociationSet"]} == ranges
    assert await bench.converge(document) == []


async def test_eksctls_auto_mode_in_subnets_that_have_no_ids(double):
    vpc, ids = double.add_network()
    (document,) = of_text(f"""
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {{name: auto, region: {double.region}, version: "1.33"}}
autoModeConfig: {{enabled: true}}
vpc:
  id: {vpc}
  subnets:
    private: {{one: {{cidr: 10.0.0.0/20}}, {double.zones[1]}: {{}}}}
""").documents
    bench = Bench(EksProvider, double.credential(), timeout=60)
    await bench.converge(document)
    made = double.call("eks", "DescribeCluster", name="auto")["cluster"]
    assert made["computeConfig"]["nodePools"] == ["general-purpose", "system"]
    assert sorted(made["resourcesVpcConfig"]["subnetIds"]) == sorted(ids)
    assert double.call("eks", "ListAddons", clusterName="auto")["addons"] == ["metrics-server"]
    assert await bench.converge(document) == []


async def make_machines(name, driver, credential, guests, folder, look):  # noqa: F811
    """The spec as it was printed, but for the port on which the doubles' guests listen."""
    spec = converted(name).spec
    for pool in spec["pools"]:
        pool["machine"] |= guests.settings
    async with VmBench.open(folder, Home(folder), NoDistribution, driver, spec) as bench:
        await bench.credential(spec["pools"][0]["machine"]["credential"], credential)
        record = await bench.cluster()
        assert not [each for each in await bench.findings(record) if each.severity == "blocker"]
        for pool in record.spec.pools:
            for number in range(pool.count):
                await bench.make(record, pool.name, number + 1)
        return look()


async def test_ranchers_ec2_pools(aws, tmp_path):  # noqa: F811
    def look():
        return sorted(
            (
                box.request["InstanceType"],
                box.instance.placement.zone,
                box.request["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"],
                tags_asked(box.request, "instance").get("team"),
            )
            for box in aws.living()
        )

    made = await make_machines(
        "rancher-ec2.yaml", Ec2Driver, aws.credential(), aws.guests, tmp_path, look
    )
    assert made == [("m5.xlarge", "us-west-2b", 50, "shop")] * 2 + [
        ("t3.large", "us-west-2a", 16, None)
    ]


async def test_ranchers_vsphere_pool(subject, vcenter, guests, tmp_path):  # noqa: F811
    def look():
        (vm,) = vcenter.vms
        return vm.cpus, vm.memory, vm.devices[0].capacityInKB, vm.placed["pool"], vm.parent

    made = await make_machines(
        "rancher-vsphere.yaml", VsphereDriver, subject.credential, guests, tmp_path, look
    )
    assert made == (3, 8192, 40 * GIB, "dc/host/east/Resources/k8s", vcenter.folder)
