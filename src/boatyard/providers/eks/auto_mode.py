"""EKS Auto Mode: what a cluster has of it, what its spec asks for, and the request between them."""

from boatyard.providers.eks.common import EksSite, Json, as_written, aws_of, given, role_arn
from boatyard.providers.eks.config import AutoMode, BuiltInPool
from boatyard.providers.eks.reading.seen import Seen
from boatyard.providers.eks.templates.cluster import AUTO_NODE_ROLE

FIELD = "autoMode"


def is_on(seen: Seen) -> bool:
    return bool(_compute(seen))


def will_be_on(wish: AutoMode, seen: Seen) -> bool:
    return is_on(seen) if wish.enabled is None else wish.enabled


def pools_now(seen: Seen) -> list[str]:
    return list(_compute(seen).get("nodePools") or ())


def role_now(seen: Seen) -> str | None:
    return _compute(seen).get("nodeRoleArn") or None


def pools_wanted(wish: AutoMode, seen: Seen) -> list[str]:
    if not will_be_on(wish, seen):
        return []
    if wish.node_pools is not None:
        return sorted({each.value for each in wish.node_pools})
    # A role is only for the built-in pools, so naming one asks for them.
    keeps = is_on(seen) and (pools_now(seen) or not wish.node_role)
    return pools_now(seen) if keeps else [each.value for each in BuiltInPool]


def needs_a_role(wish: AutoMode, seen: Seen) -> bool:
    return bool(pools_wanted(wish, seen)) and not (wish.node_role or role_now(seen))


def as_spec(wish: AutoMode, seen: Seen) -> AutoMode:
    pools, role = pools_now(seen), role_now(seen)
    is_made = role == seen.outputs.get(AUTO_NODE_ROLE) and not wish.node_role
    return AutoMode.model_validate(
        {
            "enabled": is_on(seen),
            "node_pools": [each for each in BuiltInPool if each.value in pools],
            "node_role": as_written(role, wish.node_role)
            if role and pools and not is_made
            else None,
        }
    )


async def request(site: EksSite, seen: Seen) -> Json:
    """EKS takes compute, load balancing and storage only together, and all the same way."""
    wish = site.config.auto_mode
    switch = {"enabled": will_be_on(wish, seen)}
    compute: Json = dict(switch)
    if switch["enabled"]:
        pools, role = pools_wanted(wish, seen), None
        if pools:
            named = wish.node_role and await role_arn(aws_of(site), wish.node_role)
            role = named or role_now(seen) or seen.outputs[AUTO_NODE_ROLE]
        compute |= {"nodePools": pools, **given(nodeRoleArn=role)}
    return {
        "computeConfig": compute,
        "kubernetesNetworkConfig": {"elasticLoadBalancing": switch},
        "storageConfig": {"blockStorage": switch},
    }


def _compute(seen: Seen) -> Json:
    found: Json = seen.cluster.get("computeConfig") or {}
    return found if seen.standing and found.get("enabled") else {}
