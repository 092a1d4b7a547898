"""A ClusterConfig as an `eks` cluster."""

from boatyard.convert.common import Draft, Tree, cloud_name, slug
from boatyard.convert.eksctl import identity
from boatyard.convert.eksctl.automatic import auto_mode, has_only_its_nodes
from boatyard.convert.eksctl.groups import pools
from boatyard.convert.eksctl.network import Network
from boatyard.convert.fields import Field, picked
from boatyard.convert.inputs import Inputs

DEFAULT_VERSION = "1.34"
EBS_CSI, METRICS_SERVER = "aws-ebs-csi-driver", "metrics-server"
CORE_ADDONS = ("vpc-cni", "kube-proxy", "coredns")
LOG_TYPES = ("api", "audit", "authenticator", "controllerManager", "scheduler")


def convert(document: Field, inputs: Inputs) -> Draft:
    spec = cluster_spec(document, inputs, brings_ebs=False)
    spec["credential"] = inputs.credential("aws", document.absent(), "aws")
    addons = spec["config"]["addons"]
    if (bare := document["addonsConfig.disableDefaultAddons"]).heed().on:
        addons |= {name: {"enabled": False} for name in CORE_ADDONS if name not in addons}
    elif identity.partition(document["metadata.region"].text) == "aws":
        addons.setdefault(METRICS_SERVER, bare.becomes({}))
    metadata = {"name": document["metadata.name"].through(slug), "project": inputs.options.project}
    return Draft(document, metadata, spec)


def cluster_spec(given: Field, inputs: Inputs, *, brings_ebs: bool) -> Tree:
    """All but the credential."""
    _refuse_what_is_lacking(given)
    metadata, network = given["metadata"], Network(given)
    version = metadata["version"]
    if version.word in ("", "auto", "default", "latest") and not inputs.options.version:
        version.heed().warn(f"no version is named, so it is {DEFAULT_VERSION}, as in eksctl.")
        version = version.holding(DEFAULT_VERSION)
    logging = given["cloudWatch.clusterLogging"]
    types = logging["enableTypes"]
    is_all = not {"*", "all"}.isdisjoint(each.word for each in types.items)
    config = {
        "name": cloud_name(metadata["name"].required()),
        "region": metadata["region"].required(),
        "tags": metadata["tags"],
        **network.config(),
        "iam": identity.iam(given),
        "access": identity.access(given["accessConfig"]),
        "kmsKey": given["secretsEncryption.keyARN"],
        "logging": {
            "types": types.becomes(list(LOG_TYPES)) if is_all else types,
            "retentionDays": logging["logRetentionInDays"],
        },
        "addons": _addons(given, brings_ebs),
        "fargateProfiles": {
            each["name"].required().text: each["name"].becomes(_fargate(each, given))
            for each in given["fargateProfiles"].items
        },
        "autoMode": auto_mode(given),
        "upgrades": {"supportType": given["upgradePolicy.supportType"]},
    }
    return {
        "provider": "eks",
        "version": inputs.version(version),
        "config": config,
        "pools": pools(given, network, version.text, inputs),
        "deletionProtection": given["deletionProtection"] or given["deleteProtection.enabled"],
    }


def _refuse_what_is_lacking(given: Field) -> None:
    if outpost := given["outpost.controlPlaneOutpostARN"]:
        raise outpost.lacking("EKS on Outposts", "Keep this cluster in eksctl.")


def _addons(given: Field, brings_ebs: bool) -> Tree:
    addons = identity.addons(given)
    if has_only_its_nodes(given):
        addons |= {name: {"enabled": False} for name in CORE_ADDONS if name not in addons}
    if not (brings_ebs or EBS_CSI in addons):
        return addons | {EBS_CSI: {"enabled": False}}
    own = addons.setdefault(EBS_CSI, given.anchors({})).value
    if not (given["iam.withOIDC"].on or own.get("podIdentity")):
        given["iam.withOIDC"].warn("it is off, so the EBS driver gets its role by Pod Identity.")
        own["podIdentity"] = True
        addons.setdefault("eks-pod-identity-agent", given.absent().becomes({}))
    return addons


def _fargate(profile: Field, given: Field) -> Tree:
    return {
        "selectors": [picked(each, "namespace labels") for each in profile["selectors"].items],
        "subnets": profile["subnets"],
        "podExecutionRole": profile["podExecutionRoleARN"]
        or given["iam.fargatePodExecutionRoleARN"],
    }
