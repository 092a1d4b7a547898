"""Names a Kubernetes object from its key and value in etcd, and digests what people set in it."""

import contextlib
import hashlib
import json

from boatyard.model.returning import StoredObject
from boatyard.transport.protobuf import decode

PROTOBUF = b"k8s\x00"
NOISE = (
    *("events", "leases", "masterleases", "peerserverleases", "ranges", "ipaddresses", "health"),
    *("services/endpoints", "endpointslices", "csinodes", "certificatesigningrequests"),
    "k3s.cattle.io/etcdsnapshotfiles",
)
"""The keys, under /registry/, of what the cluster keeps rewriting by itself."""
DERIVED = frozenset({"Pod", "ReplicaSet", "ControllerRevision", "Job"})
"""With a controller, they follow from it."""
WITH_STATUS = frozenset(
    {"Pod", "Service", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "ResourceQuota"}
    | {"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job"}
    | {"CronJob", "Ingress", "PodDisruptionBudget", "HorizontalPodAutoscaler", "VolumeAttachment"}
    | {"ServiceCIDR", "ResourceClaim", "ValidatingAdmissionPolicy"}
)
SEALED_KINDS = {"secrets": "Secret", "configmaps": "ConfigMap"}
# Field numbers: of the envelope, of any object, of its metadata, and of an owner reference.
TYPE, KIND, CONTENT = 1, 2, 2
METADATA, STATUS = 1, 3
NAME, NAMESPACE, UID, GENERATION, LABELS, ANNOTATIONS, OWNERS = 1, 3, 5, 7, 11, 12, 13
CONTROLLER = 6


def describe(key: bytes, value: bytes) -> StoredObject | None:
    path = key.decode(errors="replace").removeprefix("/registry/")
    if any(f"{path}/".startswith(f"{noise}/") for noise in NOISE):
        return None
    with contextlib.suppress(LookupError, ValueError, TypeError, AttributeError):
        return _from_protobuf(value) if value.startswith(PROTOBUF) else _from_json(value)
    # Encrypted, so only its key says what it is.
    resource, _, name = path.partition("/")
    if "." in resource:
        plural, _, name = name.partition("/")
        resource = f"{plural}.{resource}"
    return _object(SEALED_KINDS.get(resource, resource), "", name, value)


def _from_protobuf(value: bytes) -> StoredObject | None:
    envelope = decode(value.removeprefix(PROTOBUF))
    kind, fields = decode(envelope[TYPE][0])[KIND][0].decode(), decode(envelope[CONTENT][0])
    metadata = decode(fields.pop(METADATA)[0])
    if kind in DERIVED and any(any(decode(owner)[CONTROLLER]) for owner in metadata[OWNERS]):
        return None
    if kind in WITH_STATUS:
        fields.pop(STATUS, None)
    # A newer API server writes an unchanged spec with more fields, and keeps its generation.
    generation = max(metadata[GENERATION], default=0)
    content = generation if generation and kind in WITH_STATUS else sorted(fields.items())
    said = [metadata[LABELS]]
    if kind != "Node":
        said += [metadata[UID], metadata[ANNOTATIONS], [content]]
    namespace, name = (b"".join(metadata[field]).decode() for field in (NAMESPACE, NAME))
    return _object(kind, namespace, name, said)


def _from_json(value: bytes) -> StoredObject:
    fields = json.loads(value)
    kind, metadata = fields["kind"], fields.pop("metadata")
    content = {name: part for name, part in fields.items() if name not in ("status", "apiVersion")}
    said = [content, *map(metadata.get, ("uid", "labels", "annotations"))]
    group = fields["apiVersion"].rpartition("/")[0]
    return _object(
        f"{kind}.{group}" if group and not group.endswith(".k8s.io") else kind,
        metadata.get("namespace", ""),
        metadata["name"],
        json.dumps(said, sort_keys=True),
    )


def _object(kind: str, namespace: str, name: str, content: object) -> StoredObject:
    digest = hashlib.sha256(repr(content).encode()).hexdigest()
    return StoredObject(kind=kind, name=f"{namespace}/{name}" if namespace else name, digest=digest)
