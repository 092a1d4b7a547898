"""Operations, history and machines. These reach the cluster directly, with no workflow."""

from collections.abc import Sequence

from boatyard.errors import NotFound
from boatyard.model.records import ClusterRecord, OperationRecord
from boatyard.model.views import (
    HistoryEntry,
    MachineView,
    OperationNews,
    OperationView,
)
from boatyard.runtime.managed import Managed
from boatyard.starter.service.context import Service, current_of


async def current_operation(service: Service, record: ClusterRecord) -> OperationView:
    open_ones, stalled = await service.open_operations(record.uid)
    if shown := await _current_or_latest(service, record, open_ones):
        return await service.view(record, shown, stalled)
    raise NotFound(f"Cluster {record.name} has had no operation yet.")


async def operation(service: Service, uid: str) -> OperationView:
    record = await service.store.clusters.get((await service.store.operations.get(uid)).cluster_uid)
    return (await news(service, record, uid, 0)).operation


async def news(service: Service, record: ClusterRecord, uid: str, after: int) -> OperationNews:
    store = service.store
    _, stalled = await service.open_operations(record.uid)
    # The operation before its events, so that one seen as ended has all of them.
    operation = await service.view(record, await store.operations.get(uid), stalled)
    return OperationNews(operation=operation, events=await store.operations.events(uid, after))


async def history(
    service: Service, record: ClusterRecord, limit: int, before: int | None
) -> list[HistoryEntry]:
    """The newest first."""
    store = service.store
    _, stalled = await service.open_operations(record.uid)
    changes = {r.operation_uid: r.differences for r in await store.clusters.revisions(record.uid)}
    trail = await store.operations.audit_trail(record.uid)
    return [
        HistoryEntry(
            **dict(await service.view(record, operation, stalled)),
            number=operation.number,
            revision=operation.revision,
            differences=changes.get(operation.uid, []),
            audit=[entry for entry in trail if entry.operation_uid == operation.uid],
        )
        for operation in await store.operations.latest(record.uid, limit, before)
    ]


async def machines(cluster: Managed) -> list[MachineView]:
    return [
        MachineView(
            **dict(node.machine),
            powered=node.powered,
            address=node.instance and node.instance.address,
            silent=node.instance and node.instance.silent,
        )
        for node in (await cluster.observe()).nodes
        if node.machine
    ]


async def _current_or_latest(
    service: Service, record: ClusterRecord, open_ones: Sequence[OperationRecord]
) -> OperationRecord | None:
    return current_of(record, open_ones) or await service.store.operations.last_ended(record.uid)
