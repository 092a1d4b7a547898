"""What a driver that makes virtual machines must do besides. Has at most four at a time."""

import collections
import contextlib
import re
from unittest import mock

import pytest

from boatyard.errors import BoatyardError, Passing
from boatyard.machines.vm import VmSite
from boatyard.model.plan import Severity
from tests.conformance.bench import eventually
from tests.conformance.driver import check_driver, owned
from tests.vm.bench import CREDENTIAL, vm_bench

__all__ = ["check_vm_driver", "vm_bench"]
MOST_MISHAPS = 40


class Killed(BaseException):
    """As when the worker dies: no `except Exception` gets to tidy up."""


async def check_vm_driver(subject, folder):
    before = sorted(subject.inventory()) if subject.inventory else None
    async with vm_bench(subject, folder) as bench:
        record = await bench.cluster()
        assert not list(subject.driver.validate(record.document, record.spec.pools))
        record = await mistakes_block_before_anything_is_made(bench, record, subject)
        nothing_is_left(subject, before)
        await check_driver(bench)
        nothing_is_left(subject, before)
        await a_full_account_says_why_and_leaves_nothing(bench, record, subject)
        nothing_is_left(subject, before)
        machines = await no_mishap_doubles_a_machine(bench, record, subject)
        await machines_are_spread_over_zones(bench, record, subject)
        record = await a_changed_setting_outdates_machines(bench, record, subject, machines)
        await no_mishap_orphans_a_machine(bench, record, machines)
        nothing_is_left(subject, before)
        assert await bench.store.claims.held() == []


def nothing_is_left(subject, before):
    if subject.inventory:
        assert sorted(subject.inventory()) == before


def holds_no_secret(subject, text):
    for values in filter(None, (subject.credential, subject.rejected)):
        secrets = subject.driver.credential_models[0].model_validate(values).secrets()
        assert not [each for each in secrets if len(each) > 5 and each in text]


async def blockers(bench, record):
    findings = await bench.findings(record)
    return " ".join(str(each) for each in findings if each.severity is Severity.BLOCKER)


async def mistakes_block_before_anything_is_made(bench, record, subject):
    if subject.rejected:
        await bench.credential(CREDENTIAL, subject.rejected)
        said = await blockers(bench, record)
        assert said
        holds_no_secret(subject, said)
        await bench.credential(CREDENTIAL, subject.credential)
    if subject.missing:
        assert await blockers(bench, await bench.revise(record, **subject.missing))
        record = await bench.apply(record, lambda _: bench.spec["pools"])
    assert not await blockers(bench, record)
    return record


async def a_full_account_says_why_and_leaves_nothing(bench, record, subject):
    if not subject.full:
        return
    continued, given_up = [await bench.reserve(record, "workers", number) for number in (1, 2)]
    with subject.full() as words:
        for machine in (continued, given_up):
            with pytest.raises(BoatyardError, match=re.escape(words)) as refusal:
                await bench.ensure(record, machine)
            assert not isinstance(refusal.value, Passing)
            holds_no_secret(subject, str(refusal.value))
    await eventually(lambda: bench.ensure(record, continued))
    assert (await bench.driver.instance(record, continued.id)).answers
    await bench.delete(record)


@contextlib.contextmanager
def mishaps(driver, error):
    """Each different change takes effect, and then fails once. So does the order as a whole."""
    struck, in_this_try = set(), collections.Counter()
    write, create = VmSite.write, driver.create

    def strike(name):
        in_this_try[name] += 1
        if (name, in_this_try[name]) not in struck and len(struck) < MOST_MISHAPS:
            struck.add((name, in_this_try[name]))
            in_this_try.clear()
            raise error

    async def unlucky_write(site, call, /, *args, **kwargs):
        result = await write(site, call, *args, **kwargs)
        strike(re.sub("0x[0-9a-f]+", "", repr((call, args, kwargs))))
        return result

    async def unlucky_create(site, order):
        await create(site, order)
        strike("the order")

    with (
        mock.patch.object(VmSite, "write", unlucky_write),
        mock.patch.object(driver, "create", unlucky_create),
    ):
        yield struck


async def despite(error, driver, call):
    async def once():
        try:
            return await call()
        except Killed:
            return "another worker"

    with mishaps(driver, error) as struck:
        await eventually(once)
    return len(struck)


async def no_mishap_doubles_a_machine(bench, record, subject):
    before, machines = subject.count() if subject.count else None, []
    for number, error in enumerate((Killed(), Passing("The reply was lost.")), 1):
        machines.append(machine := await bench.reserve(record, "control", number))
        assert await despite(error, bench.driver, lambda m=machine: bench.ensure(record, m))
        assert await owned(bench, record) == sorted(each.id for each in machines)
        assert len(await listed(bench, record)) == number
        assert before is None or subject.count() == before + number
        if bench.driver.formats:
            host = await bench.driver.connect(record, machine)
            said = await host.run(["uname", "-n"], step="say its name")
            assert said.stdout.strip() == machine.name
    return machines


async def listed(bench, record):
    """Twins too, which `instances` would show as one."""
    estate = bench.driver.estate(record)
    return await bench.driver.find(await estate.site(estate.settings_of(record.spec.pools[0])))


async def machines_are_spread_over_zones(bench, record, subject):
    if subject.zones:
        assert sorted(vm.zone for vm in await listed(bench, record)) == sorted(subject.zones[:2])


async def a_changed_setting_outdates_machines(bench, record, subject, old):
    async def unwanted():
        return {each.id for each in await bench.driver.instances(record) if each.unwanted}

    record = await bench.revise(record, bootTimeout="17m")
    assert await unwanted() == set()
    record = await bench.revise(record, **subject.changed)
    await bench.make(record, "control", 3)
    assert await unwanted() == {machine.id for machine in old}
    assert all(each.answers for each in await bench.driver.instances(record))
    return record


async def no_mishap_orphans_a_machine(bench, record, machines):
    """Nor does it that the spec no longer says where they are."""
    record = await bench.apply(record, lambda _: [])
    for machine, error in zip(machines, (Killed(), Passing("The reply was lost.")), strict=True):
        assert machine.id in await owned(bench, record)
        await despite(error, bench.driver, lambda m=machine: bench.driver.destroy(record, m.id))
        assert machine.id not in await owned(bench, record)
    await despite(Killed(), bench.driver, lambda: bench.driver.dismantle(record))
    assert await owned(bench, record) == []
