"""Stores, lists and deletes the documents that clusters use: blueprints, bundles and the rest."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from pydantic import Field

from boatyard.activities import sweeps
from boatyard.activities.launching import start_sweep
from boatyard.addons.parcels import about
from boatyard.decide.addons.targeting import options_for
from boatyard.decide.checks.waivers import waive
from boatyard.errors import Refused, listing
from boatyard.model.access import Caller
from boatyard.model.base import Model
from boatyard.model.documents import DocumentRecord
from boatyard.model.plan import Finding
from boatyard.model.records import Author, ClusterRecord, Life
from boatyard.model.requests import Note, Remark
from boatyard.model.shares import Shared, Use, in_use
from boatyard.runtime import privileges
from boatyard.runtime.addons.vetting import Vetting
from boatyard.runtime.keepers import KEEPERS, Keeper
from boatyard.runtime.library import CLASS, Library
from boatyard.runtime.vetting import refuse_for
from boatyard.spec import Cluster, kinds
from boatyard.spec.classes import AnyCluster
from boatyard.starter.service.class_plans import MemberView, members_behind
from boatyard.starter.service.context import Service
from boatyard.starter.service.privileges import permitted
from boatyard.starter.service.rollouts.reading import rollouts_to
from boatyard.starter.service.sharing import uses_elsewhere
from boatyard.starter.service.submissions import Submission
from boatyard.worker.connection import task_queue


class Delivery(Remark):
    documents: list[Submission] = Field(max_length=500)
    clusters: list[AnyCluster] = Field(default_factory=list)
    """Those that are applied next, and so count as targets."""
    waive: list[Note] = Field(default_factory=list, max_length=100)
    plan_members: bool = True
    """Plan each cluster that a class leaves behind."""


class Change(StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    DELETED = "deleted"


class DocumentView(Model):
    """One that is shared with `project` has the name that its specs write: OWNER/NAME."""

    project: str
    owner: str
    kind: str
    name: str
    version: str
    addons: list[str]
    commit: str | None
    trouble: str | None
    actor: str
    updated_at: datetime | None
    shared_with: list[str] = Field(default_factory=list)
    """In its owner's list: projects, or `*` for all."""


class ChangeView(DocumentView):
    origin: str = ""
    change: Change | None
    clusters: list[str] = Field(default_factory=list)
    """Those that its add-ons are for."""
    losses: list[str] = Field(default_factory=list)
    """The add-ons that clusters would lose, in words."""
    notes: list[str] = Field(default_factory=list)
    members: list[MemberView] = Field(default_factory=list)
    """For a class, its clusters that have another revision, and what moving each would do."""
    findings: list[Finding] = Field(default_factory=list)
    blocked: bool = False


def view(record: DocumentRecord) -> DocumentView:
    addons = sorted({each.name for each in record.parcels})
    return DocumentView(**dict(record), owner=record.project, addons=addons)


def projects_of(submissions: Sequence[Submission]) -> list[str]:
    """Nothing is fetched for this."""
    found = []
    for each in submissions:
        with about(each.origin or "The document"):
            found.append(kinds.from_data(each.document).metadata.project)
    return found


async def drafts_of(
    service: Service, caller: Caller, submissions: Sequence[Submission]
) -> list[DocumentRecord]:
    """With all that they name fetched. A later one may build on an earlier one."""
    drafts: list[DocumentRecord] = []
    for each in submissions:
        with about(each.origin or "The document"):
            document = kinds.from_data(each.document)
            library = await Library.of(service.store, document.metadata.project, drafts)
            if not caller.administrator:
                privileges.require(caller, privileges.new_in_document(library, document))
            draft = await _keeper(document.kind).draft(service.boatyard, library, document)
        is_stored = draft in library.records
        drafts.append(
            draft if is_stored else draft.model_copy(update={"vouched": caller.administrator})
        )
    return drafts


async def apply(
    service: Service, delivery: Delivery, caller: Caller, *, keep: bool
) -> list[ChangeView]:
    """Without `keep`, only a plan."""
    drafts = await drafts_of(service, caller, delivery.documents)
    clusters = [await permitted(service, caller, each, drafts) for each in delivery.clusters]
    views = []
    for submission, draft in zip(delivery.documents, drafts, strict=True):
        before = await Library.of(service.store, draft.project)
        after = await _vetting(service, before.having(drafts), clusters)
        stored, keeper = before.find(draft.kind, draft.reference), _keeper(draft.kind)
        is_same = stored and (stored.body, stored.parcels) == (draft.body, draft.parcels)
        found = [] if is_same else await keeper.findings(service.boatyard, after, draft)
        findings = waive(found, delivery.waive)
        targets = {each.record.name for parcel in draft.parcels for each in after.targets(parcel)}
        members = []
        if draft.kind == CLASS and delivery.plan_members:
            moving = _moving_to(draft, clusters)
            members = await members_behind(service, caller, draft, drafts, moving)
        views.append(
            ChangeView(
                **dict(view(draft)),
                origin=submission.origin,
                change=None if is_same else Change.CHANGED if stored else Change.CREATED,
                clusters=sorted(targets) if keeper.has_targets else [],
                losses=[] if is_same else await _losses(service, before, before.having([draft])),
                notes=await keeper.notes(service.boatyard, after, draft),
                members=members,
                findings=findings,
                blocked=any(each.blocks for each in findings),
            )
        )
    if keep:
        refuse_for([finding for each in views for finding in each.findings if finding.blocks])
        author = dict(Author.of(caller.name, delivery))
        changed = (draft for draft, each in zip(drafts, views, strict=True) if each.change)
        if records := [each.model_copy(update=author) for each in changed]:
            await service.store.documents.save(records)
            await _follow_up(service, records)
    return views


async def listed(service: Service, project: str, kind: str | None) -> list[DocumentView]:
    wanted = [kinds.kind_named(kind)] if kind else list(kinds.KINDS)
    records = (await Library.of(service.store, project)).of_kind(*wanted)
    given, views = await service.store.shares.given(project), []
    for each in sorted(records, key=lambda each: (each.kind, each.name)):
        receivers = given.get(Shared(each.project, each.kind, each.name), [])
        views.append(view(each).model_copy(update={"project": project, "shared_with": receivers}))
    return views


async def named(service: Service, project: str, kind: str, name: str) -> DocumentRecord:
    return (await Library.of(service.store, project)).named(kinds.kind_named(kind), name)


async def delete(
    service: Service, record: DocumentRecord, caller: Caller, author: Author | None
) -> ChangeView:
    """With no author, only a plan."""
    library, keeper = await Library.of(service.store, record.project), _keeper(record.kind)
    if users := await rollouts_to(service, record.project, record):
        raise Refused(f"{record} is being rolled out by {listing(users)}. Cancel that first.")
    thing = Shared(record.project, record.kind, record.name)
    uses = [Use(record.project, u) for u in await keeper.users(service.boatyard, library, record)]
    if uses := uses + await uses_elsewhere(service, thing, record.version):
        titled = thing._replace(name=record.reference)
        raise in_use(titled, uses, caller.sees, "Move those off it first.")
    losses = await _losses(service, library, library.without(record))
    if author:
        await _note_what_is_kept(service, library, record)
        await service.store.documents.delete(record, author)
        await _follow_up(service, [record])
    return ChangeView(**dict(view(record)), change=Change.DELETED, losses=losses)


def _moving_to(record: DocumentRecord, clusters: Sequence[Cluster]) -> set[str]:
    own = (each for each in clusters if each.metadata.project == record.project)
    return {each.metadata.name for each in own if each.spec.cluster_class == record.reference}


def _keeper(kind: str) -> Keeper:
    return KEEPERS.get(kind) or Keeper()


async def _vetting(service: Service, library: Library, coming: Sequence[Cluster] = ()) -> Vetting:
    records = {each.name: each for each in await service.store.clusters.all(library.project)}
    for document in (each for each in coming if each.metadata.project == library.project):
        name = document.metadata.name
        records[name] = records.get(name) or ClusterRecord(
            uid=name,
            project=library.project,
            name=name,
            life=Life.CREATING,
            revision=0,
            document=document,
        )
        records[name] = records[name].model_copy(update={"document": document})
    return Vetting(service.store, library, list(map(service.boatyard.managed, records.values())))


async def _losses(service: Service, before: Library, after: Library) -> list[str]:
    """Not what another Fleet takes over, which stays."""
    old, new = await _vetting(service, before), await _vetting(service, after)
    kept = {(p.name, each.record.name) for p in after.bundles for each in new.targets(p)}
    lost = {
        parcel.name: [
            each.record.name
            for each in old.targets(parcel)
            if (parcel.name, each.record.name) not in kept
            and not after.is_delegated(each.record.document)
        ]
        for parcel in before.bundles
    }
    return [f"add-on {name} from {listing(names, 5)}" for name, names in lost.items() if names]


async def _note_what_is_kept(service: Service, library: Library, record: DocumentRecord) -> None:
    """A cluster that is offline or paused may not have had the change that asks for that."""
    vetting, shelf = await _vetting(service, library), service.store.addons
    for parcel in record.parcels:
        standings = await shelf.everywhere(parcel.name)
        for cluster in (each.record for each in vetting.targets(parcel)):
            options = options_for(parcel.spec, library.aim(cluster.document))
            if options and options.keep_resources and cluster.uid in standings:
                await shelf.amend(cluster.uid, parcel.name, {"keeps": True})


async def _follow_up(service: Service, records: Sequence[DocumentRecord]) -> None:
    await service.store.documents.drop_unused_contents()
    await sweeps.Schedules(service.boatyard, service.temporal, task_queue()).ensure()
    for chore in {chore for each in records for chore in _keeper(each.kind).sweeps}:
        await start_sweep(service.temporal, task_queue(), chore)
