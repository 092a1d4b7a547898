"""One cluster in one place of one account: all that a driver's methods are given."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from boatyard.errors import BoatyardError
from boatyard.hosted.account import Account, K
from boatyard.hosted.site import NAME_TAG, OWNER_TAG
from boatyard.machines.vm.settings import VmSettings
from boatyard.model.claims import Claim
from boatyard.model.records import ClusterRecord
from boatyard.ports import Environment
from boatyard.spec.values import duration_text

__all__ = ["MACHINE_TAG", "NAME_TAG", "OWNER_TAG", "POOL_TAG", "Overdue", "S", "VmSite"]

MACHINE_TAG = "boatyard-machine"
POOL_TAG = "boatyard-pool"
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 5.0

S = TypeVar("S", bound=VmSettings)
T = TypeVar("T")


class Overdue(BoatyardError):
    """A wait met the pool's `bootTimeout`."""


@dataclass(frozen=True, kw_only=True)
class VmSite(Account[K], Generic[S, K]):
    """Give each blocking call of an SDK to `read` or `write`."""

    settings: S
    """Those that the machine was made with. In `find` and `sweep`, of any machine in the place."""
    cluster: ClusterRecord = field(repr=False)
    environment: Environment = field(repr=False)

    tagged: str | None = None

    @property
    def uid(self) -> str:
        """In its tags. A cluster that has moved between installations keeps its first."""
        return self.tagged or self.cluster.uid

    @property
    def tags(self) -> dict[str, str]:
        """For what the cluster's machines share. The first proves it ours."""
        return {OWNER_TAG: self.uid, NAME_TAG: self.cluster.name}

    def note(self, waiting_for: str) -> None:
        """Shown in the operation's progress."""
        if self.environment.watcher:
            self.environment.watcher.note(self.blotted(waiting_for))

    async def until(
        self, look: Callable[[], Awaitable[T | None]], waiting_for: str | Callable[[], str]
    ) -> T:
        """Look ever more seldom until the answer is true, for at most `bootTimeout`."""
        limit, pause = self.settings.boot_timeout, FIRST_PAUSE
        deadline = time.monotonic() + limit.total_seconds()
        while not (found := await look()):
            what = self.blotted(waiting_for if isinstance(waiting_for, str) else waiting_for())
            if time.monotonic() >= deadline:
                raise Overdue(
                    f"Gave up after {duration_text(limit)} of waiting for {what}. Look at it in "
                    "the provider's console or raise the pool's bootTimeout, and run this again."
                )
            self.note(what)
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, LONGEST_PAUSE)
        return found

    async def recall(self, machine_id: str) -> str | None:
        """What the driver last kept for the machine."""
        return await self.environment.secrets.get(self.cluster.uid, f"vm/{machine_id}/state")

    async def keep(self, machine_id: str, state: str) -> None:
        """Encrypted, and forgotten once the machine is removed."""
        await self.environment.secrets.put(self.cluster.uid, f"vm/{machine_id}/state", state)

    async def machine_ids(self) -> list[str]:
        """All that the cluster has ordered from any driver and not removed, for want of tags."""
        claims = await self.environment.claims.held(self.cluster.uid)
        return [each.instance_id for each in claims if each.place.startswith("vm/machine/")]

    async def lease(self, machine_id: str, scope: str, choices: Iterable[str]) -> str | None:
        """The choice that the machine holds, else the first that is free, else None.

        No two machines of any clusters hold the same in one scope, such as a network. A machine
        holds one, until it is removed.
        """
        claims, holder = self.environment.claims, f"{machine_id}/lease"
        taken = await self.leased(scope)
        for choice in choices:
            if choice not in taken:
                place = f"vm/lease/{scope}/{choice}"
                claim = Claim(
                    place=place,
                    identity=place,
                    host_name=holder,
                    cluster_uid=self.cluster.uid,
                    instance_id=holder,
                    listing={"driver": None, "scope": scope, "choice": choice},
                )
                if not await claims.take(claim) or await claims.of(self.cluster.uid, holder):
                    break
        held = await claims.of(self.cluster.uid, holder)
        return held.listing["choice"] if held else None

    async def leased(self, scope: str) -> set[str]:
        held = await self.environment.claims.held()
        leases = (each.listing for each in held if each.place.startswith("vm/lease/"))
        return {each["choice"] for each in leases if each["scope"] == scope}
