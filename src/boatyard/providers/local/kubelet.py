"""What a simulated kubelet says about its node."""

import platform
from datetime import UTC, datetime

from boatyard.processes.listening import LOOPBACK
from boatyard.providers.local.layout import Kubelet, LocalMachine
from boatyard.transport.kube.client import Object

STARTS = "sim.boatyard/kubelet-starts"
CAPACITY = {"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"}
ARCHITECTURE = "amd64" if platform.machine() == "x86_64" else "arm64"
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def registration(machine: LocalMachine, kubelet: Kubelet) -> Object:
    labels = {
        "kubernetes.io/hostname": machine.name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": ARCHITECTURE,
    }
    return {
        "metadata": {"name": machine.name, "labels": labels | kubelet.labels},
        "spec": {
            "providerID": f"boatyard-local://{machine.id}",
            "taints": [taint.model_dump(mode="json") for taint in kubelet.taints],
        },
    }


def report(machine: LocalMachine, kubelet: Kubelet) -> Object:
    times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp(), "message": None}
    conditions = [
        {"type": "Ready", "status": "True", "reason": "KubeletReady", **times},
        *({"type": kind, "status": "False", "reason": f"No{kind}", **times} for kind in PRESSURES),
    ]
    return {
        "metadata": {"annotations": {STARTS: str(kubelet.starts)}},
        "status": {
            "capacity": CAPACITY,
            "allocatable": CAPACITY,
            "conditions": conditions,
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "nodeInfo": {
                "kubeletVersion": f"v{kubelet.version}",
                "machineID": machine.id,
                "bootID": f"{machine.id}-{machine.boots}",
                "operatingSystem": "linux",
                "architecture": ARCHITECTURE,
                "osImage": "Boatyard simulated node",
                "containerRuntimeVersion": "simulated://1",
            },
        },
    }


def has_reported(node: Object | None, machine: LocalMachine) -> bool:
    """Whether the node is Ready on the word of the kubelet that runs now, not an earlier one."""
    if node is None or machine.kubelet is None:
        return False
    conditions = node.get("status", {}).get("conditions", ())
    return node["metadata"].get("annotations", {}).get(STARTS) == str(
        machine.kubelet.starts
    ) and any(
        condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions
    )


def lease(node: Object, seconds: int) -> Object:
    name, uid = node["metadata"]["name"], node["metadata"]["uid"]
    return {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {
            "name": name,
            "ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid}],
        },
        "spec": {
            "holderIdentity": name,
            "leaseDurationSeconds": seconds,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        },
    }
