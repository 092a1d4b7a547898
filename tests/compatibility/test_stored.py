"""What any version stored opens whole in this one."""

import contextlib
import json
import sqlite3
import subprocess
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from boatyard.decide.state_backups import name_for
from boatyard.processes import programs
from boatyard.runtime.own_state.vault import Vault
from boatyard.snapshots.archive import unpack
from boatyard.snapshots.folder import read_file
from boatyard.snapshots.keys import RecoveryKey
from boatyard.snapshots.s3 import S3Store
from boatyard.spec import Cluster
from boatyard.store import Store, tables
from boatyard.store.database import Database
from boatyard.store.sealing import Sealer
from tests.compatibility.copies import VERSIONS
from tests.compatibility.stored_home import answers, lay_out
from tests.store.samples import ANN
from tests.support.memory import MemoryCluster
from tests.support.receiver import SECRET
from tests.support.teams import Holder

pytestmark = pytest.mark.parametrize("version", sorted(VERSIONS.iterdir()), ids=lambda v: v.name)


def lost(old, new, where=""):
    """Today's answer may have more fields, and a list more items."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key), f"{where}.{key}")]
    if isinstance(old, list) and isinstance(new, list):
        missing = (item for item in old if all(lost(item, each) for each in new))
        return [f"{where}: {item}" for item in missing]
    return [] if old == new else [f"{where}: {old!r} became {new!r}"]


def row_counts(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: db.execute(f'SELECT count(*) FROM "{name}"').fetchone() for (name,) in names}


def test_its_database_migrates_to_today_s_tables_with_every_row(version, own_yard):
    lay_out(version, own_yard)
    before = row_counts(file := own_yard.home.path / "boatyard.db")
    database = Database(own_yard.home.database_url)
    database.migrate()
    with database.transaction(writing=False) as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []
    database.engine.dispose()
    assert before.items() <= row_counts(file).items()


@pytest.mark.slow
def test_its_home_gives_the_same_answers_and_its_clusters_go_on(version, own_yard):
    kept = json.loads((version / "home.json").read_text())
    lay_out(version, own_yard)
    own_yard.run("up")
    assert lost(kept["answers"], answers(own_yard, kept["answers"])) == []
    seen = Holder(own_yard, kept["token"]).api.get("/clusters")
    assert [each["name"] for each in seen] == ["team1-one"]

    cluster = MemoryCluster(own_yard, "kept")
    assert cluster.run("snapshot key").stdout.strip() == kept["recoveryKey"]
    assert cluster.cordoned() == [cluster.worker(2)]
    cluster.run("scale", "workers", 3, "--yes")
    cluster.run("snapshot verify", "good")
    assert list(cluster.nodes("version").values()) == ["1.33.2"] * 4


async def test_its_snapshot_opens_and_etcd_restores_it(version, tmp_path):
    key = RecoveryKey.parse((version / "local.recovery-key").read_text())
    async with unpack(read_file(version / "local.snapshot"), key) as (bundle, content):
        (tmp_path / "etcd.db").write_bytes(b"".join([chunk async for chunk in content]))
    assert Cluster.model_validate(bundle.document).metadata.name == "real"
    assert [machine.name for machine in bundle.machines] == ["real-control-1"]
    assert "PRIVATE KEY" in json.loads(bundle.secrets["pki"])["ca.key"]
    etcd = programs.etcd()
    tool = etcd.program("etcdutl" if (etcd.folder / "etcdutl").exists() else "etcdctl")
    restore = [tool, "snapshot", "restore", "etcd.db", "--data-dir=data"]
    subprocess.run(restore, cwd=tmp_path, check=True, capture_output=True)  # noqa: ASYNC221
    assert b"heirloom" in (tmp_path / "data/member/snap/db").read_bytes()


@pytest.mark.slow
async def test_its_state_backup_restores(version, s3, tmp_path):
    bucket, url = s3.bucket(), f"sqlite:///{tmp_path}/restored.db"
    key = (version / "home" / "master.key").read_text()
    name = name_for(datetime.now(UTC), "0" * 8, 1, "0" * 16)
    bucket.write(name, (version / "own.state").read_bytes())
    vault = Vault(S3Store(bucket.access, bucket.name, ""))
    assert (await vault.restore(None, Sealer(lambda: [key]), url, ANN)).clusters == 2
    with contextlib.closing(await Store.open(url, key)) as store:
        assert (await store.credentials.open("default", "chat"))[1]["secret"] == SECRET
