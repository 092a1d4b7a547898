"""Every check, each of which may fail without the others."""

import asyncio
from collections.abc import Awaitable, Sequence

from boatyard.plugin import Change, Finding, LiveCluster, Refused, Severity, Verb, listing
from boatyard.providers.eks.aws.calls import AwsError
from boatyard.providers.eks.catalogue import is_pinned, offer
from boatyard.providers.eks.changing.addons import not_offered
from boatyard.providers.eks.checks import (
    auto_mode,
    capacity,
    cni_policy,
    insights,
    network,
    roles,
    settings,
)
from boatyard.providers.eks.common import EksSite, aws_of, minor, stack_name
from boatyard.providers.eks.images import instance_facts, instance_types, is_arm
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.recording.cluster import cluster_record
from boatyard.providers.eks.recording.pool import root_device
from boatyard.providers.eks.stacks import LARGEST_TEMPLATE
from boatyard.providers.eks.templates.cluster import cluster_template


async def check(site: EksSite, live: LiveCluster, changes: Sequence[Change]) -> list[Finding]:
    seen: Seen = live.raw
    checks = {
        "the network": network.findings(site, seen, changes),
        "the NAT gateways": network.cut_off(site, live, changes),
        "the stacks": _stacks(site, seen, changes),
        "the instance types and images": _machines(site, changes),
        "the roles": roles.findings(site, seen, changes),
        "Auto Mode": auto_mode.findings(site, live, changes),
        "the add-ons' versions": _addon_versions(site, seen, changes),
        "the CNI's policy": cni_policy.findings(site, seen, changes),
        "the vCPU quota": capacity.quotas(site, live, changes),
        "the free addresses": capacity.addresses(site, live, changes),
        "EKS's insights": insights.findings(site, seen, changes),
    }
    results = await asyncio.gather(*(_guarded(what, each) for what, each in checks.items()))
    found = [*settings.findings(site, live, changes), *(f for each in results for f in each)]
    return list(dict.fromkeys(found))


async def _guarded(what: str, running: Awaitable[list[Finding]]) -> list[Finding]:
    try:
        return await running
    except Refused as error:
        evidence, _, remedy = str(error).partition(". ")
        return [Finding(id="spec", evidence=f"{evidence}.", remedy=remedy)]
    except AwsError as error:
        if error.denied:
            evidence = f"Boatyard could not check {what}: {error.reason}"
            remedy = "Allow the call, or go on unchecked."
            return [
                Finding(id="unchecked", severity=Severity.WARNING, evidence=evidence, remedy=remedy)
            ]
        if error.missing:
            return [Finding(id="spec", evidence=error.reason, remedy="Mend its name in the spec.")]
        raise


async def _stacks(site: EksSite, seen: Seen, changes: Sequence[Change]) -> list[Finding]:
    prepared = [change for change in changes if change.verb is Verb.PREPARE]
    names = {
        stack_name(site.name, site.cloud_name(site.pool(change.pool)) if change.pool else None)
        for change in prepared
    }
    if taken := sorted(names & {stack["StackName"] for stack in seen.other_stacks}):
        raise Refused(
            f"Stack {listing(taken)} exists and is not this cluster's. Delete it, or choose "
            "another name."
        )
    if any(not change.pool for change in prepared):
        record = await cluster_record(site, seen)
        size = len(cluster_template(site.name, aws_of(site).partition, record).body(site.uid))
        if size > LARGEST_TEMPLATE:
            raise Refused(
                f"The cluster's template would have {size} bytes, and CloudFormation takes "
                f"{LARGEST_TEMPLATE}. Give the longer policies by ARN."
            )
    return []


async def _machines(site: EksSite, changes: Sequence[Change]) -> list[Finding]:
    shaped = {c.pool for c in changes if c.verb is Verb.ADD_POOL or c.field == "template"}
    for pool in site.spec.pools:
        config = site.pool_config(pool)
        if pool.name in shaped and config.ami:
            await root_device(site, config.ami)
        if pool.name in shaped and (config.instance_types or config.launch_template):
            types = await instance_types(aws_of(site), config)
            arm = {is_arm(each) for each in await instance_facts(aws_of(site), types)}
            if config.ami_type not in (None, "CUSTOM"):
                arm.add("ARM" in (config.ami_type or ""))
            if len(arm) > 1:
                raise Refused(
                    f"Pool {pool.name} mixes Arm and x86 in its instanceTypes or amiType. "
                    "Keep to one."
                )
    return []


async def _addon_versions(site: EksSite, seen: Seen, changes: Sequence[Change]) -> list[Finding]:
    """What is installed must be on offer now, and what is pinned must be at each step."""
    now = seen.cluster["version"] if seen.standing else minor(site.spec.version)
    hops = [minor(change.version) for change in changes if change.verb is Verb.UPGRADE]
    fields = {change.field for change in changes}
    for name, addon in site.config.enabled_addons.items():
        versions = [now] * (
            f"addons.{name}" in fields and (name not in seen.addons or is_pinned(addon.version))
        )
        for version in versions + hops * is_pinned(addon.version):
            offered = await offer(aws_of(site), name, version)
            if not offered.resolve(addon.version):
                raise not_offered(name, addon.version, version, offered)
    return []
