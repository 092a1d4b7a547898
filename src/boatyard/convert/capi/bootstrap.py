"""An RKE2Config as a pool's own settings."""

import base64
import re
import zlib
from typing import Any

from boatyard.convert import nodes
from boatyard.convert.common import Tree, pairs, taints
from boatyard.convert.fields import Field, picked
from boatyard.convert.inputs import follow
from boatyard.convert.secrecy import holds_secret
from boatyard.spec.files import MOST_BYTES

OPTIONS = (
    "container-runtime-endpoint=containerRuntimeEndpoint snapshotter "
    "pod-security-admission-config-file=podSecurityAdmissionConfigFile "
    "protect-kernel-defaults=protectKernelDefaults system-default-registry=systemDefaultRegistry "
    "selinux=enableContainerdSElinux kubelet-path=kubeletPath runtime-image=runtimeImage "
    "lb-server-port=loadBalancerPort kube-proxy-image=kubeProxy.overrideImage"
)
FOR_ALL_NODES = (
    "privateRegistriesConfig",
    *(f"agentConfig.{key}" for key in ("dataDir", "cisProfile", "ntp", "airGapped")),
    "agentConfig.airGappedChecksum",
)
JINJA = re.compile(r"\{\{[\s-]*(ds|v1|local_hostname|instance_id)\b")


def node_config(given: Field, control: Field, pool: str, owner: nodes.Owner) -> Tree:
    agent = given["agentConfig"]
    given["gzipUserData"].heed()
    agent["format"].heed_if("cloud-config")
    for key in FOR_ALL_NODES if given is not control else ():
        if given[key].data() == control[key].data():
            given[key].heed()
        else:
            given[key].lose(
                "the whole cluster has one value of this, which is the control plane's."
            )
    options = picked(agent, OPTIONS)
    if extra := agent["kubeProxy.extraEnv"]:
        values = [each.becomes(f"{name}={each.text}") for name, each in extra.entries.items()]
        options["kube-proxy-extra-env"] = values
    return {
        "options": options,
        "kubelet": arguments(agent["kubelet"]),
        "kubeProxy": arguments(agent["kubeProxy"]),
        "files": [_file(each, pool, owner) for each in given["files"].items],
        "preInstall": _rendered(given["preRKE2Commands"]).items,
        "postInstall": _rendered(given["postRKE2Commands"]).items,
    }


def _rendered(given: Field) -> Field:
    """Without the items that cloud-init would have filled in."""
    kept = []
    for each in given.items:
        if JINJA.search(each.text):
            each.lose("cloud-init fills in its {{ }}, and Boatyard does not.")
        else:
            kept.append(each)
    return given.holding(kept)


def arguments(component: Field) -> Tree:
    return {"extraArgs": nodes.flags(_rendered(component["extraArgs"]))}


def labels(agent: Field) -> Tree:
    return pairs(_rendered(agent["nodeLabels"]))


def node_taints(agent: Field) -> list[Any]:
    return taints(agent["nodeTaints"])


def first_boot(agent: Field) -> Tree:
    """For a virtual machine."""
    extra, is_ignition = agent["additionalUserData.config"], agent["format"].word == "ignition"
    agent["additionalUserData.strict"].heed_if(False)
    has_header = is_ignition or extra.text.startswith("#")
    return {
        "format": agent["format"] if is_ignition else None,
        "extra": extra
        if has_header or not extra
        else extra.becomes(f"#cloud-config\n{extra.value}"),
    }


def _file(given: Field, pool: str, owner: nodes.Owner) -> Tree | None:
    path, inputs = given["path"].required(), owner.inputs
    file = {"path": path, "owner": given["owner"], "mode": given["permissions"].through(str)}
    text, is_secret = given["content"], False
    for kind in ("secret", "configMap"):
        if not (reference := given["contentFrom"][kind]):
            continue
        name, key = reference["name"].required().text, reference["key"].heed().text
        follow(reference)
        if not (holder := inputs.find(kind, name, given.absent())):
            return file | {
                "credential": inputs.credential("secret", given.absent(), f"{name}-{key}")
            }
        holder["type"].heed()
        text, is_secret = holder["data"].key(key) or holder["stringData"].key(key), kind == "secret"
    content = _unpacked(text, given["encoding"]) if not is_secret else ""
    if content is None or JINJA.search(content):
        given.lose("Boatyard writes only text, and fills in no {{ }} of cloud-init's.")
        return None
    if is_secret or holds_secret(text.holding(content), "content"):
        return file | owner.secret(text, f"{pool}-{path.text.rpartition('/')[2]}")
    return file | {"content": text if text.expression else text.becomes(content)}


def _unpacked(text: Field, encoding: Field) -> str | None:
    if not encoding.heed():
        return text.text and str(text.value)
    try:
        data = base64.b64decode(text.text)
        if "gzip" in encoding.word:
            inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
            data = inflater.decompress(data, MOST_BYTES)
            return data.decode() if inflater.eof else None
        return data.decode()
    except (ValueError, zlib.error):
        return None
