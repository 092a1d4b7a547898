"""The VPC, its subnets and the API's endpoint."""

import re
from typing import Any

from boatyard.convert.common import Tree
from boatyard.convert.fields import Field, picked

TIERS = ("private", "public")
USUAL_RANGE = "192.168.0.0/16"
ZONE = re.compile(r"[a-z]+(-[a-z]+)+-\d[\w-]+")


def _name_of(subnet: Field) -> str:
    """What eksctl looks it up by. Its key stands in for its zone."""
    key = str(subnet.path[-1])
    if not (given := subnet["id"] or subnet["cidr"] or subnet["az"]) and not ZONE.fullmatch(key):
        raise subnet.wrong("it has no id, cidr or az.", "Add one of them.")
    return given.text or key


class Network:
    def __init__(self, given: Field) -> None:
        self.given, self.vpc = given, given["vpc"]
        self.subnets = {tier: self.vpc["subnets"][tier].entries for tier in TIERS}
        has_ids = any(each["id"] for tier in TIERS for each in self.subnets[tier].values())
        self.exists = bool(has_ids or self.vpc["id"] or self.vpc["controlPlaneSubnetIDs"])

    @property
    def range(self) -> str | None:
        return self.vpc["cidr"].text or (None if self.exists else USUAL_RANGE)

    def config(self) -> Tree:
        addresses = picked(
            self.given["kubernetesNetworkConfig"], "ipFamily serviceCidr=serviceIPv4CIDR"
        )
        self.vpc["autoAllocateIPv6"].heed_if(False)
        vpc = self.vpc.anchors(self._existing() if self.exists else self._new())
        return {"vpc": vpc, **addresses, "endpoint": self._endpoint()}

    def subnets_of(self, group: Field) -> list[Any]:
        named, is_private = group["subnets"].items, group["privateNetworking"].on
        return [self._subnet(each, is_private) for each in named] if self.exists else []

    def zones_of(self, group: Field) -> Any:
        """The subnets of a new VPC have no ids yet, so their zones stand for them."""
        if self.exists or group["availabilityZones"]:
            return group["availabilityZones"]
        own, zones = self.subnets["private" if group["privateNetworking"].on else "public"], []
        for named in group["subnets"].items:
            zone = own.get(named.text, named.absent())["az"].text or named.text
            if ZONE.fullmatch(zone):
                zones.append(named.becomes(zone))
            else:
                named.lose("the VPC is new, and has no such subnet for this group.")
        return zones

    def _subnet(self, named: Field, is_private: bool) -> Any:
        """A node group names one by its id, or by its key under `vpc.subnets`."""
        # Keys are often zones, which both tiers have.
        tiers = TIERS if is_private else reversed(TIERS)
        known = (self.subnets[tier].get(named.text) for tier in tiers)
        if (subnet := next((each for each in known if each is not None), None)) is None:
            return named
        return named.becomes(_name_of(subnet))

    def _existing(self) -> Tree:
        # Beside its name, the rest only repeats what AWS knows.
        names = [
            subnet["id"].becomes(_name_of(subnet), subnet["cidr"], subnet["az"])
            for tier in TIERS
            for subnet in self.subnets[tier].values()
        ]
        self.vpc["cidr"].heed()
        self.vpc["nat.gateway"].heed()
        groups = [self.vpc["securityGroup"], *self.vpc["controlPlaneSecurityGroupIDs"].items]
        own = picked(self.vpc, "id controlPlaneSubnets=controlPlaneSubnetIDs")
        return own | {"subnets": names, "securityGroups": groups}

    def _new(self) -> Tree:
        ranges: Tree = {}
        for tier in TIERS:
            for key, subnet in self.subnets[tier].items():
                zone = ranges.setdefault(subnet["az"].text or key, {})
                zone.setdefault(tier, subnet["cidr"].becomes(subnet["cidr"], subnet["az"]))
        own = picked(self.vpc, "cidr nat=nat.gateway")
        return own | {"zones": self.given["availabilityZones"], "ranges": ranges}

    def _endpoint(self) -> Tree:
        endpoints, sealed = self.vpc["clusterEndpoints"], self.given["privateCluster.enabled"]
        public, private = endpoints["publicAccess"], endpoints["privateAccess"]
        sealed.heed_if(False)
        if sealed.on:
            sealed.lose("the endpoint is private, but no VPC endpoints are made for the nodes.")
        if sealed.on or public.off:
            (public or sealed).warn(
                "add a `site`, unless Boatyard's server and workers can reach the VPC."
            )
        return {
            "publicAccess": public or not sealed.on,
            "privateAccess": private or sealed.on,
            "publicAccessCidrs": self.vpc["publicAccessCIDRs"],
        }
