"""Operations, status and health while a site comes and goes. Only the nodes are not real."""

import re
import time

import pytest

from boatyard.errors import BadInput, NotFound, Refused
from tests.support.approvals import apply, approve, at_rule, set_rule, spec_of
from tests.support.healing import healing
from tests.support.histories import raw_histories
from tests.support.receiver import Receiver
from tests.support.sites import Site, TlsFront
from tests.support.waiting import until

AWAITS = "its site to come back"


@pytest.fixture(scope="module")
def line(yard):
    site = Site(yard)
    with (
        TlsFront(yard.folder, yard.api.url) as front,
        site.agent("--ca-file", front.ca_file, url=front.url),
    ):
        yield site, front


@pytest.fixture
def site(line):
    site, front = line
    site.cut, site.mend = front.cut, front.mend
    site.mend()
    site.wait(online=True)
    return site


def test_bad_input_is_refused(yard, team):
    path = f"/projects/{team.name}/sites"
    for order in ({"allow": ["a b"]}, {"url": "http://a.example"}, {"proxy": "http://a:pw@b"}):
        with pytest.raises(BadInput):
            yard.api.post(path, {"name": "lab", **order})
    elsewhere = Site(yard)
    with pytest.raises(NotFound, match=f"no site '{elsewhere.name}' in project {team.name}"):
        team.create(site=elsewhere.name)
    Site(yard, project=team.name)
    with pytest.raises(Refused, match="still holds site"):
        yard.api.call("DELETE", f"/projects/{team.name}", None)


def test_a_release_hands_over_the_site_in_the_spec_and_revokes_the_clusters_own_agents(yard, team):
    site = Site(yard, project=team.name, url=yard.api.url, image="registry.example/boatyard:1")
    names = ("far", "--project", team.name)
    team.admin.run("import", *names, "--site", site.name, "--manifest")
    site.token()

    assert f"site: {site.name}" in team.admin.run("release", *names, "--yes").stdout

    states = {each["purpose"]: each["state"] for each in site.view["agents"]}
    assert states == {"in-cluster": "revoked", "host": "invited"}


@pytest.mark.slow
def test_a_move_to_a_site_waits_for_a_rules_approval_and_is_exported(yard, team, tmp_path):
    site, cluster = Site(yard, project=team.name), team.create(workers=0)
    set_rule(team, operations=["apply"])
    cluster.spec["site"] = site.name
    with site.agent().connected():
        site.wait(online=True)
        move = at_rule(yard, apply(team.operator, cluster))
        assert f'spec.site = "{site.name}"' in move["gate"]["question"]
        assert "site" not in spec_of(cluster)["spec"]
        approve(team.approver, cluster)
        yard.wait(move, "succeeded")
        assert f"site: {site.name}" in cluster.run("export").stdout
        cluster.run("export", "--to", tmp_path)
        assert f"site: {site.name}" in next(tmp_path.rglob(f"{cluster.name}.yaml")).read_text()
        team.admin.run(
            "release", cluster.name, "--project", team.name, "--yes", "--override", "--reason=done"
        )


@pytest.mark.slow
def test_an_upgrade_waits_out_a_cut_that_is_longer_than_its_deadline(yard, site, create):
    cluster = create(site=site.name, workers=1, drain={"timeout": "8s"})
    held = f"drain {cluster.worker(1)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.33.2")
    site.cut()
    past_the_deadline = time.monotonic() + 9
    assert f"Site {site.name} is offline" in yard.waits_for(upgrade, AWAITS)["waitingFor"]

    status = cluster.status()
    assert status["site"] == {"name": site.name, "online": False}
    assert {node["problem"] for node in status["nodes"]} == {"cannot be seen"}
    assert "upgrading (site offline)" in yard.run("list").stdout
    with pytest.raises(Refused, match=f"is the way to {cluster.name}"):
        yard.api.call("DELETE", site.path, None)

    until(lambda: time.monotonic() > past_the_deadline)
    cluster.world.clear(held)
    site.mend()
    yard.wait(upgrade, "succeeded")
    assert cluster.installs() == ["control-1 1.33.2", "workers-1 1.33.2"]
    assert cluster.cordoned() == []


@pytest.mark.slow
@pytest.mark.long
def test_a_step_begins_anew_after_each_cut_and_keeps_its_token(yard, site, create):
    cluster = create(site=site.name, workers=1)
    held = f"power-reboot {cluster.worker(1)}"
    reboot = cluster.start_held(held, "machine reboot", cluster.worker(1))
    for _ in range(2):
        before = len(cluster.world.calls("held"))
        site.cut()
        site.wait(online=False)
        yard.waits_for(reboot, AWAITS)
        site.mend()
        until(lambda before=before: len(cluster.world.calls("held")) > before, "the next try")
    cluster.world.clear(held)
    yard.wait(reboot, "succeeded")
    history = "".join(t for name, t in raw_histories(yard).items() if reboot["workflowId"] in name)
    first, second = re.findall(r'"resumes":"([^"]+)"', history)
    assert first == second


@pytest.mark.slow
def test_offline_nodes_are_not_repaired_and_operations_wait_or_are_cancelled(yard, site, create):
    cluster = create(site=site.name, workers=1, **healing("act"))

    def alarms():
        return [each["id"] for each in cluster.status()["health"]["alarms"]]

    site.cut()
    site.wait(online=False)
    cluster.world.set_machine(cluster.worker(1), kubelet=False)
    until(lambda: alarms() == ["site-offline"], "the alarm")
    assert cluster.status()["phase"] == "site-offline"
    assert "cannot be said which nodes" in cluster.run("scale", "workers", 0, status=2).text

    drain = yard.waits_for(cluster.start("drain", cluster.worker(1)), AWAITS)
    cluster.run("cancel")
    yard.wait(drain, "canceled")
    assert cluster.world.calls("restart", "cordon") == []

    cluster.world.set_machine(cluster.worker(1), kubelet=True)
    scale = yard.waits_for(cluster.start("scale", "workers", 2), AWAITS)
    site.mend()
    yard.wait(scale, "succeeded")
    until(lambda: alarms() == [], "the alarm to end")
    cluster.run("delete", "--yes")


@pytest.mark.slow
@pytest.mark.long
def test_a_cluster_moves_off_a_site_that_is_lost(yard, site, create):
    lost = Site(yard)
    with lost.agent():
        cluster = create(site=lost.name, workers=0)
    lost.wait(online=False)
    cluster.spec["site"] = site.name
    cluster.apply()
    assert cluster.status()["site"] == {"name": site.name, "online": True}
    yard.api.call("DELETE", lost.path, None)


@pytest.mark.slow
def test_a_pause_and_the_hooks_after_a_cancel_do_not_wait_for_the_site(yard, site, create):
    with Receiver() as receiver:
        told = {"name": "told", "when": "after-operation", "operations": ["drain"]}
        cluster = create(site=site.name, workers=1, hooks=[told | {"http": {"url": receiver.url}}])
        held = f"drain {cluster.worker(1)}"
        drain = cluster.start_held(held, "drain", cluster.worker(1))
        site.cut()
        yard.waits_for(drain, AWAITS)
        cluster.run("cancel")
        yard.wait(drain, "canceled")
        assert [each.json["outcome"] for each in receiver.requests] == ["canceled"]
    cluster.world.clear(held)

    scale = yard.waits_for(cluster.start("scale", "workers", 2), AWAITS)
    cluster.run("pause")
    yard.wait(scale, "paused", lambda seen: "resume" in seen["waitingFor"])
    cluster.run("resume")
    yard.waits_for(scale, AWAITS)
    site.mend()
    yard.wait(scale, "succeeded")
