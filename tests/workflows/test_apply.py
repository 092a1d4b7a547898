def test_plan_shows_a_create_and_makes_nothing(yard, describe):
    cluster = describe()
    plan = yard.json("plan", "-f", cluster.file, "--detailed-exitcode", status=3)
    assert plan["operation"] == "create"
    assert [step["nodes"] for step in plan["steps"]] == [
        [cluster.control(1)],
        [cluster.worker(number) for number in (1, 2, 3)],
    ]
    assert cluster.world.read()["calls"] == []
    assert cluster.name not in [each["name"] for each in yard.json("list")]


def test_status_has_the_promised_shape(yard, cluster):
    status = cluster.json("status")
    assert (status["name"], status["phase"], status["version"]) == (cluster.name, "ready", "1.33.1")
    node = {"name": cluster.worker(1), "pool": "workers", "roles": ["worker"], "version": "1.33.1"}
    assert status["nodes"][1].items() >= (node | {"ready": True}).items()
    assert status["pools"][1] == {"name": "workers", "desired": 3, "ready": 3, "upToDate": 3}
    operation = {"kind": "create", "state": "succeeded", "waitingFor": None}
    assert status["operation"].items() >= operation.items()
    assert status["operation"]["workflowId"] == f"create/default/{cluster.name}/1"
    assert status["operation"]["url"].endswith(f"create%2Fdefault%2F{cluster.name}%2F1")
    assert status["operations"] == []
    assert f"{cluster.name} default memory ready 1.33.1 4/4" in " ".join(
        yard.run("list").stdout.split()
    )


def test_an_unchanged_or_exported_spec_changes_nothing(yard, cluster):
    before = cluster.world.read()
    assert "nothing to change" in cluster.apply().stdout
    exported = cluster.run("export").stdout
    yard.run("plan", "-f", "-", "--detailed-exitcode", stdin=exported)
    cluster.spec["version"] = "1.33"
    assert yard.json("plan", "-f", cluster.file)["steps"] == []
    assert cluster.world.read() == before
    assert len(cluster.json("history")) == 1


def test_apply_picks_the_operation_and_records_who_why_and_what(cluster):
    cluster.spec["pools"][1]["count"] = 4
    cluster.apply("--reason", "more [b]load[/b]", "--ticket", "CHG-1", USER="ada", LOGNAME="ada")
    cluster.spec["version"] = "1.33.2"
    cluster.apply()
    cluster.spec["version"], cluster.spec["pools"][1]["count"] = "1.34", 1
    cluster.spec["pools"][1]["labels"] = {"tier": "web"}
    cluster.apply("--yes")

    history = cluster.json("history")
    assert [entry["kind"] for entry in history] == ["create", "scale", "upgrade", "apply"]
    scale = {"actor": "ada", "reason": "more [b]load[/b]", "ticket": "CHG-1", "revision": 2}
    assert history[1].items() >= scale.items()
    assert history[1]["differences"] == [
        {"path": "spec.pools.workers.count", "before": 3, "after": 4}
    ]
    assert "by ada [CHG-1]: more [b]load[/b]" in cluster.run("history").stdout
    assert cluster.nodes("version") == {cluster.control(1): "1.34.1", cluster.worker(1): "1.34.1"}
    assert cluster.world.read()["nodes"][cluster.worker(1)]["labels"] == {"tier": "web"}


def test_an_older_file_reports_the_conflict_and_never_downgrades(yard, cluster):
    cluster.run("upgrade", "--to", "1.34")
    assert "never downgrades" in cluster.apply(status=1).stderr
    assert yard.json("plan", "-f", cluster.file, status=1)["findings"][0]["id"] == "downgrade"
    assert cluster.json("export")["spec"]["version"] == "1.34"


def test_a_failed_create_is_edited_and_continues(describe):
    cluster = describe()
    cluster.world.inject(f"start {cluster.worker(3)}", "fail")
    assert f"start of {cluster.worker(3)} failed" in cluster.apply(status=1).stderr
    assert cluster.status()["phase"] == "failed"
    assert "not fully created" in cluster.run("scale", "workers", 5, status=1).stderr
    cluster.run("watch", status=1)

    cluster.spec["pools"][1]["count"] = 2
    cluster.apply("--yes")
    assert cluster.status()["phase"] == "ready"
    made = [cluster.control(1), cluster.worker(1), cluster.worker(2)]
    assert sorted(cluster.world.read()["machines"]) == made
    assert sorted(cluster.world.calls("start")) == [f"start {name}" for name in made]


def test_a_failed_download_leaves_the_spec_and_the_nodes_alone(cluster):
    cluster.world.inject("stage 1.34.1", "fail")
    cluster.run("upgrade", "--to", "1.34", status=1)
    assert cluster.json("export")["spec"]["version"] == "1.33.1"
    assert cluster.world.calls("cordon") == []


def test_scaling_down_is_confirmed_and_drains_before_it_destroys(cluster):
    assert cluster.worker(3) in cluster.run("scale", "workers", 2, status=2).stderr
    before = len(cluster.world.read()["calls"])
    cluster.run("scale", "workers", 2, "--yes")
    steps = ["cordon", "drain", "leave", "power-stop", "purge", "destroy"]
    assert cluster.world.read()["calls"][before:] == [f"{s} {cluster.worker(3)}" for s in steps]
    assert cluster.json("export")["spec"]["pools"][1]["count"] == 2
    cluster.run("scale", "workers", 3)
    assert cluster.worker(4) in cluster.nodes("ready")


def test_deletion_protection_blocks_a_delete_until_it_is_lifted(create):
    cluster = create(deletionProtection=True)
    assert "deletionProtection" in cluster.run("delete", "--yes", status=1).stderr
    cluster.spec["deletionProtection"] = False
    cluster.apply()
    assert "--yes" in cluster.run("delete", status=2).stderr
    assert len(cluster.world.read()["machines"]) == 4

    cluster.run("delete", "--yes")
    assert cluster.world.read()["machines"] == {}
    cluster.run("status", status=2)
    assert cluster.json("history")[-1]["kind"] == "delete"
    cluster.apply()
    assert cluster.status()["operation"]["workflowId"] == f"create/default/{cluster.name}/4"


def test_protection_can_be_lifted_from_a_cluster_that_is_lost(create):
    cluster = create(workers=0, deletionProtection=True)
    cluster.run("machine stop", cluster.control(1), "--permanently", "--yes")
    assert "no quorum" in cluster.apply(status=1).stderr
    cluster.spec["deletionProtection"] = False
    cluster.apply()
    cluster.run("delete", "--yes")


def test_an_apply_that_waited_keeps_what_others_changed_meanwhile(yard, create):
    cluster = create(workers=1)
    cluster.spec |= {"version": "1.34", "deletionProtection": True}
    apply = yard.json("apply", "-f", cluster.file, "--approval", "plan", "--no-wait")
    yard.wait(apply, "awaiting-approval")
    cluster.run("scale", "workers", 2)
    cluster.run("approve")
    yard.wait(apply, "succeeded")
    spec = cluster.json("export")["spec"]
    assert (spec["version"], spec["deletionProtection"], spec["pools"][1]["count"]) == (
        "1.34",
        True,
        2,
    )


def test_an_unchanged_spec_lifts_the_cordon_of_a_terminated_drain(yard, cluster):
    drain = cluster.start_held(f"drain {cluster.worker(1)}", "drain", cluster.worker(1))
    yard.temporal("workflow", "terminate", "-w", drain["workflowId"])
    assert yard.json("plan", "-f", cluster.file)["findings"][0]["id"] == "cordon-left"
    cluster.apply()
    assert cluster.cordoned() == []


def test_projects_keep_clusters_of_one_name_apart(yard, describe):
    cluster = describe(workers=0)
    text = cluster.file.read_text().replace('"metadata": {', '"metadata": {"project": "blue",')
    yard.run("apply", "-f", "-", stdin=text)
    assert "in project default" in cluster.run("status", status=2).stderr
    assert [each["name"] for each in yard.json("list", "--project", "blue")] == [cluster.name]
    status = cluster.json("status", "--project", "blue")
    assert status["operation"]["workflowId"] == f"create/blue/{cluster.name}/1"
