"""Lets a cluster go, and leaves it running."""

import asyncio
import hashlib
from datetime import UTC, datetime

from boatyard import __version__
from boatyard.activities import fleet_watch
from boatyard.errors import BoatyardError, Refused, listing
from boatyard.model.backups import Manifest
from boatyard.model.records import Author, ClusterRecord
from boatyard.model.requests import Kind
from boatyard.model.returning import Origin
from boatyard.ports import Kubeconfig
from boatyard.providers.hosts.site import FENCED
from boatyard.runtime.archives import RECOVERY_KEY, bundle_under, recovery_key
from boatyard.runtime.kubeconfigs.tidying import let_go
from boatyard.runtime.managed import Managed
from boatyard.runtime.sites import dismiss_agents
from boatyard.spec.labels import matches
from boatyard.starter.service.adopting.census import adopter_for
from boatyard.starter.service.adopting.orders import Handover, Keys, Released
from boatyard.starter.service.context import Service
from boatyard.store.operations import Entry
from boatyard.worker.connection import task_queue

ACCESS_SECONDS = 30


async def hand_over(
    service: Service, cluster: Managed, author: Author, *, override: bool = False
) -> Handover:
    """It refuses what the release would, so that no keys are written in vain."""
    await _require_idle(service, cluster)
    await _rules_overridden(cluster, override=override)
    kubeconfig, remarks = await _kubeconfig(cluster)
    keys = await _keys(cluster)
    await cluster.store.operations.audit(cluster.record.uid, author, "hand over", None)
    return Handover(
        spec=keys.bundle.document,
        kubeconfig=kubeconfig,
        keys=keys,
        receipt=_receipt(keys),
        remarks=remarks,
    )


async def release(
    service: Service,
    cluster: Managed,
    author: Author,
    receipt: str | None,
    *,
    override: bool = False,
) -> Released:
    """It needs nothing of a cloud, so it works with a dead credential or a broken plug-in."""
    record, has_machines = cluster.record, bool(await cluster.machines())
    await _require_idle(service, cluster)
    overridden = await _rules_overridden(cluster, override=override)
    if has_machines and receipt != _receipt(await _keys(cluster)):
        why = "has changed since its keys were handed over" if receipt else "would lose its keys"
        raise Refused(f"Cluster {record.name} {why}. Run `boatyard release {record.name}`.")
    if overridden:
        detail = f"release, past rule {listing(overridden)}"
        await service.store.operations.audit(record.uid, author, "override", None, detail)
    await let_go(cluster, author)
    await service.store.adoptions.fence(record.uid, FENCED)
    # Before the record goes, so that a release that breaks off leaves no owner rather than two.
    is_told = has_machines and await cluster.distribution.disown(record)
    remarks = await _end_bootstrap_nodes(cluster, author)
    if has_machines and not is_told and adopter_for(record.spec.provider):
        remarks.append(
            f"No host of {record.name} answered, nor did its API, so they still name this "
            "installation as their owner. To adopt it in another, add --take-over."
        )
    # Only now, since they may be the way to the cluster.
    await dismiss_agents(cluster, author)
    title = f"Release {record.name}" + ", and leave word on its hosts" * is_told
    await service.store.adoptions.release(record.uid, Entry(Kind.RELEASE, title, author))
    await fleet_watch.hasten(service.store, record.project, service.temporal, task_queue())
    return Released(**dict(record.document), remarks=remarks)


def manifest_of(record: ClusterRecord) -> Manifest:
    return Manifest(
        name="hand-over",
        cluster=record.name,
        project=record.project,
        cluster_uid=record.uid,
        provider=record.spec.provider,
        version=None,
        taken_at=datetime.now(UTC),
        boatyard=__version__,
    )


async def _require_idle(service: Service, cluster: Managed) -> None:
    for other in (await service.open_operations(cluster.record.uid))[0]:
        raise Refused(f"{other.workflow_id} is still open. Wait for it, or cancel it.")


async def _end_bootstrap_nodes(cluster: Managed, author: Author) -> list[str]:
    """Those of terminated operations, which no later one will now remove. Says which remain."""
    remarks = []
    for node in await cluster.store.sites.bootstrap_nodes(cluster.record.uid):
        try:
            cloud = cluster.cloud
            assert cloud
            async with asyncio.timeout(ACCESS_SECONDS):
                site = await cloud.site(cluster.record)
                await cloud.ask(site, cloud.hosted.end_bootstrap_node(site, node.id))
        except (BoatyardError, TimeoutError) as error:
            detail = f"Bootstrap node {node.id} may run on until it ends by itself. {error}".strip()
            audit = cluster.store.operations.audit
            await audit(cluster.record.uid, author, "bootstrap node abandon", None, detail)
            remarks.append(detail)
    return remarks


async def _rules_overridden(cluster: Managed, *, override: bool) -> list[str]:
    record = cluster.record
    rules = await cluster.store.approvals.rules(record.project)
    holding = [r.name for r in rules if matches(r.selector, record.document.metadata.labels)]
    if holding and not override:
        raise Refused(
            f"Approval rule {listing(holding)} covers {record.name}, and would not once it is "
            "released. To release it regardless, add --override and --reason."
        )
    return holding


async def _keys(cluster: Managed) -> Keys:
    """The project's recovery key goes along only if a snapshot needs it."""
    record, store = cluster.record, cluster.store
    shelf = [each for each in await store.snapshots.of(record.uid) if not each.on_host]
    more = {RECOVERY_KEY: (await recovery_key(store, record)).text} if shelf else {}
    # No other installation has the operations that took them.
    origins = (Origin(nodes=each.origin.nodes, pools=each.origin.pools) for each in shelf)
    shelf = [
        each.model_copy(update={"origin": origin, "taken_by": None})
        for each, origin in zip(shelf, origins, strict=True)
    ]
    return Keys(bundle=await bundle_under(cluster, manifest_of(record), more), snapshots=shelf)


def _receipt(keys: Keys) -> str:
    bundle = keys.bundle
    parts = (bundle.manifest.cluster_uid, bundle.document, sorted(bundle.secrets.items()))
    lists = (bundle.machines, [each.name for each in keys.snapshots])
    return hashlib.sha256(repr((parts, lists)).encode()).hexdigest()


async def _kubeconfig(cluster: Managed) -> tuple[Kubeconfig | None, list[str]]:
    try:
        async with asyncio.timeout(ACCESS_SECONDS):
            found = await cluster.provider.access(cluster.record)
    except (BoatyardError, TimeoutError) as error:
        return None, [f"There is no kubeconfig to hand over. {error}".strip()]
    if any(
        each["user"].get("exec", {}).get("command") == "boatyard" for each in found.get("users", ())
    ):
        return None, ["Its kubeconfig asks Boatyard for tokens. Get one from the cloud's own tool."]
    return found, []
