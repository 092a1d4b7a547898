"""Rancher's provisioning clusters and hosted configs."""

import base64
import json

import pytest
from ruamel.yaml import YAML

from boatyard.convert import Kind
from boatyard.errors import Refused
from boatyard.spec import SpecError
from tests.convert.support import PASSWORD, as_text, converted, documents_of, edited, of_text

SCRIPT = "#!/bin/sh\necho hello\n"


def test_a_cluster_on_ec2():
    result = converted("rancher-ec2.yaml")
    spec, config, (servers, apps) = result.spec, result.config, result.pools.values()
    assert not result.lost
    assert result.metadata == {"name": "harbour", "labels": {"env": "prod"}}
    assert (spec["provider"], spec["version"]) == ("rke2", "1.33.4+rke2r1")
    assert config["network"] == {"podCidr": "10.52.0.0/16", "serviceCidr": "10.53.0.0/16"}
    assert (config["cni"], config["disable"]) == ("calico", ["rke2-metrics-server"])
    assert config["directEndpoint"] == {"address": "api.example.com", "port": 8443}
    assert config["proxy"]["noProxy"] == ["localhost", ".example.com"]
    assert config["podSecurity"] == {"enforce": "restricted"}
    assert config["registries"]["configs"]["mirror.example.com"] == {"credential": "mirror-login"}
    values = YAML(typ="safe").load(config["chartValues"]["rke2-calico"])
    assert values == {"installation": {"calicoNetwork": {"mtu": 1400}, "tag": "1.10"}}
    assert "name: shop" in config["manifests"]["additional"]
    store = {"bucket": "harbour-backups", "prefix": "etcd", "credential": "cc-s3345"}
    assert spec["snapshots"] == {"s3": store, "schedule": "0 */5 * * *", "keep": 8}
    assert spec["upgrade"] == {"maxUnavailable": "10%"}
    assert spec["drain"] == {"timeout": "2m", "deleteEmptyDirData": True}

    assert (servers["roles"], servers["count"]) == (["etcd", "control-plane"], 1)
    assert (apps["name"], apps["count"], apps["autoscaling"]["max"]) == ("app-pool", 2, 5)
    pods = [each["config"]["kubelet"]["extraArgs"]["max-pods"] for each in (servers, apps)]
    assert pods == ["150", "200"]
    assert (apps["remediation"]["mode"], apps["remediation"]["maxUnhealthy"]) == ("act", "100%")
    assert "remediation" not in servers
    assert (servers["zones"], apps["zones"]) == (["us-west-2a"], ["us-west-2b"])
    common = {"driver": "ec2", "credential": "cc-aws12", "region": "us-west-2"}
    usual = {"rootSize": 16, "volumeType": "gp2", "encrypted": False}
    usual |= {"publicAddress": True, "metadata": {"httpTokens": "optional"}}
    assert servers["machine"] == common | usual
    own = {"instanceType": "m5.xlarge", "rootSize": 50, "openPorts": ["443/tcp"]}
    assert apps["machine"] == common | own | {"publicAddress": True, "tags": {"team": "shop"}}


def test_a_cluster_on_vsphere():
    result = converted("rancher-vsphere.yaml")
    assert not result.lost
    assert (result.spec["provider"], result.spec.get("snapshots")) == ("k3s", None)
    assert result.config == {"disable": ["traefik", "servicelb"], "secretsEncryption": "aescbc"}
    assert result.pools["all"]["labels"] == {"site": "cellar"}
    assert result.pools["all"]["machine"] == {
        "driver": "vsphere",
        "credential": "vcenter",
        "datacenter": "dc",
        "folder": "k8s",
        "template": "templates/ubuntu",
        "cluster": "east",
        "resourcePool": "k8s",
        "datastore": "ssd",
        "networks": ["nodes"],
        "cpus": 3,
        "memoryGb": 8,
        "diskSizeGb": 40,
        "extraConfig": {"isolation.tools.copy.disable": "TRUE"},
    }


@pytest.mark.parametrize(
    ("kind", "given", "wanted"),
    [
        (
            "AzureConfig",
            {"size": "Standard_D4s_v5", "vnet": "net:shared", "subnet": "nodes", "tags": "a,b"},
            {"location": "westus", "size": "Standard_D4s_v5", "diskSizeGb": 30, "vnet": "shared"}
            | {"vnetResourceGroup": "net", "subnet": "nodes", "tags": {"a": "b"}},
        ),
        (
            "DigitaloceanConfig",
            {"region": "fra1", "tags": "a,b", "userdata": SCRIPT},
            {"size": "s-1vcpu-1gb", "tags": ["a", "b"], "bootstrap": {"extra": SCRIPT}},
        ),
        (
            "HarvesterConfig",
            {
                "memorySize": "8",
                "diskInfo": json.dumps(
                    {"disks": [{"imageName": "os/noble", "size": 60, "bootOrder": 1}, {"size": 9}]}
                ),
                "networkInfo": json.dumps({"interfaces": [{"networkName": "default/vlan1"}]}),
                "userData": base64.b64encode(SCRIPT.encode()).decode(),
            },
            {"memoryGb": 8, "image": "os/noble", "diskSizeGb": 60, "extraDisks": [{"sizeGb": 9}]}
            | {"networks": [{"name": "default/vlan1"}], "bootstrap": {"extra": SCRIPT}},
        ),
    ],
)
def test_the_other_drivers(kind, given, wanted):
    cluster, machine = documents_of("rancher-vsphere.yaml")
    cluster["spec"]["rkeConfig"]["machinePools"][0]["machineConfigRef"]["kind"] = kind
    head = {key: machine[key] for key in ("apiVersion", "metadata")}
    result = of_text(as_text([cluster, head | {"kind": kind} | given]))
    found = result.pools["all"]["machine"]
    assert {key: found.get(key) for key in wanted} == wanted
    assert (found["driver"], result.lost) == (kind.removesuffix("Config").lower(), set())


def test_machines_with_no_driver_become_hosts():
    cluster, _ = documents_of("rancher-vsphere.yaml")
    (pool,) = cluster["spec"]["rkeConfig"]["machinePools"]
    pool |= {"quantity": 3, "machineConfigRef": {"kind": "LinodeConfig", "name": "nc"}}
    result = of_text(as_text([cluster]))
    machine = result.pools["all"]["machine"]
    assert (machine["driver"], len(machine["hosts"])) == ("ssh", 3)
    assert "no driver for LinodeConfig, so pool all takes hosts over SSH" in result.said()

    del cluster["spec"]["rkeConfig"]["machinePools"]
    assert of_text(as_text([cluster])).pools["nodes"]["machine"]["driver"] == "ssh"
    del cluster["spec"]["rkeConfig"]
    assert of_text(as_text([cluster])).spec == {"provider": "imported"}


def test_inline_secrets_become_references():
    cluster, *machines = documents_of("rancher-ec2.yaml")
    given = cluster["spec"]["rkeConfig"]
    cluster["spec"]["agentEnvVars"][0]["value"] = f"http://ann:{PASSWORD}@proxy:3128"
    given["machineGlobalConfig"] |= {
        "token": PASSWORD,
        "etcd-s3-secret-key": PASSWORD,
        "cloud-provider-name": "external",
        "cloud-provider-config": f"[Global]\nkey {PASSWORD}",
        "kube-apiserver-arg": [f"oidc-client-secret={PASSWORD}", "v=2"],
    }
    given["chartValues"]["rancher-vsphere-cpi"] = {"vCenter": {"password": PASSWORD}}
    given["chartValues"]["rke2-coredns"] = {"env": [{"name": "API_TOKEN", "value": PASSWORD}]}
    given["additionalManifest"] = f"apiVersion: v1\nkind: Secret\nstringData: {{a: {PASSWORD}}}"
    machines[0] |= {"secretKey": PASSWORD, "userdata": f"#cloud-config\npassword: {PASSWORD}"}
    result = of_text(as_text([cluster, *machines]))
    config = result.config
    assert PASSWORD not in result.printed
    assert config["environment"] == {"HTTPS_PROXY": {"credential": "harbour-https-proxy"}}
    assert config["options"]["etcd-s3-secret-key"] == {"credential": "harbour-etcd-s3-secret-key"}
    assert config["cloudProvider"]["config"] == {"credential": "harbour-cloud-config"}
    assert config["apiServer"] == {"extraArgs": {"v": "2"}}
    assert {each["credential"].removeprefix("harbour-") for each in config["files"]} == {
        "additional",
        "rancher-vsphere-cpi-config",
        "rke2-coredns-config",
    }
    assert "secretKey: it belongs in the one that `boatyard credential create cc-aws12" in (
        result.said(Kind.CREDENTIAL)
    )
    keys = "spec.rkeConfig.machineGlobalConfig"
    assert result.lost == {f"{keys}.token", f"{keys}.kube-apiserver-arg[0]", "userdata"}


def test_files_go_to_the_pools_that_their_selector_picks():
    cluster, *machines = documents_of("rancher-ec2.yaml")
    sources = [
        {kind: {"name": "extra", "items": [{"key": "a", "path": f"/etc/{kind}"}]}}
        for kind in ("configMap", "secret")
    ]
    test = {"key": "rke.cattle.io/etcd-role", "operator": "Exists"}
    entry = {"machineLabelSelector": {"matchExpressions": [test]}, "fileSources": sources}
    cluster["spec"]["rkeConfig"]["machineSelectorFiles"] = [entry]
    held = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}
    result = of_text(as_text([cluster, *machines, held | {"data": {"a": "text\n"}}]))
    assert result.pools["servers"]["config"]["files"] == [
        {"path": "/etc/configMap", "content": "text\n"},
        {"path": "/etc/secret", "credential": "extra-a"},
    ]
    assert "files" not in result.pools["app-pool"]["config"]


def test_what_boatyard_lacks_is_named():
    with pytest.raises(Refused, match="machineOS: Boatyard has no Windows nodes"):
        edited("rancher-ec2.yaml", "quantity: 2", "machineOS: windows")
    with pytest.raises(SpecError, match="the Amazonec2Config 'gone', which is in no file"):
        edited("rancher-ec2.yaml", "name: nc-apps", "name: gone")


def test_a_release_that_is_too_old_converts_under_another():
    old = ("rancher-vsphere.yaml", "v1.33.4+k3s1", "v1.22.8+k3s1")
    with pytest.raises(Refused, match=r"no support for k3s v1\.22\.8.*--kubernetes-version"):
        edited(*old)
    assert edited(*old, version="1.33").spec["version"] == "1.33"


def test_hosted_configs():
    result = converted("rancher-hosted.yaml")
    assert not result.lost
    assert [each["metadata"]["name"] for each in result.documents] == ["orders", "search", "mail"]
    eks, gke, aks = (each["spec"] for each in result.documents)

    (pool,) = eks["pools"]
    assert (eks["version"], pool["version"], pool["count"]) == ("1.33", "1.32", 2)
    assert eks["config"]["vpc"] == {"subnets": ["subnet-0000000a", "subnet-0000000b"]}
    assert pool["config"] == {
        "name": "Spot_Arm",
        "instanceTypes": ["m7g.large", "m6g.large"],
        "spot": True,
        "amiType": "AL2023_ARM_64_STANDARD",
        "volumeSize": 20,
        "volumeEncrypted": False,
    }

    (pool,) = gke["pools"]
    assert (pool["count"], pool["autoscaling"]) == (4, {"min": 2, "max": 8}), "in two zones"
    assert pool["taints"][0]["effect"] == "PreferNoSchedule"
    network = {"name": "shared", "subnetwork": "nodes", "ipAliases": True, "podCidr": "10.8.0.0/14"}
    assert (gke["version"], gke["config"]["network"]) == ("1.33.4-gke.100", network)
    assert (gke["config"]["logging"], gke["config"]["releaseChannel"]) == (False, "none")
    assert gke["config"]["bootDiskKmsKey"].endswith("europe-west4/keyRings/disks/cryptoKeys/boot")

    system, relay = aks["pools"]
    assert (aks["config"]["networkPlugin"], aks["config"]["podCidr"]) == (
        "kubenet",
        "10.244.0.0/16",
    )
    assert (system["count"], system["upgrade"]) == (3, {"maxSurge": "33%"})
    assert (relay["count"], relay["autoscaling"]) == (2, {"min": 0, "max": 4})
    assert relay["taints"] == [{"key": "relay", "value": "yes", "effect": "NoExecute"}]


def test_user_defined_routing_carries_over_with_its_subnet():
    name = "clusterName: mail"
    routed = f"{name}\n  outboundType: UserDefinedRouting"
    result = edited("rancher-hosted.yaml", name, f"{routed}\n  virtualNetwork: hub\n  subnet: a")
    assert (result.config["outboundType"], result.config["subnet"]) == ("userDefinedRouting", "a")
    result = edited("rancher-hosted.yaml", name, routed)
    assert "outboundType" not in result.config
    assert "leaves by a public load balancer" in result.printed


@pytest.mark.parametrize("setting", ["podCidr: 10.244.0.0/66", "outboundType: firewall"])
def test_a_bad_network_in_aks_is_an_error(setting):
    with pytest.raises(SpecError, match=setting.partition(":")[0]):
        edited("rancher-hosted.yaml", "podCidr: 10.244.0.0/16", setting)


def test_an_imported_config_says_which_command_takes_the_cluster_over():
    result = edited(
        "rancher-hosted.yaml", "clusterName: mail", "clusterName: Mail\n  imported: true"
    )
    assert result.spec == {"provider": "imported"}
    command = "import mail --provider aks --credential cc-azu78 --where resourceGroup=post"
    assert f"{command} --cloud-name Mail`" in result.said()
