"""Making, reading and deleting a cluster."""

import base64
import ipaddress
import uuid

from tests.clouds.eks.double.eks import automode, base
from tests.clouds.eks.double.eks.access import Access
from tests.clouds.eks.double.eks.base import Base, Resource, in_use, invalid, once, picked
from tests.clouds.eks.double.eks.settings import LOG_TYPES, logging_view
from tests.clouds.eks.double.eks.versions import DEFAULT_VERSION, server_version
from tests.clouds.eks.double.images import PATCHES

PRIVATE_RANGES = [
    ipaddress.ip_network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
]
OPEN = ["0.0.0.0/0"]


class Cluster(Resource):
    def __init__(self, place, facts, has_own_addons, creator):
        super().__init__(place, facts)
        self.name, self.network = facts["name"], facts["resourcesVpcConfig"]
        self.has_own_addons = has_own_addons
        """EKS installed its unmanaged copies of the core add-ons."""
        self.nodegroups, self.addons, self.profiles, self.associations = {}, {}, {}, {}
        self.access, self.front, self.interfaces = Access(self, creator), None, []
        automode.admit_roles(self)
        self.insights, self.refresh, self.rollback_to = [], None, None
        self.begin(self._creating(self.cloud.failures.pop("create", None)))

    @property
    def version(self):
        return self.facts["version"]

    @property
    def service_range(self):
        ranges = self.facts["kubernetesNetworkConfig"]
        return ranges.get("serviceIpv4Cidr") or ranges["serviceIpv6Cidr"]

    @property
    def machines(self):
        """Those that are its Nodes."""
        everyone = self.place.autoscaling.machines()
        return [m for m in everyone if m.cluster is self and m.front and not m.is_leaving]

    def arn_of(self, kind, name):
        return self.place.arn("eks", f"{kind}/{self.name}/{name}/{uuid.uuid4()}")

    def parts(self):
        """The ARN and facts of itself and of all that is in it."""
        yield self.facts["arn"], self.facts
        for key, parts in (
            ("nodegroupArn", self.nodegroups),
            ("addonArn", self.addons),
            ("fargateProfileArn", self.profiles),
        ):
            yield from ((each.facts[key], each.facts) for each in parts.values())
        yield from ((each["associationArn"], each) for each in self.associations.values())
        yield from ((each["accessEntryArn"], each) for each in self.access.entries.values())

    def take_subnets(self):
        groups = [self.network["clusterSecurityGroupId"], *self.network["securityGroupIds"]]
        self.place.ec2.free(self.interfaces)
        self.interfaces = [
            self.place.ec2.occupy(subnet, groups, f"Amazon EKS {self.name}")
            for subnet in self.network["subnetIds"][:2]
        ]

    def _creating(self, failure):
        tags = {f"kubernetes.io/cluster/{self.name}": "owned", "aws:eks:cluster-name": self.name}
        self.network["clusterSecurityGroupId"] = self.place.ec2.add_security_group(
            self.network["vpcId"], f"eks-cluster-sg-{self.name}-{uuid.uuid4().hex[:9]}", tags
        )
        self.take_subnets()
        yield from self.cloud.take_time("create")
        if failure:
            issue = base.FailureError("InternalFailure", failure).issue
            self.facts |= {"status": "FAILED", "health": {"issues": [issue]}}
            return
        self.front, ca = yield self._open_front
        self.cloud.ticker.start(self.place.controller.serve(self))
        issuer = f"https://oidc.eks.{self.place.region}.amazonaws.com/id/{uuid.uuid4().hex.upper()}"
        self.facts |= {
            "status": "ACTIVE",
            "endpoint": self.front.url,
            "certificateAuthority": {"data": base64.b64encode(ca.encode()).decode()},
            "identity": {"oidc": {"issuer": issuer}},
        }
        self.place.eks.open_log_group(self)

    def _open_front(self):
        version = server_version(self.version)
        front = self.cloud.backing.cluster(self.name, version, self.access.accepts_token)
        self.cloud.fronts.append(front)
        return front, front.ca_pem

    def deleting(self):
        yield from self.cloud.take_time()
        if self.front:
            yield self.front.close
        self.place.ec2.free(self.interfaces)
        self.place.ec2.drop_security_group(self.network.get("clusterSecurityGroupId"))
        del self.place.eks.clusters[self.name]


class Clusters(Base):
    def list_clusters(self, request):
        return {"clusters": sorted(self.clusters)}

    def describe_cluster(self, request):
        return {"cluster": self.cluster(request).view()}

    @once
    def create_cluster(self, request):
        name, version = request["name"], request.get("version", DEFAULT_VERSION)
        base.check_name("cluster", name, 100)
        if name in self.clusters:
            raise in_use(f"Cluster already exists with name: {name}")
        if version not in PATCHES:
            raise invalid(f"unsupported Kubernetes version {version}")
        role = self.role(request["roleArn"], "eks.amazonaws.com")
        if not self.place.iam.allows(role, "ec2:DescribeSubnets"):
            raise invalid(
                "The provided role doesn't have the Amazon EKS Managed Policies associated with it."
            )
        network = {
            "subnetIds": [],
            "securityGroupIds": [],
            "endpointPublicAccess": True,
            "endpointPrivateAccess": False,
            "publicAccessCidrs": OPEN,
        } | request["resourcesVpcConfig"]
        subnets = self.check_network(network)
        self.check_endpoint(network)
        self.check_encryption(request.get("encryptionConfig", []))
        access = request.get("accessConfig", {})
        mode = access.get("authenticationMode", "CONFIG_MAP")
        is_admin = access.get("bootstrapClusterCreatorAdminPermissions", True)
        if mode == "CONFIG_MAP" and not is_admin:
            raise invalid("bootstrapClusterCreatorAdminPermissions must be true with CONFIG_MAP")
        facts = {
            "name": name,
            "arn": self.place.arn("eks", f"cluster/{name}"),
            "version": version,
            "platformVersion": "eks.7",
            "resourcesVpcConfig": network | {"vpcId": subnets[0].vpc_id},
            "kubernetesNetworkConfig": self._service_network(request, subnets),
            "logging": logging_view(dict.fromkeys(LOG_TYPES, False), request.get("logging", {})),
            "accessConfig": {"authenticationMode": mode},
            "tags": base.checked_tags(request.get("tags", {})),
            "upgradePolicy": {"supportType": "EXTENDED"},
            "deletionProtection": False,
        }
        facts |= picked(request, "roleArn", "encryptionConfig", "upgradePolicy")
        facts |= picked(request, "deletionProtection", "zonalShiftConfig")
        creator = self.place.key.principal if is_admin and self.place.key else None
        has_own_addons = request.get("bootstrapSelfManagedAddons", True)
        if any(automode.switches(request)):
            facts |= automode.checked(self, facts, request)
            if has_own_addons:
                raise invalid("With EKS Auto Mode, bootstrapSelfManagedAddons must be false")
        self.clusters[name] = Cluster(self.place, facts, has_own_addons, creator)
        return {"cluster": self.clusters[name].view()}

    def delete_cluster(self, request):
        cluster = self.cluster(request)
        if cluster.facts["deletionProtection"]:
            raise base.refused(f"Cluster {cluster.name} has deletion protection enabled")
        if cluster.status == "CREATING" or cluster.running_update:
            raise in_use(f"Cannot delete because cluster {cluster.name} has an update in progress")
        if cluster.nodegroups or cluster.profiles:
            attached = "nodegroups" if cluster.nodegroups else "Fargate profiles"
            raise in_use(f"Cluster has {attached} attached")
        if cluster.status != "DELETING":
            cluster.facts["status"] = "DELETING"
            cluster.begin(cluster.deleting())
        return {"cluster": cluster.view()}

    def _service_network(self, request, subnets):
        asked = request.get("kubernetesNetworkConfig", {})
        if asked.get("ipFamily") == "ipv6":
            if "serviceIpv4Cidr" in asked:
                raise invalid("serviceIpv4Cidr cannot be specified when ipFamily is ipv6")
            if not all(each.ipv6_cidr_block_associations for each in subnets):
                raise invalid("Subnets of an IPv6 cluster must have an IPv6 CIDR block")
            return asked | {"serviceIpv6Cidr": "fd4e:6f2a:91c3::/108"}
        vpc = self.place.ec2.backend.get_vpc(subnets[0].vpc_id)
        taken = [
            ipaddress.ip_network(each["cidr_block"])
            for each in vpc.get_cidr_block_association_set()
        ]
        usual = "172.20.0.0/16" if vpc.cidr_block.startswith("10.") else "10.100.0.0/16"
        try:
            wanted = ipaddress.IPv4Network(asked.get("serviceIpv4Cidr", usual))
        except ValueError as error:
            raise invalid(f"Invalid serviceIpv4Cidr: {error}") from None
        if not 12 <= wanted.prefixlen <= 24 or not any(map(wanted.subnet_of, PRIVATE_RANGES)):
            raise invalid("serviceIpv4Cidr must be a private range between /24 and /12")
        if "serviceIpv4Cidr" in asked and any(map(wanted.overlaps, taken)):
            raise invalid("serviceIpv4Cidr must not overlap with the VPC's CIDR blocks")
        return asked | {"ipFamily": "ipv4", "serviceIpv4Cidr": str(wanted)}
