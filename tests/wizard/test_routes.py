"""The wizard's routes, where they need the store."""

import pytest

from boatyard.errors import BoatyardError
from tests.clouds.eks.accounts import quick_double  # noqa: F401
from tests.support.teams import Team


def ask(team, name, provider="eks", **more):
    inquiry = {"name": name, "provider": provider, **more}
    answer = team.operator.api.post(f"/projects/{team.name}/choices", inquiry)
    return answer["trouble"] or [each["value"] for each in answer["options"]]


def store(team, double, name="aws"):
    order = {"type": "aws", "values": double.credential()}
    team.admin.api.post(f"/projects/{team.name}/credentials/{name}", order)


def test_the_cards_are_grouped_and_one_that_is_switched_off_says_why(yard):
    yard.api.post("/providers/driver/harvester/disable", {"reason": "retired"})
    try:
        cards = {each["id"]: each for each in yard.api.get("/forms")}
    finally:
        yard.api.post("/providers/driver/harvester/enable", {})
    groups = {"eks": "hosted", "local": "machines", "on-ec2": "machines", "imported": "import"}
    assert {name: cards[name]["group"] for name in groups} == groups
    assert cards["import-gke"]["locating"] == ["project", "location"]
    assert {"kubeadm", "rke2", "k3s"} <= cards["on-ec2"]["distributions"].keys()
    assert "local" not in cards["on-ec2"]["distributions"]
    assert "retired" in cards["on-harvester"]["unavailable"]
    assert all(each["icon"].startswith("<svg") for each in cards.values())


def test_the_store_suggests_only_what_the_project_has(yard, team, double):
    other = Team(yard)
    store(team, double)
    metadata = {"name": "platform", "project": team.name}
    blueprint = {"apiVersion": "boatyard/v1", "kind": "Blueprint", "metadata": metadata}
    document = blueprint | {"spec": {"version": "3"}}
    team.operator.api.post("/documents", {"documents": [{"document": document}]})

    assert ask(team, "credentials:aws") == ["aws"]
    assert "no credential of type gcp" in ask(team, "credentials:gcp")
    assert ask(team, "blueprints") == ["minimal", "default", "platform@3"]
    assert ask(other, "blueprints") == ["minimal", "default"]
    team.admin.api.post(f"/projects/{team.name}/sites", {"name": "factory"})
    assert (ask(team, "sites"), ask(other, "sites")) == (["factory"], [])
    assert "no credential" in ask(other, "credentials:aws")
    assert "no credential" in ask(other, "regions", credential="aws").lower()
    team.admin.api.post(f"/projects/{team.name}/credentials/aws/share", {"projects": [other.name]})
    assert ask(other, "credentials:aws") == [f"{team.name}/aws"]
    assert "us-west-2" in ask(other, "regions", credential=f"{team.name}/aws")
    assert "1.33" in ask(team, "versions", "memory")


def test_a_cloud_that_refuses_is_a_remark_and_not_an_error(team, double):
    store(team, double)
    machine = {"provider": "k3s", "driver": "ec2", "credential": "aws"}
    assert "us-west-2" in ask(team, "regions", credential="aws")
    assert "us-west-2" in ask(team, "regions", **machine)
    double.faults.deny = {"ec2:DescribeRegions"}
    assert "ec2:DescribeRegions" in ask(team, "regions", credential="aws")
    assert "ec2:DescribeRegions" in ask(team, "regions", **machine)
    assert ask(team, "regions") == "Choose a credential first."


def test_a_copy_of_a_credential_differs_only_in_its_cross_account_role(team, double):
    store(team, double)
    copies = f"/projects/{team.name}/credentials/aws/copies"
    values = {"crossAccountRoleArn": double.child_role_arn}
    made = team.admin.api.post(copies, {"name": "child", "values": values})
    assert (made["name"], made["account"]) == ("child", double.child_account)
    with pytest.raises(BoatyardError, match="only in crossAccountRoleArn"):
        team.admin.api.post(copies, {"name": "other", "values": {"region": "eu-west-1"}})
