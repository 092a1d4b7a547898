"""A real agent, behind a real proxy and TLS, and the connections that a worker makes through it."""

import asyncio
import contextlib
import dataclasses
import os
import socket

import pytest

from boatyard.errors import HostFailed, HostUnavailable, SiteOffline
from boatyard.machines.ssh.fleet import Fleet
from boatyard.machines.ssh.switches import switch_of
from boatyard.model.records import ClusterRecord, Life
from boatyard.ports import RouteFailed
from boatyard.processes.listening import free_ports
from boatyard.runtime.installation import Installation
from boatyard.transport.greeting import is_served_under
from boatyard.transport.sites import wire
from boatyard.transport.sites.route import SiteRoute, answers
from tests.ssh.controller import Controller
from tests.ssh.dock import Dock, document, listed, pool
from tests.ssh.sshd import Key, Sshd
from tests.support.foreground import answers as is_up
from tests.support.foreground import process
from tests.support.sites import LOOPBACK, Proxy, Site, TlsFront
from tests.support.waiting import until
from tests.support.yard import BOATYARD

MIB = 1 << 20


@dataclasses.dataclass
class Way:
    site: Site
    front: TlsFront
    proxy: Proxy
    agent: object


@pytest.fixture(scope="module")
def way(yard):
    site = Site(yard, LOOPBACK, "127.0.0.3", "*.example.com:1")
    with TlsFront(yard.folder, yard.api.url) as front, Proxy() as proxy:
        flags = ("--ca-file", front.ca_file, "--allow", LOOPBACK)
        with site.agent(*flags, url=front.url, HTTPS_PROXY=proxy.url) as agent:
            agent.connected()
            site.wait(online=True)
            yield Way(site, front, proxy, agent)
            assert "hunter2" not in agent.said


@pytest.fixture
async def boatyard(yard):
    """This process stands where a worker does: it shares the store, and nothing else."""
    opened = await Installation.open(yard.home)
    yield opened
    opened.store.close()


def route_to(boatyard, site):
    return SiteRoute(boatyard.store.tunnels, site.project, site.name)


@pytest.fixture
def route(boatyard, way):
    return route_to(boatyard, way.site)


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sshd")
    with contextlib.closing(Sshd(folder / "host", Key.new(folder / "key"))) as running:
        yield running


@pytest.fixture
async def echo():
    async def repeat(reader, writer):
        while data := await reader.read(MIB):
            writer.write(data)
            await writer.drain()

    async with wire.listening(LOOPBACK, 0, repeat) as port:
        yield port


async def echoes(route, port, host=LOOPBACK):
    reader, writer = await asyncio.open_connection(sock=await route.open(host, port))
    with contextlib.closing(writer):
        writer.write(b"hello")
        writer.write_eof()
        return await reader.read() == b"hello"


async def test_ssh_and_redfish_take_the_site_and_no_other_way(way, boatyard, sshd, tmp_path):
    dock = Dock(boatyard)
    async with Controller(tmp_path, sshd) as bmc:
        await dock.credential("bmc", "redfish", **bmc.credential())
        await dock.credential(privateKey=sshd.key.private)
        spec = document(pool(listed(sshd, power=bmc.power()), user=sshd.user, sudo=False))
        spec = spec.model_copy(
            update={"spec": spec.spec.model_copy(update={"site": way.site.name})}
        )
        names = {"uid": "none", "project": "default", "name": "demo"}
        record = ClusterRecord(**names, life=Life.CREATING, revision=0, document=spec)
        fleet = Fleet(boatyard.environment, record)
        (listing,) = fleet.listed.values()
        host, switch = await fleet.host(listing), await switch_of(fleet, listing)
        route = boatyard.environment.route(spec)

        before, content = way.proxy.carried, os.urandom(2 * MIB)
        await host.put(str(tmp_path / "file"), content, 0o600)
        assert await host.read(str(tmp_path / "file")) == content
        assert way.proxy.carried - before > 4 * MIB
        assert await switch.is_on(60)
        assert await is_served_under(bmc.pem, LOOPBACK, bmc.port, route)
        async with host.dial(LOOPBACK, bmc.port) as near:
            assert await is_served_under(bmc.pem, *near)
        assert way.site.name in fleet.place_of(listing)

        way.proxy.cut()
        await asyncio.to_thread(way.site.wait, online=False)
        for asking in (host.ask("true", step="answer"), switch.is_on(60)):
            with pytest.raises(HostUnavailable, match=f"site {way.site.name} is offline"):
                await asking
        assert not await is_served_under(bmc.pem, LOOPBACK, bmc.port, route)

        way.proxy.mend()
        await asyncio.to_thread(way.site.wait, online=True)
        assert await host.ask("echo back", step="answer") == "back\n"


async def test_what_is_not_allowed_is_refused_at_both_ends(way, route, sshd, echo):
    assert await echoes(route, echo, "localhost")
    with pytest.raises(
        HostFailed, match=f"site {way.site.name} does not allow 127.0.0.2"
    ) as raised:
        await sshd.host(address="127.0.0.2", route=route).ask("true", step="answer")
    assert not isinstance(raised.value, HostUnavailable)
    assert "127.0.0.2" not in way.agent.said

    # To the API this is a name, so only the agent can tell where it leads.
    with pytest.raises(RouteFailed, match=f"site {way.site.name} does not allow 127.2:"):
        await route.open("127.2", echo)
    assert "Refused '127.2:" in way.agent.said
    with pytest.raises(RouteFailed, match="its agent's --allow does not allow"):
        await route.open("127.0.0.3", echo)


async def test_a_closed_port_is_the_hosts_fault_and_not_the_sites(route):
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        async with route.steady():
            with pytest.raises(RouteFailed, match="Connect call failed") as raised:
                await route.open(*deaf.getsockname())
    assert not raised.value.forbidden


async def test_the_relay_serves_only_who_can_read_the_store(route):
    tunnel = await route.tunnel()
    assert not await answers(tunnel.model_copy(update={"secret": "another"}))


async def test_a_connection_that_is_not_read_holds_back_its_writer_and_no_other(route, echo):
    reader, writer = await asyncio.open_connection(sock=await route.open(LOOPBACK, echo))
    with contextlib.closing(writer):
        sent = 0
        with contextlib.suppress(TimeoutError):
            while sent < 256 * MIB:
                writer.write(bytes(MIB))
                sent += MIB
                await asyncio.wait_for(writer.drain(), 1)
        assert sent < 256 * MIB
        assert await echoes(route, echo)
        await reader.readexactly(sent)


@pytest.mark.slow
@pytest.mark.long
async def test_a_tunnel_that_goes_silent_voids_what_was_seen_and_is_replaced(way, route, echo):
    connections = way.agent.said.count("Connected as")
    with pytest.raises(SiteOffline, match="cut just now"):
        async with route.steady():
            way.proxy.go_silent()
    await asyncio.to_thread(way.agent.connected, connections + 1)
    await asyncio.to_thread(way.site.wait_for_tunnels, 1)
    assert await echoes(route, echo)


@pytest.mark.slow
@pytest.mark.long
async def test_two_agents_on_two_api_servers_outlive_the_death_of_one(yard, boatyard, echo):
    site, (port,) = Site(yard, LOOPBACK), free_ports(1)
    route, url = route_to(boatyard, site), f"http://{LOOPBACK}:{port}"
    env = yard.env | {"TEMPORAL_ADDRESS": yard.temporal_address}
    with (
        process([BOATYARD, "server", f"--port={port}"], env, yard.folder / "second.log") as second,
        TlsFront(yard.folder, url, yard.api.url) as front,
        site.agent("--ca-file", front.ca_file, url=front.url) as first,
    ):
        until(lambda: is_up(f"{url}/readyz"), "the second API server")
        site.wait_for_tunnels(1)
        with site.agent() as other:
            site.wait_for_tunnels(2)
            held, spare = await boatyard.store.tunnels.to("default", site.name)
            assert held.port != spare.port
            assert await route.tunnel() == held

            second.kill()
            second.wait()
            assert await route.tunnel() == spare
            assert await echoes(route, echo)

            del front.urls[0]
            first.connected(2)
            other.kill()
            while {t.id for t in await boatyard.store.tunnels.to("default", site.name)} & {held.id}:
                await asyncio.sleep(0.5)
            site.wait_for_tunnels(1)
            assert await echoes(route, echo)
