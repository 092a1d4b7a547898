import json

import pytest

from boatyard.errors import BadInput
from boatyard.machines.harvester.credential import HarvesterCredential
from boatyard.machines.harvester.driver import HarvesterDriver
from boatyard.machines.harvester.finding import address_of, state_of
from boatyard.machines.vm.values import VmState
from boatyard.spec import loads
from boatyard.starter.service.credential_fields import typed
from tests.machines.refusals import complaints
from tests.support.yard import ROOT

USUAL = {"image": "ubuntu", "networks": ["vlan10"]}
TOKEN = "a-secret-token"


@pytest.mark.parametrize(
    ("settings", "zones", "words"),
    [
        ({"image": "a/../secrets"}, None, "is not an image"),
        ({"networks": []}, None, "at least 1 item"),
        ({"networks": ["vlan?watch=1"]}, None, "is not a network"),
        ({"secureBoot": True}, None, "needs EFI"),
        ({"memoryGb": 1, "reservedMemoryMb": 1024}, None, "leaves the guest less"),
        ({"extraDisks": [{"sizeGb": 1, "image": "a", "storageClass": "b"}]}, None, "its own"),
        ({"networkData": "dhcp: yes"}, None, "not a cloud-init network configuration"),
        ({"networkData": "version: 2", "bootstrap": {"format": "ignition"}}, None, "Ignition"),
        ({"tags": {"example.com/team": "web"}}, None, "with no prefix"),
        ({}, ["rack a"], "cannot be a zone"),
        ({"hostSelector": {"topology.kubernetes.io/zone": "a"}}, ["b"], "zones set this"),
    ],
)
def test_a_bad_setting_is_refused(settings, zones, words):
    assert words in complaints(HarvesterDriver, USUAL | settings, zones)


def kubeconfig(cluster=(), user=()):
    tree = {
        "clusters": [{"name": "h", "cluster": {"server": "https://127.0.0.1:1"} | dict(cluster)}],
        "users": [{"name": "u", "user": {"token": TOKEN} | dict(user)}],
        "contexts": [{"name": "c", "context": {"cluster": "h", "user": "u"}}],
    }
    return {"kubeconfig": json.dumps(tree)}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (kubeconfig(user={"exec": {"command": "true"}}), "would run a program on the worker"),
        (kubeconfig(user={"auth-provider": {"name": "oidc"}}), "would run a program"),
        (kubeconfig(user={"token": None, "tokenFile": __file__}), "refers to a file"),
        (kubeconfig({"certificate-authority": __file__}), "refers to a file"),
        (kubeconfig({"insecure-skip-tls-verify": True}), "certificate-authority-data instead"),
        (kubeconfig({"server": "http://127.0.0.1:1"}), "not an https:// address"),
        (kubeconfig(user={TOKEN: "x"}), "a user with other keys"),
        (kubeconfig(user={"token": None}), "no token and no client certificate"),
        (kubeconfig(user={"token": f"{TOKEN}\nX: y"}), "line break"),
        (kubeconfig() | {"context": "other"}, "Known contexts: c"),
        ({"kubeconfig": f"token: [{TOKEN}"}, "not valid YAML"),
        ({"kubeconfig": "~/.kube/config"}, "not a kubeconfig"),
    ],
)
def test_a_kubeconfig_must_stand_alone_and_run_nothing(values, words):
    with pytest.raises(BadInput, match=words) as refusal:
        typed(HarvesterCredential, values)
    assert TOKEN not in str(refusal.value)


def test_the_token_is_a_secret_of_its_own():
    credential = typed(HarvesterCredential, kubeconfig({"insecure-skip-tls-verify": False}))
    assert TOKEN in list(credential.secrets())
    assert TOKEN not in f"{credential!r} {credential} {credential.model_dump_json()}"


def waiting(kind, message):
    conditions = [{"type": kind, "message": message}]
    return {"metadata": {}, "status": {"phase": "Pending", "conditions": conditions}}


@pytest.mark.parametrize(
    ("strategy", "word", "instance", "state"),
    [
        ("Halted", "Stopped", None, VmState.STOPPED),
        ("Halted", "Stopped", {"status": {"phase": "Running"}}, VmState.CHANGING),
        ("Always", "Stopped", None, VmState.CHANGING),
        ("Always", "Starting", waiting("Synchronized", "exceeded quota: team"), VmState.FAILED),
        ("Always", "Starting", waiting("Synchronized", "a webhook timed out"), VmState.CHANGING),
        ("Always", "CrashLoopBackOff", None, VmState.FAILED),
    ],
)
def test_only_a_halted_machine_with_no_instance_counts_as_stopped(strategy, word, instance, state):
    vm = {"metadata": {}, "spec": {"runStrategy": strategy}, "status": {"printableStatus": word}}
    assert state_of(vm, instance)[0] is state


def test_the_address_is_the_first_networks_and_ipv4_if_there_is_one():
    def address(*texts):
        ours = {"name": "nic-0", "ipAddress": texts[0], "ipAddresses": texts}
        return address_of({"status": {"interfaces": [{"ipAddress": "10.42.0.1"}, ours]}})

    assert address("fe80::1") is None
    assert address("fe80::1", "2001:db8::1") == "2001:db8::1"
    assert address("2001:db8::1", "192.0.2.9/24", "192.0.2.1") == "192.0.2.9"


def test_the_example_is_valid():
    (cluster,) = loads((ROOT / "examples" / "harvester.yaml").read_text())
    assert list(HarvesterDriver.validate(cluster, cluster.spec.pools)) == []
