"""The routes of a project's approval rules."""

from typing import Annotated

from fastapi import Query

from boatyard.model.approvals import ApprovalRule, RuleOrder
from boatyard.model.records import Author
from boatyard.model.requests import Remark
from boatyard.spec.values import Name
from boatyard.starter.api.guards import ADMINS, VIEWERS, Actor, Served, make_router
from boatyard.starter.api.paging import PAGED, Paged

router = make_router("approvals", "/projects/{project}/approval-rules")


@router.get("", dependencies=VIEWERS, responses=PAGED)
async def list_approval_rules(service: Served, project: str, page: Paged) -> list[ApprovalRule]:
    """Lists the rules that say which of a project's operations need approval."""
    return page.of(await service.store.approvals.listed(project), lambda each: each.name)


@router.put("/{name}", dependencies=ADMINS)
async def set_approval_rule(
    service: Served, actor: Actor, project: str, name: Name, order: RuleOrder
) -> ApprovalRule:
    """Makes or replaces a rule. It also holds open operations, from their next safe point."""
    return await service.store.approvals.set_rule(project, name, order, Author.of(actor, order))


@router.delete("/{name}", dependencies=ADMINS)
async def delete_approval_rule(
    service: Served, actor: Actor, project: str, name: Name, why: Annotated[Remark, Query()]
) -> None:
    """Deletes a rule. A gate that it has raised stays until it is answered."""
    await service.store.approvals.delete_rule(project, name, Author.of(actor, why))
