"""What AKS refuses. Where no source gives a code, it is the double's own."""

import re
from ipaddress import IPv4Address, IPv4Network

from tests.clouds.aks.double import catalog
from tests.clouds.aks.double.server import require

TAINT = r"(?P<key>[^=:]+)(=(?P<value>[^=:]*))?:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute)"
MOVING_TOGETHER = "NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged"


def valid(condition, message):
    require(condition, "InvalidParameter", message)


def new_cluster(made, profiles):
    held, network = made.held, made.held["networkProfile"]
    valid(re.fullmatch(r"[A-Za-z0-9]([-\w]{0,61}[A-Za-z0-9])?", made.name), "Invalid name.")
    prefix = r"[A-Za-z0-9]([-A-Za-z0-9]{0,52}[A-Za-z0-9])?"
    valid(re.fullmatch(prefix, held.get("dnsPrefix", "")), "Invalid dnsPrefix.")
    valid(len(held["nodeResourceGroup"]) <= 80, "The node resource group's name is too long.")
    valid(held["nodeResourceGroup"].lower() not in made.cloud.groups, "The node group exists.")
    routed = network["outboundType"] == "userDefinedRouting"
    placed = all(each.get("vnetSubnetID") for each in profiles)
    valid(placed or not routed, "userDefinedRouting needs a subnet of your own.")
    principal = held.get("servicePrincipalProfile", {})
    valid("identity" in made.outer or principal.get("secret"), "The cluster has no identity.")
    valid(all(each.get("scaleSetPriority") != "Spot" for each in profiles), "Spot cannot be first.")
    valid(network["loadBalancerSku"] == "standard", "The basic load balancer is retired.")
    valid(not (made.is_flat and "podCidr" in network), "podCidr needs kubenet or overlay.")
    on_azure = "networkPluginMode" in network or network.get("networkPolicy") == "azure"
    valid(network["networkPlugin"] == "azure" or not on_azure, "That needs the azure plugin.")
    inside = IPv4Address(network["dnsServiceIP"]) in IPv4Network(network["serviceCidr"])
    require(inside, "DnsServiceIpOutOfServiceCidr", "dnsServiceIP is outside serviceCidr.")
    if "linuxProfile" in held:
        valid({"adminUsername", "ssh"} <= set(held["linuxProfile"]), "linuxProfile is incomplete.")


def cluster(cloud, outer, held):
    valid(len(outer["tags"]) <= 50, "Too many tags.")
    valid(set(outer["sku"]) == {"name", "tier"}, "The SKU needs a name and a tier.")
    access = held.get("apiServerAccessProfile", {})
    both = access.get("enablePrivateCluster") and access.get("authorizedIPRanges")
    valid(not both, "A private cluster cannot have authorized ranges.")
    entra = held.get("aadProfile", {}).get("managed")
    valid(entra or not held.get("disableLocalAccounts"), "Only with Entra can local accounts go.")
    addons = held.get("addonProfiles", {})
    valid(len({name.lower() for name in addons}) == len(addons), "An add-on is given twice.")
    for name, addon in addons.items():
        if name.lower() == "omsagent" and addon["enabled"]:
            settings = {key.lower(): value for key, value in addon.get("config", {}).items()}
            workspace = settings.get("loganalyticsworkspaceresourceid", "")
            valid(workspace.lower() in cloud.resources, f"Workspace '{workspace}' was not found.")


def cluster_change(made, held):
    valid("aadProfile" in held or "aadProfile" not in made.held, "Entra cannot be turned off.")
    private = [
        each.get("apiServerAccessProfile", {}).get("enablePrivateCluster", False)
        for each in (held, made.held)
    ]
    valid(private[0] == private[1], "enablePrivateCluster cannot change.")
    principal = held.get("servicePrincipalProfile", {"clientId": "msi"})
    valid(principal["clientId"] == "msi" or principal.get("secret"), "The secret is missing.")


def upgrade(made, version, profiles):
    """The pools' profiles, with the versions that they are to have."""
    for profile in profiles:
        valid(profile["name"] in made.pools, "Add a pool through the agent pool API.")
    if version == made.version:
        return profiles
    message = f"Upgrading from {made.version} to {version} is not allowed."
    require(version in catalog.upgrades(made.version), "OperationNotAllowed", message)
    named = {each["name"]: each.get("orchestratorVersion") for each in profiles}
    if not any(named.values()):
        return [each | {"orchestratorVersion": version} for each in profiles]
    for name, wanted in named.items():
        message = "All Agent pools' OrchestratorVersion must be all specified or all unspecified."
        require(wanted, MOVING_TOGETHER, message)
        now = made.pools[name].version
        stays = catalog.resolve(wanted, now) == now and made.channel in ("none", "node-image")
        require(stays or catalog.resolve(wanted) == version, MOVING_TOGETHER, message)
    return profiles


def pool(made, name, held, version, counted):
    windows, spot = held["osType"] == "Windows", held.get("scaleSetPriority") == "Spot"
    valid(re.fullmatch(rf"[a-z][a-z0-9]{{0,{5 if windows else 11}}}", name), "Invalid pool name.")
    valid(not windows or "windowsProfile" in made.held, "The cluster has no Windows profile.")
    behind = catalog.order(made.version)[1] - catalog.order(version)[1]
    fits = behind <= 3 and catalog.order(version) <= catalog.order(made.version)
    message = f"Node pool version {version} and control plane {made.version} are incompatible."
    require(fits, "NodePoolMcVersionIncompatible", message)
    size = held["vmSize"]
    require(size in set(catalog.SIZES) - {catalog.BARRED}, "VMSizeNotSupported", f"No {size} here.")
    zoned = set(held.get("availabilityZones", ())) <= set(catalog.SIZES[size][2])
    require(zoned, "AvailabilityZoneNotSupported", f"{size} is not in those zones.")
    _size(held, counted)
    surge, unavailable = (held["upgradeSettings"].get(k) for k in ("maxSurge", "maxUnavailable"))
    surges, dips = (amount not in (None, "0", "0%") for amount in (surge, unavailable))
    valid(surge is None or surges or dips, "maxSurge and maxUnavailable cannot both be 0.")
    valid(not (spot and surges), "Spot pools cannot set maxSurge.")
    valid(spot or "spotMaxPrice" not in held, "Only Spot pools have a price.")
    if held["mode"] == "System":
        valid(
            not (windows or spot or dips), "A System pool cannot be Windows, Spot or unavailable."
        )
    valid(all(re.fullmatch(TAINT, each) for each in held.get("nodeTaints", ())), "Invalid taint.")
    allowed = ("CriticalAddonsOnly=" in t or ":Prefer" in t for t in held.get("nodeTaints", ()))
    message = "Placing custom taints on system pool is not supported."
    require(held["mode"] != "System" or all(allowed), "SystemPoolHasRestrictedTaint", message)
    own = [key for key in held.get("nodeLabels", ()) if key.startswith("kubernetes.azure.com/")]
    valid(len(own) == spot, "The prefix kubernetes.azure.com is reserved.")
    _subnet(made, held.get("vnetSubnetID"))


def system_remains(pools):
    message = "There has to be at least one system agent pool."
    require(any(each["mode"] == "System" for each in pools), "OperationNotAllowed", message)


def rollback(made, version, image):
    listed = any(
        version == each["orchestratorVersion"] and image in (None, each["nodeImageVersion"])
        for each in made.recent
    )
    require(listed, "OperationNotAllowed", f"{version} with {image} was not recently used.")
    require(made.cluster.channel == "none", "OperationNotAllowed", "An upgrade channel is on.")


def _size(held, counted):
    least = int(held["mode"] == "System")
    valid(least <= held["count"] <= 1000, f"count must be from {least} to 1000.")
    bounds = [held[key] for key in ("minCount", "maxCount") if key in held]
    valid(len(bounds) == 2 * held["enableAutoScaling"], "Bounds go with enableAutoScaling.")
    if bounds:
        valid(least <= bounds[0] <= bounds[1] <= 1000, "Invalid minCount or maxCount.")
        valid(not counted or bounds[0] <= held["count"] <= bounds[1], "count is out of bounds.")


def _subnet(made, subnet):
    alike = all(("vnetSubnetID" in each.held) == bool(subnet) for each in made.pools.values())
    valid(alike, "Either all pools or none must name a subnet.")
    if subnet:
        prefix = made.cloud.subnets.get(subnet.lower())
        require(prefix, "SubnetNotFound", f"Subnet {subnet} was not found.")
        services = IPv4Network(made.held["networkProfile"]["serviceCidr"])
        message = f"{services} conflicts with the subnet {prefix}."
        require(not prefix.overlaps(services), "ServiceCidrOverlapExistingSubnetsCidr", message)
