import json
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from boatyard.hosted.account import PACE_SETTING
from boatyard.plugin import Busy, Passing, Throttled
from boatyard.providers.eks.aws import calls
from boatyard.providers.eks.aws.calls import AwsError
from boatyard.providers.eks.aws.credential import AwsCredential
from boatyard.providers.eks.aws.quota import cpu_quota, quota_code, vcpus
from tests.clouds.eks.accounts import asked, aws_of, quick_double  # noqa: F401
from tests.clouds.eks.double.iam import trust_policy

CLUSTER_POLICY = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"


def classed(code, status, message):
    reply = {"Error": {"Code": code, "Message": message}}
    reply["ResponseMetadata"] = {"HTTPStatusCode": status}
    return AwsCredential.classify(ClientError(reply, "Operation"))


@pytest.mark.parametrize(
    ("code", "status", "message", "kind"),
    [
        ("ThrottlingException", 429, "Too many requests", Throttled),
        ("RequestLimitExceeded", 503, "Request limit exceeded", Throttled),
        ("Throttling", 400, "Rate exceeded", Throttled),
        ("ServerException", 500, "Oops", Passing),
        ("ResourcePropagationDelayException", 428, "Not yet", Passing),
        ("ResourceInUseException", 409, "cluster a currently has update 1 in progress", Busy),
        ("ValidationError", 400, "Stack:a is in UPDATE_IN_PROGRESS state", Busy),
        ("ValidationError", 400, "Stack:a is in ROLLBACK_COMPLETE state", AwsError),
        ("ResourceInUseException", 409, "Cluster already exists with name: a", AwsError),
        ("ResourceLimitExceededException", 400, "You have reached the maximum", AwsError),
    ],
)
def test_an_error_is_classed_and_keeps_the_reason(code, status, message, kind):
    error = classed(code, status, message)
    assert type(error) is kind
    assert message in str(error)


def test_the_request_that_aws_quotes_for_a_wrong_signature_is_dropped():
    quoted = "It does not match.\n\nThe Canonical String was 'x-amz-security-token:marker'"
    assert "marker" not in str(classed("InvalidSignatureException", 403, quoted))


@pytest.mark.parametrize(
    ("service", "operation", "params"),
    [
        ("eks", "describe_cluster", {"name": "none"}),
        ("cloudformation", "describe_stacks", {"StackName": "none"}),
        ("ec2", "describe_subnets", {"SubnetIds": ["subnet-00000000"]}),
        ("ec2", "describe_launch_template_versions", {"LaunchTemplateName": "none"}),
        ("iam", "get_role", {"RoleName": "none"}),
        ("ssm", "get_parameter", {"Name": "/none"}),
        ("elbv2", "describe_load_balancers", {"Names": ["none"]}),
    ],
)
async def test_what_is_missing_is_none_but_what_is_forbidden_is_not(
    double, service, operation, params
):
    aws = aws_of(double.key_credential())
    assert await aws.find(service, operation, **params) is None
    double.faults.deny = {double.faults.calls[-1].name}
    with pytest.raises(AwsError, match=r"not authorized.*eks-policy\.json") as raised:
        await aws.find(service, operation, **params)
    assert raised.value.denied


async def test_every_page_is_read_and_each_is_a_call_of_the_budget(double, monkeypatch):
    monkeypatch.delenv(PACE_SETTING)
    names = {f"role-{n}" for n in range(7)}
    for name in names:
        double.call("iam", "CreateRole", RoleName=name, AssumeRolePolicyDocument=json.dumps({}))
    aws = aws_of(double.key_credential())
    roles = await aws.pages("iam", "list_roles", "Roles", MaxItems=2)
    assert sorted(role["RoleName"] for role in roles) == sorted({*names, "boatyard"})
    assert aws.account.budgets.reserved == len(asked(double, "iam:ListRoles")) == 4


async def test_a_change_whose_reply_is_lost_is_not_sent_again(double):
    double.faults.lose_reply(1)
    with pytest.raises(Passing, match="EC2 did not answer"):
        await aws_of(double.key_credential()).write("ec2", "create_vpc", CidrBlock="10.9.0.0/16")
    assert len(asked(double, "ec2:CreateVpc")) == 1


async def test_a_role_that_eks_cannot_see_is_awaited_only_while_it_is_new(double, monkeypatch):
    trust = trust_policy({"Service": "eks.amazonaws.com"})
    role = double.call("iam", "CreateRole", RoleName="plane", AssumeRolePolicyDocument=trust)[
        "Role"
    ]
    double.call("iam", "AttachRolePolicy", RoleName="plane", PolicyArn=CLUSTER_POLICY)
    double.cloud.role_seconds = 3600
    network = {"subnetIds": double.add_network()[1]}

    async def create(arn):
        aws = aws_of(double.key_credential())
        await aws.write("eks", "create_cluster", name="a", roleArn=arn, resourcesVpcConfig=network)

    with pytest.raises(Passing, match="plane is too new"):
        await create(role["Arn"])
    with pytest.raises(AwsError):
        await create(role["Arn"] + "-mistyped")
    monkeypatch.setattr(calls, "ROLE_SPREADS_WITHIN", timedelta(0))
    with pytest.raises(AwsError):
        await create(role["Arn"])


def test_families_that_begin_alike_have_quotas_of_their_own():
    standard = quota_code("m5.large")
    assert {quota_code(name) for name in ("i4i.large", "im4gn.large", "t3.micro")} == {standard}
    apart = ("inf2.xlarge", "trn1.2xlarge", "dl1.24xlarge", "hpc7g.4xlarge", "u-6tb1.metal")
    assert len({standard, quota_code("m5.large", spot=True), *map(quota_code, apart)}) == 7
    assert quota_code("mac2.metal") is None


async def test_a_quota_counts_only_its_own_class(double):
    image = double.add_image("own", "1.33")
    for kind, count in (("m5.xlarge", 2), ("c5.large", 1), ("g4dn.xlarge", 1)):
        size = {"MinCount": count, "MaxCount": count}
        # Somebody else's machines, in the default network.
        double.place.ec2.moto("RunInstances", {"ImageId": image, "InstanceType": kind, **size})
    double.set_cpu_quota(32)
    aws = aws_of(double.key_credential())
    quota = await cpu_quota(aws, "r5.large")
    assert (quota.used, quota.limit) == (10, 32)
    assert (await cpu_quota(aws, "r5.large", spot=True)).used == 0
    assert await vcpus(aws, "m5.hugest") is None
