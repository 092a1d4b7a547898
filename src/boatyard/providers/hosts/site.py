"""A cluster's machines, and what is kept about them in the store."""

from dataclasses import dataclass

from boatyard.errors import Refused
from boatyard.model.records import ClusterRecord
from boatyard.model.state import Machine, Membership
from boatyard.ports import Environment, Host
from boatyard.spec import Role

KEYS = "pki"
FOUNDED = "founded"
ADOPTED = "adopted"
FENCED = "fenced"


@dataclass(frozen=True)
class Reached:
    """A machine, and the way to it."""

    machine: Machine
    host: Host
    cluster_uid: str

    @property
    def name(self) -> str:
        return self.machine.name

    @property
    def owner(self) -> str:
        return f"{self.cluster_uid}/{self.name}"


@dataclass(frozen=True)
class Notes:
    environment: Environment
    cluster: ClusterRecord

    async def machines(self) -> list[Machine]:
        return await self.environment.machines.of(self.cluster)

    async def left_out(self, box: Reached) -> bool:
        return await self._turns(box) % 2 == 1

    async def set_left_out(self, box: Reached, left_out: bool) -> None:
        """What is kept never changes, so each turn in or out is one more note."""
        if (turns := await self._turns(box)) % 2 != left_out:
            await self.keep_first(f"left-out/{box.machine.id}/{turns}", str(left_out))

    async def _turns(self, box: Reached) -> int:
        turns = 0
        while await self.recall(f"left-out/{box.machine.id}/{turns}"):
            turns += 1
        return turns

    async def recall(self, name: str) -> str | None:
        return await self.environment.secrets.get(self.cluster.uid, name)

    async def keep_first(self, name: str, value: str) -> str:
        return await self.environment.secrets.keep_first(self.cluster.uid, name, value)

    async def has_begun(self) -> bool:
        """The keys are made just before the first try to found the cluster."""
        return await self.recall(KEYS) is not None

    async def is_founder(self, box: Reached) -> bool:
        """A cluster is founded once: its first node's data never gives way to an empty etcd."""
        if await self.recall(FOUNDED):
            return False
        for other in await self.machines():
            if other.id == box.machine.id or other.roles == [Role.WORKER]:
                continue
            if other.membership is Membership.JOINED:
                return False
            if await self.recall(f"founding/{other.id}"):
                raise Refused(
                    f"{box.name} cannot join, because {other.name} began to found the cluster "
                    "and has not finished. Mend that node and apply again, or remove it."
                )
        return True
