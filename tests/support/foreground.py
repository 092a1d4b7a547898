"""Temporal, `server` and `worker` as plain processes, with no supervisor."""

import contextlib
import secrets
import subprocess
import urllib.request

from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.worker.launcher import TEMPORAL_TUNING
from tests.support import programs
from tests.support.waiting import until
from tests.support.yard import BOATYARD, Yard


@contextlib.contextmanager
def process(argv, env, log):
    with (
        log.open("a") as output,
        subprocess.Popen(argv, env=env, stdout=output, stderr=output) as child,
    ):
        try:
            yield child
        finally:
            child.terminate()


def answers(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def short_history_yard(folder):
    """Its Temporal suggests continue-as-new very early, and is found through a profile."""
    api, port = free_ports(2)
    profile = folder / "temporal.toml"
    profile.write_text(f'[profile.ops]\naddress = "{LOOPBACK}:{port}"\nnamespace = "ops"\n')
    yard = Yard(
        folder, BOATYARD_URL=f"http://{LOOPBACK}:{api}", BOATYARD_TOKEN=secrets.token_hex(16)
    )
    env = yard.env | {"TEMPORAL_CONFIG_FILE": str(profile), "TEMPORAL_PROFILE": "ops"}
    yard.env |= {"TEMPORAL_ADDRESS": f"{LOOPBACK}:{port}", "TEMPORAL_NAMESPACE": "ops"}
    temporal = [programs.temporal(), "server", "start-dev", "--headless", "--namespace=ops"]
    temporal += [f"--ip={LOOPBACK}", f"--port={port}", *TEMPORAL_TUNING[2:]]
    temporal += ["--dynamic-config-value=limit.historyCount.suggestContinueAsNew=90"]
    with (
        process(temporal, yard.env, folder / "temporal.log"),
        process([BOATYARD, "worker"], env, folder / "worker.log"),
        process([BOATYARD, "server", f"--port={api}"], env, folder / "api.log"),
    ):
        until(lambda: answers(f"{yard.api.url}/readyz?worker=true"), "the API")
        yield yard
