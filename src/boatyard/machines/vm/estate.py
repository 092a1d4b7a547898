"""What a cluster has ordered from one driver, and where.

A claim is recorded for each machine before anything is made for it, and one for each place. They
keep the settings and the credential that lead there, for when the spec no longer does.
"""

import hashlib
import importlib.util
import json
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from boatyard.errors import BadInput, NotFound, Refused, listing
from boatyard.hosted.credential import Credential
from boatyard.machines.vm.cloud import VmCloud
from boatyard.machines.vm.settings import VmSettings
from boatyard.machines.vm.site import VmSite
from boatyard.machines.vm.values import Ticket, Vm
from boatyard.model.claims import Claim
from boatyard.model.records import ClusterRecord, CredentialRecord
from boatyard.model.state import Machine
from boatyard.ports import Environment
from boatyard.spec import Pool, Role

Site = VmSite[Any, Any]
MACHINE, PLACE = "vm/machine/", "vm/place/"
BOUND, LOGIN = "bound", "login"
"""In the claim of an adopted machine, its provider id and who logs in to it."""
TAGGED = "vm-tag"
HARMLESS = ("credential", "ssh_address", "jump", "boot_timeout")


@dataclass(frozen=True)
class Held:
    claim: Claim
    settings: VmSettings
    unwanted: str | None

    @property
    def id(self) -> str:
        return self.claim.instance_id

    @property
    def name(self) -> str:
        return self.claim.host_name

    @property
    def bound(self) -> str | None:
        return self.claim.listing.get(BOUND)

    @property
    def ticket(self) -> Ticket:
        kept = self.claim.listing
        roles = [Role(each) for each in kept["roles"]]
        return Ticket(id=self.id, name=self.name, pool=kept["pool"], roles=roles, zone=kept["zone"])


@dataclass
class Estate:
    cloud: VmCloud[Any, Any]
    settings_model: type[VmSettings]
    credential_model: type[Credential]
    environment: Environment
    cluster: ClusterRecord
    _opened: dict[str, tuple[CredentialRecord, Credential]] = field(default_factory=dict)

    def settings_of(self, pool: Pool | None) -> VmSettings | None:
        """None unless the pool is this driver's."""
        if not (pool and pool.machine and pool.machine.driver == self.cloud.name):
            return None
        return self.settings_model.model_validate(pool.machine.settings)

    async def site(self, settings: VmSettings) -> Site:
        record, credential = await self._open(settings.credential)
        watcher = self.environment.watcher
        return VmSite(
            credential=credential,
            key=f"{record.type}/{record.account or f'{record.project}/{record.name}'}",
            budgets=self.environment.budgets,
            settings=settings,
            cluster=self.cluster,
            environment=self.environment,
            tagged=await self.environment.secrets.get(self.cluster.uid, TAGGED),
            **{"guard": watcher.guard} if watcher else {},
        )

    async def where(self, settings: VmSettings) -> str:
        """Equal for settings that lead to the same machines."""
        record, _ = await self._open(settings.credential)
        fields = settings.model_dump(mode="json", include=set(settings.place_fields))
        text = json.dumps([self.cloud.name, record.account or [record.name], fields])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    async def machines(self) -> list[Held]:
        return [await self._held(claim) for claim in await self._claims(MACHINE)]

    async def machine(self, machine_id: str) -> Held | None:
        claim = await self.environment.claims.of(self.cluster.uid, machine_id)
        return await self._held(claim) if claim and self._is_ours(claim, MACHINE) else None

    async def of(self, machine: Machine) -> Held:
        if held := await self.machine(machine.id):
            return held
        raise NotFound(f"Node {machine.name} has no machine yet. `boatyard apply` makes it.")

    async def places(self) -> list[Held]:
        """Each is unwanted once no pool leads there."""
        pools = filter(None, map(self.settings_of, self.cluster.spec.pools))
        claims = await self._claims(PLACE)
        wanted = {await self.where(each): each for each in pools} if claims else {}
        found = []
        for claim in claims:
            kept = await self._kept(claim)
            current = wanted.get(await self.where(kept))
            await self._follow(claim, kept, current or kept)
            found.append(Held(claim, current or kept, None if current else "is in no pool"))
        return found

    async def look(self, held: Held) -> Vm | None:
        site = await self.site(held.settings)
        if held.bound:
            vm = await self.cloud.lookup(site, held.bound)
            vm = vm and replace(vm, id=held.id)
        else:
            vm = await self.cloud.find_one(site, held.id)
        if not vm:
            return None
        await self.note_way(held, vm)
        return blotted(site, vm)

    async def note(self, held: Held, **notes: Any) -> None:
        if any(held.claim.notes.get(key) != value for key, value in notes.items()):
            await self.environment.claims.note(held.claim, notes)
            held.claim.notes.update(notes)

    async def note_way(self, held: Held, vm: Vm) -> None:
        """So that connecting takes no call to the provider. A stopped one may show no address."""
        if vm.private_address or vm.public_address:
            private = vm.private_address or held.claim.notes.get("private")
            await self.note(held, private=private, public=vm.public_address, port=vm.ssh_port)

    async def claim(self, place: str, holder: str, settings: VmSettings, **more: Any) -> Claim:
        record, _ = await self._open(settings.credential)
        kept = {"driver": self.cloud.name, "account": record.account, "settings": _dump(settings)}
        return Claim(
            place=place,
            identity=place,
            host_name=holder,
            cluster_uid=self.cluster.uid,
            instance_id=holder,
            listing=kept | more,
        )

    async def _claims(self, kind: str) -> list[Claim]:
        claims = await self.environment.claims.held(self.cluster.uid)
        return [claim for claim in claims if self._is_ours(claim, kind)]

    def _is_ours(self, claim: Claim, kind: str) -> bool:
        return claim.place.startswith(kind) and claim.listing["driver"] == self.cloud.name

    async def _held(self, claim: Claim) -> Held:
        kept, pool = await self._kept(claim), self.cluster.spec.pool(claim.listing["pool"])
        if pool is None:
            return Held(claim, kept, "is in a pool that the spec has dropped")
        if (wanted := self.settings_of(pool)) is None:
            return Held(claim, kept, f"is from {self.cloud.name}, which its pool no longer uses")
        harmless = (*HARMLESS, *kept.harmless_fields)
        others = [key for key, value in kept if key not in harmless and value != dict(wanted)[key]]
        if await self.where(kept) == await self.where(wanted):
            current = kept.model_copy(update={key: getattr(wanted, key) for key in harmless})
            await self._follow(claim, kept, current)
        else:
            current, others = kept, others or ["credential"]
        if others:
            return Held(claim, current, f"was made with another {listing(map(to_camel, others))}")
        if pool.zones and claim.listing["zone"] not in pool.zones:
            return Held(claim, current, "was not made in one of its pool's zones")
        return Held(claim, current, None)

    async def _kept(self, claim: Claim) -> VmSettings:
        kept = self.settings_model.model_validate(claim.listing["settings"])
        record, _ = await self._open(kept.credential)
        if (before := claim.listing["account"]) and record.account not in (None, before):
            # Or its machines would seem to be gone, and run on with no owner.
            raise Refused(
                f"Credential {record.name} now opens {record.account}, and {self.cluster.name} has "
                f"machines in {before}. Put it back, and give the new account a credential of "
                "its own."
            )
        return kept

    async def _follow(self, claim: Claim, kept: VmSettings, current: VmSettings) -> None:
        if _dump(current) != _dump(kept):
            relisted = claim.listing | {"settings": _dump(current)}
            await self.environment.claims.relist(self.cluster, claim, relisted)

    async def _open(self, name: str) -> tuple[CredentialRecord, Credential]:
        if name not in self._opened:
            require_extra(self.cloud)
            record, values = await self.environment.credentials.open(self.cluster.project, name)
            if record.type != (wanted := self.credential_model.type_name):
                raise BadInput(
                    f"Credential {name} is of type {record.type}, and the driver {self.cloud.name} "
                    f"needs one of type {wanted}. See `boatyard credential list`."
                )
            try:
                credential = self.credential_model.model_validate(values)
            except ValidationError:
                raise BadInput(f"Credential {name} no longer fits its type. Update it.") from None
            to_site = partial(self.environment.routes, record.project)
            usual = self.environment.route(self.cluster.document)
            self._opened[name] = record, credential.routed(to_site, usual)
        return self._opened[name]


def blotted(site: Site, vm: Vm) -> Vm:
    return replace(vm, detail=site.blotted(vm.detail))


def require_extra(cloud: VmCloud[Any, Any]) -> None:
    for module in cloud.needs:
        try:
            found = importlib.util.find_spec(module)
        except ModuleNotFoundError:
            found = None
        if not found:
            raise Refused(
                f"The driver {cloud.name} needs the module {module}. Run "
                f"`pip install 'boatyard[{cloud.name}]'` for the API and the workers, and restart."
            )


def _dump(settings: VmSettings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_defaults=True)
