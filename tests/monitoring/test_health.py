import asyncio
import socket
import threading
from types import SimpleNamespace

import httpx
import pytest

from boatyard.errors import BadInput, Passing, Refused
from boatyard.home import Home
from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.telemetry import monitor as monitoring
from boatyard.telemetry.address import Address
from boatyard.telemetry.monitor import Monitor, monitored
from boatyard.worker import launcher, vitals
from boatyard.worker.stack import Stack
from tests.support.waiting import until


@pytest.fixture
def address():
    return Address(LOOPBACK, *free_ports(1))


def ask(address, path):
    answer = httpx.get(f"http://{address}{path}", trust_env=False, timeout=60)
    return answer.status_code, answer.text.strip()


@pytest.mark.parametrize("text", ["0.0.0.0:9440", "localhost:1", "[::]:65535"])
def test_an_address_is_read(text):
    assert str(Address.parse(text)) == text


@pytest.mark.parametrize("text", ["9440", ":9440", "a:0", "a:65536", "a:b", "http://a:1", "::1:5"])
def test_a_wrong_address_is_refused_by_its_setting(text):
    with pytest.raises(BadInput, match="BOATYARD_METRICS_ADDRESS"):
        Address.parse(text)


def test_the_embedded_stack_gives_its_worker_the_next_port(tmp_path, monkeypatch):
    monkeypatch.setenv("BOATYARD_METRICS_ADDRESS", "127.0.0.1:9440")
    _, worker, api = launcher._stack_units(Home(tmp_path), Stack(1, 2, 3))
    assert "--metrics-address=127.0.0.1:9440" in api.argv
    assert "--metrics-address=127.0.0.1:9441" in worker.argv


def test_a_taken_port_is_refused_by_its_setting(address):
    with (
        socket.create_server((address.host, address.port)),
        pytest.raises(Refused, match=r"taken.*BOATYARD_METRICS_ADDRESS"),
        monitored("worker", address),
    ):
        pass


async def test_a_process_is_alive_throughout_and_ready_only_while_it_can_serve(address):
    troubles = []

    async def ready():
        if troubles:
            raise Passing(troubles[0])

    async def both():
        return [await asyncio.to_thread(ask, address, path) for path in ("/healthz", "/readyz")]

    idle = [(200, "ok"), (503, "The process is starting or stopping.")]
    with monitored("worker", address) as monitor:
        assert await both() == idle
        with monitor.serving(ready):
            assert await both() == [(200, "ok")] * 2
            troubles.append("No database.")
            assert await both() == [(200, "ok"), (503, "No database.")]
        assert await both() == idle
        assert ask(address, "/")[0] == 404


def test_a_stuck_loop_fails_both_checks_while_metrics_still_answer(address, monkeypatch):
    monkeypatch.setattr(monitoring, "PULSE_SECONDS", 0.01)
    monkeypatch.setattr(monitoring, "STUCK_SECONDS", 0.2)
    freed, over = threading.Event(), threading.Event()

    async def work(monitor):
        monitor.start_pulse()
        freed.wait()
        await asyncio.to_thread(over.wait)

    with monitored("worker", address) as monitor:
        thread = threading.Thread(target=asyncio.run, args=[work(monitor)])
        thread.start()
        try:
            until(lambda: "stuck" in ask(address, "/healthz")[1])
            assert [ask(address, p)[0] for p in ("/healthz", "/readyz", "/metrics")] == [
                503,
                503,
                200,
            ]
            freed.set()
            until(lambda: ask(address, "/healthz")[0] == 200)
        finally:
            freed.set()
            over.set()
            thread.join()


def test_a_worker_that_no_longer_polls_is_not_alive(monkeypatch):
    monkeypatch.setattr(vitals.Runtime, "set_default", lambda *_, **__: None)
    clock, updates = SimpleNamespace(monotonic=lambda: 1), []
    monkeypatch.setattr(vitals, "time", clock)
    watch = vitals.Vitals(Monitor())
    watch._buffer = SimpleNamespace(retrieve_updates=lambda: updates)

    def polled(metric, operation):
        name = SimpleNamespace(name=metric)
        updates[:] = [SimpleNamespace(metric=name, attributes={"operation": operation})]
        watch._take_updates()

    watch.require_polling()
    clock.monotonic = lambda: 200
    polled("temporal_long_request", "PollActivityTaskQueue")
    with pytest.raises(Passing, match="not polled Temporal for 199s"):
        watch.require_polling()
    polled("temporal_long_request_failure", "PollWorkflowTaskQueue")
    watch.require_polling()
