"""How the grounds with a real Kubernetes look at it, where it is briefly away or out of date."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from boatyard.processes.listening import LOOPBACK
from tests.chaos import checks, grounds
from tests.chaos.grounds import Hosts, Local
from tests.support.waiting import until

CONFIGMAPS = {"name": "configmaps", "namespaced": True, "kind": "ConfigMap", "verbs": ["list"]}
ANSWERS = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "groups": []},
    "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [CONFIGMAPS]},
}


class Restarting(BaseHTTPRequestHandler):
    """An API server that refuses the first list."""

    def do_GET(self):
        status, answer = 200, ANSWERS.get(self.path.partition("?")[0])
        if answer is None:
            items = [{"metadata": {"name": "kept"}}]
            answer = {"apiVersion": "v1", "kind": "ConfigMapList", "items": items}
            if "configmaps" not in self.path or not self.server.has_refused:
                status, answer = 503, {}
            self.server.has_refused |= "configmaps" in self.path
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def test_a_list_that_failed_is_not_taken_for_an_empty_one(tmp_path):
    ground = Local(SimpleNamespace(folder=tmp_path), "c")
    with HTTPServer((LOOPBACK, 0), Restarting) as server:
        server.has_refused = False
        cluster = {"name": "c", "cluster": {"server": f"http://{LOOPBACK}:{server.server_port}"}}
        context = {"name": "c", "context": {"cluster": "c"}}
        kubeconfig = {"clusters": [cluster], "contexts": [context], "current-context": "c"}
        ground.cluster.kubeconfig.write_text(json.dumps(kubeconfig))
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            assert ground.has("kept")
        finally:
            server.shutdown()


class Stage:
    """A cluster on hosts, whose pods are Ready by the API's word whatever their host says."""

    name = "c"

    def __init__(self, folder):
        self.kubeconfig, self.counts, self.silent_for = folder / "kubeconfig", [3], 0
        self.containers = {f"web-{number}": "first" for number in range(3)}
        machines = [{"name": "c-workers-1", "address": "host"}]
        client = SimpleNamespace(request=lambda *_: {}, items=lambda _: machines)
        self.yard = SimpleNamespace(client=client)
        self.hosts = [SimpleNamespace(address="host", run=self.run)]

    def run(self, command, check):
        if "curl" not in command:
            return "1"
        self.silent_for = max(self.silent_for - 1, 0)
        return "" if self.silent_for else command.partition("//")[2].partition(":")[0] + "\n"

    def kubectl(self, verb, kind, *_, **__):
        deployments = [{"metadata": {"name": "web"}}]
        pods = [
            {
                "metadata": {"name": name},
                "spec": {"nodeName": "c-workers-1"},
                "status": {
                    "podIP": name,
                    "conditions": [{"type": "Ready", "status": "True"}],
                    "containerStatuses": [{"containerID": f"{name} {container}", "started": True}],
                },
            }
            for name, container in self.containers.items()
        ]
        return json.dumps({"items": pods if kind == "pods" else deployments})

    def ready_counts(self, app):
        return contextlib.nullcontext(self.counts)


@pytest.fixture
def hosts(tmp_path, monkeypatch):
    monkeypatch.setattr(grounds, "eventually", lambda *how: until(*how, every=0.001))
    ground = Hosts.__new__(Hosts)
    ground.cluster = ground.lab = Stage(tmp_path)
    return ground


def test_pods_that_are_ready_only_by_an_old_report_are_waited_for(hosts):
    hosts.cluster.silent_for = 100
    hosts.move_in()
    assert not hosts.cluster.silent_for


@pytest.mark.parametrize(
    ("kind", "restarted", "is_broken"),
    [("roll", 0, True), ("rotate-certificates", 0, False), ("rotate-certificates", 2, True)],
)
def test_only_a_kubelet_s_restart_may_make_running_pods_unready(hosts, kind, restarted, is_broken):
    with hosts.watching(kind) as moments:
        hosts.cluster.counts += [1, 3]
        hosts.cluster.containers |= {f"web-{number}": "second" for number in range(restarted)}
    assert bool(list(checks.limits(moments, hosts.least_serving(2), 5))) == is_broken
