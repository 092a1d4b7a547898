"""Finds snapshots with nothing but their store and a recovery key, and starts a recovery."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime

from pydantic import ConfigDict, SecretStr, ValidationError

from boatyard.errors import BadInput, NotFound, Refused, listing
from boatyard.model.backups import Bundle, Found
from boatyard.model.base import Model
from boatyard.model.plan import Plan
from boatyard.model.records import Author, Life, OperationRecord, Snapshot
from boatyard.model.requests import Kind, RecoverRequest
from boatyard.model.returning import Origin
from boatyard.model.views import OperationView, PlanView
from boatyard.ports import SnapshotStore
from boatyard.rules import canonical
from boatyard.runtime.archives import catalogued
from boatyard.runtime.managed import Managed
from boatyard.runtime.recovering import plan_recovery
from boatyard.runtime.settling import keeping_versions
from boatyard.runtime.shelves import store_at
from boatyard.runtime.vetting import refuse_for, vet
from boatyard.snapshots.finding import bundle_at, find_archives
from boatyard.snapshots.keys import RecoveryKey
from boatyard.spec import Cluster
from boatyard.spec.snapshots import SnapshotPlace
from boatyard.starter.service import starting
from boatyard.starter.service.context import Service
from boatyard.starter.service.previews import described
from boatyard.starter.service.providers import require_enabled
from boatyard.store import Store
from boatyard.store.operations import Entry


class Source(Model):
    """Where snapshots are, and what opens them."""

    model_config = ConfigDict(extra="forbid")

    place: SnapshotPlace
    key: SecretStr
    """The recovery key."""


class RecoverOrder(RecoverRequest):
    source: Source | None = None
    """For a cluster that this installation does not know."""
    spec: Cluster | None = None
    """In place of the cluster's own, to name the new hosts."""

    @property
    def request(self) -> RecoverRequest:
        """What Temporal may see."""
        return RecoverRequest(**{k: v for k, v in self if k in RecoverRequest.model_fields})


class ArchiveView(Model):
    location: str
    size: int
    problem: str | None = None
    """Why it does not open, in which case nothing else is known of it."""
    name: str | None = None
    cluster: str | None = None
    project: str | None = None
    provider: str | None = None
    version: str | None = None
    taken_at: datetime | None = None


@dataclass(frozen=True)
class Estate:
    """A cluster as its newest snapshot knows it, which is the best record of its machines."""

    document: Cluster
    bundle: Bundle
    shelf: list[Snapshot]


async def search(service: Service, project: str, source: Source) -> list[ArchiveView]:
    _, found = await _find(service, project, source)
    return [
        ArchiveView(**dict(each.manifest or {}), **each.model_dump(exclude={"manifest"}))
        for each in found
    ]


async def preview(service: Service, order: RecoverOrder) -> PlanView:
    async with _subject(service, order, await _estate(service, order)) as cluster:
        wanted, plan = await _plan(service, cluster, order)
        return await described(cluster, order.request, Kind.RECOVER, wanted, plan)


async def start(
    service: Service, order: RecoverOrder, actor: str, uid: str | None
) -> OperationView:
    estate, store = await _estate(service, order), service.store
    async with _subject(service, order, estate) as cluster:
        refuse_for((await _plan(service, cluster, order))[1].grounds)
    await starting.require_worker(service)
    entry = starting.entry_for(order.request, actor, _draft(order, cluster), uid)
    if estate and cluster.store is not store:
        operation = await _adopt(store, estate, entry)
    else:
        operation = await store.operations.add(cluster.record.uid, entry)
    if order.source:
        await store.recovery_keys.hand_out(_key(order.source).id)
    return await starting.launch(service, operation, order.request, has_key=bool(uid))


def _draft(order: RecoverOrder, cluster: Managed) -> Cluster | None:
    return order.spec and keeping_versions(canonical(order.spec), cluster.record.document)


async def _plan(service: Service, cluster: Managed, order: RecoverOrder) -> tuple[Cluster, Plan]:
    request, draft = order.request, _draft(order, cluster)
    if draft and (draft.metadata.project, draft.metadata.name) != (order.project, order.cluster):
        raise BadInput(
            f"The spec is of {draft.metadata.project}/{draft.metadata.name}. A cluster is "
            f"recovered under its own project and name, {order.project}/{order.cluster}."
        )
    await vet(cluster, request, draft)
    wanted = await cluster.wanted(request, draft or cluster.record.document)
    await require_enabled(service, wanted)
    snapshot = await cluster.store.snapshots.named(cluster.record, order.snapshot)
    return wanted, await plan_recovery(cluster, snapshot, wanted)


@contextlib.asynccontextmanager
async def _subject(
    service: Service, order: RecoverOrder, estate: Estate | None
) -> AsyncIterator[Managed]:
    """One that is not known here is looked at from a scratch store, so that a refusal leaves no
    record through which this installation could harm a cluster that still runs."""
    try:
        known = await service.boatyard.cluster(order.project, order.cluster)
    except NotFound as missing:
        if estate is None:
            raise NotFound(f"{missing} Say where its snapshots are, with --from.") from None
    else:
        if estate and estate.bundle.manifest.cluster_uid != known.record.uid:
            raise Refused(
                f"Another cluster is called {order.cluster} here. Delete or release it, or recover "
                "in another installation."
            )
        await service.store.adoptions.catalogue(known.record.uid, estate.shelf if estate else [])
        yield known
        return
    async with service.boatyard.scratch() as scratch:
        entry = Entry(Kind.RECOVER, order.title(), Author(actor="preview"))
        await _adopt(scratch.store, estate, entry)
        yield await scratch.cluster(order.project, order.cluster)


async def newest(
    service: Service, project: str, cluster: str, source: Source
) -> tuple[Bundle, list[Snapshot]]:
    """The cluster of that name as its last snapshot knows it, for taking it over."""
    shelf, found = await _find(service, project, source)
    names = [
        m.name for e in found if (m := e.manifest) and (m.project, m.cluster) == (project, cluster)
    ]
    own = _own(found, RecoverOrder(project=project, cluster=cluster, snapshot=["", *names][-1]))
    return await bundle_at(shelf, own[-1].location, _key(source)), _catalogue(own, source)


async def _adopt(store: Store, estate: Estate, entry: Entry) -> OperationRecord:
    return await store.adoptions.add(estate.document, estate.bundle, estate.shelf, entry)


async def _estate(service: Service, order: RecoverOrder) -> Estate | None:
    if (source := order.source) is None:
        return None
    shelf, found = await _find(service, order.project, source)
    own = _own(found, order)
    bundle = await bundle_at(shelf, own[-1].location, _key(source))
    if await service.store.adoptions.life_of(uid := bundle.manifest.cluster_uid) is Life.DELETED:
        # Its machines are gone, whatever the snapshot says.
        gone = await service.store.machines.ever(uid)
        bundle = bundle.model_copy(update={"machines": gone, "claims": []})
    return Estate(_document(bundle, order.spec), bundle, _catalogue(own, source))


def _catalogue(own: list[Found], source: Source) -> list[Snapshot]:
    return [_without_upgrade(catalogued(e.manifest, e, source.place)) for e in own if e.manifest]


async def _find(
    service: Service, project: str, source: Source
) -> tuple[SnapshotStore, list[Found]]:
    key, place = _key(source), source.place
    shelf = await store_at(service.boatyard.environment, project, place)
    found = await find_archives(shelf, key)
    where = f"s3://{place.s3.bucket}/{place.s3.prefix}" if place.s3 else place.folder
    if not found:
        raise NotFound(f"There are no snapshots in {where or 'the home'}. Check the path.")
    if not any(each.manifest for each in found):
        raise Refused(f"No snapshot in {where} opens with this key. {found[0].problem}")
    return shelf, found


def _own(found: list[Found], order: RecoverOrder) -> list[Found]:
    """Of the cluster that has the snapshot, among all that have had its name. The oldest first."""
    opened = [(each, each.manifest) for each in found if each.manifest]
    here = [(each, m) for each, m in opened if m.project == order.project]
    if not (alike := [(each, m) for each, m in here if m.cluster == order.cluster]):
        known = {
            m.cluster + f" (project {m.project})" * (m.project != order.project) for _, m in opened
        }
        raise NotFound.among("cluster", order.cluster, sorted(known), "these snapshots")
    named = [(each, m) for each, m in alike if m.name == order.snapshot]
    if not named:
        for each in found:
            if each.problem and each.location.rpartition("/")[2].startswith(f"{order.snapshot}."):
                raise Refused(each.problem)
        names = (m.name for _, m in reversed(alike))
        raise NotFound.among("snapshot", order.snapshot, names, order.cluster)
    if len({m.cluster_uid for _, m in named}) > 1:
        folders = listing(sorted({each.location.rpartition("/")[0] for each, _ in named}))
        raise BadInput(
            f"Several clusters called {order.cluster} have a snapshot {order.snapshot}. Give "
            f"--from the folder of one: {folders}."
        )
    return [each for each, m in alike if m.cluster_uid == named[0][1].cluster_uid]


def _document(bundle: Bundle, given: Cluster | None) -> Cluster:
    try:
        return Cluster.model_validate(bundle.document)
    except ValidationError:
        if given:
            return given
        raise Refused(
            f"The spec in {bundle.manifest.name} is not one that this Boatyard reads. Give one "
            f"with -f, or install Boatyard {bundle.manifest.boatyard}."
        ) from None


def _without_upgrade(snapshot: Snapshot) -> Snapshot:
    """Its operation is not on record here, so there is nothing for `rollback` to undo."""
    origin = Origin(nodes=snapshot.origin.nodes, pools=snapshot.origin.pools)
    return snapshot.model_copy(update={"origin": origin})


def _key(source: Source) -> RecoveryKey:
    return RecoveryKey.parse(source.key.get_secret_value())
