"""moto's EC2, which by itself deletes what is still in use and launches anything."""

import base64
import functools

from moto.ec2.models.amis import Ami
from moto.ec2.models.instance_types import INSTANCE_TYPES

from tests.clouds.eks.double.backed import tag_list, tag_map
from tests.clouds.eks.double.errors import AwsError
from tests.clouds.eks.double.listings import Listings

MOST_USER_DATA = 16384


def _in_use(what):
    return AwsError("DependencyViolation", f"{what} has dependencies and cannot be deleted.")


class Ec2(Listings):
    @functools.cached_property
    def launched(self):
        """By client token, each instance of no group, with its request."""
        return {}

    def run_instances(self, request):
        if known := self.launched.get(request["ClientToken"]):
            if known[1] != request:
                raise AwsError("IdempotentParameterMismatch", "Arguments differ")
            return {"Instances": [{"InstanceId": known[0].id}]}
        _check_template(request)
        subnet = self.subnet(request["NetworkInterfaces"][0]["SubnetId"])
        instance = self.launch(request, request["InstanceType"], subnet, {}, spot=False)
        self.launched[request["ClientToken"]] = instance, request
        return {"Instances": [{"InstanceId": instance.id}]}

    def terminate_instances(self, request):
        for instance in map(self.backend.get_instance, request["InstanceIds"]):
            self.terminate(instance)

    def moto(self, operation, params):
        specified = (spec.get("Tags", []) for spec in params.get("TagSpecifications", []))
        for tags in (params.get("Tags", []), *specified):
            if any(key.startswith("aws:") for key in tag_map(tags)) and self.place.key:
                raise AwsError(
                    "InvalidParameterValue", "Tag keys starting with 'aws:' are reserved"
                )
        return super().moto(operation, params)

    def delete_subnet(self, request):
        if any(eni.subnet.id == request["SubnetId"] for eni in self.backend.enis.values()):
            raise _in_use(f"The subnet '{request['SubnetId']}'")
        return self.moto("DeleteSubnet", request)

    def delete_vpc(self, request):
        vpc, backend = request["VpcId"], self.backend
        gateways = backend.internet_gateways.values()
        if any(group.name != "default" for group in backend.groups.get(vpc, {}).values()) or any(
            gateway.vpc and gateway.vpc.id == vpc for gateway in gateways
        ):
            raise _in_use(f"The vpc '{vpc}'")
        return self.moto("DeleteVpc", request)

    def detach_internet_gateway(self, request):
        vpc = request["VpcId"]
        if any(eni.subnet.vpc_id == vpc and eni.public_ip for eni in self.backend.enis.values()):
            raise AwsError(
                "DependencyViolation",
                f"Network {vpc} has some mapped public address(es). Please unmap those public "
                "address(es) before detaching the gateway.",
            )
        return self.moto("DetachInternetGateway", request)

    def delete_security_group(self, request):
        group = self.backend.get_security_group_from_id(request.get("GroupId"))
        if group and self.is_needed(group):
            raise AwsError("DependencyViolation", f"resource {group.id} has a dependent object")
        return self.moto("DeleteSecurityGroup", request)

    def is_needed(self, group):
        others = (each for each in self.backend.groups[group.vpc_id].values() if each is not group)
        rules = (rule for each in others for rule in (*each.ingress_rules, *each.egress_rules))
        return any(group in eni.group_set for eni in self.backend.enis.values()) or any(
            (rule.source_group or {}).get("GroupId") == group.id for rule in rules
        )

    def delete_nat_gateway(self, request):
        gateway = self.backend.nat_gateways.get(request["NatGatewayId"])
        if gateway is None:
            raise AwsError("NatGatewayNotFound", f"{request['NatGatewayId']} was not found")
        for address in self.backend.addresses:
            if address.eni is gateway._eni:
                address.eni = address.association_id = None
        self.backend.enis.pop(gateway._eni.id, None)
        return self.moto("DeleteNatGateway", request)

    def delete_network_interface(self, request):
        eni = self.backend.enis.get(request["NetworkInterfaceId"])
        if eni and eni.status == "in-use":
            raise AwsError(
                "InvalidNetworkInterface.InUse", f"Interface: [{eni.id}] is currently in use."
            )
        return self.moto("DeleteNetworkInterface", request)

    def create_launch_template(self, request):
        _check_template(request["LaunchTemplateData"])
        return self.moto("CreateLaunchTemplate", request)

    def create_launch_template_version(self, request):
        _check_template(request["LaunchTemplateData"])
        return self.moto("CreateLaunchTemplateVersion", request)

    def describe_images(self, request):
        filtered = (f["Values"] for f in request.get("Filters", []) if f["Name"] == "image-id")
        for image_id in (*request.get("ImageIds", []), *next(filtered, [])):
            self.image(image_id)
        return self.moto("DescribeImages", request)

    def image(self, image_id):
        """None if there is none. moto learns of each when it is first asked for."""
        image = self.place.cloud.images.by_id.get(image_id)
        if image and image_id not in self.backend.amis:
            self.backend.amis[image_id] = Ami(
                self.backend,
                image_id,
                name=image.name,
                description=image.description,
                architecture=image.architecture,
                owner_id="602401143452" if image.is_amazons else None,
                owner_alias="amazon" if image.is_amazons else None,
                public=image.is_amazons,
                root_device_type="ebs",
                root_device_name="/dev/xvda",
            )
        return image

    def template(self, reference):
        """The version of a launch template that an id or name and a version stand for."""
        named = {key: value for key, value in reference.items() if key != "Version"}
        versions = [reference.get("Version", "$Default")]
        found = self.moto("DescribeLaunchTemplateVersions", named | {"Versions": versions})
        if not found["LaunchTemplateVersions"]:
            raise AwsError(
                "InvalidLaunchTemplateId.VersionNotFound",
                f"Could not find launch template version {versions[0]}",
            )
        return found["LaunchTemplateVersions"][0]

    def is_public(self, subnet):
        tables = [t for t in self.backend.route_tables.values() if t.vpc_id == subnet.vpc_id]
        own = [table for table in tables if subnet.id in table._associations.values()]
        return any(
            route.gateway and route.gateway.id.startswith("igw-")
            for table in own or [table for table in tables if table.main_association_id]
            for route in table.routes
        )

    def occupy(self, subnet_id, group_ids, description):
        """An interface that a service keeps in a subnet. Only that service can free it."""
        eni = self.backend.create_network_interface(
            self.subnet(subnet_id), None, group_ids=list(group_ids), description=description
        )
        eni.status = "in-use"
        return eni.id

    def free(self, eni_ids):
        for eni_id in eni_ids:
            self.backend.enis.pop(eni_id, None)

    def launch(self, data, instance_type, subnet, tags, spot):
        image, profile = self.image(data.get("ImageId")), data.get("IamInstanceProfile")
        if image is None:
            raise AwsError(
                "InvalidAMIID.NotFound", f"The image id '[{data.get('ImageId')}]' does not exist"
            )
        if instance_type not in INSTANCE_TYPES:
            raise AwsError("InvalidParameterValue", f"Invalid instance type {instance_type}")
        supported = INSTANCE_TYPES[instance_type]["ProcessorInfo"]["SupportedArchitectures"]
        if image.architecture not in supported:
            raise AwsError(
                "InvalidParameterValue",
                f"The architecture '{supported[-1]}' of the specified instance type does not "
                f"match the architecture '{image.architecture}' of the specified AMI.",
            )
        groups = [
            *data.get("SecurityGroupIds", []),
            *(each for nic in data.get("NetworkInterfaces", []) for each in nic.get("Groups", [])),
        ]
        if unknown := [each for each in groups if each not in self.backend.groups[subnet.vpc_id]]:
            raise AwsError(
                "InvalidGroup.NotFound",
                f"The security group '{unknown[0]}' does not exist in VPC '{subnet.vpc_id}'",
            )
        if subnet.available_ip_address_count < 1:
            raise AwsError(
                "InsufficientFreeAddressesInSubnet",
                f"There are not enough free addresses in subnet '{subnet.id}'",
            )
        self.place.service_quotas.admit(instance_type, spot)
        for spec in data.get("TagSpecifications", []):
            if spec["ResourceType"] == "instance":
                tags = tag_map(spec["Tags"]) | tags
        (instance,) = self.backend.run_instances(
            image.id,
            1,
            None,
            [],
            instance_type=instance_type,
            is_instance_type_default=True,
            region_name=self.place.region,
            subnet_id=subnet.id,
            security_group_ids=groups,
            nics=[{"DeviceIndex": 0, "DeleteOnTermination": True}],
            iam_instance_profile=profile and self._attached(profile),
            lifecycle="spot" if spot else None,
            tags={"instance": tags},
        ).instances
        return instance

    def _attached(self, reference):
        profile = self.place.iam.profile(reference)
        if profile is None:
            raise AwsError("InvalidParameterValue", "Invalid IAM Instance Profile")
        return profile

    def terminate(self, instance):
        if instance.state != "terminated":
            instance.terminate()
        self.free(eni.id for eni in instance.nics.values())

    def add_security_group(self, vpc_id, name, tags):
        request = {"VpcId": vpc_id, "GroupName": name, "Description": name}
        request["TagSpecifications"] = [{"ResourceType": "security-group", "Tags": tag_list(tags)}]
        return super().moto("CreateSecurityGroup", request)["GroupId"]

    def drop_security_group(self, group_id):
        """As a service clears up after itself: it leaves a group that something still needs."""
        group = self.backend.get_security_group_from_id(group_id)
        if group and not self.is_needed(group):
            self.backend.delete_security_group(group_id=group_id)


def _check_template(data):
    try:
        user_data = base64.b64decode(data.get("UserData", ""), validate=True)
    except ValueError:
        raise AwsError("InvalidUserData.Malformed", "Invalid BASE64 encoding.") from None
    if len(user_data) > MOST_USER_DATA:
        raise AwsError("InvalidUserData.Malformed", "User data is limited to 16384 bytes.")
    if data.get("SecurityGroupIds") and data.get("NetworkInterfaces"):
        raise AwsError(
            "InvalidParameterCombination",
            "When a network interface is provided, the security groups must be a part of it",
        )
