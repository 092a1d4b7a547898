"""Starts and stops the embedded stack."""

import contextlib
import os
import shutil
import signal
import ssl
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from boatyard.errors import BadInput, BoatyardError, Refused
from boatyard.home import Home
from boatyard.processes import programs
from boatyard.processes.listening import LOOPBACK, free_ports, is_free
from boatyard.processes.units import PYTHON, Unit, Units
from boatyard.telemetry import logs
from boatyard.telemetry.address import SETTING, Address
from boatyard.worker.setting_names import check_plainly
from boatyard.worker.stack import GROUP, Stack
from boatyard.worker.supervisor import Supervisor

START_SECONDS = 120
CLUSTER_START_SECONDS = 45
STOP_SECONDS = 60
START_UP = 40
LEAST_FREE_BYTES = 5 << 20
# Each port's field, with the unit that listens on it, its name, and the flag that moves it.
PORTS = {
    "api_port": ("api", "the API", "--api-port"),
    "temporal_port": ("temporal", "Temporal", "--temporal-port"),
    "ui_port": ("temporal", "Temporal's UI", "--ui-port"),
}
# The first four cut an activity's round trip from 95 ms to 30, and a timer's delay from 1 s.
TEMPORAL_TUNING = [
    "--sqlite-pragma=journal_mode=WAL",
    "--sqlite-pragma=synchronous=NORMAL",
    "--dynamic-config-value=history.transferProcessorMaxPollRPS=1000",
    '--dynamic-config-value=history.timerProcessorMaxTimeShift="10ms"',
    # Projects take turns only with this, and tasks are ranked only within a partition.
    "--dynamic-config-value=matching.enableFairness=true",
    "--dynamic-config-value=matching.numTaskqueueReadPartitions=1",
    "--dynamic-config-value=matching.numTaskqueueWritePartitions=1",
]
Fetch = Callable[[programs.Package], None]


def bring_up(home: Home, fetch: Fetch, **chosen_ports: int) -> Stack:
    """Start whatever is not running, and wait until it answers. Commands take turns at this."""
    units = Units(home)
    with _turn(home):
        known = Stack.of(home)
        stack = _settings(known, chosen_ports)
        if not units.supervisor or (known and replace(known, ready=False) != stack):
            # All that can refuse comes before anything is stopped.
            check_plainly()
            logs.choices()
            _metrics_options()
            _check_disk(home.path)
            _check_database(home, stack)
            _check_master_key(home)
            _check_ports(stack, known, units)
            for package in (programs.temporal(), *_packages_of_clusters(units)):
                fetch(package)
            if known and replace(known, ready=False) != stack:
                _stop(home, units)
            stack.save(home)
            units.want(GROUP, list(_stack_units(home, stack)))
            _spawn_supervisor(home, units)
        try:
            _await_stack(units)
        except BoatyardError:
            if not (known and known.ready):
                _stop(home, units)
            if known is None:
                Stack.forget(home)
            raise
        if Stack.of(home) == stack:
            _raise_retention(stack)
            _await_clusters(units)
        stack = replace(stack, ready=True)
        stack.save(home)
        return stack


def bring_down(home: Home) -> bool:
    """Stop all that the home started. False if nothing was running."""
    if Stack.of(home) is None:
        return False
    with _turn(home):
        return _stop(home, Units(home))


def _turn(home: Home) -> FileLock:
    return FileLock(home.folder("run") / "launch.lock")


def _settings(known: Stack | None, chosen_ports: dict[str, int]) -> Stack:
    own_database = bool(os.environ.get("BOATYARD_DATABASE_URL"))
    kept = [getattr(known, field) for field in PORTS] if known else None
    api, temporal, ui = map(chosen_ports.get, PORTS, kept or free_ports(3, chosen_ports.values()))
    if len({api, temporal, ui}) < len(PORTS):
        raise BadInput("The API, Temporal and Temporal's UI each need a port of their own.")
    return Stack(api, temporal, ui, own_database=known.own_database if known else own_database)


def _check_disk(home: Path) -> None:
    if shutil.disk_usage(home).free < LEAST_FREE_BYTES:
        raise Refused(f"The disk is full at {home}. Free some space and try again.")


def _check_database(home: Home, stack: Stack) -> None:
    if stack.own_database != bool(os.environ.get("BOATYARD_DATABASE_URL")):
        raise BadInput(
            f"The home {home.path} was first started with{'' if stack.own_database else 'out'} "
            "BOATYARD_DATABASE_URL, and its clusters are recorded there. Start it the same way, or "
            "use another BOATYARD_HOME."
        )


def _check_master_key(home: Home) -> None:
    """Here, so that `up` says at once that it is lost. Only then is the store loaded."""
    if home.has_database and not home.master_keys():
        from boatyard.runtime.own_state.keys import ensure_master_key

        ensure_master_key(home)


def _check_ports(stack: Stack, known: Stack | None, units: Units) -> None:
    runs = units.runs(GROUP)
    for field, (unit, name, flag) in PORTS.items():
        process, port = runs[unit].process if unit in runs else None, getattr(stack, field)
        ours = process and process.alive and known and getattr(known, field) == port
        if not ours and not is_free(port):
            raise Refused(
                f"Port {port}, where {name} listens, is taken. Stop the program that has it, or "
                f"choose another with `boatyard up {flag} PORT`."
            )


def _stack_units(home: Home, stack: Stack) -> Iterator[Unit]:
    temporal = programs.temporal()
    yield Unit(
        name="temporal",
        argv=[
            temporal.program("temporal"),
            "server",
            "start-dev",
            "--disable-config-file",
            f"--ip={LOOPBACK}",
            f"--port={stack.temporal_port}",
            f"--ui-port={stack.ui_port}",
            f"--db-filename={home.path / 'temporal.db'}",
            *TEMPORAL_TUNING,
        ],
        # Go then collects its garbage half as often, for a heap that is half as large again.
        env={"TEMPORAL_VERSION_CHECK_DISABLED": "true", "GOGC": os.environ.get("GOGC", "200")},
        log=str(home.log("temporal")),
        grace=3,
        probe=stack.temporal_ui,
    )
    boatyard = [PYTHON, "-P", "-m", "boatyard"]
    env = {
        "BOATYARD_HOME": str(home.path),
        # Temporal stops at the same moment, so no step could be reported anyway.
        "BOATYARD_STOP_GRACE": "1s",
        "BOATYARD_TEMPORAL_UI": stack.temporal_ui,
        "TEMPORAL_ADDRESS": stack.temporal,
        # The user's own default profile may hold a namespace or a key for some other server.
        "TEMPORAL_CONFIG_FILE": os.devnull,
    }
    for_api, for_worker = _metrics_options()
    yield Unit(
        "worker",
        [*boatyard, "worker", *for_worker],
        str(home.log("worker")),
        env,
        grace=3,
        start_up=START_UP,
    )
    yield Unit(
        name="api",
        argv=[*boatyard, "server", f"--port={stack.api_port}", *for_api],
        log=str(home.log("api")),
        start_up=START_UP,
        env=env,
        grace=3,
        probe=f"{stack.api}/readyz?worker=true",
    )


def _metrics_options() -> tuple[list[str], list[str]]:
    """The API has the address, and the worker the port after it."""
    if not (address := Address.parse(os.environ.get(SETTING))):
        return [], []
    after = Address.parse(str(replace(address, port=address.port + 1)))
    return [f"--metrics-address={address}"], [f"--metrics-address={after}"]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}


def _spawn_supervisor(home: Home, units: Units) -> None:
    if not any(units.runs(group) for group in units.groups()):
        shutil.rmtree(home.folder("scratch"))
    _ = home.token, home.master_key
    with home.log("supervisor").open("ab") as output:
        supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", "boatyard.worker.supervisor", str(home.path)],
            cwd=home.path,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    if not _until(lambda: bool(units.supervisor or supervisor.poll() is not None), START_SECONDS):
        supervisor.kill()
    if not units.supervisor:
        raise BoatyardError(f"The supervisor did not start. See {home.log('supervisor')}.")


def _await_stack(units: Units) -> None:
    wanted, earlier = units.wanted(GROUP), units.runs(GROUP)

    def ready() -> bool:
        # With a full disk, neither the logs nor the supervisor could say so.
        _check_disk(units.wanted_folder.parent)
        # What was failing before gets another try, since its cause may have been mended.
        again = any(
            run.crash_looping and run.failures > (earlier[name].failures if name in earlier else 0)
            for name, run in units.runs(GROUP).items()
        )
        if again and (failing := units.failing(GROUP)):
            raise BoatyardError(f"The stack's {failing[0]}")
        return all(map(_answers, wanted))

    if not _until(ready, START_SECONDS):
        silent = next((unit for unit in wanted if not _answers(unit)), wanted[-1])
        raise BoatyardError(
            f"The stack was not ready within {START_SECONDS}s. See the logs beside {silent.log}."
        )


def _await_clusters(units: Units) -> None:
    """So that `up` followed by another command finds local clusters as they were."""
    wanted = [unit for group in units.groups() if group != GROUP for unit in units.wanted(group)]
    _until(lambda: bool(units.failing()) or all(map(_answers, wanted)), CLUSTER_START_SECONDS)


def _packages_of_clusters(units: Units) -> list[programs.Package]:
    """What local clusters run, in case the cache has been cleared."""
    needed = {unit.requirement for group in units.groups() for unit in units.wanted(group)}
    return [programs.from_conda_forge(name, name) for name in sorted(filter(None, needed))]


def _raise_retention(stack: Stack) -> None:
    update = ["operator", "namespace", "update", "--namespace=default", "--retention=90d"]
    target = [f"--address={stack.temporal}", "--disable-config-file", "--disable-config-env"]
    argv = [programs.temporal().program("temporal"), *update, *target]
    done = subprocess.run(argv, env=_environment(), capture_output=True, text=True, check=False)
    if done.returncode:
        raise BoatyardError(f"Temporal's retention could not be set: {done.stderr.strip()}")


def _stop(home: Home, units: Units) -> bool:
    supervisor = units.supervisor
    if supervisor:
        os.kill(supervisor.pid, signal.SIGTERM)
        if not _until(lambda: not supervisor.alive, STOP_SECONDS):
            os.kill(supervisor.pid, signal.SIGKILL)
    # A supervisor that was killed has left its processes behind.
    orphans = any(
        run.process and run.process.alive for g in units.groups() for run in units.runs(g).values()
    )
    Supervisor(home).stop_everything()
    if stack := Stack.of(home):
        with contextlib.suppress(OSError):
            replace(stack, ready=False).save(home)
    return bool(supervisor or orphans)


def _answers(unit: Unit) -> bool:
    if unit.probe is None:
        return True
    handlers: list[urllib.request.BaseHandler] = [urllib.request.ProxyHandler({})]
    try:
        if unit.ca_file:
            context = ssl.create_default_context(cafile=unit.ca_file)
            handlers.append(urllib.request.HTTPSHandler(context=context))
        urllib.request.build_opener(*handlers).open(unit.probe, timeout=3).close()
    except OSError:
        return False
    return True


def _until(holds: Callable[[], bool], seconds: float) -> bool:
    give_up = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > give_up:
            return False
        time.sleep(0.1)
    return True
