"""A pool's `machine`, with `driver: ec2`."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from boatyard.machines.vm import VmSite
from boatyard.machines.vm.firewall import FirewallSettings
from boatyard.providers.eks import values
from boatyard.providers.eks.aws.calls import Aws
from boatyard.providers.eks.aws.credential import AwsCredential
from boatyard.providers.eks.values import ARN, IAM_NAME, like
from boatyard.spec.marks import ESSENTIAL
from boatyard.spec.problems import Invalid
from boatyard.spec.values import Choice, Section

MOST_OWN_TAGS = 40
Image = Annotated[
    str,
    like(
        r"ami-[0-9a-f]{8,17}|(/[\w.-]+)+",
        "the id of an image, or the path of an SSM parameter",
        "ami-0123456789abcdef0",
    ),
]
Profile = Annotated[
    str,
    like(
        rf"({ARN}iam::\d{{12}}:instance-profile/({IAM_NAME}+/)*)?{IAM_NAME}{{1,128}}",
        "an instance profile's name or ARN",
        "nodes",
    ),
]
Key = Annotated[
    str,
    like(
        rf"({ARN}kms:[a-z0-9-]+:\d{{12}}:(key/)?)?(alias/[\w/-]+|(mrk-)?[0-9a-f-]{{32,36}})",
        "a KMS key's id, alias or ARN",
        "alias/disks",
    ),
]


class VolumeType(Choice):
    GP3 = "gp3"
    GP2 = "gp2"
    IO1 = "io1"
    IO2 = "io2"
    STANDARD = "standard"


class Tokens(Choice):
    REQUIRED = "required"
    OPTIONAL = "optional"


class Metadata(Section):
    """The instance metadata service, from which the machine reads its bootstrap data."""

    http_tokens: Tokens = Tokens.REQUIRED
    """`required` allows only IMDSv2."""
    hop_limit: int = Field(1, ge=1, le=64)
    """At 1, only pods on the host's network can read the bootstrap data and use the profile. At 2,
    all can."""


class Ec2Settings(FirewallSettings):
    place_fields = ("region",)

    region: values.Region
    """Such as eu-west-1."""
    instance_type: Annotated[values.InstanceType, ESSENTIAL] = "t3.large"
    """Sets the CPUs, the memory and the architecture."""
    ami: Image | None = None
    """An image's id, or the path of an SSM parameter, which is read for each new machine and rolls
    nothing. By default the newest Ubuntu 24.04."""
    root_size: int = Field(40, ge=1, le=65536)
    """Of the root volume, in GiB."""
    volume_type: VolumeType = VolumeType.GP3
    """Of the root volume."""
    iops: int | None = Field(None, ge=100)
    """Of the root volume. Required for io1 and io2, and optional for gp3."""
    throughput: int | None = Field(None, ge=125)
    """In MiB/s, for gp3."""
    encrypted: bool = True
    """Encrypt all of the image's volumes."""
    kms_key: Key | None = None
    """Its id, alias or ARN. By default the account's key for EBS."""
    vpc_id: values.VpcId | None = None
    """By default that of the subnets, or else the region's default VPC. Alone, it will do if it has
    one subnet in each zone."""
    subnets: list[values.SubnetId] = Field(default_factory=list)
    """Ids. A machine goes in the first that is in its zone and has room. By default those of
    `vpcId`, or else the default subnets."""
    public_address: bool | None = None
    """By default as the subnet has it. The address changes when a machine stops and starts."""
    ipv6_address_count: int = Field(0, ge=0, le=50)
    """How many IPv6 addresses each machine gets from its subnet."""
    security_groups: list[values.GroupId] = Field(default_factory=list)
    """The ids of your own, which are never changed."""
    create_security_groups: bool = True
    """Make one for the cluster and one for the pool."""
    target_groups: list[values.TargetGroupArn] = Field(default_factory=list)
    """The ARNs of load balancers' groups. Each machine is a target from before it joins until it
    leaves."""
    instance_profile: Profile | None = None
    """Its name or ARN, for what runs on the machines to call AWS with."""
    key_pair: Annotated[str, like(r"[ -~]{1,255}", "a key pair's name", "ops")] | None = None
    """For your own logins, as the image's user. Boatyard needs none."""
    spot: bool = False
    """Use spare capacity, by a one-time request. Such a machine can reboot, but not stop."""
    spot_price: Decimal | None = Field(None, gt=Decimal("0.001"))
    """The most to pay for an hour, in US dollars. By default the price on demand."""
    metadata: Metadata = Metadata()
    """Who can read the instance metadata. The service stays on, since it delivers the bootstrap
    data."""
    tags: values.Tags = Field(default_factory=dict, max_length=MOST_OWN_TAGS)
    """Up to 40, for instances, volumes, interfaces and the cluster's security group."""

    @model_validator(mode="after")
    def _volume_can_be_made(self) -> Self:
        kind = self.volume_type
        if self.kms_key and not self.encrypted:
            raise Invalid("kmsKey is given for a volume that is not encrypted", "leave one out")
        if kind in (VolumeType.IO1, VolumeType.IO2) and not self.iops:
            raise Invalid(f"a volume of type {kind} needs iops", "add it")
        if kind in (VolumeType.GP2, VolumeType.STANDARD) and self.iops:
            raise Invalid(f"a volume of type {kind} takes no iops", "leave it out, or use gp3")
        if kind is not VolumeType.GP3 and self.throughput:
            raise Invalid("only a volume of type gp3 takes a throughput", "leave it out")
        return self

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.spot_price and not self.spot:
            raise Invalid("spotPrice is given without spot", "add spot: true, or leave it out")
        if self.create_security_groups:
            return self
        if not self.security_groups:
            raise Invalid(
                "the machines would have no security group",
                "list securityGroups, or leave createSecurityGroups out",
            )
        if self.has_own_rules:
            raise Invalid(
                "openPorts and allowFrom apply only to the groups that Boatyard creates",
                "put those rules in your own groups, or leave createSecurityGroups out",
            )
        return self


Site = VmSite[Ec2Settings, AwsCredential]


def aws_of(site: Site) -> Aws:
    return Aws(site, site.settings.region)
