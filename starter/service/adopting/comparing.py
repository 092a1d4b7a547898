"""Whether a spec would keep each node's settings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from boatyard.errors import BadInput, Refused
from boatyard.model.access import Caller
from boatyard.model.plan import Finding
from boatyard.model.records import ClusterRecord, CredentialRecord
from boatyard.ports import Credentials
from boatyard.providers.hosts.adoption import views
from boatyard.providers.hosts.adoption.adopter import Adopter, Harvest, Resident, Tree
from boatyard.runtime import privileges
from boatyard.spec import Pool
from boatyard.spec.privileges import privileges_in
from boatyard.spec.references import credentials_in
from boatyard.starter.service.credential_fields import typed
from boatyard.starter.service.credentials import model_of


@dataclass(frozen=True)
class Promised:
    """The stored credentials, and those that adopting would make."""

    stored: Credentials
    new: dict[str, tuple[str, Tree]]

    @classmethod
    def of(
        cls,
        adopter: Adopter,
        cluster: ClusterRecord,
        residents: Sequence[Resident],
        stored: Credentials,
        known: Collection[str],
    ) -> "Promised":
        """In the order of a draft, so that each secret gets the name that it had there."""
        harvest = Harvest(cluster.name)
        adopter.config(residents, harvest)
        for each in residents:
            adopter.pool_config(each, harvest)
        named = set(credentials_in([cluster.spec.config, [p.config for p in cluster.spec.pools]]))
        return cls(stored, {n: harvest.found[n] for n in harvest.found.keys() & named - set(known)})

    async def vet(self, caller: Caller) -> None:
        """As `credential create` would, since whoever runs the hosts chose the values."""
        for name, (kind, values) in sorted(self.new.items()):
            try:
                credential = typed(await model_of(kind), values)
            except BadInput as error:
                raise Refused(
                    f"What the hosts have makes no credential {name} of type {kind}. Store one "
                    f"yourself, or mend the hosts.\n{error}"
                ) from None
            privileges.require(caller, list(privileges_in(credential, ("credential", name))))

    async def open(self, project: str, name: str) -> tuple[CredentialRecord, dict[str, Any]]:
        if name not in self.new:
            return await self.stored.open(project, name)
        kind, values = self.new[name]
        about: Tree = {"project": project, "name": name, "type": kind}
        return CredentialRecord.model_construct(**about), values


async def differences(
    adopter: Adopter, cluster: ClusterRecord, pool: Pool, resident: Resident, shelf: Credentials
) -> list[Finding]:
    live, wanted = await adopter.views(cluster, pool, resident, shelf)
    return list(views.findings(resident.name, live, wanted, adopter.fixed))
