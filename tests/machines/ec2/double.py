"""moto's EC2 behind the signed, paged endpoint of EKS's double, with what moto lacks.

A client token holds within one zone. New instances and groups are listed late, states change by
stages, and zones run out of room. Time passes by listings, so that no test depends on a clock.
"""

import base64
import collections
import contextlib
from dataclasses import dataclass, field

from moto.ec2.models.amis import Ami
from moto.ec2.models.instance_types import INSTANCE_TYPES

from tests.clouds.eks.double import Double
from tests.clouds.eks.double.backed import tag_list, tag_map
from tests.clouds.eks.double.balancers import ElbV2
from tests.clouds.eks.double.ec2 import MOST_USER_DATA, Ec2
from tests.clouds.eks.double.errors import AwsError
from tests.clouds.rig.kubernetes import NoKubernetes

UBUNTU = "canonical/ubuntu/server/24.04/stable/current/{}/hvm/ebs-gp3/ami-id"
IMAGE_GIB = 8
NO_ROOM = "We currently do not have sufficient"


@dataclass
class Box:
    instance: object
    request: dict
    guest: object
    hidden: int
    """For this many more listings."""
    stages: list = field(default_factory=list)
    """The states that it has yet to show, a listing each. The last one stays."""
    reason: str | None = None

    @property
    def state(self):
        return self.stages[0]


class StrictEc2(Ec2):
    def __init__(self, place, guests):
        super().__init__(place)
        self.guests, self.boxes, self.lag = guests, {}, 1
        self.full_zones, self.zones_without_types, self.end_next_with = set(), set(), None
        self._new_groups, self._used_groups = collections.Counter(), collections.Counter()

    def run_instances(self, request):
        (interface,) = request["NetworkInterfaces"]
        subnet = self.subnet(interface["SubnetId"])
        self._check(request, interface, subnet)
        if request.get("DryRun"):
            raise AwsError("DryRunOperation", "Request would have succeeded", 412)
        zone = subnet.availability_zone
        for box in self.boxes.values():
            used = box.request["ClientToken"], box.instance.placement.zone
            if used == (request["ClientToken"], zone):
                if box.request != request:
                    raise AwsError("IdempotentParameterMismatch", "Arguments differ")
                return {"Instances": [self._view(box)]}
        if zone in self.full_zones:
            message = f"{NO_ROOM} {request['InstanceType']} capacity in the zone {zone}."
            raise AwsError("InsufficientInstanceCapacity", message, 500)
        spot = "InstanceMarketOptions" in request
        self.place.service_quotas.admit(request["InstanceType"], spot)
        made = self.moto("RunInstances", request | {"UserData": ""})["Instances"][0]
        instance = self.backend.get_instance(made["InstanceId"])
        box = self.boxes[instance.id] = Box(instance, request, None, self.lag)
        box.reason, self.end_next_with = self.end_next_with, None
        if box.reason:
            box.stages = ["pending", "shutting-down", "terminated"]
        else:
            box.stages = ["pending"] * self.lag + ["running"]
            box.guest = self.guests.boot(base64.b64decode(request["UserData"]))
        return {"Instances": [self._view(box)]}

    def _check(self, request, interface, subnet):
        image = self.backend.amis.get(request["ImageId"])
        if image is None:
            raise AwsError("InvalidAMIID.NotFound", "The image id does not exist")
        runs = INSTANCE_TYPES[request["InstanceType"]]["ProcessorInfo"]["SupportedArchitectures"]
        if image.architecture not in runs:
            raise AwsError("InvalidParameterValue", "The architectures do not match")
        if len(base64.b64decode(request.get("UserData", ""), validate=True)) > MOST_USER_DATA:
            raise AwsError("InvalidParameterValue", "User data is limited to 16384 bytes")
        if len(request["ClientToken"]) > 64:
            raise AwsError("InvalidParameterValue", "Client token must be at most 64 characters")
        if subnet.availability_zone in self.zones_without_types:
            raise AwsError("Unsupported", "Your requested instance type is not supported")
        for group in interface.get("Groups", []):
            self._used_groups[group] += 1
            too_new = group in self._new_groups and self._used_groups[group] == 1
            if too_new or group not in self.backend.groups[subnet.vpc_id]:
                message = f"The security group '{group}' does not exist in VPC '{subnet.vpc_id}'"
                raise AwsError("InvalidGroup.NotFound", message)

    def describe_instances(self, request):
        filters = {each["Name"]: each["Values"] for each in request["Filters"]}
        found = []
        for box in self.boxes.values():
            if box.hidden:
                box.hidden -= 1
                continue
            view = self._view(box)
            facts = {f"tag:{key}": value for key, value in tag_map(view["Tags"]).items()}
            facts |= {"instance-state-name": box.state, "instance-id": view["InstanceId"]}
            if all(facts.get(name) in values for name, values in filters.items()):
                found.append({"Instances": [view]})
            if len(box.stages) > 1:
                del box.stages[0]
                if box.state == "terminated":
                    # Not through moto's API, which would take it out of its target groups too.
                    box.instance.terminate()
        return {"Reservations": found}

    def _view(self, box):
        instance, request = box.instance, box.request
        there = box.guest and box.state not in ("pending", "terminated")
        public = request["NetworkInterfaces"][0].get(
            "AssociatePublicIpAddress", self.subnet(instance.subnet_id).map_public_ip_on_launch
        )
        address = box.guest.address if there else None
        return {
            "InstanceId": instance.id,
            "InstanceType": instance.instance_type,
            "InstanceLifecycle": instance.lifecycle,
            "ClientToken": request["ClientToken"],
            "State": {"Name": box.state},
            "StateReason": box.reason and {"Message": box.reason},
            "Placement": {"AvailabilityZone": instance.placement.zone},
            "PrivateIpAddress": address,
            "PublicIpAddress": address if public and box.state != "stopped" else None,
            "Tags": tag_list(self.backend.tags.get(instance.id, {})),
        }

    def _box(self, request, *states):
        (name,) = request["InstanceIds"]
        if name not in self.boxes or self.boxes[name].hidden:
            raise AwsError("InvalidInstanceID.NotFound", f"The instance ID '{name}' does not exist")
        if states and self.boxes[name].state not in states:
            raise AwsError("IncorrectInstanceState", f"The instance '{name}' is not in that state")
        return self.boxes[name]

    def stop_instances(self, request):
        box = self._box(request, "running", "stopping", "stopped")
        if box.instance.lifecycle == "spot":
            raise AwsError("UnsupportedOperation", "You can't stop a one-time Spot Instance")
        box.guest.stop()
        box.stages = ["stopping", "stopping", "stopped"]

    def start_instances(self, request):
        box = self._box(request, "stopped", "pending", "running")
        box.guest.start()
        box.stages = ["pending", "pending", "running"]

    def reboot_instances(self, request):
        self._box(request, "running").guest.reboot()

    def terminate_instances(self, request):
        box = self._box(request)
        if box.guest:
            box.guest.destroy()
        if box.state not in ("shutting-down", "terminated"):
            box.stages = ["shutting-down", "shutting-down", "terminated"]

    def create_security_group(self, request):
        made = self.moto("CreateSecurityGroup", request)
        if self.place.caller and self.lag:
            self._new_groups[made["GroupId"]] = self.lag
        return made

    def describe_security_groups(self, request):
        found = self.moto("DescribeSecurityGroups", request)["SecurityGroups"]
        # Only by name: what hides from a listing by tag could not be swept by anyone.
        by_name = any(each["Name"] == "group-name" for each in request.get("Filters", []))
        late = [each for each in found if by_name and self._new_groups[each["GroupId"]] > 0]
        self._new_groups.subtract(each["GroupId"] for each in late)
        return {"SecurityGroups": [each for each in found if each not in late]}

    def describe_instance_type_offerings(self, request):
        zones = sorted(set(self.place.zones) - self.zones_without_types)
        return {"InstanceTypeOfferings": [{"Location": zone} for zone in zones]}

    def describe_images(self, request):
        found = self.moto("DescribeImages", request)
        for image in found["Images"]:
            root = {"DeviceName": image["RootDeviceName"], "Ebs": {"VolumeSize": IMAGE_GIB}}
            image["BlockDeviceMappings"] = [
                root,
                {"DeviceName": "/dev/sdf", "Ebs": {"VolumeSize": 1}},
            ]
        return found

    def moto(self, operation, params):
        if operation == "RunInstances":
            # moto does not fill in a disk's size from the image, and loses its IOPS.
            disks = [
                each | {"Ebs": {"VolumeSize": 1} | each["Ebs"] | {"VolumeType": "gp2"}}
                for each in params["BlockDeviceMappings"]
            ]
            params = params | {"BlockDeviceMappings": disks}
        return super().moto(operation, params)


class StrictElb(ElbV2):
    def register_targets(self, request):
        for target in request["Targets"]:
            if self.place.ec2.boxes[target["Id"]].state != "running":
                raise AwsError("InvalidTarget", "The following targets are not in a running state")
        return self.moto("RegisterTargets", request)


class Ec2Double(Double):
    def __init__(self, guests):
        super().__init__(NoKubernetes())
        self.guests = guests

    def __enter__(self):
        super().__enter__()
        self.ec2 = self.place.ec2 = StrictEc2(self.place, self.guests)
        self.place.elbv2 = StrictElb(self.place)
        self.images = {"amd64": self.publish("amd64"), "arm64": self.publish("arm64")}
        return self

    def publish(self, architecture):
        """A new image of Ubuntu, which its parameter then names."""
        backend = self.ec2.backend
        name = f"ami-{len(backend.amis) + 1:017x}"
        backend.amis[name] = Ami(
            backend,
            name,
            name=name,
            architecture=architecture.replace("amd64", "x86_64"),
            public=True,
            root_device_type="ebs",
            root_device_name="/dev/sda1",
        )
        self.cloud.images.parameters[UBUNTU.format(architecture)] = name
        return name

    def living(self):
        return [box for box in self.ec2.boxes.values() if box.state != "terminated"]

    def everything(self):
        backend = self.ec2.backend
        with self.cloud.lock:
            groups = [name for each in backend.groups.values() for name in each]
            instances = [box.instance.id for box in self.living()]
            return [*instances, *groups, *backend.volumes, *backend.enis]

    @contextlib.contextmanager
    def full(self):
        self.ec2.full_zones = set(self.zones)
        yield NO_ROOM
        self.ec2.full_zones = set()

    def add_target_group(self, port, **options):
        vpc = self.ec2.backend.default_vpc.id
        usual = {"Name": f"port-{port}", "Protocol": "TCP", "Port": port, "VpcId": vpc}
        made = self.call("elbv2", "CreateTargetGroup", **usual | options)
        arn = made["TargetGroups"][0]["TargetGroupArn"]
        self.place.elbv2.backend.target_groups[arn].attributes["preserve_client_ip.enabled"] = (
            "true"
        )
        return arn

    def targets(self, arn):
        return sorted(self.place.elbv2.backend.target_groups[arn].targets)

    def rules(self, suffix):
        """(protocol, first port, source) of the group whose name ends so."""
        groups = self.call("ec2", "DescribeSecurityGroups")["SecurityGroups"]
        (group,) = (each for each in groups if each["GroupName"].endswith(suffix))
        return {
            (rule["IpProtocol"], rule.get("FromPort"), source)
            for rule in group["IpPermissions"]
            for source in (
                *(each["CidrIp"] for each in rule.get("IpRanges", [])),
                *(each["CidrIpv6"] for each in rule.get("Ipv6Ranges", [])),
                *(
                    "itself"
                    for each in rule["UserIdGroupPairs"]
                    if each["GroupId"] == group["GroupId"]
                ),
            )
        }


def tags_asked(request, kind):
    (found,) = (each for each in request["TagSpecifications"] if each["ResourceType"] == kind)
    return tag_map(found["Tags"])
