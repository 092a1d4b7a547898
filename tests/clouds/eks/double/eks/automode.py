"""Auto Mode's settings and their rules. It launches no node."""

from tests.clouds.eks.double.eks.base import invalid

KEYS = ("computeConfig", "kubernetesNetworkConfig", "storageConfig")
BUILT_IN = {"general-purpose", "system"}
NODE_POLICY = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy"
NEEDED = ("ec2:CreateFleet", "ec2:CreateVolume", "elasticloadbalancing:CreateListener")


def switches(request):
    return [
        request.get("computeConfig", {}).get("enabled"),
        request.get("kubernetesNetworkConfig", {}).get("elasticLoadBalancing", {}).get("enabled"),
        request.get("storageConfig", {}).get("blockStorage", {}).get("enabled"),
    ]


def checked(eks, facts, request):
    """The cluster's facts that the request changes."""
    is_on, *others = switches(request)
    if is_on is None or any(each is not is_on for each in others):
        raise invalid("Compute, load balancing and block storage must all be enabled or disabled")
    asked, had = request["computeConfig"], facts.get("computeConfig", {})
    pools, role = asked.get("nodePools", []), asked.get("nodeRoleArn")
    if bool(pools) != bool(role) or (pools and not is_on):
        raise invalid("nodePools and nodeRoleArn go together, and only with compute enabled")
    if not set(pools) <= BUILT_IN or len(set(pools)) < len(pools):
        raise invalid(f"Invalid nodePools {pools}")
    if role and had.get("nodeRoleArn") not in (None, role):
        raise invalid("nodeRoleArn cannot be changed while compute is enabled")
    if role:
        eks.role(role, "ec2.amazonaws.com")
    if is_on:
        if facts["accessConfig"]["authenticationMode"] == "CONFIG_MAP":
            raise invalid("EKS Auto Mode needs the authentication mode API or API_AND_CONFIG_MAP")
        # EKS accepts such a role, and then launches nothing.
        own = eks.role(facts["roleArn"], "eks.amazonaws.com", "sts:TagSession")
        if not all(eks.place.iam.allows(own, action) for action in NEEDED):
            raise invalid("The cluster's role lacks the policies of Auto Mode")
    switch = {"enabled": is_on}
    return {
        "computeConfig": asked | {"nodePools": pools},
        "kubernetesNetworkConfig": facts["kubernetesNetworkConfig"]
        | {"elasticLoadBalancing": switch},
        "storageConfig": {"blockStorage": switch},
    }


def admit_roles(cluster):
    compute, access = cluster.facts.get("computeConfig", {}), cluster.access
    if compute.get("enabled"):
        access.add(cluster.facts["roleArn"], "STANDARD")
    if role := compute.get("nodeRoleArn"):
        access.add(role, "EC2")
        access.associate(role, NODE_POLICY, {"type": "cluster"})
