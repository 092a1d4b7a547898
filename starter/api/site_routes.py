"""The routes with which people manage sites."""

from typing import Annotated

from fastapi import Query, Request

from boatyard.model.records import Author
from boatyard.model.requests import Remark
from boatyard.model.sites import SiteSettings, SiteView
from boatyard.spec import Metadata
from boatyard.spec.values import Name
from boatyard.starter.api.guards import ADMINS, CLUSTER, VIEWERS, Actor, Served, make_router
from boatyard.starter.api.paging import PAGED, Paged
from boatyard.starter.service import sites

SITES = "/projects/{project}/sites"
SITE = SITES + "/{name}"

router = make_router("sites")


@router.get(SITES, dependencies=VIEWERS, responses=PAGED)
async def list_sites(service: Served, project: str, page: Paged) -> list[SiteView]:
    """Lists a project's sites, each with its agents."""
    found = page.of(await service.store.sites.all(project), lambda each: each.name)
    return [await sites.view(service, each) for each in found]


@router.post(SITES, dependencies=ADMINS)
async def create_site(
    request: Request, service: Served, actor: Actor, project: str, order: sites.SiteOrder
) -> SiteView:
    """Makes a site: a network that Boatyard reaches only through an agent."""
    change = sites.SiteChange(**{key: value for key, value in order if key != "name"})
    public = request.state.door.settings.public_url
    settings = change.made_to(SiteSettings(url=public if public.startswith("https:") else None))
    site = await service.store.sites.create(project, order.name, settings, Author.of(actor, order))
    return await sites.view(service, site)


@router.patch(SITE, dependencies=ADMINS)
async def update_site(
    request: Request,
    service: Served,
    actor: Actor,
    project: str,
    name: str,
    order: sites.SiteChange,
) -> SiteView:
    """Changes the settings of a site that are given."""
    site = await service.store.sites.named(project, name)
    await service.store.sites.update(site, order.made_to(site.settings), Author.of(actor, order))
    request.app.state.relay.review()
    return await sites.view(service, await service.store.sites.named(project, name))


@router.delete(SITE, dependencies=ADMINS)
async def delete_site(
    request: Request,
    service: Served,
    actor: Actor,
    project: str,
    name: str,
    why: Annotated[Remark, Query()],
) -> None:
    """Deletes a site that nothing uses."""
    await sites.delete(
        service, await service.store.sites.named(project, name), Author.of(actor, why)
    )
    request.app.state.relay.review()


@router.post(SITE + "/tokens", dependencies=ADMINS)
async def create_enrolment_token(
    service: Served, actor: Actor, project: str, name: str, order: sites.EnrolmentOrder
) -> sites.Enrolment:
    """Makes a token with which an agent joins the site."""
    site = await service.store.sites.named(project, name)
    return await sites.invite(service, site, order, Author.of(actor, order))


@router.post(SITE + "/revocations", dependencies=ADMINS)
async def revoke_agents(
    request: Request,
    service: Served,
    actor: Actor,
    project: str,
    name: str,
    order: sites.Revocation,
) -> SiteView:
    """Cuts off one of a site's agents, or all of them."""
    site = await service.store.sites.named(project, name)
    await sites.revoke(service, site, order.agent, Author.of(actor, order))
    request.app.state.relay.review()
    return await sites.view(service, site)


@router.post(CLUSTER + "/agent-manifest", dependencies=ADMINS)
async def issue_agent_manifest(
    service: Served, actor: Actor, project: Name, name: Name, order: sites.ManifestOrder
) -> sites.AgentManifest:
    """Imports a cluster that Boatyard cannot reach, once somebody applies these objects to it."""
    metadata = Metadata(name=name, project=project)
    return await sites.manifest_for(service, metadata, order, Author.of(actor, order))
