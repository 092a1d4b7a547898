"""`spec.pools[].config` on EKS."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from boatyard.plugin import ESSENTIAL, Choice, Invalid, PoolConfig, Section
from boatyard.providers.eks.values import (
    Document,
    GroupId,
    ImageId,
    InstanceType,
    KeyArn,
    Plain,
    PolicyArn,
    Range,
    RoleRef,
    SubnetRef,
    Tags,
    TargetGroupArn,
    TemplateId,
    Text,
    like,
)

USUAL_INSTANCE_TYPE = "m5.large"
USUAL_VOLUME_SIZE = 80

AmiType = Annotated[
    str,
    like(r"CUSTOM|(AL2|AL2023|BOTTLEROCKET|WINDOWS)_\w+", "an AMI type", "AL2023_x86_64_STANDARD"),
]


class VolumeType(Choice):
    GP2 = "gp2"
    GP3 = "gp3"
    IO1 = "io1"
    IO2 = "io2"
    STANDARD = "standard"


class SpotStrategy(Choice):
    PRICE_CAPACITY_OPTIMIZED = "price-capacity-optimized"
    CAPACITY_OPTIMIZED = "capacity-optimized"
    CAPACITY_OPTIMIZED_PRIORITIZED = "capacity-optimized-prioritized"
    LOWEST_PRICE = "lowest-price"


class LaunchTemplate(Section):
    id: TemplateId | None = None
    """Give this or `name`. Cannot change later in a managed pool."""
    name: str | None = None
    """Give this or `id`. Cannot change later in a managed pool."""
    version: Annotated[int, Field(ge=1)] | None = None
    """By default, the template's default version when the pool is made."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        if not self.id and not self.name:
            raise Invalid("no launch template is named", "give its id or its name")
        return self


class Distribution(Section):
    """How a self-managed spot pool mixes in on-demand instances."""

    on_demand_base_capacity: Annotated[int, Field(ge=0)] = 0
    """How many instances are always on demand."""
    on_demand_percentage_above_base_capacity: Annotated[int, Field(ge=0, le=100)] = 0
    """The share of the rest that is on demand."""
    spot_allocation_strategy: SpotStrategy = SpotStrategy.PRICE_CAPACITY_OPTIMIZED
    """How Auto Scaling picks among the instance types."""
    max_price: Annotated[str, like(r"\d{1,4}(\.\d{1,6})?", "a price", "0.05")] | None = None
    """The most to pay for an hour of one instance. By default, the on-demand price."""


class EksPoolConfig(PoolConfig):
    self_managed: bool = False
    """An Auto Scaling group that Boatyard rolls, in place of a managed node group. Cannot change
    later."""
    instance_types: Annotated[
        Annotated[list[InstanceType], Field(min_length=1, max_length=20)] | None, ESSENTIAL
    ] = None
    """By default, m5.large. Several make spot capacity easier to get. Cannot change later in a
    managed pool."""
    spot: Annotated[bool, ESSENTIAL] = False
    """Use spot instances. Cannot change later in a managed pool."""
    instances_distribution: Distribution = Distribution()
    """For a self-managed spot pool."""
    ami_type: AmiType | None = None
    """By default, the Amazon Linux 2023 image that suits the instances: x86, Arm or GPU. Cannot
    change later in a managed pool."""
    ami: ImageId | None = None
    """An image of your own. It must run nodeadm, unless `overrideBootstrapCommand` is set."""
    launch_template: LaunchTemplate | None = None
    """A template of your own, in place of the disk, image, SSH and boot settings."""
    volume_size: Annotated[int, Field(ge=1, le=65_536)] | None = None
    """In GiB. By default, 80."""
    volume_type: VolumeType | None = None
    """By default, gp3."""
    volume_iops: Annotated[int, Field(ge=100, le=256_000)] | None = None
    """For gp3, io1 and io2."""
    volume_throughput: Annotated[int, Field(ge=125, le=2000)] | None = None
    """In MiB/s, for gp3."""
    volume_encrypted: bool | None = None
    """By default, true."""
    volume_kms_key: KeyArn | None = None
    """By default, the account's key for EBS."""
    subnets: Annotated[list[SubnetRef], Field(min_length=1)] | None = None
    """By id, range or zone. By default, the cluster's subnets for nodes in the pool's `zones`.
    Cannot change later."""
    private_networking: bool | None = None
    """Keep to private subnets. By default, true where there are any with a way out. Cannot change
    later."""
    security_groups: list[GroupId] = Field(default_factory=list)
    """Besides the cluster's own."""
    ssh_key: Annotated[Plain, Field(min_length=1, max_length=255)] | None = None
    """The name of an EC2 key pair."""
    ssh_sources: list[Range] = Field(default_factory=list)
    """The ranges that may reach port 22."""
    node_role: RoleRef | None = None
    """By default, the pool's stack makes one. Cannot change later."""
    attach_policy_arns: list[PolicyArn] = Field(default_factory=list)
    """More policies for the role that the stack makes."""
    disable_imds_v1: bool | None = None
    """Demand a token for instance metadata. By default, true."""
    max_pods_per_node: Annotated[int, Field(ge=1, le=1000)] | None = None
    """By default, as many as the instance type has addresses for."""
    kubelet_extra_config: Document | None = None
    """Fields of a KubeletConfiguration, as JSON or YAML text."""
    pre_bootstrap_commands: list[Text] = Field(default_factory=list)
    """Shell commands that run as root before the node joins."""
    override_bootstrap_command: Text | None = None
    """For an `ami` without nodeadm: the shell command that joins the node."""
    user_data: Text | None = None
    """MIME multipart for Amazon Linux, TOML for Bottlerocket, or PowerShell for Windows."""
    node_repair: bool | None = None
    """Let EKS replace the unhealthy nodes of a managed pool."""
    target_group_arns: list[TargetGroupArn] = Field(default_factory=list)
    """Where a self-managed pool registers its instances."""
    tags: Tags = Field(default_factory=dict)
    """For the node group, or the Auto Scaling group."""
    instance_tags: Tags = Field(default_factory=dict)
    """For its instances and their volumes, besides the cluster's tags."""
