"""The small value types of an EKS spec."""

import ipaddress
import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from boatyard.plugin import LONG, Form, Invalid

ARN = r"arn:aws[a-z-]*:"
IAM_NAME = r"[\w+=,.@-]"
ZONE = r"[a-z]{2,4}(-[a-z]+)+-\d[a-z0-9-]+"
LONGEST_TEXT = 16_384
RESERVED_TAGS = ("aws:", "boatyard-")


def like(pattern: str, what: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise Invalid(f"{text[:80]!r} is not {what}", f"write one like {example}")
        return text

    return AfterValidator(check)


def _id(prefix: str, what: str) -> AfterValidator:
    return like(rf"{prefix}-[0-9a-f]{{8,17}}", f"the id of {what}", f"{prefix}-0123456789abcdef0")


def _range(text: str) -> str:
    try:
        address = ipaddress.ip_interface(text.strip())
    except ValueError:
        raise Invalid(
            f"{text[:80]!r} is not an address range", "write one like 10.0.0.0/16"
        ) from None
    if address.ip != address.network.network_address:
        raise Invalid(f"{text} does not begin its range", f"write {address.network}")
    return str(address.network)


def _ipv4(text: str) -> str:
    if ":" in text:
        raise Invalid(f"{text} is an IPv6 range, which AWS assigns itself", "give an IPv4 range")
    return text


def _subnet(text: str) -> str:
    if re.fullmatch(r"[\d.]+/\d+", text, re.ASCII):
        return _range(text)
    if not re.fullmatch(rf"subnet-[0-9a-f]{{8,17}}|{ZONE}", text, re.ASCII):
        advice = "write one like subnet-0123456789abcdef0, or give its range or its zone"
        raise Invalid(f"{text[:80]!r} is not the id of a subnet", advice)
    return text


def is_subnet_id(name: str) -> bool:
    return name.startswith("subnet-")


def _literal(text: str) -> str:
    if "{{resolve:" in text:
        raise Invalid("CloudFormation would replace '{{resolve:' with a secret", "leave it out")
    return text


def _tags(tags: dict[str, str]) -> dict[str, str]:
    for key, value in tags.items():
        if not 0 < len(key) <= 128 or len(value) > 256 or not (key + value).isprintable():
            advice = "keep a key within 128 printable characters, and a value within 256"
            raise Invalid(f"tag {key[:80]!r} does not fit", advice)
        if key.lower().startswith(RESERVED_TAGS):
            raise Invalid(f"tag {key!r} has a prefix that is reserved", "rename it")
    return tags


def mapping(text: str | None) -> dict[str, Any]:
    """JSON or YAML text as plain data."""
    try:
        if re.search(r"(^|[\s\[{,])&\w", text or "") and re.search(r"[\s\[,]\*\w", text or ""):
            raise Invalid("YAML aliases are not allowed here", "write the values out")
        data = YAML(typ="safe", pure=True).load(text or "{}") or {}
        plain = json.loads(json.dumps(data, default=str))
    except (YAMLError, RecursionError, TypeError) as error:
        reason = getattr(error, "problem", None) or type(error).__name__
        raise Invalid(f"this is neither JSON nor YAML ({reason})", "mend it") from None
    if not isinstance(plain, dict):
        raise Invalid("this is not a mapping", "write keys and values, as JSON or YAML")
    return plain


def canonical(data: dict[str, Any]) -> str:
    return json.dumps(data, sort_keys=True)


def _document(text: str) -> str:
    return canonical(mapping(text))


def _policy(text: str) -> str:
    found = mapping(text).get("Statement")
    statements = found if isinstance(found, list) else [found]
    if not statements or not all(isinstance(one, dict) and "Effect" in one for one in statements):
        raise Invalid("this is not an IAM policy", "give it a Statement, each with an Effect")
    if re.search(r'"(Ref|Fn::\w+)": ', text):
        raise Invalid("CloudFormation functions are not allowed in a policy", "write the values")
    return text


def _or_empty(value: Any) -> Any:
    return {} if value is None else value


Bare = BeforeValidator(_or_empty)
"""Lets a key stand alone, for a section with nothing set."""
Text = Annotated[str, Field(max_length=LONGEST_TEXT), LONG]
Plain = Annotated[str, AfterValidator(_literal)]
Document = Annotated[Text, AfterValidator(_document)]
"""A mapping as JSON or YAML text. It is kept in one spelling, so that two can be compared."""
Policy = Annotated[Document, AfterValidator(_policy), AfterValidator(_literal)]
Tags = Annotated[dict[Plain, Plain], AfterValidator(_tags)]
Range = Annotated[str, AfterValidator(_range)]
Ipv4Range = Annotated[Range, AfterValidator(_ipv4)]
Region = Annotated[
    str, like(r"[a-z]{2,4}(-[a-z]+)+-\d", "a region", "eu-west-1"), Form(choices="regions")
]
Zone = Annotated[str, like(ZONE, "a zone", "eu-west-1a"), Form(choices="zones")]
VpcId = Annotated[str, _id("vpc", "a VPC"), Form(choices="vpcs")]
SubnetId = Annotated[str, _id("subnet", "a subnet"), Form(choices="subnets")]
SubnetRef = Annotated[str, AfterValidator(_subnet), Form(choices="subnets")]
"""One subnet of the cluster's VPC: its id, its range, or a zone in which it is the only one."""
GroupId = Annotated[str, _id("sg", "a security group")]
ImageId = Annotated[str, _id("ami", "an image")]
TemplateId = Annotated[str, _id("lt", "a launch template")]
InstanceType = Annotated[
    str,
    like(r"[a-z][a-z0-9-]*\.[a-z0-9-]+", "an instance type", "m6i.large"),
    Form(choices="instanceTypes"),
]
RoleName = Annotated[str, like(rf"{IAM_NAME}{{1,64}}", "a role's name", "shop-reader")]
RoleRef = Annotated[
    str,
    like(
        rf"({ARN}iam::\d{{12}}:role/({IAM_NAME}+/)*)?{IAM_NAME}{{1,64}}",
        "a role's name or ARN",
        "arn:aws:iam::111122223333:role/nodes",
    ),
]
PrincipalArn = Annotated[
    str,
    like(
        rf"{ARN}(iam|sts)::\d{{12}}:[\w+=,.@/-]+",
        "the ARN of a user or role",
        "arn:aws:iam::111122223333:role/admins",
    ),
]
PolicyArn = Annotated[
    str,
    like(
        rf"{ARN}iam::(aws|\d{{12}}):policy/[\w+=,.@/-]+",
        "a policy's ARN",
        "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess",
    ),
]
KeyArn = Annotated[
    str,
    like(
        rf"{ARN}kms:[a-z0-9-]+:\d{{12}}:(key|alias)/[\w/-]+",
        "a KMS key's ARN",
        "arn:aws:kms:eu-west-1:111122223333:key/KEY-ID",
    ),
]
TargetGroupArn = Annotated[
    str,
    like(
        rf"{ARN}elasticloadbalancing:[a-z0-9-]+:\d{{12}}:targetgroup/[\w/-]+",
        "a target group's ARN",
        "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/web/0123456789abcdef",
    ),
]
ServiceAccountName = Annotated[
    str,
    like(r"[a-z0-9][a-z0-9-]{0,62}/[a-z0-9][a-z0-9.-]{0,252}", "a service account", "shop/reader"),
]
ResourceName = Annotated[str, like(r"[0-9A-Za-z][\w-]{0,99}", "a name that EKS takes", "batch")]
