"""What a spec may say about a GKE cluster and its pools."""

import ipaddress
import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from boatyard.plugin import (
    ACCESS,
    ADVANCED,
    ESSENTIAL,
    NAME_TAG,
    OWNER_TAG,
    Choice,
    ClusterConfig,
    Duration,
    Form,
    Invalid,
    PoolConfig,
    Section,
)

REGION = r"[a-z]+(?:-[a-z]+)+[0-9]+"
ZONE = rf"{REGION}-[a-z][a-z0-9]*"
NO_WINDOW = NO_KEY = "none"
SHORTEST_SOAK, LONGEST_SOAK = timedelta(hours=6), timedelta(days=7)
_NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
_PROJECT = r"(?:[a-z0-9.-]+:)?[a-z][-a-z0-9]{4,28}[a-z0-9]"
_KEY = rf"projects/[^/\s]+/locations/[-\w]+/keyRings/[-\w]+/cryptoKeys/[-\w]+|{NO_KEY}"


def is_reserved(label: str) -> bool:
    """Ours or Google's, and so neither shown in a spec nor removed."""
    return label in (OWNER_TAG, NAME_TAG) or label.startswith("goog-")


def _like(pattern: str, what: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise Invalid(f"{text[:80]!r} is not {what}", f"write one like {example}")
        return text

    return AfterValidator(check)


def _cidr(text: str) -> str:
    try:
        network = ipaddress.IPv4Network(text, strict=False)
    except ValueError:
        raise Invalid(f"{text[:80]!r} is not an IPv4 range", "write one like 10.8.0.0/14") from None
    if str(network) != text:
        raise Invalid(f"{text!r} is not a range's first address and size", f"write {network}")
    return text


def _cidr_or_size(text: str) -> str:
    return text if re.fullmatch(r"/([89]|[12][0-9])", text) else _cidr(text)


def _label_text(text: str) -> str:
    # Google allows any script, so long as nothing is in upper case.
    if not re.fullmatch(r"[-\w]{0,63}", text) or text != text.lower():
        raise Invalid(
            f"{text[:80]!r} does not fit a Google Cloud label",
            "use up to 63 lower-case letters, digits, '-' and '_'",
        )
    return text


def _label_key(text: str) -> str:
    if is_reserved(text):
        raise Invalid(f"the label {text[:80]!r} is set by Boatyard or Google", "leave it out")
    if not _label_text(text)[:1].isalpha():
        raise Invalid(f"the label {text!r} does not begin with a letter", "rename it")
    return text


def _soak(length: timedelta) -> timedelta:
    if not SHORTEST_SOAK <= length <= LONGEST_SOAK:
        raise Invalid("GKE keeps a rollback open for 6 hours to 7 days", "write one like 24h")
    return length


def _not_zero(length: timedelta) -> timedelta:
    if not length:
        raise Invalid("GKE reads 0 as its default", "write one like 30m, or leave it out")
    return length


Text = Annotated[str, Field(min_length=1)]
Project = Annotated[
    str,
    _like(_PROJECT, "a project id", "my-project-123"),
    Form(label="Google Cloud project", choices="projects"),
]
Location = Annotated[
    str,
    _like(f"{REGION}|{ZONE}", "a region or zone", "us-east1 or us-east1-b"),
    Form(choices="locations"),
]
ComputeName = Annotated[str, _like(_NAME, "a Compute Engine name", "my-name")]
NetworkName = Annotated[
    str,
    _like(
        rf"(projects/{_PROJECT}/(global/networks|regions/{REGION}/subnetworks)/)?{_NAME}",
        "a name or a path",
        "my-network or projects/my-host/global/networks/my-network",
    ),
]
Cidr = Annotated[str, AfterValidator(_cidr)]
Range = Annotated[str, AfterValidator(_cidr_or_size)]
KmsKey = Annotated[
    str, _like(_KEY, "a Cloud KMS key", "projects/P/locations/L/keyRings/R/cryptoKeys/K")
]
TimeOfDay = Annotated[str, _like(rf"([01]\d|2[0-3]):[0-5]\d|{NO_WINDOW}", "a time", "03:00")]
Scope = Annotated[
    str, _like(r"https://\S+", "a scope's URL", "https://www.googleapis.com/auth/cloud-platform")
]
ResourceLabels = dict[
    Annotated[str, AfterValidator(_label_key)], Annotated[str, AfterValidator(_label_text)]
]


class Channel(Choice):
    RAPID = "rapid"
    REGULAR = "regular"
    STABLE = "stable"
    EXTENDED = "extended"
    NONE = "none"


class Strategy(Choice):
    SURGE = "surge"
    BLUE_GREEN = "blue-green"
    SHORT_LIVED = "short-lived"


class Addons(Section):
    http_load_balancing: bool | None = None
    """The controller that makes load balancers for Ingresses."""
    horizontal_pod_autoscaling: bool | None = None
    """The metrics that HorizontalPodAutoscalers need."""
    network_policy: bool | None = None
    """The control plane's part of Calico. Setting the cluster's `networkPolicy` turns it on."""


class Network(Section):
    name: NetworkName | None = None
    """The VPC network, or its path if it is another project's. By default, `default`."""
    subnetwork: NetworkName | None = None
    """The nodes' subnetwork. With `createSubnetwork`, the name to give it."""
    create_subnetwork: bool | None = None
    """Have GKE make the subnetwork, and delete it with the cluster."""
    ip_aliases: bool | None = None
    """VPC-native addresses, which is the default, rather than routes."""
    node_cidr: Range | None = None
    """The range of a subnetwork that GKE makes. Any range may be a size alone, like /20."""
    pod_cidr: Range | None = None
    """A new range for pods."""
    pod_range_name: ComputeName | None = None
    """A secondary range of the subnetwork to use for pods instead."""
    service_cidr: Range | None = None
    """A new range for Services."""
    service_range_name: ComputeName | None = None
    """A secondary range of the subnetwork to use for Services instead."""
    control_plane_cidr: Cidr | None = None
    """A /28 for the control plane's private addresses."""


class AllowedRange(Section):
    cidr: Cidr
    """Where requests may come from."""
    name: Text | None = None
    """Shown in Google's console."""


class AuthorizedNetworks(Section):
    enabled: bool = True
    """Refuse requests to the Kubernetes API from anywhere else."""
    ranges: list[AllowedRange] = Field(default_factory=list)
    """They must include the addresses of Boatyard's API server and workers."""


class GkeConfig(ClusterConfig):
    project: Project
    """The id of the Google Cloud project. Cannot change later."""
    location: Location
    """A region, for a control plane in three zones, or one zone. Cannot change later."""
    description: Text | None = None
    """Shown in Google's console. Cannot change later."""
    labels: Annotated[ResourceLabels | None, Form(label="Google Cloud labels")] = None
    """Google Cloud labels, which its machines and disks inherit."""
    zones: Annotated[list[str] | None, Form(choices="zones")] = None
    """For pools that name none. By default, the cluster's zone, or three of its region. A change
    moves every pool, so it is refused if one names others."""
    release_channel: Annotated[Channel | None, ESSENTIAL] = None
    """How soon GKE offers versions, and upgrades to them by itself."""
    autopilot: Annotated[bool | None, ESSENTIAL] = None
    """GKE supplies the nodes. It needs a region, and a spec with no pools. Cannot change later."""
    alpha: bool | None = None
    """Turn on Kubernetes' alpha APIs. GKE never upgrades the cluster, and deletes it in 30 days.
    Cannot change later."""
    logging: bool | None = None
    """Send logs to Cloud Logging."""
    monitoring: bool | None = None
    """Send metrics to Cloud Monitoring."""
    maintenance_window: TimeOfDay | None = None
    """When GKE's daily window opens, in UTC, such as "03:00"; or `none`. Exclusions are kept."""
    rollback_window: Annotated[Duration, AfterValidator(_soak)] | None = None
    """From 6h to 7d: how long the control plane can go back after a minor upgrade, until a pool
    follows it."""
    boot_disk_kms_key: KmsKey | None = None
    """A Cloud KMS key for the boot disks of new pools that name none, or of Autopilot's nodes, for
    which it is fixed."""
    secrets_kms_key: Annotated[KmsKey | None, ACCESS] = None
    """The path of a Cloud KMS key that encrypts Secrets in etcd, or `none`."""
    workload_identity: Annotated[bool | None, Form(section="access", essential=True)] = None
    """Let Kubernetes service accounts act as IAM principals."""
    addons: Annotated[Addons, Form(section="advanced", label="Managed add-ons")] = Addons()
    """GKE's own, which have no versions."""
    network_policy: Annotated[bool | None, ADVANCED] = None
    """Enforce NetworkPolicies with Calico. Changing it replaces every node."""
    network: Annotated[Network, ADVANCED] = Network()
    """Where its addresses come from. Cannot change later."""
    private_nodes: Annotated[bool | None, Form(section="access", essential=True)] = None
    """Give nodes no public address. Cannot change later."""
    private_endpoint: Annotated[bool | None, Form(section="access", essential=True)] = None
    """Give the Kubernetes API no public address. A new cluster needs `privateNodes` for that."""
    authorized_networks: Annotated[
        AuthorizedNetworks | None, Form(section="access", essential=True)
    ] = None
    """Who may reach the Kubernetes API."""

    @property
    def is_zonal(self) -> bool:
        return bool(re.fullmatch(ZONE, self.location))

    @property
    def region(self) -> str:
        return self.location.rpartition("-")[0] if self.is_zonal else self.location


class GkePoolConfig(PoolConfig):
    machine_type: Annotated[ComputeName | None, Form(essential=True, choices="machineTypes")] = None
    """By default, e2-medium."""
    image_type: Annotated[Text, AfterValidator(str.upper)] | None = None
    """Such as COS_CONTAINERD, the default, or UBUNTU_CONTAINERD."""
    disk_size_gb: Annotated[int, Field(ge=10, le=65536)] | None = None
    """Of the boot disk. By default, 100."""
    disk_type: Annotated[
        ComputeName | None, Form(choices=("pd-balanced", "pd-ssd", "pd-standard"))
    ] = None
    """Such as pd-balanced, pd-ssd or pd-standard."""
    local_ssd_count: Annotated[int, Field(ge=0, le=32)] | None = None
    """Local SSDs on each node. Cannot change later."""
    boot_disk_kms_key: KmsKey | None = None
    """Encrypts the boot disks. By default, the cluster's key. Cannot change later."""
    spot: Annotated[bool | None, ESSENTIAL] = None
    """Use Spot VMs, which Google may take back at any time. Cannot change later."""
    preemptible: bool | None = None
    """Use the older kind of Spot VM, which lasts a day at most. Cannot change later."""
    network_tags: list[ComputeName] | None = None
    """For firewall rules to aim at."""
    oauth_scopes: Annotated[list[Scope], Field(min_length=1)] | None = None
    """By default, those that gcloud gives, or cloud-platform with a `serviceAccount`. Cannot change
    later."""
    service_account: (
        Annotated[str, _like(r"default|\S+@\S+", "an account", "NAME@P.iam.gserviceaccount.com")]
        | None
    ) = None
    """What the nodes run as. By default, Compute Engine's own account. Cannot change later."""
    max_pods: Annotated[int, Field(ge=8, le=512)] | None = None
    """On each node, which reserves twice as many addresses. By default, 110. Cannot change
    later."""
    auto_repair: bool | None = None
    """Let GKE replace unhealthy nodes."""
    auto_upgrade: bool | None = None
    """Let GKE upgrade the pool by itself."""
    workload_identity: bool | None = None
    """Give pods their own identity rather than the node's. A new pool follows the cluster."""
    upgrade_strategy: Strategy | None = None
    """How GKE replaces the nodes. The pool's `upgrade` applies to `surge`, the default."""
    pdb_timeout: Annotated[Duration, AfterValidator(_not_zero)] | None = None
    """How long GKE waits for a disruption budget before it evicts by force. By default, 1h."""
