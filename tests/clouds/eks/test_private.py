"""A cluster with no public endpoint is built through a bootstrap node, which never stays."""

from datetime import timedelta

import pytest

from boatyard.plugin import BootstrapNode
from boatyard.providers.eks.bootstrap_node import user_data
from tests.clouds.eks.accounts import asked
from tests.clouds.eks.private import Private, run_user_data
from tests.clouds.support import findings, plan_of
from tests.support import approvals
from tests.support.addons import apply, blueprint, config_map
from tests.support.approvals import at_rule
from tests.support.secrecy import places_that_leak
from tests.support.waiting import until

on_eks = pytest.mark.parametrize("cloud", ["eks"], indirect=True)
GONE = "terminated"


@pytest.fixture
def private(yard, cloud):
    with Private(yard, cloud) as made:
        yield made


@pytest.mark.parametrize(
    ("image", "pulled"),
    [
        ("boatyard", "docker.io/library/boatyard:latest"),
        ("a.example:5000/b:1", "a.example:5000/b:1"),
    ],
)
def test_the_node_ends_by_itself_and_keeps_the_token_out_of_arguments(tmp_path, image, pulled):
    given = {"BOATYARD_ENROLMENT_TOKEN": "bya_secret", "NO_PROXY": "it's $(text)"}
    script = user_data(BootstrapNode("key", image, given, None, timedelta(hours=2)))
    calls, settings = run_user_data(tmp_path, script)
    assert calls[:3] == [
        "shutdown -h +120",
        "systemctl start containerd",
        f"ctr images pull {pulled}",
    ]
    assert calls[3].endswith(f"{pulled} agent boatyard agent")
    assert "--detach" not in calls[3]
    assert calls[4:] == ["shutdown -h now"]
    assert settings == given
    assert "bya_secret" not in str(calls)


@pytest.mark.slow
@on_eks
def test_success_with_a_worker_killed_and_every_first_reply_lost(yard, cloud, private):
    cluster, placement = private.cluster, {"tolerations": [{"key": "system", "operator": "Exists"}]}
    apply(yard, blueprint("private", 1, {"name": "hello", "manifests": [config_map("hello")]}))
    cluster.spec["blueprint"] = "private"
    cluster.spec["config"]["systemComponentsPlacement"] = placement
    cloud.faults.lose_every_first_reply = True
    create = private.start()
    until(private.nodes, "the bootstrap node", 300)
    cloud.faults.clear()
    yard.kill("worker")
    node = private.boot()

    pod = private.deployment()["spec"]["template"]["spec"]
    assert placement["tolerations"][0] in pod["tolerations"]
    assert cluster.front.admin.get("/api/v1/namespaces/default/configmaps/hello")
    yard.waits_for(create, "the agent in the cluster to connect")
    assert private.nodes() == ["running"]
    yard.kill("worker")
    agent = private.run_pod()
    yard.wait(create, "succeeded")

    assert private.nodes() == [GONE]
    assert node.ended() == 1
    assert cluster.status()["phase"] == "ready"
    assert plan_of(cluster)["steps"] == []
    (interface,) = asked(cloud, "ec2:RunInstances")[-1]["NetworkInterfaces"]
    assert interface["Groups"] == [cloud.cluster(cluster.name).network["clusterSecurityGroupId"]]
    assert not interface["AssociatePublicIpAddress"]
    assert "ec2:AuthorizeSecurityGroupIngress" not in cloud.inner_calls
    tokens = [each.env["BOATYARD_ENROLMENT_TOKEN"] for each in (node, agent)]
    assert places_that_leak(yard, tokens) == []

    agent.kill()
    private.site.wait(online=False)
    assert cluster.status()["phase"] == "site-offline"
    assert "site-offline" in findings(plan_of(cluster, status=1))
    cluster.run("delete", "--yes")
    assert cloud.inventory(cluster.name) == []


@pytest.mark.slow
@on_eks
def test_a_failure_removes_the_node_and_the_next_apply_brings_another(yard, cloud, private):
    cloud.fail_next("add-pool", "No capacity")
    create = private.start()
    private.boot()
    assert "No capacity" in yard.wait(create, "failed")["message"]
    assert private.nodes() == [GONE]

    again = private.start()
    private.boot(2)
    private.run_pod()
    yard.wait(again, "succeeded")
    assert private.nodes() == [GONE, GONE]


@pytest.mark.slow
@on_eks
def test_a_node_that_never_connects_is_removed(yard, private):
    private.cluster.spec["nodeTimeout"] = "3s"
    assert "the bootstrap node to connect" in yard.wait(private.start(), "failed")["message"]
    assert private.nodes() == [GONE]


@pytest.mark.slow
@on_eks
def test_a_cancel_removes_the_node_even_while_the_site_is_offline(yard, private):
    create = private.start()
    node = private.boot()
    private.deployment()
    node.kill()
    yard.waits_for(create, "its site to come back")
    private.cluster.run("cancel")
    yard.wait(create, "canceled")
    assert private.nodes() == [GONE]


@pytest.mark.slow
@on_eks
def test_the_node_of_a_terminated_workflow_is_removed_by_the_next_operation(yard, cloud, private):
    create = private.start()
    yard.waits_for(create, "the bootstrap node to connect")
    until(private.nodes, "the bootstrap node")
    yard.temporal("workflow", "terminate", "-w", create["workflowId"])
    private.cluster.run("delete", "--yes")
    assert private.nodes() == [GONE]
    assert cloud.inventory(private.cluster.name) == []


@pytest.mark.slow
@on_eks
def test_a_rule_is_asked_before_a_cluster_that_exists_gets_a_node(yard, private):
    cluster = private.cluster
    site, endpoint = cluster.spec.pop("site"), cluster.spec["config"].pop("endpoint")
    cluster.set_up()
    cluster.spec["site"], cluster.spec["config"]["endpoint"] = site, endpoint
    rule = f"/projects/default/approval-rules/{cluster.name}"
    yard.api.call("PUT", rule, {"selector": f"ruled={cluster.name}", "otherThanRequester": False})
    private.callback(yard.api.call, "DELETE", rule, None)

    assert "a temporary node" in findings(plan_of(cluster, status=1))["site-offline"]["remedy"]
    move = at_rule(yard, approvals.apply(yard, cluster, ruled=cluster.name))
    assert "first starts a bootstrap node" in move["gate"]["question"]
    assert private.nodes() == []
    cluster.run("approve")
    private.boot()
    assert "the plan has gained" in at_rule(yard, move, "rule-plan.2")["gate"]["question"]
    cluster.run("approve")
    private.run_pod()
    yard.wait(move, "succeeded")
    assert private.nodes() == [GONE]


@pytest.mark.slow
@on_eks
def test_the_node_of_a_terminated_workflow_is_removed_by_a_release(yard, private, tmp_path):
    create = private.start()
    yard.waits_for(create, "the bootstrap node to connect")
    until(private.nodes, "the bootstrap node")
    yard.temporal("workflow", "terminate", "-w", create["workflowId"])
    private.cluster.run("release", "--yes", "--to", tmp_path / "handed")
    assert private.nodes() in (["shutting-down"], [GONE])
