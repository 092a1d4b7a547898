"""The commands, on a stack."""

import json
import stat

import pytest

pytestmark = pytest.mark.slow


def test_release_writes_private_files_first_and_the_cluster_can_come_back(team, tmp_path):
    cluster, folder = team.create(workers=1), tmp_path / "handed"
    names = (cluster.name, "--project", team.name, "--yes")
    calls, nodes = cluster.world.calls("installed"), cluster.nodes("ready")
    (tmp_path / "keys.json").write_text("another cluster's")

    assert "admin" in team.operator.run("release", *names, status=1).text
    assert "already" in team.admin.run("release", *names, "--to", tmp_path, status=2).text
    printed = team.admin.run("release", *names, "--to", folder, "--ticket", "T-1").stdout

    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}
    assert modes == dict.fromkeys(("cluster.yaml", "kubeconfig", "keys.json"), 0o600)
    assert printed == (folder / "cluster.yaml").read_text()
    assert len(json.loads((folder / "keys.json").read_text())["bundle"]["machines"]) == len(nodes)
    assert team.admin.json("list") == []

    adopt = ("adopt", "-f", folder / "cluster.yaml")
    assert "--keys" in team.admin.run(*adopt, status=1).text
    assert "is not the keys" in team.admin.run(*adopt, "--keys", adopt[2], status=2).text
    team.admin.run(*adopt, "--keys", folder / "keys.json")

    assert (cluster.nodes("ready"), cluster.world.calls("installed")) == (nodes, calls)
    assert "deletionProtection" in cluster.run("delete", "--yes", status=1).text
    done = [each["action"] for each in team.trail() if each["result"] == "done"]
    assert {"hand over", "release", "adopt"} <= set(done)
    team.admin.run("release", *names, "--to", tmp_path / "again")
