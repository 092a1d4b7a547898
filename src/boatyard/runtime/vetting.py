"""Whether a request makes sense for its cluster. The API and the first activity both ask."""

from boatyard.decide.pace import Pace
from boatyard.decide.planning import outage_finding
from boatyard.errors import BadInput, Refused, listing
from boatyard.model.plan import Finding
from boatyard.model.records import Life
from boatyard.model.requests import (
    DrainRequest,
    Kind,
    NodeRequest,
    RemediateRequest,
    Request,
    RollRequest,
    ScaleRequest,
    SnapshotRequest,
    StoredSnapshotRequest,
)
from boatyard.model.requests.upkeep import UpkeepRequest
from boatyard.ports import Ability
from boatyard.rules import canonical
from boatyard.runtime import own_snapshots, sites
from boatyard.runtime.autoscaler import Autoscaler
from boatyard.runtime.backups import vet_snapshots
from boatyard.runtime.hooks import has_hosts, vet_hooks
from boatyard.runtime.managed import Managed
from boatyard.runtime.upkeep import vet_upkeep
from boatyard.spec import Cluster

NEEDS = {
    Kind.CREATE: Ability.CREATE,
    Kind.SCALE: Ability.SCALE,
    Kind.UPGRADE: Ability.UPGRADE,
    Kind.ROLL: Ability.ROLL,
    Kind.ROLLBACK: Ability.ROLL_BACK,
    Kind.RESOLVE_DRIFT: Ability.DRIFT,
    Kind.REMEDIATE: Ability.REPAIR,
    Kind.POWER: Ability.POWER,
    Kind.REMOVE_MACHINE: Ability.POWER,
    Kind.SNAPSHOT: Ability.SNAPSHOT,
    Kind.VERIFY_SNAPSHOT: Ability.SNAPSHOT,
    Kind.RESTORE: Ability.SNAPSHOT,
    Kind.RECOVER: Ability.SNAPSHOT,
}
WHILE_CREATING = (Kind.CREATE, Kind.APPLY, Kind.POWER, Kind.REMOVE_MACHINE, Kind.DELETE)
WHILE_RECOVERING = (Kind.RECOVER, Kind.POWER, Kind.DELETE)
NEED_THE_API = (Kind.DRAIN, Kind.UNCORDON, Kind.SNAPSHOT)


async def vet(cluster: Managed, request: Request, draft: Cluster | None = None) -> None:
    if isinstance(request, RemediateRequest) and request.referral:
        # Its node may be one that can only be drained, or be gone. It looks again for itself.
        vet_life(cluster, request.kind)
        return
    if ability := NEEDS.get(request.kind):
        cluster.require(ability)
    await sites.vet_site(cluster.following(draft) if draft else cluster, request.kind)
    _vet_autoscaling(cluster, request)
    if isinstance(request, UpkeepRequest):
        vet_upkeep(cluster, request)
    if request.queue and cluster.record.life is Life.CREATING:
        # It waits for the create, and what it names is looked for then.
        vet_spec(cluster, request.revise(draft or cluster.record.document))
        await _vet_rollout(cluster, request, draft)
        return
    vet_life(cluster, request.kind)
    if (wanted := request.revise(draft or cluster.record.document)) is not cluster.record.document:
        vet_spec(cluster, wanted)
    await _vet_rollout(cluster, request, draft)
    await _vet_names(cluster, request)
    snapshots = Ability.SNAPSHOT not in cluster.provider.lacks(cluster.record.document)
    uses_folder = snapshots and ability in (Ability.SNAPSHOT, Ability.UPGRADE, Ability.ROLL_BACK)
    refuse_for(await cluster.obstacles(uses_folder=uses_folder))
    if request.kind in NEED_THE_API and not (request.queue or await sites.outage(cluster)):
        outage = outage_finding(await cluster.observe())
        refuse_for([outage] if outage else [])


def vet_life(cluster: Managed, kind: Kind) -> None:
    record, name = cluster.record, cluster.record.name
    if record.life is Life.DELETED:
        raise Refused(f"Cluster {name} has been deleted.")
    if record.life is Life.DELETING and kind is not Kind.DELETE:
        raise Refused(f"Cluster {name} is partly deleted. Finish with `boatyard delete {name}`.")
    if record.life is Life.CREATING and kind not in WHILE_CREATING:
        raise Refused(f"Cluster {name} is not fully created. Finish with `boatyard apply`.")
    if record.life is Life.RECOVERING and kind not in WHILE_RECOVERING:
        raise Refused(f"Cluster {name} is not recovered yet. Finish with `boatyard recover`.")
    if kind is Kind.DELETE and record.spec.deletion_protection:
        raise Refused(
            f"Cluster {name} has deletionProtection on. To delete it, first apply a spec without."
        )


def vet_spec(cluster: Managed, wanted: Cluster) -> None:
    if wanted.spec.provider != cluster.record.spec.provider:
        raise BadInput(
            f"Cluster {cluster.record.name} is {cluster.record.spec.provider}, and its provider "
            f"cannot become {wanted.spec.provider}. Give the new cluster another name."
        )
    canonical(wanted)


def refuse_for(blockers: list[Finding]) -> None:
    if blockers:
        raise Refused("\n".join(map(str, blockers)))


def _vet_autoscaling(cluster: Managed, request: Request) -> None:
    if request.kind is Kind.AUTOSCALE:
        Autoscaler(cluster).require()
    pool = cluster.record.spec.pool(request.pool) if isinstance(request, ScaleRequest) else None
    if pool and pool.autoscaling and cluster.cloud:
        raise Refused(
            f"The autoscaler owns the count of pool {pool.name}. Change the bounds under its "
            "`autoscaling` instead, and apply the spec."
        )


async def _vet_rollout(cluster: Managed, request: Request, draft: Cluster | None) -> None:
    spec = (draft or cluster.record.document).spec
    if draft:
        await vet_hooks(cluster, draft)
        await vet_snapshots(cluster, draft)
    for pool, cause, remedy in Pace(spec, request).standstills():
        raise BadInput(f"For pool {pool.name}, {cause} {remedy}")
    if not isinstance(request, RollRequest):
        return
    if cluster.cloud and (request.reboot or request.run is not None):
        raise Refused(
            f"{cluster.cloud.hosted.label} runs the machines of {cluster.record.name}, and patches "
            "them with new images. Use `roll` with no flag, or with --replace."
        )
    pools = (p for p in spec.pools if request.run is not None and request.pool in (None, p.name))
    if closed := [pool.name for pool in pools if not has_hosts(cluster, pool)]:
        raise Refused(
            f"Boatyard has no shell on the machines of pool {listing(closed)}, so it cannot run a "
            "script there. Name another pool with --pool, or use --reboot or --replace."
        )


async def _vet_names(cluster: Managed, request: Request) -> None:
    record = cluster.record
    if isinstance(request, DrainRequest):
        ours = {machine.name for machine in await cluster.machines()}
        if others := [name for name in request.nodes if name not in ours]:
            state = await cluster.observe()
            for name in others if ours or not state.unreachable else ():
                state.node(name, record.name)
    if isinstance(request, NodeRequest | RemediateRequest) and request.node is not None:
        machines = await cluster.machines()
        if not any(machine.name == request.node for machine in machines):
            state = await cluster.observe()
            if machines or not state.unreachable:
                node = state.node(request.node, record.name)
                if node.cloud_id:
                    return
            if request.kind in (Kind.POWER, Kind.REMEDIATE, Kind.REMOVE_MACHINE):
                raise Refused(
                    f"Node {request.node} was not made by Boatyard, which leaves it alone."
                )
    if request.kind in (Kind.RESTORE, Kind.VERIFY_SNAPSHOT):
        await own_snapshots.refresh(cluster)
    if isinstance(request, StoredSnapshotRequest):
        await cluster.store.snapshots.named(record, request.snapshot)
    if isinstance(request, SnapshotRequest) and any(
        snapshot.name == request.name for snapshot in await cluster.store.snapshots.of(record.uid)
    ):
        raise Refused(f"Cluster {record.name} has a snapshot {request.name}. Choose another name.")
