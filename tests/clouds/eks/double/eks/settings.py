"""A cluster's settings: their rules, and changing them one kind at a time."""

import ipaddress
import json

from tests.clouds.eks.double.eks import automode
from tests.clouds.eks.double.eks.base import Base, invalid, once, picked
from tests.clouds.eks.double.errors import AwsError, UnsimulatedError

LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")
MODES = ("CONFIG_MAP", "API_AND_CONFIG_MAP", "API")
ENDPOINT = ("endpointPublicAccess", "endpointPrivateAccess", "publicAccessCidrs")
PLACEMENT = ("subnetIds", "securityGroupIds")
KINDS = {
    "endpoint": "EndpointAccessUpdate",
    "placement": "VpcConfigUpdate",
    "logging": "LoggingUpdate",
    "accessConfig": "AccessConfigUpdate",
    "upgradePolicy": "UpgradePolicyUpdate",
    "zonalShiftConfig": "ZonalShiftConfigUpdate",
    "deletionProtection": "DeletionProtectionUpdate",
}
FEWEST_ADDRESSES = 6


def logged(logging):
    return {
        kind: each["enabled"]
        for each in logging.get("clusterLogging", [])
        for kind in each["types"]
    }


def logging_view(before, asked):
    """A type that is not mentioned stays as it is."""
    if not all(each.get("types") for each in asked.get("clusterLogging", [])):
        raise invalid("A logging setup must name at least one type")
    after = before | logged(asked)
    setups = (
        {"types": [t for t in after if after[t] is on], "enabled": on} for on in (True, False)
    )
    return {"clusterLogging": [each for each in setups if each["types"]]}


def _same(before, asked):
    def plain(value):
        return sorted(value) if isinstance(value, list) else value

    if not isinstance(asked, dict):
        return before == asked
    return all(plain((before or {}).get(key)) == plain(value) for key, value in asked.items())


class Settings(Base):
    @once
    def update_cluster_config(self, request):
        network = request.pop("resourcesVpcConfig", {})
        asked = {key: value for key, value in request.items() if key != "name"}
        for key, fields in (("endpoint", ENDPOINT), ("placement", PLACEMENT)):
            if part := picked(network, *fields):
                asked[key] = part
        if asked and asked.keys() <= set(automode.KEYS):
            return self._set_auto_mode(request)
        if len(asked) != 1:
            raise invalid("Only one type of update can be allowed.")
        ((key, value),) = asked.items()
        if key not in KINDS:
            raise UnsimulatedError(f"a change of {key}")
        cluster = self.idle_cluster(request, KINDS[key])
        holder, change = cluster.facts, asked
        if key == "logging":
            change = {key: logging_view(logged(cluster.facts[key]), value)}
            if logged(change[key]) == logged(cluster.facts[key]):
                raise invalid("No changes needed for the logging config provided")
        elif _same(cluster.network if network else cluster.facts.get(key), value):
            raise invalid("Cluster is already at the desired configuration")
        elif network:
            holder, change = cluster.network, value
            self.check_endpoint(holder | change)
            if key == "placement":
                self._check_move(holder, holder | change)
        elif key == "accessConfig":
            before, after = cluster.access.mode, value["authenticationMode"]
            if MODES.index(after) != MODES.index(before) + 1:
                raise invalid(f"Unsupported authentication mode update from {before} to {after}")
        params = {"ClusterLogging": json.dumps(value)} if key == "logging" else {}
        return cluster.start_update(KINDS[key], params, self._setting(cluster, holder, change))

    def _set_auto_mode(self, request):
        cluster = self.idle_cluster(request, "AutoModeUpdate")
        change = automode.checked(self, cluster.facts, request)
        if all(_same(cluster.facts.get(key), value) for key, value in change.items()):
            raise invalid("No changes needed for the Auto Mode configuration provided")
        work = self._setting(cluster, cluster.facts, change)
        return cluster.start_update("AutoModeUpdate", {}, work)

    @once
    def associate_encryption_config(self, request):
        cluster = self.idle_cluster(request, "AssociateEncryptionConfig")
        if cluster.facts.get("encryptionConfig"):
            raise invalid("Encryption is already enabled for this cluster, and cannot be changed")
        self.check_encryption(request["encryptionConfig"])
        work = self._setting(cluster, cluster.facts, picked(request, "encryptionConfig"))
        return cluster.start_update("AssociateEncryptionConfig", {}, work)

    def _setting(self, cluster, holder, change):
        yield from self.cloud.take_time()
        holder |= change
        if picked(change, *PLACEMENT):
            cluster.take_subnets()
        if "logging" in change:
            self.open_log_group(cluster)
        if "computeConfig" in change:
            automode.admit_roles(cluster)
        if "accessConfig" in change:
            cluster.access.admit_creator()

    def open_log_group(self, cluster):
        name = f"/aws/eks/{cluster.name}/cluster"
        is_on = any(logged(cluster.facts["logging"]).values())
        if is_on and name not in self.place.logs.backend.groups:
            self.place.ask("logs", "CreateLogGroup", logGroupName=name)

    def check_network(self, network):
        subnets = network["subnetIds"] and self.subnets(network["subnetIds"], network.get("vpcId"))
        if len({each.availability_zone for each in subnets}) < 2:
            raise invalid("Subnets specified must be in at least two different AZs")
        for subnet in subnets:
            if subnet.available_ip_address_count < FEWEST_ADDRESSES:
                raise invalid(f"Subnet {subnet.id} has too few free IP addresses")
        for group in network["securityGroupIds"]:
            if group not in self.place.ec2.backend.groups[subnets[0].vpc_id]:
                raise invalid(f"The security group '{group}' is not in the subnets' VPC")
        return subnets

    def _check_move(self, before, after):
        zones = {each.availability_zone for each in self.subnets(before["subnetIds"])}
        if {each.availability_zone for each in self.check_network(after)} != zones:
            raise invalid("Provided subnets must belong to the AZs provided at cluster creation")

    def check_endpoint(self, network):
        if not (network["endpointPublicAccess"] or network["endpointPrivateAccess"]):
            raise invalid("Private and public endpoint access cannot both be false")
        for cidr in network["publicAccessCidrs"]:
            try:
                ipaddress.ip_network(cidr)
            except ValueError:
                raise invalid(f"The CIDR {cidr} is invalid in publicAccessCidrs") from None

    def check_encryption(self, configs):
        for config in configs:
            if config.get("resources", ["secrets"]) != ["secrets"]:
                raise invalid("Invalid k8s resource and provider for encryption")
            arn = config["provider"]["keyArn"]
            try:
                key = self.place.ask("kms", "DescribeKey", KeyId=arn)["KeyMetadata"]
            except AwsError:
                key = {}
            if not key.get("Enabled"):
                raise invalid(f"The KMS key {arn} is not found or not enabled")
