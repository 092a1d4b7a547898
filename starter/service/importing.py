"""Finds the clusters of a cloud account, and takes one over. It changes nothing in the cloud."""

import uuid
from dataclasses import replace

from pydantic import Field

from boatyard import registry
from boatyard.decide.cloud import versions
from boatyard.errors import BadInput, NotFound, Refused, listing
from boatyard.hosted.cloud import AnySite, Cloud, Sight
from boatyard.hosted.provider import HostedProvider
from boatyard.hosted.validation import design_of
from boatyard.model.access import Caller
from boatyard.model.choices import Question
from boatyard.model.live import Found, LiveCluster
from boatyard.model.plan import Finding, Severity
from boatyard.model.records import Author, ClusterRecord, Ledger, Life
from boatyard.model.requests import Kind, Note, Remark
from boatyard.model.views import FoundView, ImportView
from boatyard.rules import canonical
from boatyard.spec import Cluster, ClusterSpec, Metadata, Pool
from boatyard.spec.references import CredentialName, owner_and_name
from boatyard.spec.values import Name, PluginName
from boatyard.starter.service.context import Service
from boatyard.starter.service.privileges import require_for, require_for_part
from boatyard.starter.service.providers import require_enabled
from boatyard.store.operations import Entry


class Search(Remark):
    provider: PluginName
    credential: CredentialName
    where: dict[Note, Note] = Field(default_factory=dict)
    """Keys of the provider's config that say where to look, such as `region`."""


class HostedImport(Search):
    cloud_name: Note | None = None
    dry_run: bool = False
    site: Name | None = None


async def discover(
    service: Service, caller: Caller, project: str, search: Search
) -> list[FoundView]:
    cloud = _cloud(service, caller, search)
    known = [r for r in await _in_the_account(service, project, search) if r.project == project]
    return [
        FoundView(
            name=found.name,
            location=found.location,
            version=found.version,
            imported_as=next((each.name for each in known if _is_at(cloud, each, found)), None),
            where=_where(cloud, found),
        )
        for found in await _find(service, cloud, project, search)
    ]


async def take_over(
    service: Service, metadata: Metadata, order: HostedImport, caller: Caller
) -> ImportView:
    cloud = _cloud(service, caller, order)
    found = _one(
        await _find(service, cloud, metadata.project, order), order.cloud_name or metadata.name
    )
    if order.site:
        await service.store.sites.named(metadata.project, order.site)
    spec = ClusterSpec(provider=order.provider, credential=order.credential, config=found.config)
    document = Cluster(api_version="boatyard/v1", kind="Cluster", metadata=metadata, spec=spec)
    await require_enabled(service, document)
    # Whoever can change the cluster in its cloud chose these values, and those read below.
    await require_for(service, caller, document)
    record = ClusterRecord(
        uid=str(uuid.uuid4()),
        project=metadata.project,
        name=metadata.name,
        life=Life.CREATED,
        revision=0,
        document=document,
        ledger=Ledger(identity=""),
    )
    site = await cloud.site(record)
    live = await cloud.ask(site, cloud.hosted.describe(site))
    if not (live.exists and live.version and live.config):
        raise Refused(f"Cluster {found.name} is not running. Import it once it is.")
    await _refuse_a_second_owner(service, metadata.project, order.provider, live)

    spec = ClusterSpec(
        provider=order.provider,
        credential=order.credential,
        site=order.site,
        version=versions.minor(live.version),
        config=live.config.model_copy(
            update={"name": None if found.name == metadata.name else found.name}
        ),
        pools=[_within_bounds(pool.spec) for pool in live.pools],
        deletion_protection=True,
    )
    document = canonical(document.model_copy(update={"spec": spec}))
    await require_for(service, caller, document)
    site = replace(site, document=document)
    survey = await cloud.ask(site, cloud.hosted.survey(site, live))
    findings = [*survey.findings, *await _own_findings(cloud, site, live)]
    if not order.dry_run:
        author = Author.of(caller.name, order)
        entry = Entry(Kind.IMPORT, f"Import {metadata.name} from {cloud.hosted.label}", author)
        ledger = Ledger(identity=live.identity, holdings=list(survey.holdings))
        await service.store.operations.add_with_import(document, entry, ledger)
    return ImportView(
        spec=document.model_dump(mode="json", exclude_defaults=True),
        holdings=list(survey.holdings),
        findings=findings,
    )


def _cloud(service: Service, caller: Caller, search: Search) -> Cloud:
    kind = registry.provider_class(search.provider)
    if not (issubclass(kind, HostedProvider) and kind.can_import):
        raise BadInput(
            f"The provider {search.provider} cannot import. Any cluster can be added with "
            "--kubeconfig, for status and drains."
        )
    require_for_part(caller, Question(name="clusters", model=kind.config_model, given=search.where))
    return Cloud(service.boatyard.environment, kind)


async def _find(service: Service, cloud: Cloud, project: str, search: Search) -> list[Found]:
    for key in search.where:
        if key not in cloud.hosted.locating:
            raise NotFound.among("--where key", key, cloud.hosted.locating, cloud.hosted.label)
    account = await cloud.account(project, search.credential)
    everything = await cloud.ask(account, cloud.hosted.discover(account, search.where))
    others = [r for r in await _in_the_account(service, project, search) if r.project != project]
    return [found for found in everything if not any(_is_at(cloud, r, found) for r in others)]


async def _in_the_account(service: Service, project: str, search: Search) -> list[ClusterRecord]:
    """The clusters that this very credential runs, in any project that it is shared with."""
    credential = owner_and_name(search.credential, project)
    return [
        record
        for record in await service.store.clusters.all()
        if record.spec.provider == search.provider
        and owner_and_name(record.spec.credential or "", record.project) == credential
    ]


def _one(everything: list[Found], name: str) -> Found:
    named = [found for found in everything if found.name == name]
    if not named:
        raise NotFound.among("cluster", name, (found.name for found in everything), "the account")
    if len(named) > 1:
        places = listing(found.location for found in named)
        raise BadInput(f"There is a cluster {name} in each of {places}. Choose with --where.")
    return named[0]


def _where(cloud: Cloud, found: Found) -> dict[str, str]:
    place = found.config.model_dump(mode="json")
    return {key: str(place[key]) for key in cloud.hosted.locating if place.get(key)}


def _is_at(cloud: Cloud, record: ClusterRecord, found: Found) -> bool:
    design, place = design_of(type(cloud.hosted), record.document), found.config.model_dump()
    mine = design.config.model_dump()
    same = (mine.get(key) in (None, place.get(key)) for key in cloud.hosted.locating)
    return design.name == found.name and all(same)


async def _refuse_a_second_owner(
    service: Service, project: str, provider: str, live: LiveCluster
) -> None:
    for other in await service.store.clusters.all():
        is_it = other.uid == live.owner or other.ledger.identity == live.identity
        if other.spec.provider == provider and is_it:
            own = f": {other.name} in project {project}"
            where = own if other.project == project else ", in another project"
            raise Refused(f"Boatyard has this cluster already{where}.")


async def _own_findings(cloud: Cloud, site: AnySite, live: LiveCluster) -> list[Finding]:
    findings = []
    if why := (await cloud.state(Sight(site, live))).unreachable:
        remedy = f"{cloud.hosted.access_remedy(site, live)} Until then no node can be drained."
        findings.append(_warning("no-kubernetes-access", why, remedy))
    if live.owner:
        evidence = "It carries the tag of a cluster that another Boatyard made."
        findings.append(_warning("other-owner", evidence, "Make sure that one no longer runs it."))
    return findings


def _warning(name: str, evidence: str, remedy: str) -> Finding:
    return Finding(id=name, severity=Severity.WARNING, evidence=evidence, remedy=remedy)


def _within_bounds(pool: Pool) -> Pool:
    """An autoscaler is slow to bring a pool within new bounds."""
    bounds = pool.autoscaling
    count = min(max(pool.count, bounds.min), bounds.max) if bounds else pool.count
    return pool.model_copy(update={"count": count})
