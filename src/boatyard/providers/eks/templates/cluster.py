"""The cluster's stack: its network, and the roles of the control plane and of pods."""

from boatyard.providers.eks.catalogue import KNOWN
from boatyard.providers.eks.common import Json, logical_id
from boatyard.providers.eks.config import CNI
from boatyard.providers.eks.records import ADDON, ClusterRecord, PodRole, role_key
from boatyard.providers.eks.stacks import Template
from boatyard.providers.eks.templates.blocks import (
    attribute,
    aws_policy,
    cni_permissions,
    policy,
    ref,
    role,
    trusting,
)
from boatyard.providers.eks.templates.network import network
from boatyard.providers.eks.values import mapping

SERVICE_ROLE, FARGATE_ROLE = "ServiceRole", "FargateRole"
AUTO_NODE_ROLE = "AutoModeNodeRole"
AUTO_MODE_POLICIES = (
    "AmazonEKSBlockStoragePolicy",
    "AmazonEKSComputePolicy",
    "AmazonEKSLoadBalancingPolicy",
    "AmazonEKSNetworkingPolicy",
)
AUTO_NODE_POLICIES = ("AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly")


def pod_role_name(key: str) -> str:
    """Of the resource, and of the output that gives its ARN."""
    return logical_id("Role", key)


def cluster_template(cluster: str, partition: str, record: ClusterRecord) -> Template:
    wiring = network(cluster, record)
    roles = {
        pod_role_name(key): _pod_role(partition, record, key, wanted)
        for key, wanted in record.roles.items()
    }
    if record.makes_service_role:
        roles[SERVICE_ROLE] = _service_role(partition, record)
    if record.makes_fargate_role:
        roles[FARGATE_ROLE] = role(
            trusting("eks-fargate-pods.amazonaws.com"),
            record.boundary,
            [aws_policy(partition, "AmazonEKSFargatePodExecutionRolePolicy")],
        )
    if record.makes_auto_node_role:
        roles[AUTO_NODE_ROLE] = role(
            trusting("ec2.amazonaws.com" + ".cn" * (partition == "aws-cn")),
            record.boundary,
            [aws_policy(partition, name) for name in AUTO_NODE_POLICIES],
        )
    return Template(
        description=f"The network and roles of EKS cluster {cluster}. Change it through Boatyard.",
        record=record,
        resources=wiring | roles,
        outputs={name: ref(name) for name in wiring if name.startswith(("Vpc", "Subnet"))}
        | {name: attribute(name, "Arn") for name in roles},
    )


def _service_role(partition: str, record: ClusterRecord) -> Json:
    actions = ["kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:ListGrants"]
    names = ["AmazonEKSClusterPolicy", "AmazonEKSVPCResourceController"]
    names += AUTO_MODE_POLICIES if record.allows_auto_mode else ()
    return role(
        trusting("eks.amazonaws.com", "sts:TagSession"),
        record.boundary,
        [aws_policy(partition, name) for name in names],
        policy({"Action": actions, "Resource": record.kms_key}) if record.kms_key else None,
    )


def _pod_role(partition: str, record: ClusterRecord, key: str, wanted: PodRole) -> Json:
    grant = wanted.grant
    if grant.has_policies:
        attached, inline = grant.attach_policy_arns, mapping(grant.attach_policy) or None
    elif key == role_key(ADDON, CNI):
        attached, inline = cni_permissions(partition, record.ipv6)
    else:
        usual = KNOWN[key.removeprefix(role_key(ADDON, ""))].policies
        attached, inline = [aws_policy(partition, name) for name in usual], None
    return role(_trust(record, wanted), record.boundary, attached, inline, grant.role_name)


def _trust(record: ClusterRecord, wanted: PodRole) -> Json:
    if wanted.pod_identity:
        return trusting("pods.eks.amazonaws.com", "sts:TagSession")
    issuer = (record.oidc_provider or "").partition("/")[2]
    subject = "system:serviceaccount:" + wanted.service_account.replace("/", ":")
    return policy(
        {
            "Principal": {"Federated": record.oidc_provider},
            "Action": ["sts:AssumeRoleWithWebIdentity"],
            "Condition": {
                "StringEquals": {f"{issuer}:aud": "sts.amazonaws.com", f"{issuer}:sub": subject}
            },
        }
    )
