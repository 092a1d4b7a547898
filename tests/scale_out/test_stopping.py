"""SIGTERM. The grace is an hour, so a process that ends was not cut off by it."""

import asyncio
import json
import socket
import subprocess
import sys
from datetime import timedelta
from unittest.mock import Mock

import pytest
from temporalio.testing import ActivityEnvironment

from boatyard.activities import draining
from boatyard.activities.work import LONGEST_SLICE, Work
from boatyard.processes.listening import LOOPBACK
from tests.support.histories import histories
from tests.support.plant import Plant, listens, stop
from tests.support.sites import Site
from tests.support.waiting import until


@pytest.mark.parametrize("way", ["within", "in_turns", "drain"])
async def test_a_wait_ends_early_and_counts_only_what_it_waited(way):
    environment, earlier = ActivityEnvironment(), 1000
    work = Mock(task=Mock(waited=earlier, clocks={}), waiting_for="the node")
    # A whole slice would meet the deadline.
    deadline = timedelta(seconds=earlier + LONGEST_SLICE)

    async def look():
        environment.worker_shutdown()
        return "the node"

    async def wait(*_):
        await look()
        await asyncio.Event().wait()

    if way == "within":
        waiting = await environment.run(Work.within, work, deadline, wait(), "the node", "")
    elif way == "drain":
        waiting = await environment.run(draining.drain, work, Mock(drain=wait), Mock(ready=True))
    else:
        waiting = await environment.run(Work.in_turns, work, deadline, look, "")
    assert waiting.waiting_for == "the node"
    assert earlier < waiting.waited < earlier + 15


STUCK_AFTER_AN_ERROR = """
import datetime, threading
from boatyard.worker import stopping

stopping.TIDYING_SECONDS = 0
try:
    with stopping.stopping_on_error(datetime.timedelta()):
        raise RuntimeError("Restored elsewhere")
finally:
    threading.Event().wait()
"""


def test_a_worker_that_fails_and_then_cannot_stop_leaves_all_the_same_and_says_why():
    argv = [sys.executable, "-c", STUCK_AFTER_AN_ERROR]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "Leaving" in done.stderr
    assert "Restored elsewhere" in done.stderr


@pytest.fixture(scope="module")
def plant(temporal, tmp_path_factory):
    with Plant(tmp_path_factory.mktemp("stop"), temporal, BOATYARD_STOP_GRACE="1h") as plant:
        plant.first_server, plant.first_worker, _ = plant.server(), plant.worker(), plant.server()
        plant.ready()
        yield plant


@pytest.mark.slow
@pytest.mark.long
def test_a_worker_finishes_its_steps_and_ends_its_waits_with_no_retry(plant):
    cluster, worker = plant.describe("one", workers=1).set_up(), plant.first_worker
    node = cluster.worker(1)
    drain = cluster.start_held(f"drain {node}", "drain", node)
    power = cluster.start_held(f"power-start {node}", "machine start", node)

    worker.terminate()
    until(lambda: "Stopping" in worker.log.read_text(), "the worker to begin to stop")
    plant.worker()
    plant.ready()
    assert worker.poll() is None
    # A rotation of the master key goes by this list, and must wait for the step.
    listed = plant.in_store(lambda store: store.processes.running())
    assert [each.role for each in listed].count("worker") == 2
    cluster.world.clear(f"power-start {node}")
    stop(worker)

    cluster.world.clear(f"drain {node}")
    for operation in (power, drain):
        plant.wait(operation, "succeeded")
        (history,) = histories(plant, f"WorkflowId = '{operation['workflowId']}'", 1)
        attempts = {each.activity_task_started_event_attributes.attempt for each in history.events}
        assert attempts == {0, 1}


@pytest.mark.slow
@pytest.mark.long
def test_a_server_answers_what_it_has_begun_and_hands_its_tunnels_over(plant):
    server, site, body = plant.first_server, Site(plant), json.dumps({"name": "late"})
    with (
        site.agent().connected() as agent,
        socket.create_connection((LOOPBACK, server.port)) as link,
    ):
        site.wait_for_tunnels(1)
        link.sendall(
            f"POST /v1/projects HTTP/1.1\r\nHost: {LOOPBACK}\r\nContent-Type: application/json\r\n"
            f"Authorization: Bearer {plant.api.token}\r\nContent-Length: {len(body)}\r\n"
            "Expect: 100-continue\r\n\r\n".encode()
        )
        answer = link.makefile()
        assert "100 Continue" in answer.readline()

        server.terminate()
        until(lambda: not listens(server.port), "it to take no more")
        site.wait_for_tunnels(2)
        link.sendall(body.encode())
        assert "200 OK" in answer.read()
        assert server.wait(120) == 0

        site.wait_for_tunnels(1)
        assert "Traceback" not in server.log.read_text() + agent.said
        assert "has ended" not in agent.said
