"""eksctl's and Rafay's files."""

import json
import tomllib

import pytest

from boatyard.convert import Kind
from boatyard.errors import Refused
from boatyard.spec import SpecError
from tests.convert.support import PASSWORD, converted, edited, of_text

HEAD = """\
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: small, region: eu-west-1}
"""


def test_a_full_file_carries_over_whole():
    result = converted("eksctl.yaml")
    config, web, batch = result.config, result.pools["web"], result.pools["batch"]
    assert not result.lost
    assert (result.metadata["name"], config["name"]) == ("shop-eu", "Shop_EU")
    assert (result.spec["version"], config["serviceCidr"]) == ("1.30", "172.20.0.0/16")
    zones = ["eu-west-1a", "eu-west-1b"]
    assert config["vpc"] == {"cidr": "10.20.0.0/16", "zones": zones, "nat": "HighlyAvailable"}
    assert config["endpoint"]["publicAccessCidrs"] == ["203.0.113.0/24"]
    assert (len(config["logging"]["types"]), config["logging"]["retentionDays"]) == (5, 30)
    policy = json.loads(config["iam"]["serviceAccounts"]["shop/reader"]["attachPolicy"])
    assert policy["Statement"][0]["Resource"].endswith(":secret:shop")
    (entry,) = config["access"]["entries"].values()
    assert entry == {"accessPolicies": {"AmazonEKSViewPolicy": ["shop"]}}
    assert (web["count"], web["autoscaling"]) == (3, {"min": 2, "max": 6})
    assert web["labels"] == {"tier": "web", "build": "1.10"}
    assert (web["upgrade"], web["config"]["amiType"]) == ({"maxUnavailable": "25%"}, "AL2_ARM_64")
    assert batch["taints"] == [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]
    assert (batch["config"]["selfManaged"], batch["config"]["spot"]) == (True, True)
    assert batch["config"]["preBootstrapCommands"] == ['echo "${HOSTNAME}" > /etc/motd']


def test_the_defaults_are_those_of_eksctl():
    result = of_text(HEAD + "managedNodeGroups: [{name: a}]")
    assert (result.spec["version"], result.pools["a"]["count"]) == ("1.34", 2)
    assert "no version is named" in result.said()
    assert result.config["endpoint"] == {"publicAccess": True, "privateAccess": False}
    assert result.config["iam"] == {"withOidc": False}
    assert result.config["addons"]["aws-ebs-csi-driver"] == {"enabled": False}
    assert result.config["addons"]["metrics-server"] == {}
    assert result.pools["a"]["config"] == {"volumeEncrypted": False, "privateNetworking": False}


@pytest.mark.parametrize(
    ("sizes", "count", "bounds"),
    [
        ("desiredCapacity: 0", 0, None),
        ("minSize: 3", 3, None),
        ("minSize: 1, maxSize: 4", 1, {"min": 1, "max": 4}),
        ("desiredCapacity: 3, maxSize: 5", 3, {"min": 3, "max": 5}),
        ("desiredCapacity: '3', minSize: 0", 3, {"min": 0, "max": 3}),
    ],
)
def test_sizes_fill_each_other_in(sizes, count, bounds):
    pool = of_text(f"{HEAD}nodeGroups: [{{name: a, {sizes}}}]").pools["a"]
    assert (pool["count"], pool.get("autoscaling")) == (count, bounds)


def test_groups_find_the_subnets_of_an_existing_vpc_by_their_keys():
    result = of_text(f"""{HEAD}
vpc:
  subnets:
    private: {{one: {{id: subnet-0000000a}}, two: {{cidr: 10.0.2.0/24}}}}
    public: {{three: {{id: subnet-0000000c, az: eu-west-1c}}}}
nodeGroups: [{{name: a, subnets: [one, two, subnet-0000000d]}}]""")
    assert result.config["vpc"] == {
        "subnets": ["subnet-0000000a", "10.0.2.0/24", "subnet-0000000c"]
    }
    named = ["subnet-0000000a", "10.0.2.0/24", "subnet-0000000d"]
    assert (result.pools["a"]["config"]["subnets"], result.lost) == (named, set())


def test_a_key_that_both_tiers_have_names_the_groups_own_kind_of_subnet():
    result = of_text(f"""{HEAD}
vpc:
  subnets:
    private: {{eu-west-1a: {{id: subnet-0000000a}}}}
    public: {{eu-west-1a: {{id: subnet-0000000b}}}}
nodeGroups:
  - {{name: closed, subnets: [eu-west-1a], privateNetworking: true}}
  - {{name: open, subnets: [eu-west-1a]}}""")
    placed = {name: pool["config"]["subnets"] for name, pool in result.pools.items()}
    assert placed == {"closed": ["subnet-0000000a"], "open": ["subnet-0000000b"]}


def test_in_a_new_vpc_a_groups_subnets_become_its_zones():
    result = of_text(f"{HEAD}nodeGroups: [{{name: a, subnets: [eu-west-1b, subnet-0000000a]}}]")
    pool = result.pools["a"]
    assert (pool["zones"], pool["config"].get("subnets")) == (["eu-west-1b"], None)
    assert result.lost == {"nodeGroups[0].subnets[1]"}


def test_a_count_with_an_invisible_character_says_so():
    with pytest.raises(SpecError, match=r"whole number, and there is an invisible .*U\+200B"):
        of_text(HEAD + "nodeGroups: [{name: a, desiredCapacity: 5\u200b}]")


def test_a_subnet_with_no_id_or_range_is_known_by_its_zone():
    subnets = "{private: {eu-west-1a: {}, two: {az: eu-west-1b}}}"
    result = of_text(f"{HEAD}vpc: {{id: vpc-0000000a, subnets: {subnets}}}")
    assert (result.config["vpc"]["subnets"], result.lost) == (["eu-west-1a", "eu-west-1b"], set())
    with pytest.raises(SpecError, match=r"private\.two: it has no id, cidr or az"):
        of_text(f"{HEAD}vpc: {{id: vpc-0000000a, subnets: {{private: {{two: {{}}}}}}}}")


def test_self_managed_bottlerocket_becomes_managed_and_keeps_its_settings():
    settings = "{motd: 'a \"b\"', kubernetes: {node-labels: {a.b/c: d}, max-pods: 20}}"
    group = f"name: a, amiFamily: Bottlerocket, bottlerocket: {{settings: {settings}}}"
    result = of_text(f"{HEAD}nodeGroups: [{{{group}}}]")
    config = result.pools["a"]["config"]
    assert (config["amiType"], config.get("selfManaged")) == ("BOTTLEROCKET_x86_64", None)
    kubernetes = {"node-labels": {"a.b/c": "d"}, "max-pods": 20}
    assert tomllib.loads(config["userData"])["settings"] == {
        "motd": 'a "b"',
        "kubernetes": kubernetes,
    }
    assert "becomes a managed node group" in result.said(Kind.LOST)


ROLE = "arn:aws:iam::111122223333:role/nodes"


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("enabled: true", {"enabled": True}),
        ("enabled: true, nodePools: []", {"enabled": True, "nodePools": []}),
        (
            f"enabled: true, nodePools: [system], nodeRoleARN: '{ROLE}'",
            {"enabled": True, "nodePools": ["system"], "nodeRole": ROLE},
        ),
        ("enabled: false", None),
    ],
)
def test_auto_mode(given, wanted):
    result = of_text(f"{HEAD}autoModeConfig: {{{given}}}")
    assert (result.config.get("autoMode"), result.lost) == (wanted, set())
    off = {name for name, addon in result.config["addons"].items() if addon == {"enabled": False}}
    assert off - {"aws-ebs-csi-driver"} == (
        {"vpc-cni", "kube-proxy", "coredns"} if wanted else set()
    )


def test_groups_beside_auto_mode_keep_their_add_ons():
    boundary = "permissionsBoundaryARN: 'arn:aws:iam::111122223333:policy/fence'"
    result = of_text(
        f"{HEAD}autoModeConfig: {{enabled: true, {boundary}}}\nnodeGroups: [{{name: a}}]"
    )
    assert result.config["addons"].get("vpc-cni", {}) == {}
    assert result.lost == {"autoModeConfig.permissionsBoundaryARN"}
    with pytest.raises(SpecError, match=r"1\.28 has no Auto Mode"):
        of_text(HEAD + "autoModeConfig: {enabled: true}", version="1.28")


def test_rafay_v1():
    result = converted("rafay-v1.yaml")
    assert not result.lost
    assert result.metadata == {"name": "ledger", "labels": {"env": "dev"}}
    assert (result.spec["credential"], result.spec["blueprint"]) == ("dev-aws", "minimal")
    assert (result.spec["version"], result.config["vpc"]["cidr"]) == ("1.32", "10.30.0.0/16")
    assert result.pools["infra"]["count"] == 2
    assert result.config["addons"]["aws-ebs-csi-driver"] == {"podIdentity": True}
    assert result.config["proxy"]["noProxy"] == [".example.com", "10.0.0.0/8"]
    placement = result.config["systemComponentsPlacement"]
    assert placement["nodeSelector"] == {"app": "infra"}
    assert placement["daemonSetOverride"] == {"tolerations": [{"operator": "Exists"}]}


def test_rafay_v3():
    result = converted("rafay-v3.yaml")
    assert not result.lost
    assert result.metadata == {"name": "billing", "project": "finance"}
    assert (result.spec["version"], result.spec["blueprint"]) == ("1.33", "platform@v3")
    assert result.config["customNetworking"] == {"cidr": "100.64.0.0/16"}
    assert result.pools["apps"]["autoscaling"] == {"min": 1, "max": 4}
    assert "spec.crossAccountRoleARN: it belongs in" in result.said(Kind.CREDENTIAL)
    assert converted("rafay-v3.yaml", project="ops").metadata["project"] == "ops"


def test_a_proxy_keeps_its_address_and_loses_its_password():
    result = edited("rafay-v1.yaml", "http://proxy", f"http://ann:{PASSWORD}@proxy")
    assert result.config["proxy"]["httpProxy"] == "http://proxy.example.com:3128"
    assert result.lost == {"spec.proxyconfig.httpProxy"}
    assert PASSWORD not in result.printed


def test_rafay_has_two_halves_and_other_types():
    with pytest.raises(SpecError, match="the Cluster 'other' lacks its ClusterConfig"):
        edited("rafay-v1.yaml", "name: ledger", "name: other")
    with pytest.raises(Refused, match="Rafay's clusters of type 'aks'"):
        edited("rafay-v3.yaml", "aws-eks", "aks")
