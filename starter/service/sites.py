"""Sites as their admins see them, and the manifest that registers a cluster from inside."""

import contextlib
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from boatyard.decide.sites import manifest
from boatyard.decide.sites.allowing import Rule
from boatyard.decide.sites.launch import AgentLaunch
from boatyard.errors import BadInput, BoatyardError, NotFound, Refused, listing
from boatyard.hosted.credential import OnPremises
from boatyard.model.base import Model
from boatyard.model.records import Author, ClusterRecord, Ledger
from boatyard.model.requests import Kind, Note, Remark
from boatyard.model.sites import (
    AgentRecord,
    AgentView,
    Invitation,
    Purpose,
    SiteRecord,
    SiteSettings,
    SiteView,
)
from boatyard.spec import Cluster, ClusterSpec, Metadata
from boatyard.spec.certificates import Certificate
from boatyard.spec.placement import Scheduling
from boatyard.spec.values import Duration, Name
from boatyard.starter.service.context import Service
from boatyard.starter.service.credentials import model_of
from boatyard.starter.service.providers import require_enabled
from boatyard.store.operations import Entry
from boatyard.store.sites import new_token
from boatyard.transport.sites.dialing import check_url

USUAL_TTL, LONGEST_TTL = timedelta(hours=24), timedelta(days=30)


def _like(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"write {wanted}")
        return text

    return AfterValidator(check)


Image = Annotated[Note, _like(r"\w[\w./:@-]*", "an image, like registry.example.com/boatyard:1")]
Proxy = Annotated[
    Note, _like(r"(https?://[\w.:\[\]-]+/?)?", "it like http://proxy:3128, with no password")
]
Bypass = Annotated[Note, _like(r"[\w.:/*\[\]-]+", "one name, address or range")]


class SiteChange(Remark):
    """What is left out stays as it is."""

    allow: Annotated[list[Note], Field(max_length=500)] | None = None
    url: Note | None = None
    image: Image | None = None
    ca: Annotated[Certificate, Field(max_length=8000)] | None = None
    proxy: Proxy | None = None
    no_proxy: Annotated[list[Bypass], Field(max_length=50)] | None = None

    def made_to(self, settings: SiteSettings) -> SiteSettings:
        for rule in self.allow or ():
            Rule.parse(rule)
        if self.url is not None:
            check_url(self.url)
        given = self.model_dump(by_alias=False, exclude={"reason", "ticket"}, exclude_none=True)
        return settings.model_copy(update=given)


class SiteOrder(SiteChange):
    name: Name


class EnrolmentOrder(Remark):
    ttl: Duration = USUAL_TTL


class Enrolment(Model):
    id: str
    token: str
    """Shown this once. It enrols one agent."""
    expires_at: datetime


class Revocation(Remark):
    agent: Note | None = None
    """An id. By default every agent, and every token that is not spent."""


class ManifestOrder(Remark):
    site: Name
    placement: Scheduling = Scheduling()
    """For a cluster that is new. One that is known has its spec's."""


class AgentManifest(Model):
    objects: list[dict[str, Any]]
    expires_at: datetime


async def view(service: Service, site: SiteRecord) -> SiteView:
    held = Counter(t.agent_id for t in await service.store.tunnels.to(site.project, site.name))
    agents = [
        AgentView(**dict(each), state=_state(each, held[each.id]), connections=held[each.id])
        for each in await service.store.sites.agents(site.uid)
        if each.purpose is not Purpose.REGISTRATION
    ]
    names = {"name": site.name, "project": site.project}
    clusters = [each.name for each in await _clusters(service, site)]
    return SiteView(
        **dict(site.settings), **names, online=bool(held), agents=agents, clusters=clusters
    )


async def invite(
    service: Service, site: SiteRecord, order: EnrolmentOrder, author: Author
) -> Enrolment:
    if not timedelta(0) < order.ttl <= LONGEST_TTL:
        raise BadInput("An enrolment token lasts for a while, and for at most 30d. Mend the ttl.")
    token = new_token()
    agent = await service.store.sites.invite(site, token, Invitation(), order.ttl, author)
    return Enrolment(id=agent.id, token=token, expires_at=agent.expires_at)


async def revoke(service: Service, site: SiteRecord, which: str | None, author: Author) -> None:
    ids = [each.id for each in await service.store.sites.agents(site.uid)]
    if which is not None and which not in ids:
        shown = "the token itself" if which.startswith("bya_") else which
        raise NotFound.among("agent", shown, ids, f"site {site.name}")
    await service.store.sites.revoke([which] if which else ids, author)


async def delete(service: Service, site: SiteRecord, author: Author) -> None:
    if users := [each.name for each in await _clusters(service, site)]:
        raise Refused(
            f"Site {site.name} is the way to {listing(users)}. Delete, release or move those first."
        )
    if users := await _credentials(service, site):
        raise Refused(
            f"Site {site.name} is the way to the server of credential {listing(users)}. Give each "
            "another site or none with `boatyard credential update`, or delete it, first."
        )
    await service.store.sites.delete(site, author)


async def manifest_for(
    service: Service, metadata: Metadata, order: ManifestOrder, author: Author
) -> AgentManifest:
    """Again for the same cluster, it gives new tokens in place of those that were not spent."""
    store, name = service.store, metadata.name
    site = await store.sites.named(metadata.project, order.site)
    if others := [each.name for each in await _clusters(service, site) if each.name != name]:
        raise Refused(
            f"Site {site.name} is the way to {listing(others)}. An agent in a cluster sees that "
            "cluster's own addresses, so give this one a site of its own."
        )
    spec = ClusterSpec.model_validate(
        {
            "provider": "imported",
            "site": site.name,
            "systemComponentsPlacement": order.placement.model_dump(),
        }
    )
    document = Cluster(api_version="boatyard/v1", kind="Cluster", metadata=metadata, spec=spec)
    known = next(
        (each for each in await store.clusters.all(site.project) if each.name == name), None
    )
    if known and (known.spec.provider, known.spec.site) != ("imported", site.name):
        raise Refused(f"Another cluster is called {name} already. Choose a different name.")
    is_placed = order.placement != Scheduling()
    if (
        known
        and is_placed
        and known.spec.system_components_placement != spec.system_components_placement
    ):
        raise Refused(
            f"Cluster {name} has another placement. Apply its spec with the new "
            "systemComponentsPlacement; or if it never connected, delete it and import it again."
        )
    launch = AgentLaunch.of(site, known.spec if known else spec)
    entry = Entry(Kind.IMPORT, f"Import {name} through site {site.name}", author)
    if known:
        operation = await store.operations.add(known.uid, entry)
        unspent = [a.id for a in await store.sites.of_cluster(known.uid) if not a.enrolled_at]
        await store.sites.revoke(unspent, author)
    else:
        await require_enabled(service, document)
        operation = await store.operations.add_with_import(document, entry, Ledger())
    objects = []
    for purpose, render in (
        (Purpose.IN_CLUSTER, manifest.agent_objects),
        (Purpose.REGISTRATION, manifest.registration_objects),
    ):
        token, invitation = (
            new_token(),
            Invitation(purpose=purpose, cluster_uid=operation.cluster_uid),
        )
        agent = await store.sites.invite(site, token, invitation, USUAL_TTL, author)
        objects += render(launch, agent.id, token)
    return AgentManifest(objects=objects, expires_at=agent.expires_at)


async def _clusters(service: Service, site: SiteRecord) -> list[ClusterRecord]:
    everything = await service.store.clusters.all(site.project)
    return [each for each in everything if each.spec.site == site.name]


async def _credentials(service: Service, site: SiteRecord) -> list[str]:
    """One that is damaged, or whose plug-in does not load, leads nowhere as it is."""
    shelf, found = service.store.credentials, []
    for each in await shelf.all(site.project):
        with contextlib.suppress(BoatyardError):
            if issubclass(await model_of(each.type), OnPremises):
                _, values = await shelf.open(site.project, each.name)
                found += [each.name] * (values.get("site") == site.name)
    return found


def _state(agent: AgentRecord, connections: int) -> str:
    if agent.revoked_at:
        return "revoked"
    if agent.enrolled_at:
        return "connected" if connections else "disconnected"
    return "invited" if agent.expires_at > datetime.now(UTC) else "expired"
