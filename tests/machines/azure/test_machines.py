"""The real SDKs against the double."""

import pytest

from boatyard.errors import Refused
from boatyard.model.plan import Severity
from boatyard.model.requests import Power
from tests.conformance.binding import check_adoption
from tests.conformance.vm import check_vm_driver
from tests.machines.azure.double import ROLE
from tests.machines.azure.double.compute import DISK, GALLERY, IMAGE, SET
from tests.machines.azure.double.estate import VM
from tests.machines.azure.double.network import BALANCER, IP, NIC, NSG, VNET, address_of

IDENTITIES = "Microsoft.ManagedIdentity/userAssignedIdentities"


async def without_zones(bench):
    record = await bench.cluster()
    return await bench.apply(record, lambda pools: [pool | {"zones": None} for pool in pools])


async def said(bench, record, severity=Severity.BLOCKER):
    findings = await bench.driver.check(record, [bench.demand(record, "workers")])
    return " ".join(f"{f.evidence} {f.remedy}" for f in findings if f.severity is severity)


@pytest.mark.slow
async def test_conformance(subject, tmp_path):
    await check_vm_driver(subject, tmp_path)


async def test_settings_reach_azure_with_every_action_of_the_role(bench, double):
    pool = double.add(BALANCER, "api/backendAddressPools/nodes")["id"]
    identity = double.add(IDENTITIES, "nodes")["id"]
    images = [
        double.add(IMAGE, "golden")["id"],
        double.add(GALLERY, "ours/images/node")["id"],
        double.add(GALLERY, "ours/images/node/versions/1.2.3")["id"],
    ]
    before, record = double.everything(), await without_zones(bench)
    for image in images:
        assert not await said(bench, await bench.revise(record, image=image))
    plan = {
        "publisher": "kinvolk",
        "product": "flatcar-container-linux-free",
        "name": "stable-gen2",
    }
    record = await bench.revise(
        record,
        image="kinvolk:flatcar-container-linux-free:stable-gen2:4230.2.0",
        plan=plan,
        bootstrap={"format": "ignition"},
        diskSizeGb=100,
        storageType="premium_lrs",
        subnetPrefix="10.8.0.0/24",
        openPorts=[443, "53/udp"],
        allowFrom=["192.0.2.0/24", "192.0.2.7", "2001:db8::/32"],
        acceleratedNetworking=True,
        backendPools=[pool],
        availabilitySet="control",
        updateDomainCount=7,
        identityId=identity,
        tags={"team": "web"},
    )
    assert not await said(bench, record)
    double.cloud.failures[IP] = "The region has run out of addresses."
    machine = await bench.reserve(record, "control", 1)
    with pytest.raises(Refused, match=r"public address .*run out of addresses"):
        await bench.ensure(record, machine)
    await bench.ensure(record, machine)

    (vm,), (nic,), (nsg,), (chosen,), (network,) = map(double.all, (VM, NIC, NSG, SET, VNET))
    assert (vm["name"], vm["plan"]) == (machine.name, plan)
    assert list(vm["identity"]["userAssignedIdentities"]) == [identity]
    assert vm["properties"]["availabilitySet"]["id"] == chosen["id"]
    disk = vm["properties"]["storageProfile"]["osDisk"]
    assert (disk["diskSizeGB"], disk["managedDisk"]["storageAccountType"]) == (100, "Premium_LRS")
    assert chosen["properties"]["platformUpdateDomainCount"] == 7
    assert network["properties"]["addressSpace"]["addressPrefixes"] == ["10.8.0.0/24"]
    assert nic["properties"]["enableAcceleratedNetworking"]
    assert address_of(nic)["loadBalancerBackendAddressPools"] == [{"id": pool}]
    rules = [each["properties"] for each in nsg["properties"]["securityRules"]]
    tcp = {("Tcp", str(port)) for port in (443, 6443, double.cloud.guests.port)}
    assert {(r["protocol"], r["destinationPortRange"]) for r in rules} == {*tcp, ("Udp", "53")}
    assert all(rule["sourceAddressPrefixes"] == ["192.0.2.0/24"] for rule in rules)
    for kind in (VM, DISK, NIC, IP, NSG, SET, VNET):
        assert double.all(kind)[0]["tags"].items() >= {("team", "web")}
    instance = await bench.driver.instance(record, machine.id)
    assert instance.provider_id == f"azure://{vm['id'].replace('/Shop/', '/shop/')}"
    assert instance.public_address == double.all(IP)[0]["properties"]["ipAddress"]
    capacity = await bench.driver.capacity(record, record.spec.pool("workers"))
    assert capacity == {"cpu": "4", "memory": "16384Mi"}

    for to in (Power.STOP, Power.START, Power.REBOOT):
        await bench.driver.power(record, machine, to, str(to))
    assert double.cloud.booted[vm["id"]].starts == 3
    double.cloud.failures["allocation"] = "There is no capacity."
    with pytest.raises(Refused, match=r"ZonalAllocationFailed: There is no capacity.*another size"):
        await bench.make(record, "control", 2)
    assert [len(double.all(kind)) for kind in (VM, DISK, NIC, IP, NSG)] == [1] * 5
    await bench.delete(record)
    assert double.everything() == before
    assert sorted(double.cloud.used_actions) == ROLE


async def test_what_is_somebody_elses_is_used_and_left_alone(bench, double):
    network = double.add_network()
    guard = double.add(NSG, "strict")
    record = await bench.revise(await bench.cluster(), **network, nsg="strict", publicAddress=False)
    failed = await bench.reserve(record, "workers", 2)
    with double.no_quota(), pytest.raises(Refused):
        await bench.ensure(record, failed)
    double.cloud.unlisted = {NIC}
    await bench.driver.destroy(record, failed.id)
    double.cloud.unlisted = set()
    assert double.all(NIC) == []

    size = {"hardwareProfile": {"vmSize": "Standard_D4s_v5"}}
    namesake = double.add(VM, f"{record.name}-workers-1", size, group="Shop")
    volume = double.add(DISK, "pvc-data", group="Shop")
    before = double.everything()
    machine = await bench.make(record, "workers", 1)
    (vm,) = (each for each in double.all() if each is not namesake)
    vm["properties"]["storageProfile"]["dataDisks"] = [{"managedDisk": {"id": volume["id"]}}]
    assert vm["properties"]["osProfile"]["computerName"] == machine.name
    (nic,) = double.all(NIC)
    assert nic["properties"]["networkSecurityGroup"]["id"] == guard["id"]
    assert address_of(nic)["subnet"]["id"].endswith("/virtualNetworks/corp/subnets/apps")
    assert (await bench.driver.instance(record, machine.id)).public_address is None
    await bench.delete(record)
    assert double.everything() == before


async def test_mistakes_are_found_before_anything_is_made(bench, double):
    network = double.add_network(defaultOutboundAccess=False)
    double.add(NSG, "far", location="eastus")
    pool = f"{double.cloud.group_id('Shared')}/providers/{BALANCER}/a/backendAddressPools/b"
    record = await bench.cluster()

    async def changed(**settings):
        return await bench.revise(record, **settings)

    for settings, words in (
        ({"size": "Standard_M8ms"}, "this subscription lacks in westeurope"),
        ({"size": "Standard_E4s_v5", "acceleratedNetworking": True}, "that size cannot have"),
        ({"image": "Canonical:ubuntu-24_04-lts:server:1.2.3"}, "needs the image"),
        (network | {"subnet": "aps"}, "has no subnet aps of corp"),
        (network | {"location": "eastus"}, "virtual network corp is in westeurope"),
        (network | {"nsg": "far"}, "security group far is in eastus"),
        ({"nsg": "none"}, "security group none, which does not exist"),
        ({"backendPools": [pool]}, "backendAddressPools/b, which does not exist"),
    ):
        assert words in await said(bench, await changed(**settings))
    private = await changed(**network, publicAddress=False)
    assert "NAT gateway" in await said(bench, private, Severity.WARNING)
    other = await changed(size="Standard_E4s_v5")
    third = await bench.apply(other, lambda pools: [pool | {"zones": ["3"]} for pool in pools])
    assert "in zone 3 of westeurope, which offers it in 1, 2" in await said(bench, third)

    record = await changed()
    double.set_cpu_quota(3)
    assert "Total Regional vCPUs' for westeurope are in use: 1 vCPU short" in await said(
        bench, record
    )
    double.cloud.role.remove("Microsoft.Compute/locations/usages/read")
    assert not await said(bench, record)
    assert "could not check the size" in await said(bench, record, Severity.WARNING)
    assert double.requests == []


async def test_the_clusters_own_network_neither_moves_nor_overflows(bench, double):
    record = await bench.revise(await bench.cluster(), subnetPrefix="10.8.0.0/29")
    await bench.make(record, "control", 1)
    subnet = address_of(double.all(NIC)[0])["subnet"]
    others = [
        double.add(NIC, name, {"ipConfigurations": [{"properties": {"subnet": subnet}}]})
        for name in ("balancer", "endpoint")
    ]
    assert "3 of the 3 in subnetPrefix 10.8.0.0/29 are in use" in await said(bench, record)
    assert "another network" not in await said(bench, record)
    for moved in ({"resourceGroup": "B"}, {"location": "eastus"}, {"subnetPrefix": "10.8.0.0/24"}):
        assert "another network" in await said(bench, await bench.revise(record, **moved))
    with pytest.raises(Refused, match=r"InUseSubnetCannotBeDeleted: .*balancer"):
        await bench.delete(record)
    for other in others:
        del double.cloud.resources[other["id"].lower()]
    await bench.delete(record)
    assert double.everything() == ["shared"]


async def test_a_machine_moves_with_its_keys_and_is_bound_by_provider_id(bench):
    await check_adoption(bench)
