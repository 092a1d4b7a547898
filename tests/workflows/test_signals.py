from tests.support.waiting import until


def at_gate(yard, operation, gate):
    return yard.wait(operation, "awaiting-approval", lambda seen: seen["gate"]["id"] == gate)


def test_a_plan_gate_holds_everything_back_and_yes_does_not_open_it(yard, cluster):
    upgrade = cluster.start("upgrade", "--to", "1.34", "--approval", "PLAN")
    assert "approval at gate plan" in at_gate(yard, upgrade, "plan")["waitingFor"]
    rejected = cluster.json("reject", "--reason", "not today")
    assert rejected["state"] == "canceled"
    assert rejected["message"].endswith("not today")
    cluster.run("watch", status=1)
    assert cluster.world.calls("cordon", "save") == []
    assert cluster.json("export")["spec"]["version"] == "1.33.1"


def test_a_canary_gate_stands_after_one_worker(yard, create):
    cluster = create(upgrade={"approval": "canary", "maxUnavailable": "100%"})
    upgrade = cluster.start("upgrade", "--to", "1.34")
    at_gate(yard, upgrade, "canary")
    assert cluster.installs() == ["control-1 1.34.1", "workers-1 1.34.1"]
    assert "canary" in cluster.run("approve", "--gate", "plan", status=2).stderr
    cluster.run("approve", "--reason", "looks fine", "--ticket", "CHG-2")
    cluster.run("watch")
    assert len(cluster.installs()) == 4
    approval = {"action": "approve", "reason": "looks fine", "ticket": "CHG-2"}
    assert cluster.json("history")[-1]["audit"][1].items() >= approval.items()


def test_batch_gates_take_every_form_of_signal_and_ignore_the_wrong_ones(yard, cluster):
    upgrade = cluster.start("upgrade", "--to", "1.34", "--approval", "batch")
    at_gate(yard, upgrade, "batch-1")
    yard.signal(upgrade, "approve", "batch-2")
    yard.signal(upgrade, "approve", 7)
    ignored = yard.wait(upgrade, holds=lambda seen: len(seen["ignoredSignals"]) == 2)
    assert ignored["gate"]["id"] == "batch-1"
    assert "it named gate 'batch-2'" in cluster.run("status").stdout

    answers = [(), ("batch-2",), ({"gate": "batch-3", "by": "grace", "reason": "ok"},), ("",)]
    for number, answer in enumerate(answers, 1):
        at_gate(yard, upgrade, f"batch-{number}")
        assert len(cluster.installs()) == number - 1
        yard.signal(upgrade, "approve", *answer)
    yard.wait(upgrade, "succeeded")
    assert "Gate batch-3 approved by grace: ok" in yard.events(upgrade)


def test_an_early_approval_is_not_kept_for_a_later_gate(yard, cluster):
    held = f"drain {cluster.control(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34", "--approval", "canary")
    assert "Nothing on" in cluster.run("approve", status=1).stderr
    yard.signal(upgrade, "approve")
    cluster.world.clear(held)
    assert "no gate was open" in at_gate(yard, upgrade, "canary")["ignoredSignals"][0]
    yard.signal(upgrade, "reject")
    yard.wait(upgrade, "canceled")


def test_approval_is_asked_again_only_if_the_plan_changed_in_substance(yard, describe):
    cluster = describe(workers=1)
    cluster.spec["pools"].append({"name": "extra", "roles": ["worker"], "count": 0})
    cluster.apply()
    upgrade = cluster.start("upgrade", "--to", "1.34", "--approval", "plan")
    at_gate(yard, upgrade, "plan")
    cluster.run("scale", "workers", 2)
    cluster.run("scale", "extra", 1)
    cluster.run("approve")
    question = at_gate(yard, upgrade, "changed-1")["gate"]["question"]
    assert "upgrade extra 1.34.1" in question
    assert "workers" not in question
    cluster.run("approve")
    yard.wait(upgrade, "succeeded")
    assert [pool["count"] for pool in cluster.json("export")["spec"]["pools"]] == [1, 2, 1]


def test_a_pause_finishes_the_node_in_hand_and_lets_a_scale_keep_the_old_version(yard, cluster):
    held = f"converge {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    assert cluster.json("pause").items() >= {"state": "running", "pauseRequested": True}.items()
    cluster.world.clear(held)
    yard.wait(upgrade, "paused")
    assert cluster.installs() == ["control-1 1.34.1", "workers-1 1.34.1"]
    assert cluster.cordoned() == []

    cluster.run("scale", "workers", 4)
    assert cluster.nodes("version")[cluster.worker(4)] == "1.33.1"
    assert upgrade["workflowId"] in cluster.run("upgrade", "--to", "1.34", status=1).stderr
    cluster.run("resume")
    yard.wait(upgrade, "succeeded")
    assert set(cluster.nodes("version").values()) == {"1.34.1"}


def test_a_node_passes_signals_on_to_its_operation(yard, cluster):
    held = f"drain {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    yard.signal(
        {"workflowId": f"{upgrade['workflowId']}/upgrade/{cluster.worker(1)}/1.34.1"}, "pause"
    )
    yard.wait(upgrade, holds=lambda seen: seen["pauseRequested"])
    cluster.world.clear(held)
    yard.wait(upgrade, "paused")
    assert cluster.json("cancel")["state"] == "canceled"


def test_a_node_that_dies_between_batches_parks_the_upgrade_until_it_is_repaired(yard, cluster):
    held = f"drain {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    cluster.run("machine stop", cluster.worker(3), "--yes")
    cluster.world.clear(held)
    yard.waits_for(upgrade, f"{cluster.worker(3)} is powered off")
    assert len(cluster.installs()) == 2
    cluster.run("remediate")
    yard.wait(upgrade, "succeeded")


def test_a_cancel_waits_for_the_call_in_flight(yard, cluster):
    held = f"converge {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    cluster.run("cancel", "--no-wait", "--reason", "wrong day")
    child = f"{upgrade['workflowId']}/upgrade/{cluster.worker(1)}/1.34.1"
    until(lambda: "CancelRequested" in yard.temporal("workflow", "show", "-w", child))
    assert cluster.cordoned() == [cluster.worker(1)]
    cluster.world.clear(held)
    assert yard.wait(upgrade, "canceled")["message"].endswith("wrong day")
    assert cluster.installs() == ["control-1 1.34.1", "workers-1 1.34.1"]
    assert cluster.cordoned() == []
    described = ["workflow", "describe", "-w", upgrade["workflowId"], "-o", "json"]
    until(lambda: "STATUS_CANCELED" in yard.temporal(*described))
