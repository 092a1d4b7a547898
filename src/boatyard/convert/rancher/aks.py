"""AKSClusterConfig."""

from boatyard.convert.common import Draft, Tree, cloud_name, counted, sized, taints
from boatyard.convert.fields import Field, picked
from boatyard.convert.inputs import Inputs
from boatyard.convert.rancher.hosted import metadata_of, registered

CLUSTER = (
    "resourceGroup location=resourceLocation dnsPrefix nodeResourceGroup tags linuxAdminUsername "
    "sshPublicKey userAssignedIdentity networkPolicy virtualNetwork virtualNetworkResourceGroup "
    "subnet podCidr serviceCidr dnsServiceIp dockerBridgeCidr outboundType loadBalancerSku "
    "privateCluster privateDnsZone authorizedIpRanges httpApplicationRouting monitoring "
    "logAnalyticsWorkspaceGroup logAnalyticsWorkspaceName"
)
NODES = "mode vmSize osType osDiskSizeGb=osDiskSizeGB osDiskType maxPods vnetSubnetId=vnetSubnetID"
PUBLIC_CLOUD = {
    "baseUrl": "https://management.azure.com",
    "authBaseUrl": "https://login.microsoftonline.com",
}
NO_ROUTES = (
    "routes of your own need a subnet of your own, in Rancher too. Add virtualNetwork and subnet, "
    "or traffic leaves by a public load balancer."
)


def convert(document: Field, inputs: Inputs) -> Draft:
    spec = document["spec"].required()
    name, version = spec["clusterName"], spec["kubernetesVersion"]
    metadata = metadata_of(document, name, inputs)
    elsewhere = [spec[k] for k, url in PUBLIC_CLOUD.items() if not spec[k].heed_if(url, f"{url}/")]
    credential = inputs.credential("azure", spec["azureCredentialSecret"], "azure", *elsewhere)
    group = spec["resourceGroup"]
    if draft := registered(document, metadata, "aks", credential, name, resourceGroup=group):
        spec["resourceLocation"].heed()
        return draft
    config = picked(spec, CLUSTER) | {
        "name": cloud_name(name),
        "networkPlugin": spec["networkPlugin"] or "kubenet",
        "managedIdentity": spec["managedIdentity"] or bool(spec["userAssignedIdentity"]),
    }
    placed = spec["subnet"] or any(each["vnetSubnetID"] for each in spec["nodePools"].items)
    if spec["outboundType"].word == "userdefinedrouting" and not placed:
        spec["outboundType"].lose(NO_ROUTES)
        del config["outboundType"]
    pools = [
        each.anchors(
            _pool(each)
            | {"version": inputs.held_version(each["orchestratorVersion"], version.text)}
        )
        for each in spec["nodePools"].items
    ]
    own = {"provider": "aks", "version": inputs.version(version), "credential": credential}
    return Draft(document, metadata, own | {"config": config, "pools": pools})


def _pool(group: Field) -> Tree:
    least, most = group["minCount"], group["maxCount"]
    count = counted(group["count"], least.number(1))
    if group["enableAutoScaling"].heed().on:
        size = sized(count, counted(least), counted(most.required()))
    else:
        size = {"count": group["count"].becomes(count.value, least, most)}
    return {
        "name": group["name"].required(),
        **size,
        "zones": group["availabilityZones"],
        "labels": group["nodeLabels"],
        "taints": taints(group["nodeTaints"]),
        "upgrade": picked(group, "maxSurge"),
        "config": picked(group, NODES),
    }
