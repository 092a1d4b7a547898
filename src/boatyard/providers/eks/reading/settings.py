"""The cluster's settings, as a spec would give them."""

from boatyard.providers.eks import auto_mode
from boatyard.providers.eks.addon_values import (
    filled,
    patch_between,
    present_values,
    wanted_values,
)
from boatyard.providers.eks.catalogue import is_pinned, satisfies
from boatyard.providers.eks.common import EksSite, Json, as_written, last_part, user_tags
from boatyard.providers.eks.config import (
    USUAL_ADDONS,
    Access,
    AccessEntry,
    Addon,
    EksConfig,
    FargateProfile,
    Grant,
    Iam,
    Logging,
)
from boatyard.providers.eks.network_config import Endpoint, Vpc
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.records import ADDON, ASSOCIATION, SERVICE_ACCOUNT, role_key
from boatyard.providers.eks.templates.cluster import FARGATE_ROLE, SERVICE_ROLE, pod_role_name
from boatyard.providers.eks.values import canonical

STILLBORN = "CREATE_FAILED"


def live_config(site: EksSite, seen: Seen) -> EksConfig:
    cluster, record, wish = seen.cluster, seen.record, site.config
    network = cluster.get("kubernetesNetworkConfig", {})
    keys = [each["provider"]["keyArn"] for each in cluster.get("encryptionConfig") or []]
    addons = {
        name: _addon(site, seen, name)
        for name, addon in seen.addons.items()
        if addon["status"] != STILLBORN
    }
    support = cluster.get("upgradePolicy", {}).get("supportType")
    return EksConfig.model_validate(
        {
            "region": wish.region,
            "tags": user_tags(cluster),
            "vpc": _vpc(seen),
            "ip_family": network.get("ipFamily", "ipv4"),
            "service_cidr": None if seen.ipv6 else network.get("serviceIpv4Cidr"),
            "custom_networking": record.custom_networking,
            "endpoint": Endpoint(
                public_access=seen.wiring.get("endpointPublicAccess"),
                private_access=seen.wiring.get("endpointPrivateAccess"),
                public_access_cidrs=seen.wiring.get("publicAccessCidrs") or None,
            ),
            "iam": _iam(site, seen),
            "access": _access(site, seen),
            "kms_key": _key(keys[0], wish.kms_key) if keys else None,
            "logging": Logging(
                types=log_types(cluster),
                retention_days=(seen.log_group or {}).get("retentionInDays"),
            ),
            "proxy": record.proxy,
            "addons": dict.fromkeys(USUAL_ADDONS, Addon(enabled=False)) | addons,
            "system_components_placement": record.placement,
            "fargate_profiles": {
                name: _profile(site, seen, name)
                for name, profile in seen.profiles.items()
                if profile["status"] != STILLBORN
            },
            "auto_mode": auto_mode.as_spec(wish.auto_mode, seen),
            "upgrades": wish.upgrades.model_dump() | {"supportType": support},
        }
    )


def log_types(cluster: Json) -> list[Json]:
    settings = cluster.get("logging", {}).get("clusterLogging", [])
    return [kind for each in settings if each.get("enabled") for kind in each["types"]]


def addon_role(seen: Seen, name: str) -> tuple[str | None, bool]:
    """Its role, and whether that comes through Pod Identity."""
    addon = seen.addons.get(name, {})
    for association in seen.associations.values():
        if association["associationArn"] in addon.get("podIdentityAssociations", []):
            return association["roleArn"], True
    return addon.get("serviceAccountRoleArn") or None, False


def is_caller(seen: Seen, principal: str) -> bool:
    """A session names its role without the role's path."""
    if ":assumed-role/" not in seen.caller:
        return principal == seen.caller
    same_account = principal.split(":")[4] == seen.caller.split(":")[4]
    same_name = last_part(principal) == seen.caller.split("/")[1]
    return same_account and same_name and ":role/" in principal


def _key(actual: str, written: str | None) -> str:
    """EKS may answer an alias with the key behind it."""
    return written if written and ":alias/" in written else actual


def _vpc(seen: Seen) -> Vpc:
    groups = seen.wiring.get("securityGroupIds", [])
    if made := seen.record.network:
        return made.model_copy(update={"security_groups": groups})
    return Vpc(
        id=seen.wiring.get("vpcId"),
        subnets=seen.record.node_subnets,
        control_plane_subnets=seen.wiring.get("subnetIds"),
        security_groups=groups,
    )


def _grant(seen: Seen, key: str, role: str | None, wish: Grant | None) -> Grant:
    if role and role != seen.outputs.get(pod_role_name(key)):
        return Grant(role_arn=as_written(role, wish.role_arn if wish else None))
    made = seen.record.roles.get(key)
    return made.grant if made and role else Grant()


def _iam(site: EksSite, seen: Seen) -> Iam:
    wish, role = site.config.iam, seen.cluster["roleArn"]
    made_role = role == seen.outputs.get(SERVICE_ROLE)
    return Iam(
        service_role=None if made_role else as_written(role, wish.service_role),
        permissions_boundary=seen.record.boundary,
        with_oidc=seen.oidc is not None,
        service_accounts={
            made.service_account: made.grant
            for key, made in seen.record.roles.items()
            if key.startswith(role_key(SERVICE_ACCOUNT, ""))
        },
        pod_identity_associations={
            name: _grant(
                seen,
                role_key(ASSOCIATION, name),
                association["roleArn"],
                wish.pod_identity_associations.get(name),
            )
            for name, association in seen.associations.items()
            if not association.get("ownerArn")
        },
    )


def _access(site: EksSite, seen: Seen) -> Access:
    wish = site.config.access
    entries = {
        principal: AccessEntry(
            kubernetes_groups=entry.get("kubernetesGroups", []),
            kubernetes_username=entry.get("username"),
            access_policies=entry["policies"],
        )
        for principal, entry in seen.entries.items()
        # Or a spec that did not list the credential would lock it out, or Auto Mode.
        if principal in wish.entries
        or not (is_caller(seen, principal) or principal == seen.cluster["roleArn"])
    }
    return Access.model_validate(
        {
            "authentication_mode": seen.authentication_mode,
            "creator_is_admin": wish.creator_is_admin,
            "entries": entries,
        }
    )


def _addon(site: EksSite, seen: Seen, name: str) -> Addon:
    wish, record = site.config.addons.get(name, Addon()), seen.record
    installed, present = seen.addons[name]["addonVersion"], present_values(seen.addons[name])
    strays = wish.version and is_pinned(wish.version) and not satisfies(installed, wish.version)
    as_asked = any(
        present == wanted_values(seen, name, placement, wish.configuration_values)
        for placement in (record.placement, record.earlier_placement)
    )
    own = canonical(patch_between(filled(seen, name, record.placement), present))
    role, pod_identity = addon_role(seen, name)
    return Addon(
        **dict(_grant(seen, role_key(ADDON, name), role, wish)),
        # An import pins no version, since a pin would stop the next upgrade.
        version=installed if strays else wish.version,
        configuration_values=wish.configuration_values if as_asked else own,
        resolve_conflicts=wish.resolve_conflicts,
        pod_identity=pod_identity if role else wish.pod_identity,
    )


def _profile(site: EksSite, seen: Seen, name: str) -> FargateProfile:
    profile, wish = seen.profiles[name], site.config.fargate_profiles.get(name)
    role = profile["podExecutionRoleArn"]
    made_role = role == seen.outputs.get(FARGATE_ROLE)
    return FargateProfile(
        selectors=profile["selectors"],
        subnets=profile.get("subnets"),
        pod_execution_role=None
        if made_role
        else as_written(role, wish.pod_execution_role if wish else None),
    )
