"""EKS Auto Mode."""

from boatyard.convert.common import Tree
from boatyard.convert.fields import Field, picked


def auto_mode(given: Field) -> Tree:
    own = given["autoModeConfig"]
    if not own["enabled"].heed().on:
        return {}
    boundary, pools = own["permissionsBoundaryARN"], own["nodePools"]
    if boundary.text == given["iam.serviceRolePermissionsBoundary"].text:
        boundary.heed()
    else:
        boundary.lose("a spec has one boundary for all its roles, in iam.permissionsBoundary.")
    # An empty list turns the built-in pools off, and none at all leaves them on.
    chosen = pools.becomes([]) if pools.value == [] else pools
    return picked(own, "enabled nodeRole=nodeRoleARN") | {"nodePools": chosen}


def has_only_its_nodes(given: Field) -> bool:
    has_groups = given["nodeGroups"] or given["managedNodeGroups"]
    return given["autoModeConfig.enabled"].on and not has_groups
