"""An adoption, from its order to its record. It is rehearsed in a scratch store, so that a refusal
leaves nothing behind, here or in the cluster."""

from collections.abc import Sequence

from boatyard.concurrency import together
from boatyard.errors import BadInput, Refused
from boatyard.model.access import Caller
from boatyard.model.plan import Finding
from boatyard.model.records import Author, Life, Snapshot
from boatyard.model.requests import Kind
from boatyard.providers.hosts.adoption.adopter import Adopter
from boatyard.providers.hosts.adoption.deeds import Deed, Title
from boatyard.runtime.archives import bundle_under
from boatyard.runtime.backups import vet_snapshots
from boatyard.runtime.hooks import vet_hooks
from boatyard.runtime.settling import settled
from boatyard.spec import Cluster
from boatyard.spec.remediation import Mode
from boatyard.starter.service.adopting import arriving, judging, signing
from boatyard.starter.service.adopting.arriving import Luggage
from boatyard.starter.service.adopting.census import Census, adopter_for, distinct
from boatyard.starter.service.adopting.comparing import Promised
from boatyard.starter.service.adopting.discovering import unborn
from boatyard.starter.service.adopting.orders import AdoptedNode, AdoptionView, AdoptOrder, Keys
from boatyard.starter.service.adopting.placing import Placing
from boatyard.starter.service.adopting.releasing import manifest_of
from boatyard.starter.service.context import Service
from boatyard.starter.service.privileges import require_for
from boatyard.starter.service.providers import require_enabled
from boatyard.store.credentials import Content
from boatyard.store.operations import Entry
from boatyard.transport.kube.api import KubernetesApi


async def adopt(service: Service, caller: Caller, project: str, order: AdoptOrder) -> AdoptionView:
    """With blockers among its findings, nothing is adopted."""
    if order.spec.metadata.project != project:
        raise BadInput(f"The spec is of another project than {project}. Send it to its own.")
    document, store = guarded(await settled(service.store, order.spec)), service.store
    await require_for(service, caller, document)
    if order.source:
        caller.require_administrator("adopt from snapshots that this Boatyard has no record of")
    record, name = unborn(document), document.metadata.name
    if any(each.name == name for each in await store.clusters.all(project)):
        raise Refused(f"Cluster {name} exists already. Release it, or choose another name.")
    await require_enabled(service, document)
    if document.spec.site:
        await store.sites.named(project, document.spec.site)
    await vet_hooks(service.boatyard.managed(record), document)
    await vet_snapshots(service.boatyard.managed(record), document)
    keys = await arriving.keys_for(service, order, document)
    title = f"{'Take over' if order.take_over else 'Adopt'} {name}"
    title += f", waiving {', '.join(order.waive)}" if order.waive else ""
    entry = Entry(Kind.ADOPT, title, Author.of(caller.name, order))
    if not (adopter := adopter_for(document.spec.provider)):
        return await _take_back(service, caller, order, document, keys, entry)
    luggage = await arriving.unpack(service, caller, keys, record)
    async with service.boatyard.scratch() as scratch:
        await scratch.store.adoptions.add(document, luggage.bundle, [], entry, Life.CREATED)
        cluster = await scratch.cluster(project, name)
        placing = Placing(cluster, Census(adopter), order, await cluster.machines())
        if not (server := await placing.find_a_server()):
            return _view(document, order, placing.census.findings)
        async with placing.census.entered(*server) as api:
            await placing.place_all()
            return await _conclude(service, caller, placing, luggage, entry, api)


def guarded(document: Cluster) -> Cluster:
    """Nothing is deleted or repaired until somebody applies a spec that says so."""
    spec = document.spec
    pools = [
        pool.model_copy(update={"remediation": pool.remediation.model_copy(update={"mode": None})})
        for pool in spec.pools
    ]
    remediation = spec.remediation.model_copy(update={"mode": Mode.REPORT})
    changes = {"deletion_protection": True, "remediation": remediation, "pools": pools}
    return document.model_copy(update={"spec": spec.model_copy(update=changes)})


async def _conclude(
    service: Service,
    caller: Caller,
    placing: Placing,
    luggage: Luggage,
    entry: Entry,
    api: KubernetesApi,
) -> AdoptionView:
    cluster, census, order, store = placing.cluster, placing.census, placing.order, service.store
    record, adopter = cluster.record, census.adopter
    census.conclude()
    title = Title.of([each.seen for each in census.residents], census.in_cluster)
    installation = await store.adoptions.installation()
    lives = {uid: await store.adoptions.life_of(uid) for uid in title.all}
    going_on = title.unfinished(installation, lives)
    findings = census.findings + luggage.findings + _of_stale_keys(luggage, title, going_on)
    findings += title.findings(installation, lives, take_over=order.take_over)
    findings += await judging.of_rival_claims(cluster, store)
    if not placing.places or any(each.id == "unaccounted" for each in findings):
        return _view(record.document, order, findings)

    known = await store.credentials.names(record.project)
    promised = Promised.of(adopter, record, census.residents, store.credentials, known)
    await promised.vet(caller)
    findings += await judging.judge(placing, promised)
    shelf = luggage.snapshots + await _own_snapshots(adopter, census)
    view = _view(record.document, order, findings)
    facts = {"nodes": _nodes(placing), "credentials": sorted(promised.new)}
    view = view.model_copy(update=facts | {"snapshots": [each.name for each in shelf]})
    if order.dry_run or any(each.blocks for each in view.findings):
        return view

    final = record.model_copy(update={"uid": going_on or record.uid})
    deed = Deed(owner=final.uid, installation=installation, former=sorted(title.all - {final.uid}))
    await signing.sign(placing, final, deed, api, fences=order.take_over)
    for name, (kind, values) in promised.new.items():
        await store.credentials.add(record.project, name, kind, Content(values), entry.author)
    bundle = arriving.under(await bundle_under(cluster, manifest_of(record), {}), final)
    await store.adoptions.add(record.document, bundle, shelf, entry, Life.CREATED)
    return view.model_copy(update={"adopted": True})


async def _take_back(
    service: Service,
    caller: Caller,
    order: AdoptOrder,
    document: Cluster,
    keys: Keys | None,
    entry: Entry,
) -> AdoptionView:
    """A cluster with no hosts to hold a deed, such as a local one, returns only to where it was."""
    names, store = document.metadata, service.store
    uid = keys.bundle.manifest.cluster_uid if keys and keys.bundle.machines else ""
    is_back = await store.adoptions.was_released(uid, names.project, names.name)
    if not (
        keys and is_back and (await store.clusters.get(uid)).spec.provider == document.spec.provider
    ):
        raise Refused(
            f"Only kubeadm, RKE2 and K3s clusters can be adopted, and {names.name} is "
            f"{document.spec.provider}. Use `boatyard import`. One whose machines this "
            "installation ran and released comes back with --keys."
        )
    if keys.bundle.claims:
        # No host is looked at, so these would say how each is reached and switched.
        caller.require_administrator("take back hosts as a file of keys describes them")
    if not order.dry_run:
        bundle = keys.bundle.model_copy(update={"machines": []})
        await store.adoptions.add(document, bundle, [], entry, Life.CREATED)
    return _view(document, order, []).model_copy(update={"adopted": not order.dry_run})


def _of_stale_keys(luggage: Luggage, title: Title, going_on: str | None) -> list[Finding]:
    if not luggage.earlier or (
        luggage.earlier in title.all and title.marked <= {luggage.earlier, going_on}
    ):
        return []
    evidence = "The keys are not those of the last owner of these hosts."
    return [Finding(id="stale-keys", evidence=evidence, remedy="Give that one's, or none.")]


async def _own_snapshots(adopter: Adopter, census: Census) -> list[Snapshot]:
    listed = await together(map(adopter.snapshots, census.residents))
    return sorted((one for each in listed for one in each), key=lambda one: one.taken_at)


def _nodes(placing: Placing) -> list[AdoptedNode]:
    return [
        AdoptedNode(
            name=each.machine.name,
            pool=each.pool.name,
            roles=each.pool.roles,
            version=each.resident.version,
            address=each.resident.host.address,
            provider_id=each.resident.node.provider_id,
        )
        for each in placing.places
    ]


def _view(document: Cluster, order: AdoptOrder, findings: Sequence[Finding]) -> AdoptionView:
    waived = [f.model_copy(update={"waived": f.waivable and f.id in order.waive}) for f in findings]
    spec = document.model_dump(mode="json", exclude_defaults=True)
    return AdoptionView(spec=spec, findings=distinct(waived))
