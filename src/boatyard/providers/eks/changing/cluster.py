"""The control plane and its stack."""

from boatyard.plugin import Busy, Refused
from boatyard.providers.eks import auto_mode, stacks, subnets
from boatyard.providers.eks.changing.work import Work, handle
from boatyard.providers.eks.checks import insights
from boatyard.providers.eks.common import (
    CLUSTER_TAG,
    TOKEN_TAG,
    Json,
    given,
    minor,
    role_arn,
    stack_name,
    tag_list,
    tags_of,
    user_tags,
)
from boatyard.providers.eks.config import AuthenticationMode, LogType
from boatyard.providers.eks.reading.cluster import owns_oidc
from boatyard.providers.eks.reading.seen import log_group_name
from boatyard.providers.eks.recording.cluster import cluster_record
from boatyard.providers.eks.records import ClusterRecord
from boatyard.providers.eks.templates.cluster import SERVICE_ROLE, cluster_template


async def prepare(work: Work) -> str | None:
    site, seen = work.site, work.seen
    record, name = await cluster_record(site, seen), stack_name(site.name)
    if seen.failed:
        await _clear_failed(work)
    if (
        seen.stack
        and not seen.cluster
        and _addresses(seen.record) not in (None, _addresses(record))
    ):
        # An update would make the new subnets beside the old ones, which they may overlap.
        await stacks.delete(work.aws, seen.stack)
        raise Busy(f"stack {name} to be deleted, since its network has changed")
    if seen.stack and seen.stack.stillborn and seen.standing and seen.stack.record.network:
        raise Refused(
            f"Stack {name} holds the cluster's network and is {seen.stack.status}. Somebody began "
            "to delete it, so it cannot be changed. Delete the cluster."
        )
    template = cluster_template(site.name, work.aws.partition, record)
    tags = work.tags | {CLUSTER_TAG: site.name}
    await stacks.apply(work.aws, name, seen.stack, template, tags, work.token)
    return handle("stack", name=name, wanted=template.digest)


def _addresses(record: ClusterRecord) -> object:
    if not record.network and not record.custom_networking.cidr:
        return None
    network = record.network and (record.network.cidr, record.network.ranges)
    return network, record.vpc_id, record.ipv6, record.custom_networking.cidr, record.pod_zones


async def _clear_failed(work: Work) -> None:
    await work.aws.remove("eks", "delete_cluster", name=work.site.name)
    raise Busy("the cluster that failed to be deleted")


async def create(work: Work) -> str | None:
    config, seen = work.site.config, work.seen
    if seen.cluster:
        if seen.failed and tags_of(seen.cluster).get(TOKEN_TAG) != work.token:
            await _clear_failed(work)
        return handle("cluster")
    role, endpoint, access = config.iam.service_role, config.endpoint, config.access
    request = given(
        name=work.site.name,
        version=minor(work.change.version),
        roleArn=await role_arn(work.aws, role) if role else seen.outputs[SERVICE_ROLE],
        resourcesVpcConfig=given(
            subnetIds=sorted(await subnets.for_control_plane(work.site, seen)),
            securityGroupIds=config.vpc.security_groups,
            endpointPublicAccess=endpoint.public_access is not False,
            endpointPrivateAccess=endpoint.private_access is not False,
            publicAccessCidrs=endpoint.public_access_cidrs,
        ),
        kubernetesNetworkConfig=given(
            ipFamily=config.ip_family, serviceIpv4Cidr=config.service_cidr
        ),
        accessConfig={
            "authenticationMode": access.authentication_mode
            or AuthenticationMode.API_AND_CONFIG_MAP,
            "bootstrapClusterCreatorAdminPermissions": access.creator_is_admin is not False,
        },
        logging=_logging(config.logging.types) if config.logging.types else None,
        encryptionConfig=_encryption(config.kms_key) if config.kms_key else None,
        upgradePolicy=given(supportType=config.upgrades.support_type),
        bootstrapSelfManagedAddons=False,
        tags=config.tags | work.stamped,
    )
    if config.auto_mode.enabled:
        for key, part in (await auto_mode.request(work.site, seen)).items():
            request[key] = request.get(key, {}) | part
    await work.create("create_cluster", **request)
    return handle("cluster")


async def move(work: Work) -> str | None:
    """An upgrade or a rollback."""
    version = minor(work.change.version)
    if work.seen.cluster["version"] == version:
        return None
    force = await insights.clear_to_move(work.site, work.seen, work.change)
    request = given(name=work.site.name, version=version, force=force or None)
    return await work.update("update_cluster_version", **request)


async def retag(work: Work) -> None:
    cluster = work.seen.cluster
    await work.retag(cluster["arn"], user_tags(cluster), work.site.config.tags)


async def encrypt(work: Work) -> str | None:
    encryption = _encryption(work.site.config.kms_key or "")
    return await work.update(
        "associate_encryption_config", clusterName=work.site.name, encryptionConfig=encryption
    )


async def keep_logs(work: Work) -> None:
    name, days = log_group_name(work.site.name), work.site.config.logging.retention_days
    if work.seen.log_group is None:
        await work.aws.add("logs", "create_log_group", logGroupName=name, tags=work.tags)
    await work.aws.write("logs", "put_retention_policy", logGroupName=name, retentionInDays=days)


async def register_issuer(work: Work) -> None:
    if work.site.config.iam.with_oidc:
        await work.aws.add(
            "iam",
            "create_open_id_connect_provider",
            Url=work.seen.cluster["identity"]["oidc"]["issuer"],
            ClientIDList=["sts.amazonaws.com"],
            Tags=tag_list(work.tags),
        )
    else:
        await forget_issuer(work)


async def forget_issuer(work: Work) -> None:
    if owns_oidc(work.site, work.seen):
        arn = work.seen.oidc_provider
        await work.aws.remove(
            "iam", "delete_open_id_connect_provider", OpenIDConnectProviderArn=arn
        )


async def set_auto_mode(work: Work) -> str | None:
    request = await auto_mode.request(work.site, work.seen)
    return await work.update("update_cluster_config", name=work.site.name, **request)


async def configure(work: Work) -> str | None:
    return await work.update("update_cluster_config", name=work.site.name, **_setting(work))


def _setting(work: Work) -> Json:
    config, wiring = work.site.config, work.seen.wiring
    match work.change.field:
        case "logging.types":
            return {"logging": _logging(config.logging.types or [])}
        case "upgrades.supportType":
            return {"upgradePolicy": {"supportType": config.upgrades.support_type}}
        case "access.authenticationMode":
            # EKS moves one mode at a time. The change is planned again if there is another to go.
            modes = list(AuthenticationMode)
            following = modes[modes.index(AuthenticationMode(work.seen.authentication_mode)) + 1]
            return {"accessConfig": {"authenticationMode": following}}
        case "endpoint":
            wanted = given(
                endpointPublicAccess=config.endpoint.public_access,
                endpointPrivateAccess=config.endpoint.private_access,
                publicAccessCidrs=config.endpoint.public_access_cidrs,
            )
            return {"resourcesVpcConfig": {k: v for k, v in wanted.items() if wiring.get(k) != v}}
    # These two go together, since the call replaces both.
    groups = config.vpc.security_groups
    together = {
        "subnetIds": config.vpc.control_plane_subnets or wiring["subnetIds"],
        "securityGroupIds": wiring.get("securityGroupIds", []) if groups is None else groups,
    }
    return {"resourcesVpcConfig": together}


def _logging(types: list[LogType]) -> Json:
    sides = {True: types, False: [each for each in LogType if each not in types]}
    return {
        "clusterLogging": [{"types": kinds, "enabled": on} for on, kinds in sides.items() if kinds]
    }


def _encryption(key: str) -> list[Json]:
    return [{"resources": ["secrets"], "provider": {"keyArn": key}}]
