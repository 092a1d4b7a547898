"""Waiting for a site, and bringing one its first agent through a temporary node."""

import asyncio
from datetime import timedelta
from urllib.parse import urlsplit

from temporalio import activity

from boatyard.activities.work import (
    Work,
    installation,
    keep_heartbeating,
    operation_and_cluster,
    working,
)
from boatyard.concurrency import alongside
from boatyard.decide.sites import manifest
from boatyard.decide.sites.allowing import Allowance, place_of
from boatyard.decide.sites.launch import TOKEN, AgentLaunch
from boatyard.errors import BoatyardError, Passing, Refused
from boatyard.model.records import Author
from boatyard.model.sites import AWAITS_SITE, AgentRecord, BootstrapNode, Invitation, Purpose
from boatyard.model.tasks import Task, Waiting
from boatyard.runtime import sites
from boatyard.runtime.managed import Managed
from boatyard.store.sites import new_token
from boatyard.transport.kube.api import KubernetesApi
from boatyard.transport.kube.objects import Objects
from boatyard.transport.sites.route import answers

NODE_LASTS, TOKEN_LASTS = timedelta(hours=12), timedelta(hours=24)
LOOK_SECONDS = 2
# Two seconds or so, in which an agent whose API server died has found another.
UNMENTIONED_LOOKS = 3
NODE_REMEDY = (
    "Check that the cluster's subnets reach the site's image and URL, and apply again. "
    "The node's console output has its log."
)
POD_REMEDY = (
    "Check that a node suits systemComponentsPlacement, and that pods reach the site's image and "
    "URL. Then apply again."
)


@activity.defn(name="await-site")
async def await_site(task: Task) -> None:
    """One look. Temporal repeats it without end, which adds no history and holds no worker."""
    await alongside(_look_for_site(task), keep_heartbeating())


async def _look_for_site(task: Task) -> None:
    store = installation.get().store
    operation, cluster = await operation_and_cluster(task.ticket.operation)
    why = await sites.awaited_route(cluster, operation.request) and await sites.outage(cluster)
    if not why:
        await store.operations.note_trouble(operation.uid, None)
        return
    for node in await _nodes(cluster):
        is_needed = node.operation_uid == operation.uid and not node.revoked_at
        if is_needed and not await _stands(cluster, node):
            raise BoatyardError(
                f"The bootstrap node of {cluster.record.name} is gone. Apply again."
            )
    if activity.info().attempt > UNMENTIONED_LOOKS:
        await store.operations.note_trouble(operation.uid, f"{AWAITS_SITE} {why}")
    raise Passing(why)


@activity.defn(name="start-bootstrap-node")
async def start_bootstrap_node(task: Task) -> Waiting | None:
    async with working(task, awaits_site=False) as work:
        cloud, launch = (
            work.cloud,
            AgentLaunch.of(await sites.site_of(work.cluster), work.record.spec),
        )
        # Its record is the undo, so that comes first.
        agent, token = await _invited(work, Purpose.BOOTSTRAP)
        if not task.waited:
            await _require_allowed(work)
            sight, settings = await cloud.sight(work.record), launch.environment | {TOKEN: token}
            node = BootstrapNode(agent.id, launch.image, settings, launch.proxy_ca, NODE_LASTS)
            await work.guard()
            await cloud.ask(
                sight.site, cloud.hosted.start_bootstrap_node(sight.site, sight.live, node)
            )
        return await _await_tunnel(work, agent, "the bootstrap node to connect", NODE_REMEDY)


@activity.defn(name="install-agent")
async def install_agent(task: Task) -> Waiting | None:
    async with working(task) as work:
        launch = AgentLaunch.of(await sites.site_of(work.cluster), work.record.spec)
        agent, token = await _invited(work, Purpose.IN_CLUSTER)
        if not task.waited:
            async with work.cloud.connect(work.record) as api:
                objects = Objects(api.kube)
                await work.guard()
                for item in manifest.agent_objects(launch, agent.id, token):
                    (await objects.apply(item, "boatyard")).checked()
        return await _await_tunnel(work, agent, "the agent in the cluster to connect", POD_REMEDY)


@activity.defn(name="remove-bootstrap-node")
async def remove_bootstrap_node(task: Task) -> Waiting | None:
    async with working(task, awaits_site=False) as work:
        remedy = "The next operation on the cluster tries again."
        return await work.in_turns(
            work.record.spec.node_timeout, lambda: _end_nodes(work, own=True), remedy
        )


async def end_left_nodes(work: Work) -> None:
    """Until they are gone, or a delete would find them in the cluster's network."""
    while going := await _end_nodes(work, own=False):
        work.note(going)
        await asyncio.sleep(LOOK_SECONDS)


async def _end_nodes(work: Work, *, own: bool) -> str | None:
    """This operation's, or else those that closed ones left. Says what is still going."""
    awaited = None
    for node in await _nodes(work.cluster):
        owner = await work.store.operations.get(node.operation_uid or "")
        if owner.uid == work.operation.uid if own else owner.ended_at:
            site = await work.cloud.site(work.record)
            going = await work.cloud.ask(site, work.cloud.hosted.end_bootstrap_node(site, node.id))
            awaited = awaited or going
            if not going:
                await work.store.sites.revoke([node.id], _author(work))
    return awaited


async def is_bootstrap_due(work: Work) -> bool:
    if not await sites.needs_bootstrap(work.cluster, work.operation.kind):
        return False
    live = (await work.cloud.sight(work.record)).live
    return live.exists and not (live.failed or live.busy)


async def follow_spec(work: Work) -> None:
    """Give the agent in the cluster today's placement and settings, and keep what else it has."""
    agents = await work.store.sites.of_cluster(work.record.uid) if work.cluster.route else []
    if not (own := [a for a in agents if a.purpose is Purpose.IN_CLUSTER and a.enrolled_at]):
        return
    if (site := await sites.site_of(work.cluster)).uid != own[-1].site_uid:
        return
    async with work.connect() as api:
        if isinstance(api, KubernetesApi) and (found := await api.kube.find(manifest.DEPLOYMENT)):
            wanted = manifest.following(found, AgentLaunch.of(site, work.record.spec))
            if wanted != found:
                await work.guard()
                (await api.kube.send("PUT", manifest.DEPLOYMENT, wanted)).checked()


async def dismiss_agents(work: Work) -> None:
    await sites.dismiss_agents(work.cluster, _author(work))


async def _invited(work: Work, purpose: Purpose) -> tuple[AgentRecord, str]:
    """The same on every try of this operation."""
    name, store = f"enrolment/{work.operation.uid}/{purpose}", work.store
    token = await store.secrets.keep_first(work.record.uid, name, new_token())
    invitation = Invitation(
        purpose=purpose,
        cluster_uid=work.record.uid,
        operation_uid=work.operation.uid if purpose is Purpose.BOOTSTRAP else None,
    )
    site = await sites.site_of(work.cluster)
    agent = await store.sites.invite(site, token, invitation, TOKEN_LASTS, _author(work))
    if agent.revoked_at:
        raise Refused(f"Agent {agent.id} of site {site.name} was revoked meanwhile. Apply again.")
    return agent, token


async def _await_tunnel(work: Work, agent: AgentRecord, what: str, remedy: str) -> Waiting | None:
    async def look() -> str | None:
        for tunnel in await work.store.tunnels.to(work.record.project, work.record.spec.site or ""):
            if tunnel.agent_id == agent.id and await answers(tunnel):
                return None
        return what

    return await work.within(work.record.spec.node_timeout, work.poll(look), what, remedy)


async def _require_allowed(work: Work) -> None:
    site = await sites.site_of(work.cluster)
    server = urlsplit((await work.cloud.fresh_access(work.record)).server)
    host, port = server.hostname or "", server.port or 443
    if not Allowance(site.settings.allow).may_permit(host, port):
        raise Refused(
            f"Site {site.name} does not allow {place_of(host, port)}, the Kubernetes API of "
            f"{work.record.name}. Add it with `boatyard site update`, and apply again."
        )


async def _nodes(cluster: Managed) -> list[AgentRecord]:
    """Even with no site in its spec, since an operation that gave it one may have been ended."""
    return await cluster.store.sites.bootstrap_nodes(cluster.record.uid) if cluster.cloud else []


async def _stands(cluster: Managed, node: AgentRecord) -> bool:
    cloud = cluster.cloud
    assert cloud
    site = await cloud.site(cluster.record)
    return await cloud.ask(site, cloud.hosted.has_bootstrap_node(site, node.id))


def _author(work: Work) -> Author:
    by = work.operation
    return Author(actor=by.actor, reason=by.reason or by.title, ticket=by.ticket)
