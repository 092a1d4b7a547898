"""The routes of kubeconfigs: a cluster's own, and personal ones."""

from typing import Annotated, Any

from fastapi import Depends, Query

from boatyard.model.access import ProjectRole
from boatyard.model.requests import Remark
from boatyard.starter.api.guards import (
    CLUSTER,
    VIEWERS,
    Actor,
    Calling,
    Live,
    LiveOrDeleted,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import keeping, kubeconfigs
from boatyard.starter.service.kubeconfigs import IssuedKubeconfig, KubeconfigOrder, KubeconfigView

router = make_router("kubeconfigs")


async def _admins(permit: Permits, project: str, name: str) -> None:
    kubeconfigs.require(permit.require(ProjectRole.VIEWER, project, name), project, None)


@router.get(CLUSTER + "/kubeconfig", dependencies=[Depends(_admins)])
async def get_kubeconfig(cluster: Live, actor: Actor) -> dict[str, Any]:
    """Gives the cluster's own kubeconfig, which cannot be revoked."""
    return await keeping.hand_out_kubeconfig(cluster, actor)


@router.post(CLUSTER + "/exec-credential", dependencies=[Depends(_admins)])
async def issue_token(cluster: Live, actor: Actor) -> dict[str, Any]:
    """Gives a short-lived token of a hosted cluster, as the ExecCredential that kubectl reads."""
    return await keeping.hand_out_token(cluster, actor)


@router.post(CLUSTER + "/kubeconfigs", dependencies=VIEWERS)
async def issue_kubeconfig(
    service: Served, caller: Calling, project: str, name: str, order: KubeconfigOrder
) -> IssuedKubeconfig:
    """Issues a personal kubeconfig. Any member may have `view`, an operator also `edit`, and an
    admin all."""
    kubeconfigs.require(caller, project, order.role)
    record = await service.store.clusters.named(project, name, sees=caller.sees)
    return await kubeconfigs.issue(service.boatyard.managed(record), caller, order)


@router.get(CLUSTER + "/kubeconfigs", dependencies=VIEWERS, responses=PAGED)
async def list_kubeconfigs(
    service: Served, caller: Calling, cluster: LiveOrDeleted, page: Paged
) -> list[KubeconfigView]:
    """Lists a cluster's personal kubeconfigs: the caller's own, or all for an admin."""
    return page.of(await kubeconfigs.of_cluster(service, cluster, caller), _by_age)


@router.get("/projects/{project}/kubeconfigs", dependencies=VIEWERS, responses=PAGED)
async def list_project_kubeconfigs(
    service: Served, caller: Calling, project: str, page: Paged
) -> list[KubeconfigView]:
    """Lists a project's personal kubeconfigs: the caller's own, or all for an admin."""
    return page.of(await kubeconfigs.of_project(service, project, caller), _by_age)


@router.delete(CLUSTER + "/kubeconfigs/{kubeconfig_id}", dependencies=VIEWERS)
async def revoke_kubeconfig(
    service: Served,
    caller: Calling,
    cluster: LiveOrDeleted,
    kubeconfig_id: str,
    why: Annotated[Remark, Query()],
) -> KubeconfigView:
    """Revokes a personal kubeconfig. If the cluster cannot be reached, the state is `pending` and
    Boatyard keeps trying."""
    return await kubeconfigs.revoke(service, cluster, caller, kubeconfig_id, why)


def _by_age(each: KubeconfigView) -> str:
    return f"{each.created_at:%Y%m%d%H%M%S%f}/{each.id}"
