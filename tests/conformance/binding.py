"""What a driver of virtual machines must do for `adopt`, and for a cluster that has moved."""

from boatyard.machines.vm import binding
from boatyard.machines.vm.access import Access
from boatyard.model.records import Life
from boatyard.model.requests import Power
from boatyard.model.state import Membership
from boatyard.runtime.archives import bundle_under
from boatyard.runtime.installation import Installation
from boatyard.starter.service.adopting import arriving
from boatyard.starter.service.adopting.discovering import unborn
from boatyard.starter.service.adopting.orders import Keys
from boatyard.starter.service.adopting.releasing import manifest_of
from boatyard.starter.service.context import Service
from tests.adoption.conftest import ANN
from tests.conformance.bench import eventually
from tests.store.samples import entry


async def check_adoption(bench):
    """A machine is made by one cluster, moves with its keys, and is then bound by a stranger."""
    driver, store, first = bench.driver, bench.store, await bench.cluster()
    machine = await bench.make(first, "workers", 1)
    boatyard = Installation(driver.environment.home, store)
    keys = Keys(bundle=await bundle_under(boatyard.managed(first), manifest_of(first), {}))
    await store.clusters.set_life(first.uid, Life.DELETED)
    luggage = await arriving.unpack(Service(boatyard, None), ANN, keys, unborn(first.document))
    added = await store.adoptions.add(
        first.document, luggage.bundle, [], entry("apply"), Life.CREATED
    )
    bench.records = [moved := await store.clusters.get(added.cluster_uid)]

    (instance,) = await driver.instances(moved)
    assert moved.uid != first.uid
    assert (instance.id, instance.answers, instance.unwanted) == (machine.id, True, None)

    estate = driver.estate(moved)
    held = await estate.of(machine)
    key = await Access(estate, held).login_key()
    await bench.credential("theirs", {"privateKey": key.private}, "ssh")
    record = await bench.cluster()
    estate, pool = driver.estate(record), record.spec.pool("workers")
    assert await binding.find(estate, pool, "other:///i-0123") is None
    vm = await binding.find(estate, pool, instance.provider_id)
    bound = await bench.reserve(record, "workers", 1)
    bound = await bench.save(record, bound, membership=Membership.JOINED)
    login = {"user": held.settings.ssh_user, "credential": "theirs"}
    assert await binding.bind(estate, bound, pool, vm, login)

    (seen,) = await driver.instances(record)
    assert (seen.id, seen.provider_id, seen.silent) == (bound.id, instance.provider_id, None)
    for to in (Power.STOP, Power.START):
        await eventually(lambda to=to: driver.power(record, bound, to, to))
        assert (await driver.instance(record, bound.id)).answers is (to is Power.START)
    await eventually(lambda: driver.destroy(record, bound.id))
    assert await driver.instances(record) == await driver.instances(moved) == []
