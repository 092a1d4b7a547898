import asyncio
import json

import pytest

from boatyard.errors import BoatyardError
from boatyard.model.records import Author, Ledger
from boatyard.model.requests import Kind
from boatyard.spec import Cluster
from boatyard.store import Store
from boatyard.store.operations import Entry
from tests.support.approvals import (
    apply,
    approve,
    at_rule,
    from_temporal,
    send,
    set_rule,
    spec_of,
    start,
)
from tests.support.healing import healing
from tests.support.histories import histories
from tests.support.rollouts import document_of
from tests.support.waiting import until


@pytest.fixture
def prod(yard, team):
    cluster = team.describe(workers=1)
    yard.wait(apply(team.operator, cluster, env="prod"), "succeeded")
    return cluster


def last_payload(yard, operation):
    """A signal shows in the history only once the workflow's running task has ended."""

    def signals():
        (history,) = histories(yard, f"WorkflowId='{operation['workflowId']}'", 1)
        found = [each.workflow_execution_signaled_event_attributes for each in history.events]
        return [each for each in found if each.signal_name]

    return json.loads(until(signals, "a signal")[-1].input.payloads[0].data)


def test_an_upgrade_waits_for_two_others_and_temporal_counts_for_nobody(yard, team, prod):
    flags = ("--selector=env=prod", "--operations=upgrade,delete", "--approvals=2")
    team.admin.run(
        "project", "approvals", "set", team.name, "two", *flags, "--other-than-requester"
    )
    asker, where = team.holder("asker", "operator", "approver"), (prod.name, "--project", team.name)
    assert "Needs 2 approvals" in asker.run("upgrade", *where, "--to=1.34", "--dry-run").stdout

    upgrade = at_rule(yard, start(asker, prod, "upgrade", to="1.34", approval="plan"))
    with pytest.raises(BoatyardError, match="someone else must approve"):
        approve(asker, prod)
    approve(team.approver, prod)
    assert "1 of 2 missing" in team.approver.run("approve", *where).stdout
    yard.signal(upgrade, "approve", last_payload(yard, upgrade) | {"by": team.admin.name})
    waiting = yard.wait(upgrade, "awaiting-approval", lambda seen: seen["ignoredSignals"])
    assert "came through Temporal" in waiting["ignoredSignals"][0]
    assert [each["by"] for each in waiting["gate"]["approvals"]["given"]] == [team.approver.name]
    assert from_temporal(team) == ["approve"]
    assert prod.world.calls("cordon", "save") == []
    assert spec_of(prod)["spec"]["version"] == "1.33.1"

    # It holds no lease; and the rule's gate answers the one that `--approval plan` asked for.
    yard.wait(start(team.operator, prod, "scale", pool="workers", count=2), "succeeded")
    approve(team.admin, prod)
    yard.wait(upgrade, "succeeded")
    assert f"Gate rule-plan approved by {team.approver.name}, {team.admin.name}" in yard.events(
        upgrade
    )


def test_a_delete_cancels_nothing_until_an_admin_overrides_the_rule(yard, team, prod):
    upgrade = start(team.operator, prod, "upgrade", to="1.34", approval="plan")
    yard.wait(upgrade, "awaiting-approval")
    set_rule(team, operations=["delete"], approvals=2)
    carried = {
        "ticket": {"operation": upgrade["id"]},
        "progress": {},
        "eventsTold": 0,
        "unsent": [],
    }
    carried |= {"course": {"gatesPassed": ["rule-plan"]}, "stagesDone": ["agreed"]}
    delete = at_rule(yard, start(team.operator, prod, "delete", by="the boss", carried=carried))
    assert delete["actor"] == team.operator.name
    assert yard.look(upgrade)["state"] == "awaiting-approval"

    which = {"operation": delete["workflowId"]}
    for holder, order, words in (
        (team.admin, {}, "several open operations"),
        (team.admin, which | {"override": True, "reason": " "}, "needs a reason"),
        (team.approver, which | {"override": True, "reason": "fire"}, "the role admin"),
    ):
        with pytest.raises(BoatyardError, match=words):
            approve(holder, prod, **order)
    flags = ("--project", team.name, "--operation", delete["id"], "--override", "--reason=fire")
    team.admin.run("approve", prod.name, *flags)
    yard.wait(delete, "succeeded")
    assert yard.look(upgrade)["state"] == "canceled"
    (entry,) = team.trail(action="override")
    assert (entry["actor"], entry["reason"]) == (team.admin.name, "fire")
    assert from_temporal(team) == []


def test_no_edit_takes_a_cluster_past_its_rule(yard, team, prod):
    set_rule(team, selector="env=prod", operations=["delete"])
    unlabel = at_rule(yard, apply(team.operator, prod))
    assert "no metadata.labels.env" in unlabel["gate"]["question"]
    send(team.approver, prod, "reject")
    yard.wait(unlabel, "canceled")

    set_rule(team, selector="env=prod")
    at_rule(yard, start(team.operator, prod, "drain", nodes=[prod.worker(1)]))
    assert prod.cordoned() == []
    prod.spec["drain"] = {"force": True}
    assert at_rule(yard, apply(team.operator, prod, env="prod"))["kind"] == "apply"
    assert "drain" not in spec_of(prod)["spec"]
    assert spec_of(prod)["metadata"]["labels"] == {"env": "prod"}


def test_what_is_done_in_temporal_is_held_and_audited(yard, team, prod):
    set_rule(team)
    carried = {"ticket": {"operation": "none"}, "progress": {}, "eventsTold": 0, "unsent": []}
    request = {"cluster": prod.name, "project": team.name, "to": "1.34", "approval": "none"}
    request["carried"] = carried | {"course": {}, "stagesDone": ["agreed"]}
    flags = ("--task-queue=boatyard", "--type=upgrade", f"--input={json.dumps(request)}")
    yard.temporal("workflow", "start", "-w", team.name, *flags)
    (upgrade,) = until(lambda: prod.status()["operations"], "it to be recorded")
    at_rule(yard, upgrade)
    send(team.operator, prod, "pause")
    yard.signal(upgrade, "pause", last_payload(yard, upgrade))
    yard.signal(upgrade, "hurry")
    yard.temporal("workflow", "cancel", "-w", team.name)
    yard.wait(upgrade, "canceled")
    assert from_temporal(team) == ["upgrade", "pause", "signal 'hurry'", "cancel"]
    assert prod.installs() == []


@pytest.mark.slow
def test_a_rule_set_later_holds_the_running_and_the_queued(yard, team, prod):
    upgrade = prod.start_held(held := f"converge {prod.control(1)}", "upgrade", "--to", "1.34")
    drain = start(team.operator, prod, "drain", nodes=[prod.worker(1)], queue=True)
    yard.waits_for(drain, upgrade["workflowId"])
    set_rule(team)
    prod.world.clear(held)
    at_rule(yard, upgrade)
    at_rule(yard, drain)
    assert (prod.installs(), prod.cordoned()) == (["control-1 1.34.1"], [])


@pytest.mark.slow
def test_a_changed_plan_asks_again_and_a_lost_signal_is_made_up_for(yard, team):
    cluster = team.describe(workers=2, upgrade={"maxUnavailable": "100%"})
    cluster.spec["pools"].append({"name": "extra", "roles": ["worker"], "count": 0})
    cluster.set_up()
    set_rule(team, operations=["upgrade"], mode="canary")
    upgrade = at_rule(yard, start(team.operator, cluster, "upgrade", to="1.34", approval="none"))
    yard.wait(start(team.operator, cluster, "scale", pool="extra", count=1), "succeeded")

    async def record_with_no_signal():
        store = await Store.open(yard.home.database_url, yard.home.master_key)
        operation, author = (
            await store.operations.get(upgrade["id"]),
            Author(actor=team.approver.name),
        )
        await store.approvals.approve(operation, "rule-plan", author, override=False)
        store.close()

    asyncio.run(record_with_no_signal())
    assert at_rule(yard, upgrade)["gate"]["approvals"]["missing"] == 0
    approve(team.approver, cluster)
    assert "upgrade extra" in at_rule(yard, upgrade, "rule-plan.2")["gate"]["question"]
    approve(team.approver, cluster)
    at_rule(yard, upgrade, "rule-canary")
    assert len(cluster.installs()) == 2
    approve(team.approver, cluster)
    yard.wait(upgrade, "succeeded")


@pytest.mark.slow
def test_a_rollouts_own_approval_does_not_count_nor_that_of_who_started_it(yard, team, prod):
    set_rule(team, otherThanRequester=True)
    asker, document = team.holder("asker", "operator", "approver"), document_of(prod)
    document |= {
        "kind": "Rollout",
        "spec": {"to": "1.34", "stages": [{"name": "all", "approval": True}]},
    }
    plan = asker.api.post("/plans/rollouts", {"document": document})
    assert plan["clusters"][0]["approvals"]["otherThanRequester"]
    rollout = asker.api.post("/rollouts", {"document": document})
    path = f"/projects/{team.name}/rollouts/{prod.name}"
    until(lambda: asker.api.get(path)["gate"], "the stage's gate")
    team.approver.api.post(f"{path}/signals/approve", {})
    (upgrade,) = until(lambda: prod.status()["operations"], "its turn")
    at_rule(yard, upgrade)
    with pytest.raises(BoatyardError, match="someone else"):
        approve(asker, prod)

    asker.api.post(f"{path}/signals/pause", {})
    yard.wait(upgrade, "paused")
    yard.signal(rollout, "pause", last_payload(yard, rollout))
    yard.temporal("workflow", "cancel", "-w", rollout["workflowId"])
    until(lambda: asker.api.get(path)["endedAt"], "its end")
    strangers = team.trail(actor="unauthenticated")
    assert [each["action"] for each in strangers] == ["pause", "cancel"]
    assert {each["subject"] for each in strangers} == {rollout["workflowId"]}
    assert prod.installs() == []


def test_rules_are_listed_checked_and_deleted(team):
    for bad in (
        {"mode": "none"},
        {"operations": ["upgrad"]},
        {"approvals": 0},
        {"selector": "a b"},
    ):
        with pytest.raises(BoatyardError, match=next(iter(bad))):
            set_rule(team, **bad)
    set_rule(team, selector="env=prod")
    assert "env=prod" in team.viewer.run("project", "approvals", "list", team.name).stdout
    team.admin.run("project", "approvals", "delete", team.name, "careful", "--yes")
    assert team.viewer.api.get(f"/projects/{team.name}/approval-rules") == []
    actions = [each["action"] for each in team.trail(text="approval rule")]
    assert actions == ["set approval rule", "delete approval rule"]


@pytest.mark.slow
def test_automatic_repair_goes_on_under_a_rule_and_beside_a_proposed_delete(yard, team):
    cluster = team.create(workers=1, **healing("act"))
    set_rule(team, operations=["remediate", "delete"])
    delete = at_rule(yard, start(team.operator, cluster, "delete"))
    cluster.world.set_machine(cluster.worker(1), kubelet=False)
    path = f"/projects/{team.name}/clusters/{cluster.name}/history"
    until(
        lambda: ("remediate", "succeeded") in [(e["kind"], e["state"]) for e in yard.api.get(path)]
    )
    assert cluster.status()["phase"] != "deleting"
    approve(team.approver, cluster)
    yard.wait(delete, "succeeded")


def test_a_cluster_under_a_rule_is_released_only_by_an_override(yard, team, tmp_path):
    async def record_an_import():
        store = await Store.open(yard.home.database_url, yard.home.master_key)
        metadata, spec = {"name": "old", "project": team.name}, {"provider": "imported"}
        document = Cluster(api_version="boatyard/v1", kind="Cluster", metadata=metadata, spec=spec)
        entry = Entry(Kind.IMPORT, "Import old", Author(actor="someone"))
        await store.operations.add_with_import(document, entry, Ledger())
        store.close()

    asyncio.run(record_an_import())
    set_rule(team, operations=["drain"])
    release = ("release", "old", "--project", team.name, "--yes", "--to", tmp_path / "keys")
    assert "rule careful covers old" in team.admin.run(*release, status=1).stderr
    assert not (tmp_path / "keys").exists()
    direct = team.admin.http.post(f"/projects/{team.name}/clusters/old/release", json={})
    assert "rule careful covers old" in direct.text
    team.admin.run(*release, "--override", "--reason=handed over")
    assert [each["reason"] for each in team.trail(action="override")] == ["handed over"]
