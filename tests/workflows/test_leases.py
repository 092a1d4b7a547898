import json

import pytest

from tests.support.waiting import until


def start_in_temporal(yard, kind, workflow_id, *inputs):
    given = [f"--input={json.dumps(each)}" for each in inputs]
    yard.temporal("workflow", "start", "-t", "boatyard", "--type", kind, "-w", workflow_id, *given)


def failure_of(yard, workflow_id):
    def last_event():
        events = json.loads(yard.temporal("workflow", "show", "-w", workflow_id, "-o", "json"))
        return events["events"][-1].get("workflowExecutionFailedEventAttributes")

    return until(last_event, f"{workflow_id} to fail")["failure"]["message"]


def test_a_busy_cluster_refuses_a_change_and_queues_those_that_ask(yard, cluster):
    held = f"drain {cluster.worker(1)}"
    drain = cluster.start_held(held, "drain", cluster.worker(1))
    assert drain["workflowId"] in cluster.run("scale", "workers", 9, status=1).stderr
    cluster.spec["pools"][1]["count"] = 9
    assert drain["workflowId"] in cluster.apply(status=1).stderr
    assert cluster.json("export")["spec"]["pools"][1]["count"] == 3
    start_in_temporal(yard, "remediate", f"{cluster.name}-by-hand", {"cluster": cluster.name})
    assert drain["workflowId"] in failure_of(yard, f"{cluster.name}-by-hand")

    first = cluster.start("scale", "workers", 5, "--queue")
    second = cluster.start("scale", "workers", 4, "--queue")
    yard.waits_for(second, drain["workflowId"])
    assert len(cluster.status()["operations"]) == 3
    cluster.run("snapshot create")
    cluster.world.clear(held)
    assert yard.wait(first, "succeeded")["endedAt"] < yard.wait(second, "succeeded")["endedAt"]
    assert cluster.status()["pools"][1]["ready"] == 4


def test_of_two_changes_at_once_exactly_one_runs(yard, cluster):
    cluster.world.inject("drain", "hold")
    rivals = [yard.spawn("drain", cluster.name, cluster.worker(number)) for number in (1, 2)]
    loser = until(lambda: next((rival for rival in rivals if rival.poll() is not None), None))
    assert "is busy" in loser.communicate()[0]
    cluster.world.clear("drain")
    assert sorted(rival.wait() for rival in rivals) == [0, 1]
    assert len(cluster.cordoned()) == 1


def test_a_running_upgrade_yields_to_a_waiting_repair_between_batches(yard, cluster):
    held = f"drain {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    repair = cluster.start("remediate", "--queue")
    yard.waits_for(repair, upgrade["workflowId"])
    cluster.world.inject(f"drain {cluster.worker(2)}", "hold")
    cluster.world.clear(held)
    yard.wait(repair, "succeeded")
    cluster.world.clear(f"drain {cluster.worker(2)}")
    yard.wait(upgrade, "succeeded")


def test_a_terminated_operation_changes_nothing_more_and_the_next_one_tidies_up(yard, cluster):
    cluster.run("drain", cluster.worker(3))
    held = f"drain {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    yard.temporal("workflow", "terminate", "-w", upgrade["workflowId"])
    cluster.run("remediate")
    assert cluster.cordoned() == [cluster.worker(3)]
    assert "terminated" in yard.wait(upgrade, "canceled")["message"]
    cluster.world.clear(held)
    cluster.run("remediate")
    assert held not in cluster.world.calls("drain")


def test_a_delete_cancels_what_is_open_first(yard, cluster):
    upgrade = cluster.start("upgrade", "--to", "1.34", "--approval", "canary")
    yard.wait(upgrade, "awaiting-approval")
    drain = cluster.start_held(f"drain {cluster.worker(3)}", "drain", cluster.worker(3))
    assert "--operation" in cluster.run("pause", status=2).stderr
    cluster.run("pause", "--operation", upgrade["workflowId"])
    queued = cluster.start("scale", "workers", 5, "--queue")
    cluster.run("delete", "--yes")
    for operation in (upgrade, drain, queued):
        assert "delete/default" in yard.wait(operation, "canceled")["message"]
    assert cluster.world.read()["machines"] == {}


def test_any_workflow_id_works_from_temporal_and_shows_in_history(yard, cluster):
    request = {
        "cluster": cluster.name,
        "pool": "workers",
        "count": 4,
        "by": "grace",
        "reason": "why",
    }
    for count in (4, 5):
        start_in_temporal(yard, "scale", f"{cluster.name} again", request | {"count": count})
        yard.temporal("workflow", "result", "-w", f"{cluster.name} again")
    history = cluster.json("history")[1:]
    assert [entry["differences"][0]["after"] for entry in history] == [4, 5]
    assert history[0]["actor"] == "grace (through Temporal, unauthenticated)"


@pytest.mark.parametrize(
    ("label", "inputs", "complaint"),
    [
        ("none", [], "one JSON object"),
        ("text", ["demo"], "should be an object"),
        ("typo", [{"cluster": "demo", "too": "1.34"}], "Extra inputs are not permitted"),
        ("unknown", [{"cluster": "nowhere"}], "no cluster 'nowhere'"),
    ],
)
def test_bad_input_from_temporal_fails_the_workflow(yard, label, inputs, complaint):
    start_in_temporal(yard, "upgrade", f"bad-{label}", *inputs)
    assert complaint in failure_of(yard, f"bad-{label}")
