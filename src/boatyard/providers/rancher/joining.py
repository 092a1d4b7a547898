"""How a host becomes a node, takes another version or other settings, and stops being one."""

import contextlib
from collections.abc import Awaitable, Callable

from boatyard.decide.quorum import lost_quorum
from boatyard.errors import BoatyardError, HostFailed, Passing, Refused, listing
from boatyard.model.state import Machine, Node
from boatyard.ports import Watcher
from boatyard.providers.hosts.site import ADOPTED, FOUNDED
from boatyard.providers.rancher import staging
from boatyard.providers.rancher.recipe import LIBRARIES, Identity, Recipe
from boatyard.providers.rancher.registration import Doors
from boatyard.providers.rancher.settings import fixed_names
from boatyard.providers.rancher.site import JOINED, SERVERS, Box, Facts, Site
from boatyard.spec import Role
from boatyard.spec.values import Version


async def start(
    site: Site, box: Box, watcher: Watcher, seed: Callable[[], Awaitable[None]] | None = None
) -> None:
    """With `seed`, it founds the cluster anew on the data that this puts in place."""
    settings, left_out = box.settings, await site.left_out(box)
    if left_out:
        await box.withdraw()
    facts = await box.facts()
    _refuse_unless_ours(box, facts)
    if facts["phase"] == JOINED:
        await converge(site, box, box.machine.version, watcher)
        return
    holds_the_data = settings.etcd or (settings.control and site.config.datastore)
    founds = bool(seed) or (bool(holds_the_data) and await site.is_founder(box))
    url = None if founds else await (await Doors.of(site)).url_for(settings, box.name)
    if not (founds or url or (settings.control and site.config.datastore)):
        raise BoatyardError(
            f"{box.name} has no server to join in cluster {site.cluster.name}. Boatyard does not "
            "found a cluster twice."
        )
    node, keys = await _identity(site, box, facts), await site.keys(make=founds)
    recipe = Recipe(settings, await site.vault(settings), keys, box.owner, box.machine.version)

    script = recipe.script().call("unless_joined")
    recipe.prepare(script)
    await staging.bring(box, facts, recipe.version, script, watcher)
    script.call("install", recipe.version)
    said = await script.job(box.host, _key(watcher, "install", box), "install", watcher)
    # The job of an earlier try has started it meanwhile, so its member and Node are its own.
    if JOINED in said.stdout.split() or (await box.facts())["phase"] == JOINED:
        return

    script = recipe.script().call("unless_joined").call("forget_cluster")
    if founds:
        await site.keep_first(f"founding/{box.machine.id}", box.name)
        for path, pem in keys.authorities.items():
            script.call("write_once", f"{settings.data}/server/tls/{path}", "600", pem)
    else:
        await _make_room(site, box, node, watcher)
    if seed:
        # The reset reads the token and the settings, and must come before the first start.
        recipe.configure(script, node, None, watcher.token)
        await script.job(box.host, _key(watcher, "configure", box), "take its settings", watcher)
        await seed()
        script = recipe.script().call("unless_joined")
    if left_out:
        await site.set_left_out(box, False)
    recipe.begin(script, node, url, watcher.token)
    step = "found the cluster" if founds else "join the cluster"
    await script.job(box.host, _key(watcher, "join", box), step, watcher)


async def stage(box: Box, version: str, watcher: Watcher) -> tuple[Facts, str]:
    facts = await box.facts()
    if facts["phase"] != JOINED or facts["owner"] != box.owner:
        cause = f"it has lost node {box.name}. Repair that with `boatyard remediate`."
        raise HostFailed(box.host.name, f"get ready for {version}", cause)
    version = max(facts["version"], version, key=Version.parse)
    if version not in (facts["version"], facts["staged"]):
        script = box.script(*LIBRARIES)
        await staging.bring(box, facts, version, script, watcher)
        await script.job(
            box.host, _key(watcher, f"stage/{version}", box), f"stage {version}", watcher
        )
    return facts, version


async def converge(site: Site, box: Box, version: str, watcher: Watcher) -> None:
    """Needs no API, so a setting that took that down can be taken back."""
    settings, (facts, version) = box.settings, await stage(box, version, watcher)
    url = await (await Doors.of(site)).url_for(settings, box.name)
    began = box.settled or await site.recall(f"founding/{box.machine.id}")
    if not (url or began or site.config.datastore):
        raise BoatyardError(f"{box.name} has no server to join in cluster {site.cluster.name}.")
    recipe = Recipe(settings, await site.vault(settings), await site.keys(), box.owner, version)
    script = recipe.script().call("refuse_if_held")
    recipe.prepare(script)
    script.call("install", version)
    digest = recipe.configure(script, await _identity(site, box, facts), url, watcher.token)
    step = "take its new settings" if version == facts["version"] else f"upgrade to {version}"
    key = _key(watcher, f"converge/{version}", box)
    await script.call("refresh", digest).job(box.host, key, step, watcher)


async def lay_out(site: Site, box: Box, token: str) -> None:
    """Gives an adopted node Boatyard's files, if it has yet to get them. Restarts nothing."""
    if not await site.recall(ADOPTED) or not (facts := await box.facts())["unsupplanted"]:
        return
    settings, url = box.settings, await (await Doors.of(site)).url_for(box.settings, box.name)
    vault, keys = await site.vault(settings), await site.keys()
    recipe = Recipe(settings, vault, keys, box.owner, facts["version"])
    script = recipe.script()
    recipe.configure(script, await _identity(site, box, facts), url, token)
    script.call("systemctl", "daemon-reload")
    await script.job(box.host, f"{token}/lay-out/{box.name}", "take its settings")


async def leave(site: Site, machine: Machine) -> None:
    """The member goes while it still runs: were one of two to stop first, quorum would go."""
    if machine.roles == [Role.WORKER] or not await site.recall(FOUNDED):
        return
    box = next((each for each in await site.boxes(*SERVERS) if each.name == machine.name), None)
    if box and box.host.address in fixed_names(site.config):
        raise Refused(
            f"The cluster is reached at the address of {machine.name}, and would not be found "
            "without it. Keep that node, and remove another."
        )
    roster = await site.roster() if Role.ETCD in machine.roles else None
    going = roster.held_by(machine.name) if roster else []
    if roster:
        roster.refuse_unless_spare(going)
    doors = await Doors.of(site, without=machine.name)
    if box:
        # A dead host serves nothing anyway.
        with contextlib.suppress(HostFailed):
            await box.script("running").call("hold").run(box.host, "stop serving")
    if roster:
        await roster.remove(going)
    if box:
        with contextlib.suppress(HostFailed):
            await box.withdraw()
    await doors.tell(
        [b for b in await site.believed(*Role) if b.settled and b.name != machine.name]
    )


async def reset(box: Box, watcher: Watcher) -> None:
    script = box.script(*LIBRARIES, "resetting").call("reset")
    await script.job(box.host, _key(watcher, "reset", box), "reset itself", watcher)


async def _make_room(site: Site, box: Box, node: Identity, watcher: Watcher) -> None:
    """Of what an earlier life of this node left. Only before it starts: a running server whose
    Node is deleted takes itself out of the cluster."""
    if box.settings.etcd:
        roster = await site.roster()
        if lost := lost_quorum(roster.members):
            raise Refused(str(lost))
        await watcher.guard()
        await roster.remove(roster.held_by(box.name, node.addresses[0]))
    if not any(other.settled for other in await site.believed(Role.CONTROL_PLANE)):
        return
    secret = f"{box.name}.node-password.{site.flavour.name}"
    # It may be this very node that has to bring the API back.
    with contextlib.suppress(*[Passing] if box.settings.control else []):
        async with site.connect() as api:
            if earlier := await api.node(box.name):
                await watcher.guard()
                await api.purge(Node(name=earlier.name, uid=earlier.uid))
                if await api.node(box.name):
                    raise BoatyardError(
                        f"The earlier Node {box.name} is still being deleted. See what holds it "
                        f"with `kubectl get node {box.name} -o yaml`, and try again."
                    )
            await api.kube.send("DELETE", f"/api/v1/namespaces/kube-system/secrets/{secret}")


async def _identity(site: Site, box: Box, facts: Facts) -> Identity:
    where = facts.placement(box.settings, box.host.address)
    instance = await site.environment.machines.instance(site.cluster, box.machine)
    public = instance.public_address if instance else None
    return Identity(
        name=box.name,
        addresses=where.addresses,
        reached_at=box.host.address,
        public_address=None if public in where.addresses else public,
        provider_id=instance.provider_id if instance else None,
        vip_interface=where.vip_interface,
    )


def _refuse_unless_ours(box: Box, facts: Facts) -> None:
    host, owner = f"Host {facts.host}", facts["owner"]
    if owner and owner != box.owner:
        raise Refused(
            f"{host} still is node {owner.partition('/')[2]}, which was never reset. Remove that "
            "node or delete its cluster, or rebuild the host."
        )
    if foreign := facts.said["foreign"]:
        raise Refused(
            f"{host} has an installation that is not this cluster's: {listing(foreign)}. Remove "
            "it, or use another host."
        )


def _key(watcher: Watcher, work: str, box: Box) -> str:
    return f"{watcher.token}/{work}/{box.name}"
