"""No Docker engine is used: Compose checks the files, and their commands run as plain processes."""

import json
import secrets
import subprocess
import sys

import pytest

from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.starter.api.door import chosen_rate
from boatyard.worker.launcher import TEMPORAL_TUNING
from boatyard.worker.setting_names import KNOWN
from boatyard.worker.start_up import check_settings
from tests.deploy.stage import Stage, moved, own_address, upgrade_across, wait_for
from tests.support import programs
from tests.support.memory import MemoryCluster
from tests.support.sites import Site
from tests.support.yard import BOATYARD, ROOT, Yard, clean_environment

AGENT = "compose.agent.yaml"


def compose_config(file="compose.yaml", **variables):
    argv = [programs.compose(), "--env-file=/dev/null", "-f", ROOT / "deploy" / file]
    argv += ["config", "--format=json"]
    return subprocess.run(argv, env=clean_environment(**variables), capture_output=True, text=True)


def services(file="compose.yaml", **variables):
    needed = ("BOATYARD_MASTER_KEY", "BOATYARD_TOKEN", "POSTGRES_PASSWORD")
    done = compose_config(file, **{name: secrets.token_hex(32) for name in needed} | variables)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_compose_accepts_the_file_and_it_publishes_only_on_loopback():
    ports = [port for service in services().values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == [LOOPBACK] * 3


def test_the_token_and_the_openid_secret_go_to_the_api_alone():
    given = {name: service.get("environment", {}) for name, service in services().items()}
    for secret in ("BOATYARD_OIDC_CLIENT_SECRET", "BOATYARD_TOKEN"):
        assert [name for name in given if secret in given[name]] == ["api"]
    assert given["worker"].items() <= given["api"].items()


def test_every_setting_of_a_server_can_be_given_and_passes_when_it_is_not(monkeypatch):
    of_others = {"CA_DATA", "ENROLMENT_TOKEN", "PROJECT", "SITE", "URL"}
    of_the_image = {"CACHE", "CHANNEL", "HOME", "PROGRAMS"}
    fixed = {"RELAY_HOST", "RELAY_PORT", "STOP_GRACE", "TASK_QUEUE"}
    given = services()["api"]["environment"]
    offered = {name.removeprefix("BOATYARD_") for name in given}
    assert KNOWN - offered == of_others | of_the_image | fixed
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    check_settings(chosen_rate)


def test_its_temporal_lets_projects_take_turns_as_the_embedded_one_does():
    assert set(TEMPORAL_TUNING) <= set(services()["temporal"]["command"])


def test_there_is_no_default_secret():
    assert "BOATYARD_MASTER_KEY" in compose_config(POSTGRES_PASSWORD="x", BOATYARD_TOKEN="x").stderr


def test_every_container_of_boatyard_is_confined():
    found = services() | services(AGENT, BOATYARD_URL="https://boatyard.example.com")
    confined = [
        name
        for name, each in found.items()
        if each.get("read_only") and each["cap_drop"] == ["ALL"]
    ]
    assert confined == [name for name in found if "build" in found[name]]
    assert confined == ["api", "worker", "agent"]


@pytest.mark.slow
@pytest.mark.long
def test_the_commands_run_an_upgrade_that_outlives_a_worker_and_enrol_an_agent(tmp_path):
    with Stage(tmp_path) as stage:
        postgres, (api, metrics, temporal, ui) = stage.postgres, free_ports(4)
        database = postgres.new_database().rpartition("/")[2]
        here = {
            "postgres:5432/boatyard": f"{LOOPBACK}:{postgres.port}/{database}",
            "temporal:7233": f"{LOOPBACK}:{temporal}",
            "/home/temporal": tmp_path,
            "5432": postgres.port,
            "7233": temporal,
            "8233": ui,
            "8440": api,
            "9440": metrics,
        }
        config = moved(services(POSTGRES_PASSWORD=postgres.password), here)
        token = config["api"]["environment"]["BOATYARD_TOKEN"]
        yard = Yard(tmp_path, BOATYARD_URL=f"http://{LOOPBACK}:{api}", BOATYARD_TOKEN=token)
        volume = {name: yard.env[name] for name in ("BOATYARD_HOME", "PYTHONPATH")}
        tools = {"temporal": programs.temporal(), "python": sys.executable}
        tools["pg_isready"] = programs.postgresql().program("pg_isready")

        def start(name, entrypoint, address=LOOPBACK):
            own = moved(
                config[name], {"0.0.0.0": address, f"{LOOPBACK}:{metrics}": f"{address}:{metrics}"}
            )
            child = stage.start(
                name, [entrypoint, *own["command"]], volume | own.get("environment", {})
            )
            child.service = own
            return child

        def is_healthy(service):
            _, tool, *arguments = service["healthcheck"]["test"]
            return subprocess.run([tools[tool], *arguments], capture_output=True).returncode == 0

        def wait_healthy(*children):
            for child in children:
                wait_for(child, lambda service=child.service: is_healthy(service))

        wait_healthy(start("temporal", tools["temporal"]))
        assert is_healthy(config["postgres"])
        assert start("retention", tools["temporal"]).wait() == 0
        replicas = range(config["worker"]["deploy"]["replicas"])
        first, second = (start("worker", BOATYARD, own_address(number)) for number in replicas)
        wait_healthy(start("api", BOATYARD), first, second)

        site = Site(yard, "10.20.0.0/24")
        config |= services(AGENT, BOATYARD_URL=yard.api.url, BOATYARD_ENROLMENT_TOKEN=site.token())
        agent = start("agent", BOATYARD)
        upgrade_across(MemoryCluster(yard, "shared"), first.kill)
        wait_for(agent, lambda: site.view["online"])
        assert is_healthy(second.service)
        assert not is_healthy(first.service)
