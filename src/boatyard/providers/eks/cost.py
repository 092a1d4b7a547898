"""A month of a spec at list prices, and where to see what it has really cost."""

import json
from urllib.parse import urlencode

from boatyard.plugin import NAME_TAG, Cost, CostLine
from boatyard.providers.eks.addressing import USUAL_ZONE_COUNT
from boatyard.providers.eks.aws.pricing import Prices
from boatyard.providers.eks.common import EksSite, aws_of, minor
from boatyard.providers.eks.network_config import Nat
from boatyard.providers.eks.pool_config import USUAL_INSTANCE_TYPE, USUAL_VOLUME_SIZE, VolumeType
from boatyard.spec import Pool

CONSOLES = {
    "aws": "console.aws.amazon.com",
    "aws-cn": "console.amazonaws.cn",
    "aws-us-gov": "console.amazonaws-us-gov.com",
}


async def estimate(site: EksSite) -> Cost:
    config, prices = site.config, Prices(site, site.config.region)
    offered = await aws_of(site).pages("eks", "describe_cluster_versions", "clusterVersions")
    version = minor(site.spec.version) if site.spec.version else None
    extended = any(
        each["clusterVersion"] == version and each.get("versionStatus") == "EXTENDED_SUPPORT"
        for each in offered
    )
    lines = [
        CostLine(
            item="Control plane" + ", in extended support" * extended,
            monthly=await prices.control_plane(extended=extended),
        )
    ]
    for pool in site.spec.pools:
        lines += await _pool(site, prices, pool)
    vpc = config.vpc
    if not vpc.existing and vpc.nat is not Nat.DISABLE:
        zones = len(vpc.ranges or vpc.zones or ()) or USUAL_ZONE_COUNT
        count = zones if vpc.nat is Nat.HIGHLY_AVAILABLE else 1
        item = f"NAT gateways: {count}, without their traffic"
        lines.append(CostLine(item=item, monthly=await prices.nat_gateways(count)))
    if config.fargate_profiles:
        lines.append(CostLine(item="Fargate pods", monthly=None))
    if config.auto_mode.enabled:
        lines.append(CostLine(item="Auto Mode's nodes, and its fee for each", monthly=None))
    return Cost(currency=prices.currency, lines=lines)


async def _pool(site: EksSite, prices: Prices, pool: Pool) -> list[CostLine]:
    config, count = site.pool_config(pool), pool.count
    # Another's template, or another tool's group, has settings that the spec does not show.
    hidden = config.launch_template or (
        config.self_managed and any(each.id == site.cloud_name(pool) for each in site.holdings)
    )
    unknown = CostLine(item=f"Pool {pool.name}: what its launch template gives", monthly=None)
    if hidden and not config.instance_types:
        return [unknown]
    kind = (config.instance_types or [USUAL_INSTANCE_TYPE])[0]
    windows = (config.ami_type or "").startswith("WINDOWS")
    machines = CostLine(
        item=f"Pool {pool.name}: {count} x {kind}" + " (spot)" * config.spot,
        monthly=await prices.instances(kind, count, spot=config.spot, windows=windows),
    )
    if hidden:
        return [machines, unknown]
    size, volume = config.volume_size or USUAL_VOLUME_SIZE, config.volume_type or VolumeType.GP3
    item = f"Pool {pool.name}: {count} x {size} GiB of {volume}"
    lines = [machines, CostLine(item=item, monthly=await prices.disks(volume.value, size * count))]
    if config.volume_iops or config.volume_throughput:
        lines.append(CostLine(item=f"Pool {pool.name}: provisioned disk speed", monthly=None))
    return lines


def url(site: EksSite) -> str | None:
    """Cost Explorer, filtered by the cluster's tag, once that is activated for cost allocation."""
    if not (console := CONSOLES.get(aws_of(site).partition)):
        return None
    name = site.tags[NAME_TAG]
    by_tag = {
        "dimension": {"id": "TagKey", "displayValue": "Tag"},
        "operator": "INCLUDES",
        "values": [{"value": name, "displayValue": name}],
        "growableValue": {"value": NAME_TAG, "displayValue": NAME_TAG},
    }
    query = urlencode({"filter": json.dumps([by_tag], separators=(",", ":"))})
    return f"https://{console}/costmanagement/home#/cost-explorer?{query}"
