"""What a cluster should have, beside the releases that it has."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from boatyard.addons.inspecting import Inspection
from boatyard.addons.installer import Installer
from boatyard.addons.rendering import Abilities, Rendering
from boatyard.decide.addons import drift
from boatyard.decide.addons.addon import Addon, digest_of
from boatyard.decide.addons.moves import Situation
from boatyard.decide.addons.weaving import ranges_of
from boatyard.errors import BoatyardError, Passing, Refused, listing
from boatyard.manifests.text import Object
from boatyard.model.addons import AddonStanding, AddonState, Drift
from boatyard.model.records import Life
from boatyard.processes.workshop import workshop
from boatyard.runtime.addons.fitting import Fitter
from boatyard.runtime.library import Library
from boatyard.spec.values import Version
from boatyard.transport.kube.api import KubernetesApi

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

CONNECT_SECONDS = 15


async def fitter_for(cluster: "Managed", *, skips_unread: bool = False) -> Fitter | None:
    """None for a cluster that neither has add-ons nor should, which then costs no connection."""
    record, store = cluster.record, cluster.store
    fitter = Fitter(cluster, await Library.of(store, record.project, cluster.drafts), skips_unread)
    has_any = record.spec.blueprint or fitter.bundles or await store.addons.of(record.uid)
    awaits_fleet = record.life is Life.CREATING and fitter.library.is_for_fleet(record.document)
    return fitter if has_any or awaits_fleet else None


@contextlib.asynccontextmanager
async def installer_for(cluster: "Managed") -> AsyncIterator[Installer]:
    record = cluster.record
    async with contextlib.AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                api = await stack.enter_async_context(cluster.provider.connect(record))
                version = await api.version()
        except TimeoutError:
            raise Passing(f"The Kubernetes API took over {CONNECT_SECONDS}s to answer.") from None
        if not isinstance(api, KubernetesApi):
            raise Refused(f"A {record.spec.provider} cluster takes no add-ons.")
        # By name, so that a cluster that is recovered or adopted elsewhere keeps its releases.
        owner = f"{record.name[:40]}-{digest_of(record.project, record.name)[:8]}"
        running = "{}.{}".format(*Version.parse(version).series)
        yield Installer(api.kube, owner, cluster.store.documents.content, running)


async def objects_of(cluster: "Managed", addon: Addon, abilities: Abilities) -> list[Object]:
    """What it would install. Raises BadInput for a chart or manifest that is not sound."""
    async with workshop() as shop:
        try:
            contents = cluster.store.documents.content
            return await (await Rendering.of(shop, addon, contents, abilities)).objects()
        except BoatyardError as error:
            raise type(error)(addon.blotted(str(error))) from None


@dataclass(frozen=True)
class Survey:
    situation: Situation
    version: str | None
    installer: Installer | None = None

    @classmethod
    async def unborn(cls, fitter: Fitter, version: str | None) -> Self:
        return cls(Situation(await fitter.addons(None)), version)

    @classmethod
    async def of(cls, fitter: Fitter, installer: Installer) -> Self:
        record, releases = fitter.cluster.record, await installer.releases.newest()
        addons = await fitter.addons(installer.kube)
        for number, addon in enumerate(addons):
            release = releases.get(addon.place)
            if not release or release.addon or addon.problem or addon.options.helm.take_ownership:
                continue
            if not await installer.is_fleets(addon, release):
                how = "takeOver: true" if addon.from_blueprint else "helm.takeOwnership: true"
                problem = (
                    f"The cluster has a release {addon.namespace}/{addon.release} that Boatyard "
                    f"did not make. Take it over with `{how}`, or choose another releaseName."
                )
                addons[number] = replace(addon, problem=problem)
        situation = Situation(
            addons,
            releases,
            await fitter.cluster.store.addons.of(record.uid),
            leaves_bundles=fitter.library.is_delegated(record.document),
        )
        return cls(situation, installer.version, installer)

    async def inspected(self) -> Self:
        """With every add-on's standing as it is now, which takes two calls for each object."""
        situation, found, drifted = self.situation, {}, []
        chosen = situation.chosen(self.version)
        for name, addon in ({each.name: each for each in situation.addons} | chosen).items():
            changes: dict[str, object] = {"state": AddonState.INVALID, "message": addon.problem}
            if name not in chosen:
                changes["message"] = ranges_of(situation, name, self.version)
            elif addon.is_unread:
                before = situation.standings.get(name)
                said = before.message if before else None
                changes = {"is_out_of_reach": True, "message": said or addon.problem}
            elif not addon.problem:
                changes, has_drifted = await self._state_of(addon)
                drifted += [name] * has_drifted
            if not addon.options.keep_resources:
                changes["keeps"] = False
            found[name] = self._standing(name, addon.place, origin=addon.parcel.origin, **changes)
        for release in situation.releases.values():
            is_left = situation.leaves_bundles and not release.from_blueprint
            if (owner := release.addon) and release.is_ours and owner not in found and not is_left:
                changes = {"state": AddonState.PENDING, "message": "It is to be removed."}
                found[owner] = self._standing(owner, release.place, **changes)
        wanted = {each.place for each in situation.addons}
        left = {r.addon for r in situation.releases.values() if r.is_ours and r.place not in wanted}
        for name, standing in found.items():
            stuck = {"state": AddonState.FAILED, "message": standing.stuck}
            found[name] = standing.model_copy(
                update=stuck if standing.stuck and name in left else {"stuck": None}
            )
        return replace(self, situation=replace(situation, standings=found, drifted=drifted))

    async def _state_of(self, addon: Addon) -> tuple[dict[str, object], bool]:
        release, before = self.situation.release_of(addon), self.situation.standings.get(addon.name)
        if not (self.installer and release and self.situation.is_current(addon)):
            if before and before.failed == addon.digest:
                return {"state": AddonState.FAILED}, False
            if release and not release.is_ours and before and before.delivered == addon.digest:
                message = f"Somebody else made revision {release.revision} of its release."
                return {"state": AddonState.MODIFIED, "message": message}, False
            return {"state": AddonState.PENDING, "message": None, "failed": None}, False
        changes: dict[str, object] = {"delivered": addon.digest, "source": addon.source}
        inspection = await Inspection.of(self.installer.releases, addon, release)
        drifts: list[Drift] = []
        try:
            drifts = await inspection.drift()
            unready = [f"{drift.title(item)} {why}" for item, why in await inspection.unready()]
        except Passing:
            raise
        except BoatyardError as error:
            unready = [str(error).partition("\n")[0].rstrip(".")]
        if not (drifts or unready):
            return changes | {"state": AddonState.READY, "message": None, "failed": None}, False
        state = AddonState.MODIFIED if drifts else AddonState.NOT_READY
        message = addon.blotted(listing(dict.fromkeys([*unready, *map(str, drifts)]), 3, "; "))
        return changes | {"state": state, "message": f"{message}."}, bool(drifts)

    def _standing(self, name: str, place: tuple[str, str], **changes: object) -> AddonStanding:
        release = self.situation.releases.get(place)
        seen = {"namespace": place[0], "release": place[1], "checked_at": datetime.now(UTC)}
        seen |= {"revision": release and release.revision, "is_out_of_reach": False}
        before = self.situation.standings.get(name) or AddonStanding(name=name)
        return before.model_copy(update=seen | changes)
