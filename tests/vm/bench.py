"""A bench for one driver of virtual machines, on which nothing is installed."""

import contextlib
import socket

from boatyard.home import Home
from boatyard.model.state import Membership
from boatyard.spec import Cluster, Role
from boatyard.store.credentials import Content
from boatyard.transport.sites.route import SiteRoute
from tests.conformance.bench import Bench, eventually
from tests.store.samples import ANN, end, entry

CREDENTIAL = "cloud"


class NoDistribution:
    def __init__(self, environment):
        pass

    def ports(self, cluster, pool):
        return (6443, 2379, 2380, 10250) if Role.ETCD in pool.roles else (10250,)

    async def inspect(self, cluster, pool, host):
        return []

    async def dismantle(self, cluster):
        pass


class VmBench(Bench):
    async def credential(self, name, values, kind=None, account=None):
        kind, shelf = kind or self.driver.credential_models[0].type_name, self.store.credentials
        if old := next((each for each in await shelf.all() if each.name == name), None):
            await shelf.replace(old, Content(values, account), ANN)
        else:
            await shelf.add("default", name, kind, Content(values, account), ANN)

    async def make(self, record, pool, number):
        machine = await self.reserve(record, pool, number)
        await eventually(lambda: self.ensure(record, machine))
        return await self.save(record, machine, membership=Membership.JOINED)

    async def ensure(self, record, machine):
        await self.driver.ensure(record, machine, self.demand(record, machine.pool))

    async def revise(self, record, **settings):
        """Change every pool's `machine`."""
        return await self.apply(
            record, lambda pools: [p | {"machine": p["machine"] | settings} for p in pools]
        )

    async def apply(self, record, change):
        tree = record.document.model_dump(mode="json")
        tree["spec"]["pools"] = change(tree["spec"]["pools"])
        operation = await self.store.operations.add(record.uid, entry("apply"))
        await self.store.clusters.commit(operation, Cluster.model_validate(tree))
        await end(self.store, operation)
        revised = await self.store.clusters.get(record.uid)
        self.records = [revised if each.uid == record.uid else each for each in self.records]
        return revised

    async def findings(self, record):
        demands = [self.demand(record, pool.name) for pool in record.spec.pools]
        return await self.driver.check(record, demands)

    async def delete(self, record):
        await eventually(lambda: self.driver.dismantle(record))


@contextlib.asynccontextmanager
async def vm_bench(subject, folder):
    machine = {"driver": subject.driver.name, "credential": CREDENTIAL} | subject.machine
    usual = {"machine": machine, "zones": subject.zones or None}
    pools = [
        {"name": "control", "roles": ["etcd", "control-plane"], "count": 3, **usual},
        {"name": "workers", "count": 1, **usual},
    ]
    spec = {"provider": "kubeadm", "version": "1.33.4", "pools": pools}
    async with VmBench.open(folder, Home(folder), NoDistribution, subject.driver, spec) as bench:
        await bench.credential(CREDENTIAL, subject.credential)
        yield bench


def behind_a_site(monkeypatch, record, port):
    """Its record with the site `plant`, where alone port 1 of loopback leads to that port."""

    async def open_(route, host, asked):
        assert (route.project, route.name, host, asked) == ("default", "plant", "127.0.0.1", 1)
        link = socket.create_connection((host, port))
        link.setblocking(False)
        return link

    monkeypatch.setattr(SiteRoute, "open", open_)
    spec = record.spec.model_copy(update={"site": "plant"})
    return record.model_copy(update={"document": record.document.model_copy(update={"spec": spec})})
