"""Whether a cluster's site can be used now, and who has to wait for it."""

from typing import TYPE_CHECKING

from boatyard.decide.sites.launch import AgentLaunch
from boatyard.errors import SiteOffline
from boatyard.hosted.validation import design_of
from boatyard.model.plan import Finding
from boatyard.model.records import Author, Life
from boatyard.model.requests import DeleteRequest, Kind, Request
from boatyard.model.sites import SiteRecord
from boatyard.ports import Distribution
from boatyard.transport.sites.route import SiteRoute

if TYPE_CHECKING:
    from boatyard.runtime.managed import Managed

SITE_OFFLINE = "site-offline"
BOOTSTRAPPING = (Kind.CREATE, Kind.APPLY)


async def site_of(cluster: "Managed") -> SiteRecord:
    return await cluster.store.sites.named(cluster.record.project, cluster.record.spec.site or "")


async def vet_site(cluster: "Managed", kind: Kind) -> None:
    if cluster.route and kind is not Kind.DELETE:
        site = await site_of(cluster)
        if await needs_bootstrap(cluster, kind):
            AgentLaunch.of(site, cluster.record.spec)


async def needs_bootstrap(cluster: "Managed", kind: Kind) -> bool:
    """The site has no agent to wait for, and the cloud can start the first."""
    record = cluster.record
    if not (record.spec.site and kind in BOOTSTRAPPING and cluster.cloud):
        return False
    hosted = cluster.cloud.hosted
    # One spec may both name the site and close the public endpoint.
    documents = filter(None, [record.document, cluster.moves_as])
    if not any(hosted.needs_bootstrap_node(design_of(type(hosted), each)) for each in documents):
        return False
    return not await cluster.store.sites.is_served(record.project, record.spec.site)


async def awaited_route(cluster: "Managed", request: Request) -> SiteRoute | None:
    """None if the operation goes on without it: a site that is lost must not bar a delete."""
    if cluster.route is None or await needs_bootstrap(cluster, request.kind):
        return None
    if isinstance(request, DeleteRequest) and (
        request.skip_unreachable or not isinstance(cluster.provider, Distribution)
    ):
        return None
    return cluster.route


async def outage(cluster: "Managed") -> str | None:
    try:
        if cluster.route:
            await cluster.route.tunnel()
    except SiteOffline as error:
        return str(error)
    return None


async def dismiss_agents(cluster: "Managed", author: Author) -> None:
    """Those that Boatyard deployed for a cluster go when it is deleted or released."""
    if cluster.route and (agents := await cluster.store.sites.of_cluster(cluster.record.uid)):
        await cluster.store.sites.revoke([each.id for each in agents], author)


async def unplannable(cluster: "Managed", kind: Kind) -> Finding | None:
    """Why the plan must wait. An operation starts all the same, and plans once it can."""
    if not (why := await outage(cluster)):
        return None
    remedy = "An operation waits for it, and is planned then. See `boatyard site list`."
    if await needs_bootstrap(cluster, kind):
        if cluster.record.life is Life.CREATING:
            return None
        remedy = "`boatyard apply` brings it an agent, through a temporary node."
    return Finding(id=SITE_OFFLINE, evidence=why, remedy=remedy)


def is_put_off(findings: list[Finding]) -> bool:
    return any(each.id == SITE_OFFLINE for each in findings)
