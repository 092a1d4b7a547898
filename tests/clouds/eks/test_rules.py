"""What is refused with no credential and no network."""

import json
import re
import subprocess
import sys

import pytest

from boatyard.hosted.validation import problems
from boatyard.providers.eks.checks.cni_policy import lacking
from boatyard.providers.eks.common import stack_name
from boatyard.providers.eks.provider import EksProvider
from boatyard.spec import Cluster
from boatyard.spec.problems import describe
from tests.clouds.eks.samples import KEY, READER, REGION, SUBNETS, policy
from tests.support.yard import ROOT

A, B = f"{REGION}a", f"{REGION}b"
EXISTING = {"subnets": SUBNETS}
ROLE = "arn:aws:iam::111122223333:role/own"
OLD_CNI_POLICY = policy("ec2:AssignPrivateIpAddresses", "ec2:DescribeSubnets")


def complaints(config=None, pool=None, version="1.33", **pool_fields):
    pools = [{"name": "workers", "count": 1, "config": pool or {}, **pool_fields}]
    spec = {"provider": "eks", "credential": "aws", "version": version, "pools": pools}
    spec["config"] = {"region": REGION, **(config or {})}
    header = {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "demo"}}
    cluster = Cluster.model_validate(header | {"spec": spec})
    return [describe(problem) for problem in problems(EksProvider, cluster)]


def ranges(first, second):
    zones = {A: {"public": "10.0.0.0/24", "private": first}}
    return {
        "cidr": "10.0.0.0/16",
        "ranges": zones | {B: {"public": second, "private": "10.0.9.0/24"}},
    }


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"vpc": {"subnets": ["10.0.0.0/24", B]}}, "vpc.id: missing"),
        ({"vpc": {"subnets": [*SUBNETS, "10.0.0.1/24"]}}, "does not begin its range"),
        ({"name": "n" * 64}, "config.name: the name has 64 characters. Keep it within 63"),
        ({"name": "my cluster"}, "does not take the name"),
        ({"region": "Oregon"}, "is not a region"),
        ({"tags": {"aws:team": "x"}}, "reserved"),
        ({"tags": {"team": "{{resolve:ssm:secret}}"}}, "CloudFormation would replace"),
        ({"vpc": {"cidr": "10.0.0.0/8"}}, "vpc.cidr: 10.0.0.0/8 is too large"),
        ({"vpc": {"cidr": "10.0.0.0/27"}}, "no room for 7 subnets"),
        ({"vpc": {"cidr": "10.0.0.1/16"}}, "Write 10.0.0.0/16"),
        ({"vpc": {"cidr": "127.0.0.0/16"}}, "reserved"),
        ({"vpc": {"zones": [A]}}, "two or more different zones"),
        ({"vpc": {"zones": [A, "eu-west-1a"]}}, "eu-west-1a is not in us-west-2"),
        ({"vpc": ranges("10.0.0.128/25", "10.0.2.0/24")}, "10.0.0.128/25 overlaps"),
        ({"vpc": ranges("10.0.1.0/24", "10.1.0.0/24")}, "lies outside the VPC's"),
        ({"vpc": ranges("10.0.1.0/29", "10.0.2.0/24")}, "too small"),
        ({"vpc": EXISTING | {"cidr": "10.0.0.0/16"}}, "this shapes a new VPC"),
        ({"vpc": {"subnets": SUBNETS[:1]}}, "needs two zones"),
        ({"vpc": {"id": "vpc-0000000a"}}, "Add its `subnets`"),
        ({"serviceCidr": "192.168.4.0/24"}, "overlaps vpc.cidr"),
        ({"serviceCidr": "10.0.0.0/25"}, "/12 to /24"),
        ({"serviceCidr": "8.8.0.0/16"}, "not a private range"),
        ({"ipFamily": "IPv6", "serviceCidr": "10.1.0.0/16"}, "range of IPv6 services"),
        ({"ipFamily": "ipv6", "region": "cn-north-1"}, "no IPv6 in China"),
        ({"ipFamily": "ipv6", "customNetworking": {"cidr": "100.64.0.0/16"}}, "with IPv6"),
        ({"ipFamily": "ipv6", "addons": {"vpc-cni": {"version": "v1.9.3"}}}, "v1.10.1 or later"),
        ({"customNetworking": {"cidr": "10.9.0.0/16"}}, "another private block"),
        ({"customNetworking": {"cidr": "192.168.0.0/20"}}, "overlaps vpc.cidr"),
        ({"endpoint": {"publicAccess": False, "privateAccess": False}}, "nothing could reach"),
        ({"kmsKey": KEY.replace(REGION, "eu-west-1")}, "not in us-west-2"),
        ({"logging": {"retentionDays": 2}}, "no such period"),
        ({"proxy": {"httpProxy": "http://me:pw@proxy:3128"}}, "without a password"),
        ({"proxy": {"noProxy": ["a'; reboot"]}}, "not a host"),
        (
            {"access": {"authenticationMode": "config_map", "entries": {ROLE: None}}},
            "no access entries",
        ),
        (
            {
                "iam": {
                    "withOidc": False,
                    "serviceAccounts": {"a/b": {"attachPolicyArns": [READER]}},
                }
            },
            "OIDC",
        ),
        ({"iam": {"podIdentityAssociations": {"a/b": {}}}}, "it has no role"),
        ({"addons": {"x": {"roleArn": ROLE, "attachPolicyArns": [READER]}}}, "used as it is"),
        ({"addons": {"x": {"configurationValues": "[1"}}}, "neither JSON nor YAML"),
        ({"addons": {"x": {"configurationValues": "a: &a [1]\nb: *a"}}}, "aliases"),
        (
            {"addons": {"x": {"attachPolicy": '{"Statement": [{"Effect": {"Ref": "Vpc"}}]}'}}},
            "functions",
        ),
        (
            {
                "addons": {
                    "vpc-cni": {"version": "v1.22.1-eksbuild.1", "attachPolicy": OLD_CNI_POLICY}
                }
            },
            "does not allow ec2:DescribeSecurityGroups",
        ),
        ({"systemComponentsPlacement": {"tolerations": [{"value": "x"}]}}, "key: missing"),
    ],
)
def test_a_wrong_config_gets_one_complaint(config, words):
    (complaint,) = complaints(config)
    assert words in complaint


@pytest.mark.parametrize(
    ("config", "pool", "words"),
    [
        ({"ipFamily": "ipv6"}, {"selfManaged": True}, "only managed pools"),
        ({"ipFamily": "ipv6"}, {"instanceTypes": ["t2.large"]}, "needs Nitro"),
        ({"ipFamily": "ipv6"}, {"amiType": "WINDOWS_CORE_2022_x86_64"}, "Windows"),
        ({"access": {"authenticationMode": "CONFIG_MAP"}}, {"selfManaged": True}, "access entry"),
        ({"vpc": {"nat": "disable"}}, {"privateNetworking": True}, "no NAT gateway"),
        ({}, {"name": "n" * 64}, "within 63"),
        ({}, {"launchTemplate": {"name": "own"}, "volumeSize": 20}, "the launch template decides"),
        ({}, {"launchTemplate": {"version": 2}}, "no launch template is named"),
        ({}, {"selfManaged": True, "nodeRepair": True}, "for managed pools"),
        ({}, {"selfManaged": True, "instancesDistribution": {"maxPrice": "0.1"}}, "for spot"),
        ({}, {"amiType": "AL2_x86_64"}, "ends with 1.32"),
        ({}, {"volumeType": "io2"}, "volumeIops: missing"),
        ({}, {"userData": "#!/bin/bash\ntrue"}, "not MIME multipart"),
        ({}, {"preBootstrapCommands": ["x" * 9000] * 2}, "over EC2's 16 KiB"),
        ({}, {"overrideBootstrapCommand": "join"}, "Give an `ami`"),
        ({}, {"amiType": "BOTTLEROCKET_x86_64", "maxPodsPerNode": 20}, "nodeadm"),
        ({}, {"nodeRole": "own", "attachPolicyArns": [READER]}, "used as it is"),
    ],
)
def test_a_wrong_pool_gets_one_complaint(config, pool, words):
    (complaint,) = complaints(config, pool)
    assert complaint.startswith("spec.pools[0].config")
    assert words in complaint


def test_the_core_fields_follow_the_rules_of_eks():
    assert "Give only the minor" in complaints(version="1.33.4")[0]
    assert "may not give itself" in complaints(labels={"node-role.kubernetes.io/web": ""})[0]
    assert "not in us-west-2c" in complaints({"vpc": {"zones": [A, B]}}, zones=[f"{REGION}c"])[0]


@pytest.mark.parametrize(
    "config",
    [
        {"name": "N_" + "n" * 61},
        {"name": "n" * 100, "vpc": EXISTING},
        {"vpc": ranges("10.0.1.0/24", "10.0.2.0/24")},
        {
            "addons": {
                "coredns": None,
                "vpc-cni": {"version": "v1.22.0", "attachPolicy": OLD_CNI_POLICY},
            }
        },
    ],
)
def test_what_eks_can_hold_passes(config):
    assert complaints(config) == []


@pytest.mark.parametrize(
    ("policies", "missing"),
    [
        ([policy("EC2:describe*")], 0),
        ([policy("ec2:DescribeSubnets"), policy("ec2:DescribeSecurityGroups")], 0),
        ([policy("s3:*").replace("Action", "NotAction")], 0),
        ([policy("*"), policy("ec2:DescribeSubnets", effect="Deny")], 1),
        ([policy("ec2:*").replace('"*"', '"arn:aws:ec2:*:*:subnet/*"')], 2),
    ],
)
def test_a_cni_policy_is_read_as_iam_reads_it(policies, missing):
    assert len(lacking(map(json.loads, policies))) == missing


def test_stack_names_fit_and_never_collide():
    pairs = [("a_b", None), ("a-b", None), ("a-nodegroup-b", "c"), ("a", "b-nodegroup-c")]
    pairs += [("n" * 63, "p" * 62 + end) for end in "xy"]
    names = {stack_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(len(name) <= 128 and "_" not in name for name in names)


def test_the_examples_are_valid_and_load_no_sdk():
    files = sorted(map(str, (ROOT / "examples").glob("eks*.yaml")))
    assert len(files) >= 3
    code = (
        "import sys; from boatyard.__main__ import main\n"
        "try: main()\n"
        "finally: assert 'botocore' not in sys.modules"
    )
    arguments = [part for file in files for part in ("-f", file)]
    done = subprocess.run(
        [sys.executable, "-c", code, "validate", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_manual_names_every_field():
    manual = (ROOT / "docs" / "eks.md").read_text()
    models = (EksProvider.config_model, EksProvider.pool_model)
    schemas = [model.model_json_schema() for model in models]
    sections = [*schemas, *(part for each in schemas for part in each.get("$defs", {}).values())]
    keys = {key for section in sections for key in section.get("properties", {})}
    assert sorted(key for key in keys if not re.search(rf"[`.]{key}[`.]", manual)) == []
