"""A cluster on hosts that the worker cannot reach is built and upgraded through an agent.

The agent runs in the lab's hub, and dials a TLS front on this machine's end of the cable.
"""

import socket

import pytest

from tests.lab import specs
from tests.lab.cluster import PATIENCE, eventually
from tests.lab.evidence import leftovers
from tests.lab.witness import Witness
from tests.support.programs import NEW, OLD
from tests.support.sites import Agent, TlsFront
from tests.support.waiting import until

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]

HOSTS, SITE = 2, "lab"


def describe(lab):
    pools = specs.pool("control", lab.hosts[:1]), specs.pool("workers", lab.hosts[1:])
    return specs.spec(lab, *pools) | {"site": SITE}


@pytest.fixture(scope="module")
def front(life):
    yard, network = life.yard, life.lab.network
    life.lab.wall_off()
    if not yard.json("site", "list"):
        yard.run("site", "create", SITE, "--allow", network.range)
    token = yard.run("site", "token", SITE).stdout.strip()
    with TlsFront(yard.folder, yard.api.url, host=network.machine_address) as front:
        given = {"BOATYARD_URL": front.url, "BOATYARD_ENROLMENT_TOKEN": token}
        with Agent(yard.folder, "--ca-file", front.ca_file, prefix=network.in_hub(), **given):
            eventually(lambda: yard.json("site", "list")[0]["online"], "the agent to connect")
            yield front


def is_reached(address, port):
    try:
        socket.create_connection((address, port), 5).close()
    except OSError:
        return False
    return True


def test_create_on_hosts_that_this_machine_cannot_reach(life, front):
    assert not any(is_reached(host.address, 22) for host in life.lab.hosts)
    life.apply()
    assert not is_reached(life.lab.virtual_ip, 6443)
    life.log_in()
    assert life.ready_nodes() == [life.control(1), life.worker(1)]
    assert life.runs_everywhere(OLD)


def test_a_snapshot_of_etcd_comes_through_the_tunnel(life, front):
    before = front.carried
    assert life.json("snapshot create")["size"] < front.carried - before


def test_upgrade_with_the_tunnel_cut_during_kubeadm_upgrade(life, front):
    def step():
        assert life.yard.look(upgrade)["state"] == "running", life.yard.look(upgrade)
        return witness.steps("upgrade", "apply")

    with Witness(life.lab).watching() as witness:
        upgrade = life.start("upgrade", "--to", "1.34")
        until(step, "kubeadm upgrade apply", 3 * PATIENCE)
        front.cut()
        life.yard.waits_for(upgrade, "its site to come back")
        status = life.status()
        assert status["site"] == {"name": SITE, "online": False}
        assert {node["problem"] for node in status["nodes"]} == {"cannot be seen"}
        front.mend()
        ended = until(lambda: life.status()["operation"]["endedAt"], "its end", 3 * PATIENCE, 2)

    assert life.yard.look(upgrade)["state"] == "succeeded", (ended, life.yard.look(upgrade))
    assert witness.overlaps() == []
    assert [run.host for run in witness.steps("upgrade", "apply")] == ["host1"]
    assert life.ready_nodes() == [life.control(1), life.worker(1)]
    assert life.runs_everywhere(NEW)
    assert life.cordoned() == []


def test_delete_leaves_the_hosts_clean(life, front):
    life.run("delete", "--yes")
    assert [leftovers(life, host) for host in life.lab.hosts] == [{}] * HOSTS
