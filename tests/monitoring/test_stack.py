"""Two servers and a worker, as Prometheus, a probe and a reader of logs see them. In order."""

import json

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from boatyard.processes.listening import LOOPBACK, free_ports
from tests.monitoring.bundles import unpacked
from tests.monitoring.shipped import ALERTS, EXPRESSIONS, QUERIES, metrics_in
from tests.support import programs
from tests.support.foreground import answers, process
from tests.support.memory import MemoryCluster
from tests.support.waiting import until
from tests.support.yard import ROOT

pytestmark = pytest.mark.slow
SUFFIXES = {"counter": ["_total"], "histogram": ["_bucket"]}


@pytest.fixture(scope="module")
def story(watched):
    """One cluster, and an operation on it that failed."""
    cluster = MemoryCluster(watched, "one", workers=0).set_up()
    cluster.world.inject("start", "fail")
    order = {"cluster": "one", "pool": "workers", "count": 1}
    return watched.wait(watched.api.post("/operations/scale", order), "failed")


def families(yard, name):
    return list(text_string_to_metric_families(yard.ask(name, "/metrics").text))


def value(yard, name, metric, **labels):
    samples = (sample for family in families(yard, name) for sample in family.samples)
    return sum(s.value for s in samples if s.name == metric and labels.items() <= s.labels.items())


def lines(yard, name):
    """Not the last, which may be half written."""
    return [json.loads(line) for line in yard.home.log(name).read_text().split("\n")[:-1]]


def test_every_metric_that_is_named_is_exported_and_every_one_is_in_the_manual(watched, story):
    found = [*families(watched, "api"), *families(watched, "worker")]
    exported = {f.name + end for f in found for end in SUFFIXES.get(f.type, [""])}
    assert metrics_in(" ".join(EXPRESSIONS)) <= exported
    manual = metrics_in((ROOT / "docs/monitoring.md").read_text())
    ours = {name.removesuffix("_bucket") for name in exported if name.startswith(("boat", "tem"))}
    assert {name for name in manual if not name.startswith("process_")} == ours


def test_the_worker_counts_operations_failures_and_its_own_tasks(watched, story):
    def has(metric, **labels):
        return until(lambda: value(watched, "worker", metric, **labels), metric)

    assert has("boatyard_operations_ended_total", kind="scale", outcome="failed") == 1
    assert has("boatyard_operation_duration_seconds_count") == 1
    assert has("boatyard_activity_failures_total", error="BoatyardError")
    assert has("temporal_activity_schedule_to_start_latency_seconds_count")
    assert has("temporal_worker_task_slots_available", worker_type="ActivityWorker")
    assert has("boatyard_worker_polls_total")


def test_requests_are_counted_by_route_and_logged_with_their_id(watched, story):
    headers = watched.api.identity | {"X-Request-Id": "from-the-proxy"}
    with httpx.Client(
        base_url=watched.api.url, headers=headers, trust_env=False, timeout=90
    ) as client:
        answer = client.get("/v1/projects/default/clusters/nothing")
        assert client.get("/metrics").status_code == 404
    assert answer.headers["X-Request-Id"] == "from-the-proxy"
    route = "/v1/projects/{project}/clusters/{name}"
    assert value(watched, "api", "boatyard_api_requests_total", route=route, status="404") == 1
    assert "nothing" not in watched.ask("api", "/metrics").text
    line = next(x for x in lines(watched, "api") if x.get("request_id") == "from-the-proxy")
    assert (line["project"], line["cluster"], line["status"]) == ("default", "nothing", 404)
    assert line["actor"] == story["actor"]


def test_an_operations_lines_tell_its_story_and_all_name_its_cluster(watched, story):
    def told():
        found = [
            x for x in lines(watched, "worker") if x.get("workflow_id", "").startswith("scale/")
        ]
        return any(x.get("event") == "operation.ended" for x in found) and found

    found = until(told, "the end")
    assert {(x["project"], x["cluster"]) for x in found} == {("default", "one")}
    assert all(x["run_id"] and x["activity"] and x["attempt"] for x in found)
    start, *steps, end = (x for x in found if "event" in x)
    assert (start["event"], start["actor"]) == ("operation.started", story["actor"])
    assert {x["message"] for x in steps} == set(watched.events(story))
    assert (end["level"], end["outcome"], end["workflow_id"]) == (
        "error",
        "failed",
        story["workflowId"],
    )
    for name in ("api", "worker"):
        text = watched.home.log(name).read_text()
        assert watched.api.token not in text
        assert watched.home.master_key not in text


def test_prometheus_answers_the_dashboard_and_counts_nothing_twice(watched, story, tmp_path):
    address = f"{LOOPBACK}:{free_ports(1)[0]}"
    job = {"job_name": "boatyard", "static_configs": [{"targets": [*watched.addresses.values()]}]}
    every = {"scrape_interval": "3s", "evaluation_interval": "1s"}
    config = {"global": every, "rule_files": [str(ALERTS)], "scrape_configs": [job]}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    argv = [programs.prometheus().program("prometheus"), f"--config.file={tmp_path}/config.yaml"]
    argv += [f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address={address}"]

    def ask(query):
        url = f"http://{address}/api/v1/query"
        answer = httpx.get(url, params={"query": query}, trust_env=False, timeout=60).json()
        assert answer["status"] == "success", (query, answer)
        return [float(each["value"][1]) for each in answer["data"]["result"]]

    with process(argv, {}, tmp_path / "log"):
        until(lambda: answers(f"http://{address}/-/ready"), "Prometheus")
        until(lambda: ask("boatyard_clusters") == [1, 1], "both servers")
        once = ("Clusters by phase", "Failed in the last hour", "Workers")
        for title, expected in (*((each, [1]) for each in once), ("Servers", [2])):
            until(lambda: ask(QUERIES[title, "A"]) == expected, title)  # noqa: B023
        for title in ("Critical alarms", "Free slots", "Memory", "Processor", "Requests"):
            until(lambda: ask(QUERIES[title, "A"]), title)  # noqa: B023
        for query in QUERIES.values():
            ask(query)
        firing = 'ALERTS{alertname="BoatyardOperationFailed", alertstate="firing", cluster="one"}'
        until(lambda: ask(firing) == [1], "the alert")


def test_a_server_stays_ready_with_no_worker_and_alive_with_no_temporal(watched, story):
    url = watched.api.url
    watched.children["worker"].terminate()
    until(lambda: not answers(f"{url}/readyz?worker=true"), "the worker to go")
    until(lambda: answers(f"{url}/readyz"), "the server")
    until(lambda: value(watched, "api", "boatyard_processes", role="worker") == 0)

    watched.children["temporal"].kill()
    until(lambda: "Temporal does not answer" in watched.ask("api", "/readyz").text)
    assert not answers(f"{url}/readyz")
    assert answers(f"{url}/healthz")
    assert watched.ask("api", "/healthz").status_code == 200
    assert value(watched, "api", "boatyard_ready") == 0

    files, left_out = unpacked(watched, "one")
    assert "as injected" in files["clusters/default/one/operations/2-scale.json"]
    assert "Temporal's histories" in left_out
    assert "Temporal does not answer" in files["health.json"]
