"""What stands in a site beside a cluster: a vCenter, and the servers of hooks and gates."""

import json
from datetime import timedelta

import pytest

from boatyard.activities.gates import ask_gate
from boatyard.errors import BadInput, BoatyardError, NotFound, Refused
from boatyard.model.records import ClusterRecord, Life
from boatyard.runtime.installation import Installation
from boatyard.spec import Cluster
from boatyard.spec.gates import HealthGate
from tests.machines.vsphere.soap import Server
from tests.machines.vsphere.vcenter import PASSWORD, USER, Vcenter
from tests.ssh.certificates import issue
from tests.support.receiver import Receiver
from tests.support.sites import LOOPBACK, Site

UP = json.dumps({"data": {"resultType": "vector", "result": [{"metric": {}, "value": [0, "1"]}]}})


@pytest.fixture(scope="module")
def sites(yard):
    """One that is online, and one that never was."""
    site = Site(yard, LOOPBACK)
    with site.agent().connected():
        site.wait(online=True)
        yield site, Site(yard, LOOPBACK)


@pytest.fixture
async def ask(yard):
    boatyard = await Installation.open(yard.home)

    def asking(site, **gate):
        header = {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "far"}}
        spec = Cluster.model_validate(
            header | {"spec": {"provider": "imported", "site": site.name}}
        )
        names = {"uid": "none", "project": "default", "name": "far"}
        record = ClusterRecord(**names, life=Life.CREATED, revision=0, document=spec)
        wanted = HealthGate.model_validate({"name": "up", **gate})
        return ask_gate(boatyard.managed(record), wanted, timedelta(seconds=60))

    yield asking
    boatyard.store.close()


def store(yard, name, kind, **values):
    return yard.api.post(f"/projects/default/credentials/{name}", {"type": kind, "values": values})


async def test_a_gate_asks_a_prometheus_of_the_site(sites, ask):
    online, offline = sites
    with Receiver() as server:
        server.answer = lambda _: (200, UP, {})
        query = {"url": server.url, "query": "up", "min": 1}
        through = query | {"throughSite": True}
        assert f"site {offline.name} is offline" in await ask(offline, prometheus=through)
        assert server.requests == []
        assert await ask(online, prometheus=through) is None
        assert await ask(offline, prometheus=query) is None
    routed, direct = server.requests
    assert (routed.path, routed.headers["Host"]) == (direct.path, direct.headers["Host"])
    elsewhere = {"url": "http://127.0.0.2:1", "throughSite": True}
    assert "does not allow 127.0.0.2:1" in await ask(online, http=elsewhere)


async def test_a_credential_crosses_an_agent_only_to_a_verified_name(yard, sites, ask, tmp_path):
    ca, context = issue(tmp_path, "localhost")
    with Receiver(context) as server:
        named = server.url.replace(LOOPBACK, "localhost")
        places = {"named": named, "other": server.url, "plain": named.replace("https", "http")}
        calls = {}
        for name, url in places.items():
            trust = {} if name == "plain" else {"caCertificate": ca}
            store(yard, f"site-{name}", "http", url=url, token="a-secret-token", **trust)
            calls[name] = {"url": url, "credential": f"site-{name}", "throughSite": True}
        assert await ask(sites[0], http=calls["named"]) is None
        assert "not trusted" in await ask(sites[0], http=calls["other"])
        with pytest.raises(BadInput, match="in plain text"):
            await ask(sites[0], http=calls["plain"])
    assert [each.headers["Authorization"] for each in server.requests] == ["Bearer a-secret-token"]


def test_a_site_stays_while_a_credential_names_it(yard):
    site, path = Site(yard, LOOPBACK), "/projects/default/credentials/lonely-vcenter"
    values = {"server": LOOPBACK, "username": USER, "password": PASSWORD, "site": site.name}
    yard.api.post(path, {"type": "vsphere", "values": values, "check": False})

    with pytest.raises(Refused, match="credential lonely-vcenter"):
        yard.api.call("DELETE", site.path, None)

    yard.api.call("DELETE", Site(yard, LOOPBACK).path, None)
    yard.api.call("PATCH", path, {"values": {"site": None}, "check": False})
    yard.api.call("DELETE", site.path, None)


def test_a_vcenter_is_checked_through_the_site_of_its_credential(yard, sites, tmp_path):
    online, offline = sites
    with Server(tmp_path) as server:
        server.vcenter, server.bugs = Vcenter(None), []
        values = {"server": LOOPBACK, "port": server.server_port, "username": USER}
        values |= {"password": PASSWORD, "caCertificate": server.certificate}

        def stored(**more):
            return store(yard, "far-vcenter", "vsphere", **values | more)

        try:
            with pytest.raises(NotFound, match="no site 'nowhere'"):
                stored(site="nowhere")
            with pytest.raises(BoatyardError, match=f"site {offline.name} is offline"):
                stored(site=offline.name)
            with pytest.raises(Refused, match=r"does not allow 127\.0\.0\.2"):
                stored(site=online.name, server="127.0.0.2")
            assert stored(site=online.name)["principal"]
        finally:
            server.shutdown()
