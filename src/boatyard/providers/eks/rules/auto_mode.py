"""The rules for Auto Mode."""

from collections.abc import Iterator

from boatyard.plugin import Version
from boatyard.providers.eks.common import EksDesign
from boatyard.providers.eks.config import AuthenticationMode
from boatyard.providers.eks.network_config import Nat, Vpc
from boatyard.providers.eks.rules.places import CONFIG
from boatyard.spec import Problem

FIRST_VERSION = (1, 29)
AT = CONFIG.under("autoMode")


def problems(design: EksDesign) -> Iterator[Problem]:
    config, wish, version = design.config, design.config.auto_mode, design.spec.version
    if not wish.enabled:
        if wish.node_pools is not None or wish.node_role:
            yield AT("enabled", "missing.", "Set it to true, or leave autoMode out.")
        return
    if version and Version.parse(version).series < FIRST_VERSION:
        yield AT("enabled", f"{version} has no Auto Mode.", "Use 1.29 or later.")
    if config.access.authentication_mode is AuthenticationMode.CONFIG_MAP:
        advice = "Set access.authenticationMode to API_AND_CONFIG_MAP."
        yield AT("enabled", "Auto Mode needs access entries, which CONFIG_MAP lacks.", advice)
    if wish.node_pools and len(set(wish.node_pools)) < len(wish.node_pools):
        yield AT("nodePools", "a pool is named twice.", "Name each once.")
    if wish.node_pools != []:
        yield from in_a_new_vpc(config.vpc)
    elif wish.node_role:
        advice = "Leave it out, and name the role in your NodeClass."
        yield AT("nodeRole", "it is for the built-in pools, and there are none.", advice)


def in_a_new_vpc(vpc: Vpc) -> Iterator[Problem]:
    """The built-in pools launch their nodes in the control plane's subnets."""
    otherwise = "set autoMode.nodePools to [] and bring a NodeClass with other subnets."
    if vpc.separate_control_plane or any(z.control_plane for z in (vpc.ranges or {}).values()):
        message = "the built-in pools would fill the control plane's own small subnets."
        yield AT("nodePools", message, f"Give it none of its own, or {otherwise}")
    if vpc.nat is Nat.DISABLE:
        message = "the built-in pools would be in private subnets with no way out."
        yield AT("nodePools", message, f"Keep a NAT gateway, or {otherwise}")
