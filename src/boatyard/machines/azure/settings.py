"""What a pool of Azure machines can set."""

from ipaddress import IPv4Network, collapse_addresses
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from boatyard.machines.vm.firewall import FirewallSettings
from boatyard.machines.vm.site import MACHINE_TAG, POOL_TAG
from boatyard.providers.aks.values import (
    IN_A_GROUP,
    Cidr,
    GroupName,
    IdentityId,
    Location,
    NetworkName,
    Tags,
    VmSize,
    like,
)
from boatyard.spec.problems import Invalid
from boatyard.spec.values import Choice, Section

MOST_TAGS = 46
_NAME = r"\w[-\w.]*"
_IMAGE_ID = rf"images/{_NAME}|galleries/{_NAME}/images/{_NAME}(/versions/\d+\.\d+\.\d+)?"


def _machine_tags(tags: dict[str, str]) -> dict[str, str]:
    if ours := [key for key in tags if key.lower() in (MACHINE_TAG, POOL_TAG)]:
        raise Invalid(f"the tag {ours[0]} is Boatyard's own", "remove it")
    if len(tags) > MOST_TAGS:
        raise Invalid(f"{len(tags)} tags leave no room for Boatyard's", f"keep at most {MOST_TAGS}")
    return tags


PartName = Annotated[
    str, like(r"[a-z0-9]([-\w.]{0,78}\w)?", "a valid name", "give a name, not an id")
]
Image = Annotated[
    str,
    like(
        rf"{_NAME}(:{_NAME}){{3}}|{IN_A_GROUP}/Microsoft\.Compute/({_IMAGE_ID})",
        "an image",
        "write publisher:offer:sku:version, or the resource id of a managed or gallery image",
    ),
]
BackendPoolId = Annotated[
    str,
    like(
        rf"{IN_A_GROUP}/Microsoft\.Network/loadBalancers/{_NAME}/backendAddressPools/{_NAME}",
        "the resource id of a backend pool",
        "copy the id from `az network lb address-pool show`",
    ),
]


class StorageType(Choice):
    STANDARD = "Standard_LRS"
    STANDARD_SSD = "StandardSSD_LRS"
    STANDARD_SSD_ZONAL = "StandardSSD_ZRS"
    PREMIUM = "Premium_LRS"
    PREMIUM_ZONAL = "Premium_ZRS"


class Plan(Section):
    """The purchase plan of a Marketplace image."""

    publisher: str
    """Who offers the image, as its `plan` in `az vm image show` has it."""
    product: str
    """The offer, from the same place."""
    name: str
    """The plan within that offer."""


class AzureSettings(FirewallSettings):
    place_fields = ("resource_group",)

    resource_group: GroupName
    """Made if it is missing, and then removed with the cluster if it is empty."""
    location: Location
    """A region, such as westeurope."""
    size: VmSize = "Standard_D2s_v5"
    """Sets the CPUs and the memory."""
    image: Image = "Canonical:ubuntu-24_04-lts:server:latest"
    """publisher:offer:sku:version, or the resource id of a managed or gallery image."""
    plan: Plan | None = None
    """For a Marketplace image that has a purchase plan. Accept its terms first."""
    disk_size_gb: int = Field(64, ge=4, le=4095)
    """The size of the managed system disk."""
    storage_type: StorageType = StorageType.STANDARD_SSD
    """The kind of managed disk that the system is on."""
    vnet: NetworkName | None = None
    """An existing virtual network. Without one the cluster gets its own."""
    subnet: NetworkName | None = None
    """An existing subnet of `vnet`."""
    vnet_resource_group: GroupName | None = None
    """Where `vnet` and `nsg` are, if not in `resourceGroup`."""
    subnet_prefix: Cidr = "10.224.0.0/16"
    """The addresses of the cluster's own network."""
    nsg: PartName | None = None
    """An existing network security group, which is never changed. Without one each machine gets its
    own."""
    public_address: bool = True
    """Give each machine a static public address, of the Standard SKU."""
    accelerated_networking: bool = False
    """Give each interface SR-IOV, which the size must support."""
    backend_pools: list[BackendPoolId] = Field(default_factory=list)
    """The resource ids of your load balancers' pools. A machine is a member for as long as it
    exists."""
    availability_set: PartName | None = None
    """In `resourceGroup`, and made if it is missing. Not with zones."""
    fault_domain_count: int = Field(2, ge=1, le=3)
    """Of an availability set that Boatyard makes."""
    update_domain_count: int = Field(5, ge=1, le=20)
    """Of an availability set that Boatyard makes."""
    identity_id: IdentityId | None = None
    """A user-assigned managed identity, as Azure's cloud provider and disk driver need."""
    tags: Annotated[Tags, AfterValidator(_machine_tags)] = Field(default_factory=dict)
    """Up to 46, for all that the driver makes."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        def changed(*names: str) -> bool:
            return any(getattr(self, n) != type(self).model_fields[n].default for n in names)

        if bool(self.vnet) != bool(self.subnet):
            raise Invalid("vnet and subnet go together", "give both, or neither for a new network")
        if self.vnet and changed("subnet_prefix"):
            raise Invalid("an existing subnet has its own prefix", "remove subnetPrefix or vnet")
        if self.vnet_resource_group and not (self.vnet or self.nsg):
            raise Invalid("vnetResourceGroup has no vnet to look for", "give vnet and subnet")
        if self.nsg and self.has_own_rules:
            raise Invalid(
                "Boatyard never changes an existing nsg",
                "add the rules there, and remove openPorts and allowFrom",
            )
        if not self.allowed_networks:
            raise Invalid("the machines have only IPv4 addresses", "add an IPv4 range to allowFrom")
        if not self.availability_set and changed("fault_domain_count", "update_domain_count"):
            raise Invalid("fault and update domains belong to a set", "give availabilitySet")
        if int(self.subnet_prefix.partition("/")[2]) not in range(2, 30):
            raise Invalid(f"Azure has no subnet like {self.subnet_prefix}", "use a /29 or larger")
        return self

    @property
    def allowed_networks(self) -> list[str]:
        """Merged, since Azure refuses a rule whose ranges overlap."""
        networks = (IPv4Network(each) for each in self.allow_from if ":" not in each)
        return [str(each) for each in collapse_addresses(networks)]
