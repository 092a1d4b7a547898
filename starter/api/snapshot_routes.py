"""The routes of snapshots, besides the operations that take and restore them."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from boatyard.model.records import Author, Snapshot
from boatyard.model.requests import Remark
from boatyard.ports import Ability
from boatyard.runtime import own_snapshots
from boatyard.starter.api.guards import (
    ADMINS,
    CLUSTER,
    OPERATORS,
    VIEWERS,
    Actor,
    Live,
    LiveOrDeleted,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import snapshots

router = make_router("snapshots", CLUSTER)


@router.get("/snapshots", dependencies=VIEWERS, responses=PAGED)
async def list_snapshots(cluster: Live, page: Paged) -> list[Snapshot]:
    """Lists a cluster's snapshots, each with the result of its last test."""
    cluster.require(Ability.SNAPSHOT)
    await own_snapshots.refresh(cluster)
    return page.among(await cluster.store.snapshots.of(cluster.record.uid), lambda each: each.name)


@router.get("/snapshots/{snapshot}", dependencies=VIEWERS)
async def get_snapshot(cluster: Live, snapshot: str) -> Snapshot:
    """Describes one snapshot, without its content."""
    cluster.require(Ability.SNAPSHOT)
    return await cluster.store.snapshots.named(cluster.record, snapshot)


@router.get("/snapshots/{snapshot}/content", response_class=StreamingResponse, dependencies=ADMINS)
async def download_snapshot(cluster: Live, snapshot: str, actor: Actor) -> StreamingResponse:
    """Streams a snapshot as a plain etcd file, which is not encrypted."""
    size, content = await snapshots.hand_out(cluster, await get_snapshot(cluster, snapshot), actor)
    return StreamingResponse(
        content, media_type="application/octet-stream", headers={"Content-Length": str(size)}
    )


@router.delete("/snapshots/{snapshot}", dependencies=OPERATORS)
async def delete_snapshot(
    service: Served, cluster: Live, actor: Actor, snapshot: str, why: Annotated[Remark, Query()]
) -> None:
    """Deletes a snapshot, unless an operation is using it."""
    await snapshots.delete(service, cluster, snapshot, Author.of(actor, why))


@router.post("/recovery-key", dependencies=ADMINS)
async def get_recovery_key(
    service: Served, cluster: LiveOrDeleted, actor: Actor
) -> snapshots.KeyView:
    """Gives the key that opens a cluster's snapshots, even after the cluster is deleted."""
    return await snapshots.hand_out_key(service, cluster, actor)
