"""docs/eks-policy.json against what a cluster's whole life asks of AWS."""

import asyncio
import json
from datetime import timedelta

import pytest

from boatyard.plugin import BoatyardError, BootstrapNode, Change, Verb
from boatyard.providers.eks.provider import EksProvider
from boatyard.testing import Bench
from tests.clouds.eks import permissions
from tests.clouds.eks.accounts import asked, quick_double  # noqa: F401
from tests.clouds.eks.double.cloudformation import schemas
from tests.clouds.eks.permissions import ACTIONS, POLICY, allows, matches

MOST_CHARACTERS = 6144
VIEWER = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
UNSEEN = {
    "servicequotas:GetAWSDefaultServiceQuota": "For an account with no value of its own.",
    "iam:TagOpenIDConnectProvider": "IAM checks it when a provider is made with tags.",
    "logs:TagResource": "CloudWatch checks it when a log group is made with tags.",
    "ec2:DescribeAccountAttributes": "Part of the ec2:Describe* that AWS lists for a group.",
}


def test_the_policy_fits_in_iam_and_names_only_real_actions():
    assert len(json.dumps(POLICY, separators=(",", ":"))) <= MOST_CHARACTERS
    known = json.loads((schemas.FOLDER.parent / "AdditionalSpecs" / "Policies.json").read_text())
    for action in ACTIONS:
        service, name = action.lower().split(":")
        assert any(matches(real, [name]) for real in known[service]["Actions"]), action


@pytest.mark.slow
async def test_the_policy_allows_all_that_is_asked_and_nothing_without_a_reason(double):
    bench = Bench(EksProvider, double.credential())
    await asyncio.gather(a_long_life(double, bench), a_troubled_life(double, bench))

    made = {call.name for call in double.faults.calls} | double.inner_calls
    resources = [it for stack in double.place.cloudformation.stacks for it in stack.events]
    types = {it["ResourceType"] for it in resources} - {"AWS::CloudFormation::Stack"}
    needed = made | permissions.published_for(types | permissions.MADE_THROUGH_EKS)
    needed -= permissions.OUTSIDE_THE_POLICY.keys()

    assert sorted(action for action in needed if not allows(action)) == []
    unused = {action for action in ACTIONS if not any(matches(it, [action]) for it in needed)}
    assert unused == UNSEEN.keys()
    assert [pair for pair in named_resources(double, resources) if not allows(*pair)] == []


def named_resources(double, events):
    """(action, ARN) for what the policy allows only by name."""
    for event in events:
        name = event["PhysicalResourceId"]
        match name and event["ResourceType"]:
            case "AWS::CloudFormation::Stack":
                yield "cloudformation:CreateStack", name
            case "AWS::IAM::Role":
                yield "iam:CreateRole", f"arn:aws:iam::{double.account}:role/{name}"
            case "AWS::IAM::InstanceProfile":
                arn = f"arn:aws:iam::{double.account}:instance-profile/{name}"
                yield "iam:CreateInstanceProfile", arn
    for body in asked(double, "ssm:GetParameter"):
        yield "ssm:GetParameter", f"arn:aws:ssm:{double.region}::parameter{body['Name']}"
    for body in asked(double, "logs:CreateLogGroup"):
        yield "logs:CreateLogGroup", double.place.arn("logs", f"log-group:{body['logGroupName']}")
    for body in asked(double, "iam:DeleteOpenIDConnectProvider"):
        yield "iam:DeleteOpenIDConnectProvider", body["OpenIDConnectProviderArn"]


async def a_long_life(double, bench):
    own_policy = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}
    text = json.dumps({"Version": "2012-10-17", "Statement": [own_policy]})
    policy = double.call("iam", "CreatePolicy", PolicyName="own", PolicyDocument=text)["Policy"]
    double.call("iam", "AttachRolePolicy", RoleName="boatyard", PolicyArn=policy["Arn"])
    bench.account.credential.identify()

    spec = double.spec("long", "1.32", {"managed": 2, "own": 1})
    document, config = {"metadata": {"name": "long"}, "spec": spec}, spec["config"]
    managed, own = spec["pools"]
    entry = {"accessPolicies": {"AmazonEKSViewPolicy": []}}
    config |= {
        "tags": {"team": "blue"},
        "vpc": {"zones": double.zones[:2]},
        "customNetworking": {"cidr": "100.64.0.0/16"},
        "logging": {"retentionDays": 7},
        "access": {"entries": {double.user_arn: entry}},
        "iam": {"podIdentityAssociations": {"shop/cart": {"attachPolicy": text}}},
        "addons": {"eks-pod-identity-agent": {}, "aws-ebs-csi-driver": {"podIdentity": True}},
        "fargateProfiles": {"jobs": {"selectors": [{"namespace": "jobs"}]}},
    }
    managed["config"]["sshSources"] = ["10.0.0.0/8"]
    managed["config"]["sshKey"] = double.call("ec2", "CreateKeyPair", KeyName="ssh")["KeyName"]
    own["config"] |= {"selfManaged": True, "tags": {"shift": "day"}}
    own["config"]["ami"] = double.add_image("own", "1.32")
    await bench.converge(document)

    site, provider = bench.site(document), bench.provider
    await provider.access(site)
    await provider.estimate(site)
    await provider.survey(site, await bench.describe(site))
    await provider.discover(bench.account, {})
    node = BootstrapNode("key", "boatyard", {}, None, timedelta(hours=1))
    await provider.start_bootstrap_node(site, await bench.describe(site), node)
    await provider.end_bootstrap_node(site, node.key)

    config |= {"tags": {"owner": "red"}, "fargateProfiles": {}, "logging": {"types": ["api"]}}
    config["kmsKey"] = double.call("kms", "CreateKey")["KeyMetadata"]["Arn"]
    config["vpc"]["nat"] = "HighlyAvailable"
    config["addons"]["aws-ebs-csi-driver"] = {"enabled": False}
    entry |= {"accessPolicies": {}, "kubernetesGroups": ["viewers"]}
    managed |= {"count": 1, "labels": {"tier": "web"}}
    managed["config"] |= {"sshSources": ["172.16.0.0/12"], "volumeSize": 100}
    own["config"] |= {"tags": {}, "attachPolicyArns": [VIEWER]}
    await bench.converge(document)

    config["addons"]["metrics-server"] = {"attachPolicyArns": [VIEWER]}
    with pytest.raises(BoatyardError, match="no service account"):
        await bench.converge(document)
    del config["addons"]["metrics-server"]

    spec["version"] = "1.33"
    upgrade = Change(verb=Verb.UPGRADE, version="1.33", summary="Upgrade")
    await bench.check(document, [upgrade])
    await bench.make(document, upgrade)
    await bench.make(
        document, Change(verb=Verb.UPGRADE_ADDON, field="kube-proxy", summary="Upgrade")
    )

    leave_strays(double, "long")
    await bench.delete(document)
    await provider.leftovers(site)


def leave_strays(double, name):
    """As Kubernetes' controllers do when the cluster goes before they have tidied up."""
    wiring = double.call("eks", "DescribeCluster", name=name)["cluster"]["resourcesVpcConfig"]
    vpc, subnets = wiring["vpcId"], wiring["subnetIds"][:1]
    owned = [{"Key": f"kubernetes.io/cluster/{name}", "Value": "owned"}]
    owned.append({"Key": "kubernetes.io/service-name", "Value": "shop/web"})
    double.call(
        "elbv2", "CreateLoadBalancer", Name="k8s-a", Type="network", Subnets=subnets, Tags=owned
    )
    double.call(
        "elbv2", "CreateTargetGroup", Name="k8s-a", Protocol="TCP", Port=80, VpcId=vpc, Tags=owned
    )
    made = double.call("ec2", "CreateNetworkInterface", SubnetId=subnets[0])["NetworkInterface"]
    by_the_cni = [{"Key": "cluster.k8s.amazonaws.com/name", "Value": name}]
    double.call("ec2", "CreateTags", Resources=[made["NetworkInterfaceId"]], Tags=by_the_cni)


async def a_troubled_life(double, bench):
    """On IPv6. It gets no further than its stack, which fails to roll back."""
    spec = double.spec("troubled", "1.33")
    document = {"metadata": {"name": "troubled"}, "spec": spec}
    spec["config"] |= {"ipFamily": "ipv6", "vpc": {"zones": double.zones[:2]}}
    prepare = Change(verb=Verb.PREPARE, summary="Make the stack")
    await bench.make(document, prepare)

    spec["config"]["tags"] = {"team": "blue"}
    for _ in range(2):
        double.place.cloudformation.fail_next("AWS::EC2::EgressOnlyInternetGateway", "It broke")
    for _ in range(2):
        with pytest.raises(BoatyardError, match="It broke"):
            await bench.make(document, prepare)
    await bench.delete(document)
