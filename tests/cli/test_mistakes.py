"""Wrong names and values, against a running stack."""

import json
import urllib.error
import urllib.request

import pytest

from boatyard.errors import BadInput
from tests.support.memory import MemoryCluster


@pytest.fixture(scope="module")
def known(yard):
    cluster = MemoryCluster(yard, "a-known")
    cluster.apply()
    cluster.run("snapshot create", "--name", "nightly")
    return cluster


@pytest.mark.parametrize(
    ("line", "named", "offered"),
    [
        ("status a-knwon", "'a-knwon'", "a-known"),
        ("history ../x?y", "'../x?y'", "boatyard list"),
        ("drain a-known nope", "'nope'", "a-known-workers-1"),
        ("remediate a-known nope", "'nope'", "a-known-workers-1"),
        ("machine stop a-known nope", "'nope'", "a-known-workers-1"),
        ("scale a-known wrokers 2", "'wrokers'", "workers"),
        ("upgrade a-known --to 1.99", "1.99", "1.34.1"),
        ("upgrade a-known --to latest", "'latest'", "1.33"),
        ("upgrade a-known --to 1.34 --max-unavailable 0", "'0'", "25%"),
        ("drain a-known a-known-workers-1 --timeout soon", "'soon'", "90s"),
        ("restore a-known weekly --yes", "'weekly'", "nightly"),
        ("snapshot verify a-known weekly", "'weekly'", "nightly"),
        ("snapshot create a-known --name ../up", "name", "a-z"),
        ("upgrade a-known --to 1.34 --soak 30", "'30'", "30s"),
        ("upgrade a-known --to 1.34 --max-surge 0 --max-unavailable 0", "no surge", "raise"),
        ("drain a-known a-known-workers-1 nope --dry-run", "'nope'", "a-known-workers-2"),
        ("drain a-known --selector zone=mars", "zone=mars", "label"),
        ("history a-known --operation 99", "'99'", "create/default/a-known/1"),
        ("cancel a-known --operation nope", "'nope'", "open operation"),
    ],
)
def test_a_wrong_name_or_value_is_named_with_what_would_do(yard, known, line, named, offered):
    before = known.json("history")
    message = yard.run(*line.split(), status=2).stderr
    assert named in message
    assert offered in message
    assert known.json("history") == before


def test_a_cluster_keeps_its_provider(yard, known):
    local = yard.run("init", known.name).stdout
    assert "cannot become local" in yard.run("apply", "-f", "-", stdin=local, status=2).stderr


def test_an_imported_cluster_is_not_made_by_apply(yard):
    spec = (
        "{apiVersion: boatyard/v1, kind: Cluster, metadata: {name: x}, spec: {provider: imported}}"
    )
    assert "boatyard import" in yard.run("apply", "-f", "-", stdin=spec, status=1).stderr


def test_a_bad_document_late_in_a_file_keeps_the_first_from_being_applied(yard, known, describe):
    fresh = describe()
    text = f"{fresh.file.read_text()}\n---\n{known.file.read_text().replace('1.33.1', '1.31')}"
    assert "downgrade" in yard.run("apply", "-f", "-", stdin=text, status=1).stderr
    fresh.run("status", status=2)


def test_a_reason_stays_text(known):
    known.run("snapshot create", "--reason", "\x1b[2J$(reboot) '; --")
    assert "\x1b" not in known.run("history").stdout
    assert known.json("history")[-1]["reason"] == "\x1b[2J$(reboot) '; --"


def test_cluster_names_are_completed(yard, known):
    words = {
        "COMP_WORDS": "boatyard status a-k",
        "COMP_CWORD": "2",
        "_BOATYARD_COMPLETE": "complete_bash",
    }
    assert yard.run(**words).stdout.split() == ["a-known"]


def test_every_route_but_the_description_and_readiness_needs_the_token(yard):
    api = yard.json("up")["api"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{api}/openapi.json") as answer:
        paths = json.load(answer)["paths"]
    assert len(paths) > 20
    for path in paths.keys() - {"/healthz", "/readyz"}:
        for method in paths[path]:
            url = api + path.replace("{", "").replace("}", "")
            with pytest.raises(urllib.error.HTTPError, match="401"):
                opener.open(urllib.request.Request(url, method=method.upper()))
    assert (yard.home.path / "token").stat().st_mode & 0o777 == 0o600
    assert (
        "BOATYARD_TOKEN" in yard.run("list", status=1, BOATYARD_URL=api, BOATYARD_TOKEN="x").stderr
    )


def test_the_server_reads_no_file_that_a_kubeconfig_names(yard, tmp_path):
    kubeconfig = {
        "clusters": [{"name": "x", "cluster": {"server": yard.api.url}}],
        "users": [{"name": "x", "user": {"tokenFile": str(tmp_path / "token")}}],
    }
    with pytest.raises(BadInput, match="refers to a file"):
        yard.api.call("PUT", "/projects/default/clusters/x/kubeconfig", {"kubeconfig": kubeconfig})
