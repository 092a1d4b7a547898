"""The temporary instance through which a private cluster is built. It only dials out.

It has no role, no key pair and no rule of its own: the cluster's security group admits its members.
"""

import shlex
from datetime import timedelta

from boatyard.plugin import OWNER_TAG, BootstrapNode, LiveCluster, Refused
from boatyard.providers.eks import subnets
from boatyard.providers.eks.common import EksSite, Json, aws_of, filters, minor, tag_list
from boatyard.providers.eks.images import newest_image
from boatyard.providers.eks.reading.seen import Seen

TAG = "boatyard-bootstrap"
INSTANCE_TYPE = "t3.small"
# A node's image, because it has containerd.
AMI_TYPE = "AL2023_x86_64_STANDARD"
PROXY_CA = "/etc/pki/ca-trust/source/anchors/proxy.pem"


async def start(site: EksSite, live: LiveCluster, node: BootstrapNode) -> None:
    if await _instances(site, node.key):
        return
    aws, seen = aws_of(site), live.raw
    if not (image := await newest_image(aws, AMI_TYPE, minor(live.version))):
        raise Refused(f"Region {aws.region} has no Amazon Linux image for the bootstrap node.")
    tags = site.config.tags | site.tags | {TAG: node.key, "Name": f"{site.name}-bootstrap"}
    await aws.write(
        "ec2",
        "run_instances",
        ClientToken=f"{TAG}-{node.key}",
        ImageId=image,
        InstanceType=INSTANCE_TYPE,
        MinCount=1,
        MaxCount=1,
        NetworkInterfaces=[await _interface(site, seen)],
        MetadataOptions={"HttpTokens": "required", "HttpPutResponseHopLimit": 1},
        BlockDeviceMappings=[
            {"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True, "DeleteOnTermination": True}}
        ],
        InstanceInitiatedShutdownBehavior="terminate",
        UserData=user_data(node),
        TagSpecifications=[
            {"ResourceType": kind, "Tags": tag_list(tags)} for kind in ("instance", "volume")
        ],
    )


async def stands(site: EksSite, key: str) -> bool:
    return any(state in ("pending", "running") for state in (await _instances(site, key)).values())


async def end(site: EksSite, key: str) -> str | None:
    found = await _instances(site, key)
    if ids := [name for name, state in found.items() if state != "shutting-down"]:
        await aws_of(site).remove("ec2", "terminate_instances", InstanceIds=ids)
    return next((f"the bootstrap node {name} to terminate" for name in found), None)


def user_data(node: BootstrapNode) -> str:
    """Its token is spent as the agent connects, so reading it back from EC2 gains nothing."""
    settings = [f"{name}={value}" for name, value in node.environment.items()]
    proxy = [each for each in settings if each.startswith(("HTTPS_PROXY=", "NO_PROXY="))]
    image = shlex.quote(_in_full(node.image))
    lines = [
        "#!/bin/bash",
        "set -e",
        # Should Boatyard never come back, it ends by itself.
        f"shutdown -h +{node.lifetime // timedelta(minutes=1)}",
        # And at once if its agent is refused, as after a release.
        "trap 'shutdown -h now' EXIT",
        'settings="$(mktemp)"',
        f"printf '%s\\n' {shlex.join(settings)} > \"$settings\"",
        *(f"export {shlex.quote(each)}" for each in proxy),
    ]
    if node.proxy_ca:
        lines += [f"printf '%s\\n' {shlex.quote(node.proxy_ca)} > {PROXY_CA}", "update-ca-trust"]
    lines += [
        "systemctl start containerd",
        f"until ctr images pull {image}; do sleep 5; done",
        f'ctr run --net-host --env-file "$settings" --log-uri file:///dev/console {image} '
        "agent boatyard agent",
    ]
    return "\n".join(lines) + "\n"


def _in_full(image: str) -> str:
    """Unlike a kubelet, ctr fills in neither a registry nor a tag."""
    first, slash, _ = image.partition("/")
    if not (slash and (set(first) & set(".:") or first == "localhost")):
        image = f"docker.io/{image if slash else f'library/{image}'}"
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


async def _interface(site: EksSite, seen: Seen) -> Json:
    """Where nodes would go, since that has a way out."""
    if not (found := await subnets.for_nodes(site, seen, None, None)):
        raise Refused(
            f"Cluster {site.name} has no subnet for its bootstrap node. Name vpc.subnets."
        )
    subnet = min(found, key=lambda each: str(each["AvailabilityZone"]))
    return {
        "DeviceIndex": 0,
        "SubnetId": subnet["SubnetId"],
        "Groups": [seen.security_group],
        "AssociatePublicIpAddress": bool(await subnets.public_among(aws_of(site), [subnet])),
        "DeleteOnTermination": True,
    }


async def _instances(site: EksSite, key: str) -> dict[str, str]:
    """The state of each that is not terminated."""
    ours = filters({f"tag:{OWNER_TAG}": site.uid, f"tag:{TAG}": key})
    found = await aws_of(site).pages("ec2", "describe_instances", "Reservations", Filters=ours)
    states = {i["InstanceId"]: i["State"]["Name"] for each in found for i in each["Instances"]}
    return {name: state for name, state in states.items() if state != "terminated"}
