"""A home with one of everything, as a version left it. Run this to store the current version's.

The keys and tokens in it were made for it, and open nothing else.
"""

import asyncio
import contextlib
import json
import shutil
import sqlite3
import tempfile
from pathlib import Path

from boatyard.snapshots import state_archive
from boatyard.store import Store
from boatyard.store.dumping import dumping
from tests.compatibility.copies import CURRENT
from tests.support.addons import apply, blueprint, config_map
from tests.support.approvals import set_rule
from tests.support.isolation import isolate
from tests.support.local import LocalCluster
from tests.support.memory import MemoryCluster
from tests.support.receiver import SECRET, store_credential
from tests.support.rollouts import Rollout, apply_all
from tests.support.sites import Site
from tests.support.teams import Team
from tests.support.yard import Yard

# Stands for the home's own path, which the catalogue of snapshots holds.
HOME = "{home}"
FILES = ("id", "master.key", "token")
FOLDERS = ("memory", "snapshots")
CLUSTER = "/projects/default/clusters/kept"
QUESTIONS = (
    "/projects",
    "/credentials",
    "/tokens",
    "/audit",
    "/projects/default/documents",
    "/projects/default/documents/Blueprint/base",
    "/projects/default/rollouts/spring",
    "/projects/default/sites",
    "/projects/team1/approval-rules",
    "/projects/team1/members",
    "/projects/team1/clusters/team1-one/spec",
    "/projects/default/clusters/gone/history",
    f"{CLUSTER}/history",
    f"{CLUSTER}/machines",
    f"{CLUSTER}/snapshots",
    f"{CLUSTER}/spec",
)


def fill(yard):
    """Returns what a user would have kept outside the home."""
    yard.run("up")
    store_credential(yard, "chat", "webhook", url="https://chat.example.com/hook", secret=SECRET)
    apply(yard, blueprint("base", 1, {"name": "notes", "manifests": [config_map("notes", a="ü")]}))
    Site(yard, "10.20.0.0/24").token()

    kept = MemoryCluster(yard, "kept", workers=2)
    apply_all(yard, [kept], tier="gold")
    kept.run("snapshot create", "--name", "good", "--reason", "before spring", "--ticket", "CHG-1")
    Rollout.start(yard, "spring", "--to=1.33.2", "--selector=tier=gold").wait("succeeded")
    kept.run("drain", kept.worker(2), "--yes")
    MemoryCluster(yard, "gone", workers=0).set_up().run("delete", "--yes")

    team = Team(yard)
    team.create(workers=0)
    set_rule(team, approvals=2, otherThanRequester=True)
    yard.run("project", "grant", team.name, "group:sre", "--role", "operator")
    return {"token": team.viewer.token, "recoveryKey": kept.run("snapshot key").stdout.strip()}


def save_real_snapshot(yard, target):
    cluster = LocalCluster(yard, "real", workers=0).create()
    cluster.kubectl("create", "configmap", "precious", "--from-literal=word=heirloom")
    shutil.copy(cluster.json("snapshot create")["location"], target / "local.snapshot")
    (target / "local.recovery-key").write_text(cluster.run("snapshot key").stdout)


async def save_state_backup(home, target):
    with (
        contextlib.closing(await Store.open(home.database_url, home.master_key)) as opened,
        dumping(opened.database, opened.master_keys.sealer) as dump,
    ):
        chunks = state_archive.pack(dump.pieces, dump.key.id, dump.key.for_backups)
        (target / "own.state").write_bytes(b"".join([chunk async for chunk in chunks]))


def store(yard, target):
    home = yard.home.path
    target.mkdir()
    with contextlib.closing(sqlite3.connect(home / "boatyard.db")) as db:
        db.execute("UPDATE tokens SET expires_at = '2200-01-01 00:00:00.000000'")
        dump = "\n".join(db.iterdump())
    (target / "boatyard.sql").write_text(dump.replace(str(home), HOME) + "\n")
    for name in FILES:
        shutil.copy(home / name, target)
    for name in FOLDERS:
        shutil.copytree(home / name, target / name, ignore=shutil.ignore_patterns("*.lock"))


def lay_out(version, yard):
    """Puts a stored home where the yard will find it."""
    home, stored = yard.home.folder(), version / "home"
    shutil.copytree(stored, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.sql"))
    with contextlib.closing(sqlite3.connect(home / "boatyard.db")) as db:
        db.executescript((stored / "boatyard.sql").read_text().replace(HOME, str(home)))


def answers(yard, questions=QUESTIONS):
    said = json.dumps({question: yard.api.get(question) for question in questions})
    # Links lead to this stack's own Temporal.
    return json.loads(
        said.replace(str(yard.home.path), HOME),
        object_hook=lambda node: {key: value for key, value in node.items() if key != "url"},
    )


@contextlib.contextmanager
def temporary_yard():
    with tempfile.TemporaryDirectory() as folder:
        yard = Yard(Path(folder))
        try:
            yield yard
        finally:
            yard.run("down")


def main():
    isolate()
    shutil.rmtree(CURRENT / "home", ignore_errors=True)
    with temporary_yard() as yard:
        kept = fill(yard)
        yard.run("down")
        store(yard, CURRENT / "home")
        asyncio.run(save_state_backup(yard.home, CURRENT))
    with temporary_yard() as yard:
        lay_out(CURRENT, yard)
        yard.run("up")
        kept["answers"] = answers(yard)
        (CURRENT / "home.json").write_text(json.dumps(kept, indent=1, sort_keys=True) + "\n")
        save_real_snapshot(yard, CURRENT)


if __name__ == "__main__":
    main()
