import dataclasses
import re
from pathlib import Path

import pytest

from boatyard.errors import Passing, Refused, Unauthenticated
from boatyard.machines.digitalocean import calls, droplets
from boatyard.machines.digitalocean.credential import DigitalOceanCredential
from boatyard.machines.vm import sent
from boatyard.machines.vm.access import new_key
from boatyard.model.requests import Power
from tests.conformance.binding import check_adoption
from tests.conformance.vm import check_vm_driver
from tests.machines.digitalocean.server import Refusal

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[3] / "docs" / "digitalocean.md"


def gateway_times_out():
    raise Refusal(504, "gateway_timeout", "No answer in time")


async def lose_the_create(ocean, bench, record):
    """A machine whose Droplet exists and has no tags yet, with only an error to show for it."""
    machine = await bench.reserve(record, "workers", 1)
    ocean.lag, ocean.afterwards["create_droplet"] = 4, gateway_times_out
    with pytest.raises(Passing, match="No answer in time"):
        await bench.ensure(record, machine)
    return machine


async def test_conformance_with_just_the_scopes_in_the_manual(ocean, subject, tmp_path):
    await check_vm_driver(dataclasses.replace(subject, zones=["fra1", "ams3"]), tmp_path)
    listed = set(re.findall(r"`(\w+:(?:read|create|update|delete))`", MANUAL.read_text()))
    # That one is for a change of rules, as below.
    assert ocean.scopes_used | {"firewall:update"} == listed


async def test_a_droplet_that_may_exist_is_waited_for_and_not_asked_for_again(ocean, bench):
    record = await bench.cluster()
    machine = await lose_the_create(ocean, bench, record)
    requests = len(ocean.asked("create_droplet"))
    await bench.ensure(record, machine)
    assert (len(ocean.asked("create_droplet")), len(ocean.droplets)) == (requests, 1)


async def test_a_delete_waits_for_a_droplet_that_has_no_tags_yet(ocean, bench):
    record = await bench.cluster()
    await lose_the_create(ocean, bench, record)
    await bench.delete(record)
    assert ocean.everything() == []


async def test_one_that_turns_up_after_it_was_given_up_is_removed(ocean, bench, monkeypatch):
    record = await bench.cluster()
    machine = await lose_the_create(ocean, bench, record)
    (late,) = ocean.droplets.values()
    late.untagged, ocean.lag = 1000, 0
    monkeypatch.setattr(sent, "LISTED_WITHIN_SECONDS", 0)
    await bench.ensure(record, machine)
    late.untagged = 0
    (node,) = (each for each in ocean.droplets if each != late.id)
    (found,) = await bench.driver.instances(record)
    assert (found.provider_id, found.answers) == (f"digitalocean://{node}", True)
    await bench.make(record, "workers", 2)
    assert (node in ocean.droplets, late.id in ocean.droplets) == (True, False)


async def test_a_droplet_that_fails_to_be_made_is_removed_and_made_again(ocean, bench):
    record, ocean.fail_next = await bench.cluster(), True
    machine = await bench.reserve(record, "workers", 1)
    with pytest.raises(Refused, match="failed to make it"):
        await bench.ensure(record, machine)
    assert not ocean.droplets
    await bench.ensure(record, machine)
    assert (await bench.driver.instance(record, machine.id)).answers


async def test_a_machine_that_hangs_has_its_power_cut(ocean, bench, monkeypatch):
    monkeypatch.setattr(droplets, "SHUTDOWN_SECONDS", 0)
    record = await bench.cluster()
    machine = await bench.make(record, "workers", 1)
    (droplet,) = ocean.droplets.values()
    droplet.hangs = True
    await bench.driver.power(record, machine, Power.STOP, "stop")
    assert [each["type"] for each in ocean.asked("create_action")] == ["shutdown", "power_off"]
    assert not (await bench.driver.instance(record, machine.id)).powered


async def test_settings_reach_the_droplet_and_its_firewall(ocean, bench, subject):
    vpc = ocean.add_vpc("shop", "fra1")
    key = ocean.create_ssh_key({"name": "ops", "public_key": new_key().public})["ssh_key"]["id"]
    record = await bench.revise(
        await bench.cluster(),
        size="gpu-h100x1-80gb",
        image="102",
        vpcs=["shop"],
        backups=True,
        monitoring=True,
        publicAddress=False,
        sshKeys=[key],
        tags=["env:prod"],
    )
    ocean.faults.throttle_share = 0.1
    assert await bench.findings(record) == []
    machine = await bench.make(record, "control", 1)
    assert ocean.faults.refused
    ocean.faults.clear()

    (request,) = (each.request for each in ocean.droplets.values())
    wanted = {"image": 102, "vpc_uuid": vpc["id"], "backups": True, "monitoring": True}
    assert {name: request[name] for name in wanted} == wanted
    assert (request["ssh_keys"][1:], request["tags"][-1]) == ([key], "env:prod")
    assert (await bench.driver.instance(record, machine.id)).public_address is None
    size = await bench.driver.capacity(record, record.spec.pools[0])
    assert size == {"cpu": "20", "memory": "245760Mi", "nvidia.com/gpu": "1"}

    def from_outside():
        (firewall,) = ocean.firewalls.values()
        assert set(firewall["tags"]) <= set(request["tags"])
        rules = firewall["inbound_rules"]
        return {(it["ports"], to) for it in rules for to in it["sources"].get("addresses", [])}

    ports = (str(ocean.guests.port), "6443")
    assert from_outside() == {(port, it) for port in ports for it in ("0.0.0.0/0", "::/0")}
    record = await bench.revise(record, allowFrom=["127.0.0.0/8"], openPorts=["30000-32767"])
    await bench.make(record, "control", 2)
    assert from_outside() == {(port, "127.0.0.0/8") for port in (*ports, "30000-32767")}
    with subject.full(), pytest.raises(Refused):
        await bench.make(await bench.revise(record, sshPort=2222), "control", 3)
    assert {port for port, _ in from_outside()} == {*ports, "2222", "30000-32767"}
    await bench.delete(record)
    assert ocean.everything() == [str(key), "env:prod"]


async def test_a_deletion_between_pages_hides_nothing(ocean, bench):
    record = await bench.cluster()
    estate = bench.driver.estate(record)
    site = await estate.site(estate.settings_of(record.spec.pools[0]))
    ocean.tags |= set("abcdefg")
    ocean.afterwards["list_tags"] = lambda: ocean.tags.remove("a")
    found = await calls.listed(site, "tags.list", "tags")
    assert "".join(each["name"] for each in found) == "bcdefg"


async def test_each_mistake_is_named_before_anything_is_made(ocean, bench):
    record, usual = await bench.cluster(), bench.spec["pools"][1]

    async def said(settings, **more):
        pool = usual | {"machine": usual["machine"] | settings} | more
        return " ".join(map(str, await bench.findings(await bench.apply(record, lambda _: [pool]))))

    for settings, words in [
        ({"region": "ams2"}, "ams2 takes no new Droplets. Use one of ams3, fra1, lon1, nyc3."),
        ({"size": "s-2vcpu-4g"}, "The nearest are s-2vcpu-4gb"),
        ({"size": "c-32"}, "c-32 is not available in fra1"),
        ({"image": 102, "region": "ams3"}, "The image 102 is not in ams3"),
        ({"image": 102, "size": "s-1vcpu-1gb"}, "needs 50 GB"),
        ({"sshKeys": [7]}, "no SSH key 7"),
        ({"vpcs": ["default-ams3"]}, "0 of the pool's vpcs are in fra1"),
    ]:
        assert words in await said(settings), settings
    assert "could not reach those in default-lon1" in await said({}, zones=["fra1", "lon1"])
    with ocean.full():
        assert "0 of the 0 in the team's Droplet limit" in await said({})
    ocean.faults.deny = {"list_sizes"}
    assert "scopes that docs/digitalocean.md lists" in await said({})
    ocean.faults.deny, ocean.locked = set(), True
    assert "locked: Unpaid" in await said({})
    assert ocean.faults.changes() == []


def test_a_credential_says_whose_it_is_or_what_is_wrong(ocean):
    def identify(**changes):
        return DigitalOceanCredential.model_validate(ocean.credential() | changes).identify()

    identity = identify(accessToken=f" {ocean.token}\n")
    assert (identity.account, identity.principal) == ("team", "ops@example.com")
    with pytest.raises(Unauthenticated, match="Unable to authenticate you"):
        identify(accessToken="revoked")
    with pytest.raises(Refused, match="certificate is not trusted"):
        identify(caBundle=None)
    with pytest.raises(Refused, match="caBundle"):
        identify(caBundle=str(MANUAL.with_suffix(".pem")))
    with pytest.raises(ValueError, match="not an HTTPS endpoint"):
        identify(endpointUrl=ocean.url.replace("https", "http"))
    ocean.faults.unavailable = True
    with pytest.raises(Passing):
        identify()


async def test_a_machine_moves_with_its_keys_and_is_bound_by_provider_id(bench):
    await check_adoption(bench)
