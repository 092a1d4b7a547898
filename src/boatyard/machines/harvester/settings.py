"""What a pool of Harvester machines can set."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from boatyard.machines.vm.settings import VmSettings
from boatyard.spec.bootstrap import Format
from boatyard.spec.labels import LabelKey, Labels, LabelValue
from boatyard.spec.marks import ESSENTIAL, LONG
from boatyard.spec.problems import Invalid, quoted
from boatyard.spec.values import Choice, Name, Section

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
OBJECT_NAME = rf"{_LABEL}(\.{_LABEL})*"
LEAST_GUEST_MB = 512


def _like(pattern: str, what: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text.strip(), re.ASCII):
            raise Invalid(f"{quoted(text)} is not {what}", f"write one like {example}")
        return text.strip()

    return AfterValidator(check)


def _network_data(text: str) -> str:
    try:
        tree = YAML(typ="safe", pure=True).load(text)
        version = str(tree.get("network", tree)["version"])
    except (YAMLError, ValueError, RecursionError, AttributeError, KeyError, TypeError):
        version = ""
    if version not in ("1", "2"):
        raise Invalid(
            "this is not a cloud-init network configuration", "give YAML with version: 1 or 2"
        )
    return text


def _by_name(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Image = Annotated[str, _like(rf"({_LABEL}/)?\w[-\w.]*", "an image", "default/ubuntu-24.04")]
NetworkName = Annotated[str, _like(rf"({_LABEL}/)?{OBJECT_NAME}", "a network", "default/vlan10")]
StorageClass = Annotated[str, _like(OBJECT_NAME, "a storage class", "harvester-longhorn")]
TagName = Annotated[LabelKey, _like(r"[^/]+", "a tag's name", "team, with no prefix")]


class Bus(Choice):
    VIRTIO = "virtio"
    SCSI = "scsi"
    SATA = "sata"


class NicModel(Choice):
    VIRTIO = "virtio"
    E1000 = "e1000"
    E1000E = "e1000e"
    RTL8139 = "rtl8139"


class Spread(Choice):
    PREFERRED = "preferred"
    REQUIRED = "required"


class Disk(Section):
    size_gb: int = Field(ge=1, le=65536)
    """In GiB."""
    storage_class: StorageClass | None = None
    """For an empty disk. By default, Harvester's default class."""
    image: Image | None = None
    """One to fill the disk from, in place of a `storageClass`."""
    bus: Bus = Bus.VIRTIO
    """How the guest sees the disk."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.image and self.storage_class:
            raise Invalid("an image has its own storage class", "remove one of the two")
        return self


class Network(Section):
    name: NetworkName
    """A VM network, as NAME or NAMESPACE/NAME."""
    model: NicModel = NicModel.VIRTIO
    """The adapter that the guest sees."""


NetworkOrItsName = Annotated[
    Network, BeforeValidator(_by_name, json_schema_input_type=Network | str)
]


class HarvesterSettings(VmSettings):
    place_fields = ("namespace",)

    namespace: Name = "default"
    """In Harvester, where the machines are made."""
    cpus: Annotated[int, ESSENTIAL] = Field(2, ge=1, le=512)
    """The limit of each machine, from which Harvester works out its request."""
    cpu_model: Annotated[str, _like(r"\w[-\w.]*", "a CPU model", "host-passthrough")] | None = None
    """What the guest sees, such as host-passthrough."""
    cpu_pinning: bool = False
    """Needs hosts with the CPU manager enabled."""
    memory_gb: Annotated[int, ESSENTIAL] = Field(4, ge=1, le=16384)
    """The limit of each machine in GiB, from which Harvester works out its request."""
    reserved_memory_mb: int | None = Field(None, ge=1)
    """The part of `memoryGb` that is kept from the guest, for the hypervisor."""
    image: Image
    """Its name or display name, after NAMESPACE/ if it is in another."""
    disk_size_gb: int = Field(40, ge=1, le=65536)
    """Of the system disk, in GiB."""
    disk_bus: Bus = Bus.VIRTIO
    """How the guest sees the system disk."""
    extra_disks: list[Disk] = Field(default_factory=list)
    """Made and removed with the machine. Boatyard formats none."""
    networks: list[NetworkOrItsName] = Field(min_length=1)
    """VM networks, each by its name alone or with a `model`. The first gives the node its
    address."""
    network_data: Annotated[Annotated[str, AfterValidator(_network_data)] | None, LONG] = None
    """Cloud-init's network configuration, the same for every machine."""
    efi: bool = False
    """Boot with UEFI firmware, in place of a BIOS."""
    secure_boot: bool = False
    """Boot only signed code. It needs `efi`."""
    tpm: bool = False
    """Give each machine an emulated TPM."""
    vgpus: list[LabelKey] = Field(default_factory=list)
    """Resource names, such as nvidia.com/NVIDIA_A2-4Q."""
    host_selector: Labels = Field(default_factory=dict)
    """Labels of the hosts that may run the machines."""
    spread: Spread = Spread.PREFERRED
    """Whether each machine of the pool should, or must, have a host of its own. If it must, a
    replacement needs a spare host."""
    install_guest_agent: bool = True
    """Install qemu-guest-agent at first boot, from which Harvester learns addresses. Turn this off
    if the image has it."""
    tags: dict[TagName, LabelValue] = Field(default_factory=dict)
    """Shown in Harvester's console."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.secure_boot and not self.efi:
            raise Invalid("secureBoot needs EFI", "set efi: true")
        if self.guest_memory_mb < LEAST_GUEST_MB:
            raise Invalid(
                f"reservedMemoryMb leaves the guest less than {LEAST_GUEST_MB} MiB",
                "lower it, or raise memoryGb",
            )
        if self.network_data and self.bootstrap.format is Format.IGNITION:
            raise Invalid("Ignition does not read networkData", "put it in the bootstrap data")
        return self

    @property
    def guest_memory_mb(self) -> int:
        return self.memory_gb * 1024 - (self.reserved_memory_mb or 0)

    @property
    def disks(self) -> list[Disk]:
        return [
            Disk(size_gb=self.disk_size_gb, image=self.image, bus=self.disk_bus),
            *self.extra_disks,
        ]

    def located(self, reference: str) -> tuple[str, str]:
        """The namespace and the name of an image or a network."""
        namespace, _, name = reference.rpartition("/")
        return namespace or self.namespace, name
