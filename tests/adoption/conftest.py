import asyncio
import contextlib
import itertools
import socket

import pytest
import uvicorn

from boatyard.home import Home
from boatyard.machines.ssh.fleet import Fleet
from boatyard.model.access import Caller
from boatyard.model.plan import Course
from boatyard.model.records import Author
from boatyard.model.requests import ApplyRequest
from boatyard.providers.hosts.adoption import tenure
from boatyard.providers.kubeadm import members
from boatyard.providers.rancher.site import Site
from boatyard.runtime.installation import Installation
from boatyard.starter.api.app import make_app
from boatyard.starter.service.adopting import discovering, releasing, taking
from boatyard.starter.service.adopting.orders import AdoptOrder, DraftOrder, Keys
from boatyard.starter.service.context import Service
from boatyard.store import Store
from boatyard.transport.kube import api, tunnel
from tests.adoption.harbour import Harbour
from tests.rancher.conftest import top  # noqa: F401
from tests.rancher.releases import publish
from tests.support.yard import Yard

ANN = Caller(name="ann", roles={"default": ["admin"]})
# The specs name a folder of releases on the worker.
ROOT = Caller(name="ann", administrator=True)
TOKEN = "the-installations-own-token"
RELEASES = (("rke2", "1.33.4+rke2r1"), ("rke2", "1.33.4+rke2r2"), ("k3s", "1.33.4+k3s1"))


class Office:
    """An installation with no stack, called as the API calls it."""

    def __init__(self, boatyard, releases):
        self.boatyard, self.store, self.releases = boatyard, boatyard.store, releases
        self.service = Service(boatyard, None)

    async def discover(self, server):
        order = DraftOrder(name="demo", server={"address": server.address, "credential": "key"})
        found = await discovering.discover(self.service, ANN, "default", order)
        found.spec["spec"].setdefault("config", {})["source"] = {"folder": str(self.releases)}
        return found

    async def adopt(self, spec, caller=ROOT, **how):
        return await taking.adopt(self.service, caller, "default", AdoptOrder(spec=spec, **how))

    async def run(self, *arguments, **how):
        """The installed command, and an API in this process, where the harbour is."""
        yard = Yard(self.boatyard.home.path)
        config = uvicorn.Config(make_app(self.service, TOKEN), log_config=None, lifespan="off")
        server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = asyncio.create_task(server.serve([listener]))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                return await asyncio.to_thread(
                    yard.run, *arguments, BOATYARD_URL=url, BOATYARD_TOKEN=TOKEN, **how
                )
            finally:
                server.should_exit = True
                await serving

    async def adopt_from(self, server):
        spec = (await self.discover(server)).spec
        assert blockers(await self.adopt(spec)) == []
        return spec

    async def cluster(self):
        return await self.boatyard.cluster("default", "demo")

    async def plan(self):
        cluster, request = await self.cluster(), ApplyRequest(cluster="demo")
        return await cluster.plan(request, cluster.record.document, Course(), checks=False)

    async def release(self):
        cluster, author = await self.cluster(), Author(actor=ANN.name)
        given = await releasing.hand_over(self.service, cluster, author)
        await releasing.release(self.service, cluster, author, given.receipt)
        return given.spec, Keys.model_validate_json(given.keys.model_dump_json())


def blockers(found):
    return [f"{each.id}: {each.evidence}" for each in found.findings if each.blocks]


@pytest.fixture
def harbour(tmp_path, monkeypatch):
    made = Harbour(tmp_path / "hosts")
    monkeypatch.setattr(Fleet, "host", staticmethod(made.reach))
    monkeypatch.setattr(tunnel, "connect_through", made.connect)
    monkeypatch.setattr(api, "connect", made.connect)
    monkeypatch.setattr(Site, "roster", staticmethod(made.roster))
    monkeypatch.setattr(members, "roster", made.roster)
    monkeypatch.setattr(tenure, "TRUST_SECONDS", 0)
    return made


@pytest.fixture
async def new_office(tmp_path, top):  # noqa: F811
    for release in RELEASES:
        publish(top, *release)
    with (top / "SHA256SUMS").open("a") as listed:
        listed.write(f"{'0' * 64}  kubernetes/v1.33.4/amd64/kubeadm\n")
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        async def opened():
            home = Home(tmp_path / f"home{next(numbers)}")
            home.path.mkdir()
            store = await Store.open(home.database_url, home.master_key)
            stack.callback(store.close)
            return Office(Installation(home, store), top)

        yield opened


@pytest.fixture
async def office(new_office):
    return await new_office()
