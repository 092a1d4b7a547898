import pytest

from boatyard.machines.azure.driver import AzureDriver
from boatyard.machines.azure.finding import state_of
from boatyard.machines.vm.values import VmState
from boatyard.spec import loads
from tests.machines.refusals import complaints
from tests.support.yard import ROOT

USUAL = {"resourceGroup": "shop", "location": "West Europe"}
EXAMPLE = (ROOT / "examples" / "azure.yaml").read_text()


@pytest.mark.parametrize(
    ("settings", "zones", "words"),
    [
        ({"image": "ubuntu"}, None, "is not an image"),
        ({"image": "a:b:../c:latest"}, None, "is not an image"),
        ({"nsg": "../other"}, None, "give a name, not an id"),
        ({"vnet": "corp"}, None, "go together"),
        ({"vnet": "a", "subnet": "b", "subnetPrefix": "10.0.0.0/24"}, None, "its own prefix"),
        ({"vnetResourceGroup": "net"}, None, "no vnet to look for"),
        ({"subnetPrefix": "10.0.0.0/30"}, None, "a /29 or larger"),
        ({"nsg": "strict", "openPorts": [80]}, None, "never changes an existing nsg"),
        ({"allowFrom": ["2001:db8::/32"]}, None, "only IPv4"),
        ({"faultDomainCount": 3}, None, "give availabilitySet"),
        ({"backendPools": ["api"]}, None, "resource id of a backend pool"),
        ({"tags": {"Boatyard-Machine": "x"}}, None, "Boatyard's own"),
        ({"tags": {f"t{n}": "" for n in range(47)}}, None, "at most 46"),
        ({"sshUser": "Admin"}, None, "does not allow a user named Admin"),
        ({}, ["westeurope-1"], "no zone 'westeurope-1'"),
        ({"availabilitySet": "control"}, ["1"], "not both"),
    ],
)
def test_a_bad_setting_is_refused(settings, zones, words):
    assert words in complaints(AzureDriver, USUAL | settings, zones)


def test_pools_share_the_clusters_own_network_or_name_theirs():
    def problems(text):
        (cluster,) = loads(text)
        return [each.path for each in AzureDriver.validate(cluster, cluster.spec.pools)]

    apart = EXAMPLE.replace("resourceGroup: shop", "resourceGroup: other", 1)
    assert problems(EXAMPLE) == []
    assert problems(apart) == [("spec", "pools", 1, "machine")]
    named = "driver: azure\n        vnet: corp\n        subnet: apps"
    assert problems(apart.replace("driver: azure", named)) == []


@pytest.mark.parametrize(
    ("work", "power", "state"),
    [
        ("creating", "running", VmState.CHANGING),
        ("creating", "stopped", VmState.CHANGING),
        ("deleting", "running", VmState.CHANGING),
        ("updating", "stopping", VmState.CHANGING),
        ("succeeded", "unknown", VmState.CHANGING),
        ("updating", "running", VmState.RUNNING),
        ("failed/VMExtensionProvisioningError", "running", VmState.RUNNING),
        ("succeeded", "deallocated", VmState.STOPPED),
        ("failed/VMExtensionProvisioningError", "stopped", VmState.STOPPED),
        ("failed/AllocationFailed", "deallocated", VmState.FAILED),
    ],
)
def test_only_a_machine_that_azure_says_is_off_counts_as_stopped(work, power, state):
    codes = (f"ProvisioningState/{work}", f"PowerState/{power}")
    assert state_of([{"code": code} for code in codes])[0] is state
