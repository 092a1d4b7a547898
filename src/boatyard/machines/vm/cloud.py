"""The part of a driver that is particular to its provider."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Generic

from boatyard.errors import Refused
from boatyard.hosted.account import K
from boatyard.machines.vm.addons import Setting
from boatyard.machines.vm.site import S, VmSite
from boatyard.machines.vm.values import Order, Ticket, Vm
from boatyard.model.bootstrap import Bootstrap
from boatyard.model.plan import Finding
from boatyard.model.profile import ApiObject
from boatyard.model.requests import Power
from boatyard.model.shipped import Shipped
from boatyard.ports import Demand
from boatyard.spec import Pool, Problem
from boatyard.spec.bootstrap import Format


class VmCloud(ABC, Generic[S, K]):
    """Every method may be called again after it died halfway, and on another worker."""

    name: ClassVar[str]
    """Of its entry point."""
    needs: ClassVar[Sequence[str]] = ()
    """The modules that its extra installs, which has the driver's name."""
    formats: ClassVar[Sequence[Format]] = (Format.CLOUD_INIT, Format.IGNITION)
    """Empty if its machines take no user data, and each `Vm` has a `login` instead."""
    user_data_limit: ClassVar[int | None] = None
    """In bytes, before base64."""
    user_data_gzip: ClassVar[bool] = False
    """It carries any bytes, so cloud-init's data is compressed if it would not fit otherwise."""

    @classmethod
    def problems(cls, pool: Pool, settings: S) -> Iterable[Problem]:
        """Found without the network, with paths from the pool: ("zones",), ("machine", "size")."""
        return ()

    @abstractmethod
    async def preflight(self, site: VmSite[S, K], demand: Demand) -> list[Finding]:
        """What would keep `demand.new` machines from being made. Changes nothing.

        The credential has been tried already. An error that is raised becomes a blocker.
        """

    @abstractmethod
    async def find(self, site: VmSite[S, K]) -> list[Vm]:
        """All in the place that carry the cluster's `OWNER_TAG`, until they are wholly gone."""

    async def find_one(self, site: VmSite[S, K], machine_id: str) -> Vm | None:
        """Worth overriding if `find` takes a call for each machine."""
        return next((vm for vm in await self.find(site) if vm.id == machine_id), None)

    @abstractmethod
    async def create(self, site: VmSite[S, K], order: Order) -> None:
        """Make whatever the machine still lacks, and have it start. Need not wait for that.

        Called until it has returned once, so it looks before it makes each part. The machines of a
        batch are made at the same time, and may race for what they share. A want of quota or
        capacity is `Refused`, in the provider's words.
        """

    @abstractmethod
    async def switch(self, site: VmSite[S, K], vm: Vm, to: Power) -> None:
        """Ask for START of a stopped one, or STOP or REBOOT of one that runs. Need not wait.

        All must work on a machine that hangs.
        """

    @abstractmethod
    async def remove(self, site: VmSite[S, K], ticket: Ticket) -> None:
        """Remove the machine, any twin, and all its parts, whichever of them exist and are ours.

        Afterwards `find` is asked until it is gone. Raise `Busy` to be called again shortly.
        """

    async def lookup(self, site: VmSite[S, K], provider_id: str) -> Vm | None:
        """For `adopt`: the machine in this place with that provider id, whoever made it.

        Its `id` may be anything. `switch` must work on it. None too for another provider's id.
        """
        raise Refused(f"The driver {self.name} cannot adopt machines. List them in an ssh pool.")

    async def discard(self, site: VmSite[S, K], vm: Vm) -> None:
        """Remove one that `lookup` found, and nothing beside it. That is asked until it is gone."""
        raise Refused(f"The driver {self.name} cannot remove a machine that it did not make.")

    async def size(self, site: VmSite[S, K]) -> dict[str, str] | None:
        """What a new machine would have, if that is known: {"cpu": "4", "memory": "8192Mi"}."""
        return None

    async def describe_place(self, site: VmSite[S, K], pool: Pool) -> ApiObject | None:
        """For templates, as Cluster API's provider for this cloud would put it."""
        return None

    def cloud_addons(self, setting: Setting[S]) -> Sequence[Shipped]:
        """Its cloud controller and CSI driver, for the blueprint `default`."""
        return ()

    def cloud_secrets(self, site: VmSite[S, K], pools: Sequence[S]) -> dict[str, Any]:
        """The values of its add-on that takes secrets. `site` is of the first pool."""
        return {}

    def guest_needs(self, settings: S) -> Bootstrap:
        """Files, packages and scripts that the provider needs on each machine, such as an agent."""
        return Bootstrap()

    async def sweep(self, site: VmSite[S, K]) -> None:
        """Remove all else that has the cluster's tag in the place, where it has no machine left."""

    async def admit(self, site: VmSite[S, K], ticket: Ticket, vm: Vm) -> None:
        """It has started. Called before it joins, since the first node needs the endpoint too."""

    async def dismiss(self, site: VmSite[S, K], ticket: Ticket, vm: Vm) -> None:
        """It is about to leave the cluster, so send it no more traffic."""
