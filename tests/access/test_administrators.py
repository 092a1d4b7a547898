"""A project's admin is no administrator, on any route. All that is named here is the test's own."""

import json

import pytest

from tests.access.routes import SOURCE
from tests.support.addons import Repository, config_map, fleet

ONLY = "Only an administrator of this Boatyard may"


def spec_of(cluster):
    return json.loads(cluster.file.read_text())


def a_class(team, spec, *variables):
    metadata = {"name": "small", "project": team.name}
    header = {"apiVersion": "boatyard/v1", "kind": "ClusterClass", "metadata": metadata}
    return {"document": header | {"spec": {"variables": variables, "template": {"spec": spec}}}}


def test_no_route_lets_a_projects_admin_at_the_worker(team, tmp_path):
    folder, home = tmp_path / "snapshots", f"/projects/{team.name}"
    cluster = team.describe(snapshots={"folder": str(folder)})
    spec, names = spec_of(cluster), {"project": team.name, "cluster": cluster.name, "snapshot": "a"}
    repository = Repository(tmp_path / "repository")
    repository.commit({"map.yaml": config_map("note")})
    document = fleet("GitRepo", "r", repo=repository.url)
    document["metadata"]["namespace"] = team.name
    user = {"exec": {"command": "touch", "args": [str(folder)]}}
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": team.yard.api.url}}],
        "users": [{"name": "u", "user": user}],
    }
    agent = {"type": "ssh", "values": {"agentSocket": str(tmp_path / "agent")}, "check": False}
    gate = {"name": "own", "http": {"url": f"{team.yard.api.url}/readyz"}}
    rollout = {"apiVersion": "boatyard/v1", "kind": "Rollout", "metadata": spec["metadata"]}
    rollout["spec"] = {"to": "1.34", "selector": "no=body", "gates": [gate]}
    gated = spec_of(team.describe("gated", upgrade={"gates": [gate]}))
    in_a_folder = {"place": {"folder": str(folder)}, "key": "k"}
    requests = [
        ("/plans/rollouts", {"document": rollout}),
        ("/rollouts", {"document": rollout}),
        ("/operations/apply", {"spec": gated}),
        ("/plans/apply", {"spec": spec}),
        ("/operations/apply", {"spec": spec}),
        ("/plans/apply", {"spec": spec_of(team.describe()), "beside": [{"document": document}]}),
        ("/plans/documents", {"documents": [], "clusters": [spec]}),
        ("/plans/documents", {"documents": [{"document": document}]}),
        ("/documents", {"documents": [{"document": document}]}),
        ("/documents", {"documents": [a_class(team, cluster.spec)]}),
        ("/plans/recover", names | {"spec": spec}),
        ("/operations/recover", names | {"source": SOURCE}),
        (f"{home}/snapshot-searches", in_a_folder),
        (f"{home}/snapshot-searches", {"place": {}, "key": "k"}),
        (f"{home}/adoptions", {"spec": spec}),
        (f"{home}/adoptions", {"spec": spec, "dryRun": True}),
        (f"{home}/adoptions", {"spec": spec_of(team.describe()), "source": in_a_folder}),
        (f"{home}/credentials/agent", agent),
    ]
    http = team.admin.http
    answers = [http.post(path, json=body) for path, body in requests]
    answers.append(http.put(f"{home}/clusters/x/kubeconfig", json={"kubeconfig": kubeconfig}))
    team.yard.api.post(f"{home}/credentials/agent", agent)
    change = {"values": {"addresses": "127.0.0.1"}, "check": False}
    answers.append(http.patch(f"{home}/credentials/agent", json=change))

    assert [
        (a.url.path, a.text) for a in answers if a.status_code != 403 or ONLY not in a.text
    ] == []
    assert not folder.exists()
    assert len(team.trail(result="refused")) == len(answers)


@pytest.mark.slow
def test_what_an_administrator_set_stays_usable_and_cannot_be_steered(yard, team, tmp_path):
    cluster, http = team.describe(workers=1), team.operator.http
    template = cluster.spec | {"snapshots": {"folder": str(tmp_path / "kept")}}
    place = {"name": "place", "type": "string", "default": str(tmp_path / "usual")}
    yard.api.post("/documents", {"documents": [a_class(team, template, place)]})
    cluster.spec = {"class": "small", "variables": {"place": str(tmp_path / "mine")}}
    yard.wait(team.operator.api.post("/operations/apply", {"spec": spec_of(cluster)}), "succeeded")

    whole = http.get(f"/projects/{team.name}/clusters/{cluster.name}/spec").json()
    whole["spec"]["snapshots"]["keep"] = 3
    assert http.post("/plans/apply", json={"spec": whole}).is_success
    whole["spec"]["snapshots"]["folder"] += "-too"
    assert "spec.snapshots.folder" in http.post("/plans/apply", json={"spec": whole}).text

    # The operator's variable had no use when it was set. Now it would choose the folder.
    later = a_class(team, template | {"snapshots": {"folder": "${ .Variables.place }"}}, place)
    yard.api.post("/documents", {"documents": [later], "planMembers": False})
    (member,) = http.post("/plans/documents", json={"documents": [later]}).json()[0]["members"]
    assert ONLY in member["why"]
    rollout = later["document"] | {"kind": "Rollout", "spec": {"class": "small"}}
    refused = http.post("/rollouts", json={"document": rollout})
    assert "would set or change spec.snapshots.folder" in refused.text
    assert not (tmp_path / "mine").exists()
