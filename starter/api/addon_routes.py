"""The routes of stored documents and of add-ons."""

from typing import Any

from fastapi import APIRouter, Request, status

from boatyard.errors import Unidentified
from boatyard.model.access import ProjectRole
from boatyard.model.records import Author
from boatyard.model.requests import Remark
from boatyard.spec.values import Name
from boatyard.starter.api.guards import (
    CLUSTER,
    OPERATORS,
    VIEWERS,
    Calling,
    Live,
    Permit,
    Permits,
    Served,
    make_router,
)
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import addons, documents
from boatyard.starter.service.documents import ChangeView, Delivery, DocumentView

DOCUMENT = "/projects/{project}/documents/{kind}/{name}"
router = make_router("documents and add-ons")
webhooks = APIRouter(prefix="/v1", tags=router.tags, responses=router.responses)


@router.post("/plans/documents")
async def plan_documents(service: Served, permit: Permits, delivery: Delivery) -> list[ChangeView]:
    """Says what storing these documents would change, and stores nothing."""
    _require_operator(permit, delivery)
    return await documents.apply(service, delivery, permit.caller, keep=False)


@router.post("/documents")
async def apply_documents(service: Served, permit: Permits, delivery: Delivery) -> list[ChangeView]:
    """Fetches what these documents name, checks them, and stores them."""
    _require_operator(permit, delivery)
    return await documents.apply(service, delivery, permit.caller, keep=True)


def _require_operator(permit: Permit, delivery: Delivery) -> None:
    targets = (each.metadata.project for each in delivery.clusters)
    for project in [*targets, *documents.projects_of(delivery.documents)]:
        permit.require(ProjectRole.OPERATOR, project)


@router.get("/projects/{project}/documents", dependencies=VIEWERS, responses=PAGED)
async def list_documents(
    service: Served, project: Name, page: Paged, kind: str | None = None
) -> list[DocumentView]:
    """Lists a project's stored documents."""
    found = await documents.listed(service, project, kind)
    return page.among(found, lambda each: f"{each.kind}/{each.name}@{each.version}")


@router.get(DOCUMENT, dependencies=OPERATORS)
async def get_document(
    service: Served, project: Name, kind: str, name: str, owner: Name | None = None
) -> dict[str, Any]:
    """Gives a stored document; with `owner`, one which that project shares with this one."""
    return (
        await documents.named(service, project, kind, f"{owner}/{name}" if owner else name)
    ).body


@router.delete(DOCUMENT, dependencies=OPERATORS)
async def delete_document(
    service: Served,
    caller: Calling,
    project: Name,
    kind: str,
    name: str,
    why: Remark,
    plan: bool = False,
) -> ChangeView:
    """Deletes a document that is not in use; with `plan`, only says what that would change."""
    record = await documents.named(service, project, kind, name)
    return await documents.delete(
        service, record, caller, None if plan else Author.of(caller.name, why)
    )


@router.get("/projects/{project}/addons", dependencies=VIEWERS, responses=PAGED)
async def list_all_addons(service: Served, project: Name, page: Paged) -> list[addons.AddonsView]:
    """Lists the add-ons of each of a project's clusters, as they were last seen."""
    records = page.of(await service.store.clusters.all(project), lambda each: each.name)
    return [await addons.as_last_seen(service.boatyard.managed(each)) for each in records]


@router.get(CLUSTER + "/addons", dependencies=VIEWERS)
async def list_addons(cluster: Live) -> addons.AddonsView:
    """Looks at a cluster's add-ons as they are now."""
    return await addons.as_they_are(cluster)


@router.get(CLUSTER + "/addon-diff", dependencies=OPERATORS)
async def diff_addons(cluster: Live, addon: str | None = None) -> list[addons.AddonDiff]:
    """Says what a sync would add, change and remove, and what has drifted."""
    return await addons.diff(cluster, addon)


@webhooks.post("/projects/{project}/gitrepos/{name}/webhook", status_code=status.HTTP_202_ACCEPTED)
async def hear_of_push(service: Served, request: Request, project: Name, name: str) -> None:
    """Has a GitRepo polled now. It needs the GitRepo's `webhookSecret` in place of a token. The
    body is only checked, never read."""
    if not await addons.hear_of_push(service, project, name, request.headers, await request.body()):
        request.state.door.count_wrong(request)
        raise Unidentified("No GitRepo of this name has a webhookSecret that the request fits.")
