"""The rendered commands, variables and probes, as processes with a home and an address each."""

import secrets
import socket

import pytest

from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.worker.launcher import TEMPORAL_TUNING
from tests.deploy.chart import container, environment, render, templates
from tests.deploy.stage import Stage, moved, own_address, upgrade_across, wait_for
from tests.support import programs
from tests.support.foreground import answers
from tests.support.memory import MemoryCluster
from tests.support.sites import Agent, Site
from tests.support.yard import BOATYARD, Yard


class Pod:
    def __init__(self, stage, yard, template, held, number):
        self.address = own_address(number)
        self.template = moved(template, {"0.0.0.0": self.address})
        self.container = container(self.template)
        self.ports = {
            each["name"]: each["containerPort"] for each in self.container.get("ports", ())
        }
        home = stage.folder / f"pod{number}"
        home.mkdir()
        # The in-memory provider's world, which stands for what is outside the pods.
        (home / "memory").symlink_to(yard.home.folder("memory"))
        settings = {"BOATYARD_HOME": str(home), "PYTHONPATH": yard.env["PYTHONPATH"]}
        settings |= environment(self.template, held, self.address)
        self.process = stage.start(
            self.container["name"], [BOATYARD, *self.container["args"]], settings
        )

    def url(self, port, path=""):
        return f"http://{self.address}:{self.ports[port]}{path}"

    def wait_for_probes(self):
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            url = self.url(**self.container[probe]["httpGet"])
            wait_for(self.process, lambda url=url: answers(url))

    def end(self):
        self.process.terminate()
        return self.process.wait(self.template["spec"]["terminationGracePeriodSeconds"])


@pytest.mark.slow
def test_the_pods_pass_their_probes_and_an_upgrade_outlives_one_of_each(tmp_path, s3):
    with Stage(tmp_path) as stage:
        api, relay, metrics, port = free_ports(4)
        argv = [programs.temporal(), "server", "start-dev", "--headless", "--namespace=ops"]
        dev_server = stage.start(
            "temporal", [*argv, f"--ip={LOOPBACK}", f"--port={port}", *TEMPORAL_TUNING[2:]], {}
        )
        temporal = {"address": f"{LOOPBACK}:{port}", "namespace": "ops", "encryptPayloads": True}
        objects = render({"temporal": temporal, "stopGraceSeconds": 1})
        kinds = moved(templates(objects), {"8440": api, "8441": relay, "9440": metrics})
        own = {key: secrets.token_hex(32) for key in ("master-key", "token")}
        held = {"boatyard": own | {"database-url": stage.postgres.new_database()}}
        yard = Yard(
            tmp_path, BOATYARD_URL=f"http://{own_address(1)}:{api}", BOATYARD_TOKEN=own["token"]
        )

        job = Pod(stage, yard, kinds["migration"], held, 0).process
        assert job.wait() == 0, job.log.read_text()
        names = [
            name
            for name in ("server", "worker")
            for _ in range(objects["Deployment", f"boatyard-{name}"]["spec"]["replicas"])
        ]
        pods = [Pod(stage, yard, kinds[name], held, number) for number, name in enumerate(names, 1)]
        server, other_server, worker, _ = pods
        for pod in pods:
            pod.wait_for_probes()
            assert answers(pod.url("metrics", "/metrics"))

        site = Site(yard, "10.20.0.0/24")
        with Agent(
            tmp_path, "--url", other_server.url("http"), BOATYARD_ENROLMENT_TOKEN=site.token()
        ) as agent:
            wait_for(other_server.process, lambda: agent.connected() and site.view["online"])
            socket.create_connection((other_server.address, other_server.ports["relay"])).close()

        def evict():
            other_server.end()
            assert worker.end() == 0, worker.process.log.read_text()

        upgrade_across(
            MemoryCluster(yard, "apart", snapshots={"s3": s3.bucket().place(yard)}), evict
        )

        dev_server.kill()
        wait_for(server.process, lambda: not answers(server.url("metrics", "/readyz")))
        server.wait_for_probes()
        assert yard.api.get("/projects/default/clusters/apart")
