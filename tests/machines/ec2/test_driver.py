import asyncio
import dataclasses

import pytest

from boatyard.errors import Passing, Refused
from boatyard.model.plan import Severity
from boatyard.model.requests import Power
from tests.clouds.eks.accounts import asked
from tests.conformance.bench import eventually
from tests.conformance.binding import check_adoption
from tests.conformance.vm import check_vm_driver
from tests.machines.ec2.double import tags_asked

pytestmark = pytest.mark.slow


async def cluster(bench, **settings):
    return await bench.revise(await bench.cluster(), **settings)


async def lose_the_launch(aws, bench, record):
    """A machine whose instance exists and is not listed yet, with no reply to say so."""
    aws.ec2.lag = 0
    await bench.make(record, "workers", 1)
    machine, aws.ec2.lag = await bench.reserve(record, "workers", 2), 4
    aws.faults.lose_reply()
    with pytest.raises(Passing):
        await bench.ensure(record, machine)
    assert [call.name for call in aws.faults.lost] == ["ec2:RunInstances"]
    return machine


async def test_conformance(aws, subject, tmp_path):
    await check_vm_driver(dataclasses.replace(subject, zones=aws.zones[:2]), tmp_path)


async def test_the_defaults_are_safe_and_every_part_is_tagged(aws, bench):
    record = await cluster(bench, tags={"team": "a b&c=<d>"})
    machine = await bench.make(record, "workers", 1)

    (box,) = aws.living()
    assert box.request["ImageId"] == aws.images["amd64"]
    options = box.request["MetadataOptions"]
    assert (options["HttpTokens"], options["HttpPutResponseHopLimit"]) == ("required", 1)
    assert [volume.encrypted for volume in aws.ec2.backend.volumes.values()] == [True, True]
    for kind in ("instance", "volume", "network-interface"):
        tags = tags_asked(box.request, kind)
        assert (tags["boatyard-cluster-uid"], tags["team"]) == (record.uid, "a b&c=<d>")
    found = await bench.driver.instance(record, machine.id)
    assert found.provider_id == f"aws:///{aws.zones[0]}/{box.instance.id}"
    port = aws.guests.port
    assert aws.rules(record.uid) == {("-1", None, "itself")}
    assert aws.rules("-workers") == {("tcp", port, "0.0.0.0/0"), ("tcp", port, "::/0")}

    record = await bench.revise(record, allowFrom=["127.0.0.0/8"], openPorts=["8472/udp"])
    await bench.make(record, "workers", 2)
    assert aws.rules("-workers") == {("tcp", port, "127.0.0.0/8"), ("udp", 8472, "127.0.0.0/8")}


async def test_a_pool_stays_open_for_joining_and_for_its_older_machines(aws, bench, monkeypatch):
    monkeypatch.setattr(bench.distribution, "ports", lambda *_: (2379, 9345, 10250))
    record = await cluster(bench, allowFrom=["127.0.0.0/8"])
    await bench.make(record, "control", 1)
    with aws.full(), pytest.raises(Refused):
        await bench.make(await bench.revise(record, sshPort=2222), "control", 2)
    assert {port for _, port, _ in aws.rules("-control")} == {aws.guests.port, 2222, 6443, 9345}


async def test_a_lost_launch_is_repeated_exactly_though_a_newer_image_is_out(aws, bench):
    record = await bench.cluster()
    machine = await lose_the_launch(aws, bench, record)
    aws.publish("amd64")
    await eventually(lambda: bench.ensure(record, machine))
    lost, repeated = asked(aws, "ec2:RunInstances")[-2:]
    assert lost == repeated
    assert len(aws.living()) == 2


async def test_a_delete_waits_for_an_instance_that_is_not_listed_yet(aws, bench):
    record = await bench.cluster()
    machine = await lose_the_launch(aws, bench, record)
    await eventually(lambda: bench.driver.destroy(record, machine.id))
    assert len(aws.living()) == 1


async def test_a_full_zone_is_passed_over_and_a_lost_reply_from_the_next_doubles_nothing(
    aws, bench
):
    aws.ec2.zones_without_types, aws.ec2.full_zones = {aws.zones[0]}, {aws.zones[1]}
    record = await bench.cluster()
    machine = await lose_the_launch(aws, bench, record)
    aws.ec2.full_zones = set()
    await eventually(lambda: bench.ensure(record, machine))
    assert [box.instance.placement.zone for box in aws.living()] == [aws.zones[2]] * 2


async def test_a_quota_or_an_early_end_gives_the_reason_and_the_next_apply_goes_on(aws, bench):
    record = await bench.cluster()
    machine = await bench.reserve(record, "workers", 1)
    aws.set_cpu_quota(1)
    assert "needs 2 more vCPU, and 0 of the 1" in str((await bench.findings(record))[0])
    with pytest.raises(Refused, match=r"current vCPU limit of 1 .* Service Quotas"):
        await eventually(lambda: bench.ensure(record, machine))
    aws.set_cpu_quota(8)
    aws.ec2.end_next_with = "Client.InvalidKMSKey.InvalidState: The KMS key is not usable"
    with pytest.raises(Refused, match="The KMS key is not usable"):
        await bench.ensure(record, machine)
    await bench.ensure(record, machine)
    assert (await bench.driver.instance(record, machine.id)).answers


async def test_targets_follow_the_control_plane(aws, bench):
    arns = [aws.add_target_group(6443), aws.add_target_group(9345, HealthCheckPort="9000")]
    record = await cluster(bench, targetGroups=arns, allowFrom=["127.0.0.0/8"])
    findings = await bench.findings(record)
    assert [each.severity for each in findings] == [Severity.WARNING] * 2
    assert "preserve_client_ip" in findings[0].remedy

    machines = await asyncio.gather(*(bench.make(record, "control", n) for n in (1, 2, 3)))
    found = [await bench.driver.instance(record, each.id) for each in machines]
    ids = [each.provider_id.rpartition("/")[2] for each in found]
    assert [aws.targets(arn) for arn in arns] == [sorted(ids)] * 2
    vpc = aws.ec2.backend.default_vpc.cidr_block
    from_balancers = {("tcp", port, vpc) for port in (6443, 9345, 9000)}
    from_outside = {("tcp", port, "127.0.0.0/8") for port in (6443, aws.guests.port)}
    assert aws.rules("-control") == from_balancers | from_outside

    # The groups that a machine was put in count, and not those of today's spec.
    record = await bench.revise(record, targetGroups=[])
    await bench.driver.retire(record, machines[0])
    assert aws.targets(arns[0]) == sorted(ids[1:])
    assert len(aws.living()) == 3
    await bench.driver.destroy(record, machines[1].id)
    assert aws.targets(arns[1]) == [ids[2]]
    aws.call("elbv2", "DeleteTargetGroup", TargetGroupArn=arns[0])
    aws.call("ec2", "TerminateInstances", InstanceIds=[ids[2]])
    while await bench.driver.instance(record, machines[2].id):
        pass
    await bench.delete(record)
    assert aws.targets(arns[1]) == []


async def test_a_spot_machine_in_the_users_own_network(aws, bench):
    vpc, subnets = aws.add_network()
    group = aws.call("ec2", "CreateSecurityGroup", GroupName="own", Description="own", VpcId=vpc)
    before = aws.everything()
    record = await cluster(
        bench,
        spot=True,
        spotPrice=0.05,
        instanceType="g5g.xlarge",
        subnets=subnets[::-1],
        securityGroups=[group["GroupId"]],
        createSecurityGroups=False,
        volumeType="io2",
        iops=4000,
        rootSize=100,
    )
    assert [each.id for each in await bench.findings(record)] == ["spot"]
    machine = await bench.make(record, "workers", 1)

    (box,) = aws.living()
    assert box.request["ImageId"] == aws.images["arm64"]
    assert box.request["InstanceMarketOptions"]["SpotOptions"] == {
        "SpotInstanceType": "one-time",
        "MaxPrice": "0.05",
    }
    disk = box.request["BlockDeviceMappings"][0]["Ebs"]
    assert (disk["VolumeType"], disk["Iops"], disk["VolumeSize"]) == ("io2", 4000, 100)
    (interface,) = box.request["NetworkInterfaces"]
    assert (interface["SubnetId"], interface["Groups"]) == (subnets[1], [group["GroupId"]])
    found = await bench.driver.instance(record, machine.id)
    assert (found.switchable, found.public_address) == (False, None)
    with pytest.raises(Refused):
        await bench.driver.power(record, machine, Power.STOP, "stop")
    size = await bench.driver.capacity(record, record.spec.pools[1])
    assert size == {"cpu": "4", "memory": "8192Mi", "nvidia.com/gpu": "1"}
    await bench.delete(record)
    assert aws.everything() == before


async def test_each_mistake_is_named_before_anything_is_made(aws, bench):
    vpc, subnets = aws.add_network()
    crowded, _ = aws.add_network("10.1.0.0/16")
    zone, nowhere = aws.zones[0], "0123456789abcdef0"
    aws.call("ec2", "CreateSubnet", VpcId=crowded, AvailabilityZone=zone, CidrBlock="10.1.99.0/24")
    elsewhere = aws.call("ec2", "CreateSecurityGroup", GroupName="x", Description="x", VpcId=vpc)
    mistakes = [
        ({"instanceType": "t9.huge"}, "no instance type t9.huge"),
        ({"ami": aws.images["arm64"]}, "is for arm64, and t3.large runs x86_64"),
        ({"ami": "/aws/service/none"}, "No SSM parameter /aws/service/none"),
        ({"rootSize": 4}, "needs a disk of 8 GiB"),
        ({"subnets": [f"subnet-{nowhere}"]}, f"'subnet-{nowhere}' does not exist"),
        ({"subnets": subnets, "vpcId": crowded}, "Keep the pool to one VPC"),
        ({"vpcId": crowded}, "several subnets in one zone"),
        ({"vpcId": f"vpc-{nowhere}"}, f"no subnet of vpc-{nowhere}"),
        ({"ipv6AddressCount": 1}, "have IPv6"),
        ({"securityGroups": [elsewhere["GroupId"]]}, f"is in {vpc}, and the machines"),
        ({"instanceProfile": "none"}, "no instance profile none"),
        ({"keyPair": "none"}, "no key pair none"),
        ({"kmsKey": "alias/none"}, "No KMS key alias/none"),
        ({"targetGroups": [aws.add_target_group(80, TargetType="ip")]}, "of type ip"),
        ({"targetGroups": [aws.add_target_group(81, VpcId=vpc)]}, "Use one in their VPC"),
    ]
    record, before = await bench.cluster(), aws.everything()
    usual = bench.spec["pools"][1]

    async def said(settings, **more):
        pool = usual | {"machine": usual["machine"] | settings} | more
        return " ".join(map(str, await bench.findings(await bench.apply(record, lambda _: [pool]))))

    for settings, words in mistakes:
        assert words in await said(settings), settings
    assert f"no subnet in {aws.zones[2]}" in await said({"vpcId": vpc}, zones=[aws.zones[2]])
    aws.ec2.zones_without_types = {zone}
    assert f"does not offer t3.large in {zone}" in await said({}, zones=[zone])
    aws.faults.deny = {"ec2:RunInstances"}
    assert "docs/ec2-policy.json" in await said({})
    assert aws.everything() == before


async def test_a_machine_moves_with_its_keys_and_is_bound_by_provider_id(bench):
    await check_adoption(bench)
