"""Node groups as pools."""

import json
import re
from collections.abc import Iterator
from typing import Any

from boatyard.convert.common import (
    LONGEST_POOL_NAME,
    Tree,
    cloud_name,
    counted,
    sized,
    slug,
    taints,
)
from boatyard.convert.eksctl.identity import policy_arns
from boatyard.convert.eksctl.network import Network
from boatyard.convert.fields import Field, picked
from boatyard.convert.inputs import Inputs
from boatyard.convert.notes import Kind

USUAL_COUNT = 2
USUAL_IOPS = {"io1": 100, "io2": 100}
ARM, GPU = re.compile(r"a1\.|[a-z]+\d+g[a-z]*\."), re.compile(r"[gp]\d")
IN_THE_TEMPLATE = (
    "volumeSize volumeType volumeIops=volumeIOPS volumeThroughput volumeKmsKey=volumeKmsKeyID "
    "disableImdsV1=disableIMDSv1 maxPodsPerNode preBootstrapCommands overrideBootstrapCommand "
    "securityGroups=securityGroups.attachIDs"
)


def pools(given: Field, network: Network, version: str, inputs: Inputs) -> list[Any]:
    return [
        group.anchors(
            _pool(group, network, is_managed=key == "managedNodeGroups")
            | {"version": inputs.held_version(group["version"], version)}
        )
        for key in ("nodeGroups", "managedNodeGroups")
        for group in given[key].items
    ]


def _pool(group: Field, network: Network, *, is_managed: bool) -> Tree:
    name, desired = group["name"].required(), group["desiredCapacity"]
    usual = min(USUAL_COUNT, group["maxSize"].number(USUAL_COUNT))
    least = counted(group["minSize"], desired.number(usual))
    count = counted(desired, least.value)
    update = group["updateConfig"]
    share = update["maxUnavailablePercentage"].through(lambda text: f"{text}%")
    return {
        "name": name.becomes(slug(name.text, LONGEST_POOL_NAME)),
        **sized(count, least, counted(group["maxSize"], count.value)),
        "zones": network.zones_of(group),
        "labels": group["labels"],
        "taints": taints(group["taints"]),
        "upgrade": {"maxUnavailable": update["maxUnavailable"] or share},
        "config": _config(group, network, is_managed),
    }


def _config(group: Field, network: Network, is_managed: bool) -> Tree:
    mix, iam, template = group["instancesDistribution"], group["iam"], group["launchTemplate"]
    group["instanceType"].heed_if("mixed")
    types = (group["instanceTypes"] or mix["instanceTypes"] or group["instanceType"]).items
    image, is_managed = _image(group, types[0].text if types else "", is_managed)
    region = network.given["metadata.region"].text
    config = picked(group, "spot tags nodeRepair=nodeRepairConfig.enabled") | {
        "name": cloud_name(group["name"], LONGEST_POOL_NAME),
        "selfManaged": None if is_managed else True,
        "instanceTypes": types,
        **image,
        "launchTemplate": picked(template, "id version"),
        "privateNetworking": group["privateNetworking"] or False,
        "subnets": network.subnets_of(group),
        "nodeRole": iam["instanceRoleARN"],
        "attachPolicyArns": policy_arns(iam["attachPolicyARNs"], iam["withAddonPolicies"], region),
        "targetGroupArns": group["targetGroupARNs"],
    }
    # AWS runs everything on demand unless the share says otherwise.
    if mix["onDemandPercentageAboveBaseCapacity"].number(100) < 100:
        names = "onDemandBaseCapacity onDemandPercentageAboveBaseCapacity maxPrice"
        strategy = {"spotAllocationStrategy": mix["spotAllocationStrategy"] or "lowest-price"}
        config |= {"spot": True, "instancesDistribution": picked(mix, names) | strategy}
    else:
        mix["onDemandPercentageAboveBaseCapacity"].heed()
    return config if template else _template(group, network) | config


def _template(group: Field, network: Network) -> Tree:
    kubelet, ssh = group["kubeletExtraConfig"], group["ssh"]
    for key in ("withShared", "withLocal"):
        group["securityGroups"][key].heed_if(True)
    config: Tree = picked(group, IN_THE_TEMPLATE) | {
        "volumeIops": group["volumeIOPS"] or USUAL_IOPS.get(group["volumeType"].word),
        "volumeEncrypted": group["volumeEncrypted"] or bool(group["volumeKmsKeyID"]),
        "kubeletExtraConfig": kubelet.becomes(json.dumps(kubelet.data())) if kubelet else None,
        "instanceTags": dict(group["tags"].entries),
    }
    config["instanceTags"] |= {"Name": group["instanceName"]} if group["instanceName"] else {}
    if ssh["allow"].off:
        ssh["allow"].heed()
        ssh["publicKeyName"].heed()
    elif ssh["publicKeyName"]:
        config["sshKey"] = ssh["publicKeyName"]
        reach = network.range if group["privateNetworking"].on else "0.0.0.0/0"
        if reach and not ssh["sourceSecurityGroupIds"]:
            config["sshSources"] = ssh["allow"].becomes([reach])
    else:
        ssh.lose("Boatyard uploads no key. Import it into EC2, and name it in publicKeyName.")
    return config


def _image(group: Field, instance_type: str, is_managed: bool) -> tuple[Tree, bool]:
    """Also whether the pool is managed, which it must be for some families."""
    family, ami = group["amiFamily"], group["ami"]
    is_usual = not family or family.heed_if("AmazonLinux2023")
    if ami and not ami.heed_if("auto", "auto-ssm", "ssm", "static"):
        if group["overrideBootstrapCommand"]:
            family.heed()
        elif not is_usual:
            family.lose("an image of your own must run nodeadm, or have overrideBootstrapCommand.")
        return {"ami": ami}, is_managed
    if is_usual:
        return {}, is_managed
    ami_type = _ami_type(family.word, instance_type)
    if not ami_type or (ami_type.startswith("AL2_") and not is_managed):
        family.lose("the pool runs Amazon Linux 2023, unless you give it an `ami`.")
        return {}, is_managed
    if not is_managed:
        message = "it becomes a managed node group: a self-managed pool runs only Amazon Linux."
        group.note(Kind.LOST, message)
    image = {"amiType": family.becomes(ami_type)}
    is_bottlerocket = ami_type.startswith("BOTTLEROCKET")
    return image | (_bottlerocket(group) if is_bottlerocket else {}), True


def _ami_type(family: str, instance_type: str) -> str | None:
    is_arm, has_gpu = ARM.match(instance_type), GPU.match(instance_type)
    processor = "ARM_64" if is_arm else "x86_64"
    if family == "amazonlinux2":
        return f"AL2_{processor}{'_GPU' if has_gpu and not is_arm else ''}"
    if family == "bottlerocket":
        return f"BOTTLEROCKET_{processor}{'_NVIDIA' if has_gpu else ''}"
    windows = re.fullmatch(r"windowsserver(\d{4})(full|core)container", family)
    return f"WINDOWS_{windows[2].upper()}_{windows[1]}_x86_64" if windows else None


def _bottlerocket(group: Field) -> Tree:
    settings, admin = group["bottlerocket.settings"], group["bottlerocket.enableAdminContainer"]
    lines = list(_toml(("settings",), settings.data())) if settings.entries else []
    # eksctl turns the admin container on for SSH, which runs in it.
    if (admin or group["ssh.allow"]).on:
        lines.append("settings.host-containers.admin.enabled = true\n")
    admin.heed_if(False)
    return {"userData": settings.becomes("".join(lines), admin)} if lines else {}


def _toml(keys: tuple[str, ...], value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _toml((*keys, key), each)
    elif value is not None:
        yield f"{'.'.join(map(_key, keys))} = {_inline(value)}\n"


def _key(text: str) -> str:
    return text if re.fullmatch(r"[\w-]+", text, re.ASCII) else _inline(text)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(k)} = {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return json.dumps("" if value is None else value, ensure_ascii=False)
