"""What stops a server or a worker as it starts."""

import asyncio
import os
import re
import socket
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from boatyard.activities import addon_watch
from boatyard.errors import BadInput
from boatyard.runtime import checking
from boatyard.runtime.own_state.settings import BackupSettings, RetentionSettings
from boatyard.store import Store
from boatyard.worker.setting_names import KNOWN, misspelt
from boatyard.worker.start_up import check_settings
from tests.store.test_master_keys import SOURCES

BUCKET = {"BACKUP_URL": "s3://backups/own/", "BACKUP_CREDENTIAL": "bucket"}


@pytest.fixture
def given(monkeypatch):
    def give(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"BOATYARD_{name}", value)

    for name in [each for each in os.environ if each.startswith("BOATYARD_")]:
        monkeypatch.delenv(name)
    for cached in (checking.usual_interval, addon_watch.usual_interval):
        cached.cache_clear()
    yield give
    for cached in (checking.usual_interval, addon_watch.usual_interval):
        cached.cache_clear()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ADDON_INTERVAL", "often"),
        ("ADMINISTRATORS", "ann@example.com bob@example.com"),
        ("AUDIT_RETENTION", "90"),
        ("BACKUP_CREDENTIAL", ""),
        ("BACKUP_CREDENTIAL", "a/b/c"),
        ("BACKUP_INTERVAL", "0s"),
        ("BACKUP_INTERVAL", "1500ms"),
        ("BACKUP_RETENTION", "a week"),
        ("BACKUP_URL", "https://ann:hunter2@example.com/backups"),
        ("BACKUP_URL", "s3://ann:hunter2@backups"),
        ("BACKUP_URL", ""),
        ("CACHE", f"{__file__}/cache"),
        ("CHANNEL", "one two"),
        ("CHART_MIRROR", "https://ann:hunter2@example.com"),
        ("CLOUD_CALLS_PER_SECOND", "0"),
        ("HEALTH_INTERVAL", "never"),
        ("HISTORY_RETENTION", "1h"),
        ("HOME", __file__),
        ("MASTER_KEY", "hunter2"),
        ("MASTER_KEY", "hunter2\udcff" * 9),
        ("PREVIOUS_MASTER_KEY", "hunter2"),
        ("PROGRAMS", f"{__file__}.d"),
        ("RELAY_HOST", "api:8441"),
        ("RELAY_PORT", "tcp://api:8441"),
        ("TASK_QUEUE", "two words"),
        ("TEMPORAL_UI", "temporal:8233"),
        ("TOKEN", "hunter2\nhunter2 and more"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_a_wrong_value_is_named_and_no_secret_is_shown(given, name, value):
    given(**BUCKET | {name: value})
    with pytest.raises(BadInput, match=rf"BOATYARD_{name}\b") as caught:
        check_settings()
    assert "hunter2" not in str(caught.value)


def test_sound_values_pass(given, tmp_path):
    given(**BUCKET, AUDIT_RETENTION="2555d", HISTORY_RETENTION=" OFF", BACKUP_INTERVAL="90s")
    given(ADMINISTRATORS="ann@example.com, group:a;b,", RELAY_HOST="::1", HOME=f"{tmp_path}/a/b")
    given(TEMPORAL_UI="https://example.com/temporal/", TASK_QUEUE="", PROGRAMS=f"{tmp_path}:")
    check_settings()
    assert RetentionSettings.read() == RetentionSettings(None, timedelta(days=2555))
    assert BackupSettings.read() == BackupSettings(
        "backups", "own", "default", "bucket", timedelta(seconds=90), timedelta(days=7)
    )


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("MASTERKEY", "MASTER_KEY"),
        ("DATABASE_URI", "DATABASE_URL"),
        ("TEMPORAL_URL", "TEMPORAL_UI"),
        ("HISTORY_RETENSION", "HISTORY_RETENTION"),
        ("token", "TOKEN"),
        *((name, None) for name in ("PUDDLE_URL", "PUDDLE_TOKEN", "CLUSTER", "LAB_MIRROR")),
        *((name, None) for name in ("PORT", "API_PORT", "SERVICE_HOST", "TEMPORAL_PORT")),
    ],
)
def test_only_a_near_miss_is_taken_for_a_slip(name, meant):
    said = [f"BOATYARD_{name} is not a setting. Did you mean BOATYARD_{meant}?"] if meant else []
    assert misspelt({f"BOATYARD_{name}": "x"}) == said
    assert misspelt({f"BOATYARD_{name}": "x", f"BOATYARD_{meant}": "x"}) == []


def test_every_setting_in_the_code_is_known():
    named = {n for p in SOURCES for n in re.findall(r"\bBOATYARD_(\w*[A-Z])\b", p.read_text())}
    # That one is a placeholder in the files of docker-machine.
    assert named - KNOWN == {"STORE_PATH"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["server", "worker"])
def test_all_wrong_settings_are_told_at_once_and_nothing_is_written(own_yard, command):
    wrong = {"BOATYARD_MASTERKEY": "x", "BOATYARD_AUDIT_RETENTION": "soon"}
    said = own_yard.run(command, status=2, **wrong).stderr
    assert all(name in said for name in wrong)
    assert not own_yard.home.path.exists()


@pytest.mark.slow
def test_a_lost_key_a_newer_database_and_a_silent_one_each_get_one_line(own_yard):
    home = own_yard.home
    asyncio.run(Store.open(home.database_url, "k" * 32)).close()
    for command in ("up", "worker"):
        assert "BOATYARD_MASTER_KEY is not set" in own_yard.run(command, status=1).stderr
    with closing(sqlite3.connect(home.path / "boatyard.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (home.path / "boatyard.db").read_bytes()
    assert "newer Boatyard" in own_yard.run("state", "migrate", status=1).stderr
    assert (home.path / "boatyard.db").read_bytes() == before
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://ann:hunter2@127.0.0.1:{deaf.getsockname()[1]}/db"
        (said,) = own_yard.run("worker", status=1, BOATYARD_DATABASE_URL=url).text.splitlines()
    assert "Check that it is running" in said
    assert "hunter2" not in said
    assert not list(home.path.glob("master.key*"))
