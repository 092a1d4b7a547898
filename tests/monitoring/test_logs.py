import base64
import json
import logging
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from boatyard.errors import BadInput
from boatyard.telemetry import logs
from boatyard.telemetry.redaction import Redactor, secret_settings
from boatyard.worker.observing import about_workflow
from tests.support.yard import clean_environment

SECRET = "hunter2-Zq81x"
PROGRAM = """
import logging, os, threading, warnings
from boatyard.errors import Refused
from boatyard.telemetry import logs

logs.start_logging()
ours, theirs = logging.getLogger("boatyard.a"), logging.getLogger("library")
theirs.setLevel(logging.DEBUG)
logs.bind(cluster="demo", actor="Ann Lee", attempt=2, project=None)
ours.debug("Fine print")
theirs.info("Headers: unknown-secret")
theirs.warning("Refused %s\\nand more", os.environ["BOATYARD_MASTER_KEY"])
warnings.warn("Old")
try:
    int("-".join(["unknown", "secret"]))
except ValueError as error:
    raise Refused("It cannot be read.") from error
"""


def logged(**settings):
    env = clean_environment(BOATYARD_MASTER_KEY=SECRET, **settings)
    argv = [sys.executable, "-c", PROGRAM]
    text = subprocess.run(argv, env=env, capture_output=True, text=True, check=False).stderr
    assert SECRET not in text
    assert "unknown-secret" not in text
    return text.splitlines()


def test_every_line_is_json_with_what_it_is_about_and_no_secret_even_when_debugging():
    lines = [json.loads(x) for x in logged(BOATYARD_LOG_FORMAT="json", BOATYARD_LOG_LEVEL="DEBUG")]
    assert [(line["level"], line["logger"]) for line in lines] == [
        ("debug", "boatyard.a"),
        ("warning", "library"),
        ("warning", "py.warnings"),
        ("critical", "boatyard.telemetry.logs"),
    ]
    assert all((x["cluster"], x["attempt"], "project" in x) == ("demo", 2, False) for x in lines)
    assert lines[1]["message"] == "Refused [redacted]\nand more"
    assert "\nValueError\n" in lines[3]["exception"]
    assert lines[3]["exception"].endswith("Refused: It cannot be read.")


def test_text_is_the_default_and_quoted_lines_cannot_pass_for_its_own():
    first, second, *_ = logged()
    assert first.endswith(
        'Z WARNING library Refused [redacted] cluster=demo actor="Ann Lee" attempt=2'
    )
    assert second == "  and more"


@pytest.mark.parametrize("setting", ["BOATYARD_LOG_FORMAT", "BOATYARD_LOG_LEVEL"])
def test_a_wrong_setting_is_refused_by_its_name(setting, monkeypatch):
    monkeypatch.setenv(setting, "loud")
    with pytest.raises(BadInput, match=f"{setting} is 'loud'"):
        logs.start_logging()


def test_the_sdks_lines_about_a_workflow_name_its_cluster():
    ids = {"workflow_id": "upgrade/shop/demo/3/demo-workers-1", "run_id": "r"}
    for extra in ({"temporal_workflow": ids}, {"temporal_log": SimpleNamespace(fields=ids)}):
        found = about_workflow(logging.makeLogRecord(extra))
        assert found == {"project": "shop", "cluster": "demo", **ids}
    sweep = {"temporal_workflow": {"workflow_id": "sweep/boatyard/health/1"}}
    assert about_workflow(logging.makeLogRecord(sweep))["cluster"] is None


@pytest.mark.parametrize(
    "shape",
    [
        "postgresql://ann:{}@db/boatyard",
        "Authorization: Bearer {}",
        "https://a.example/?a=1&token={}&b=2",
        "--password={} --quiet",
        '{{"client-key-data": "{}"}}',
        '"{{\\"secretAccessKey\\": \\"{}\\"}}"',
        "{{'password': '{}'}}",
        "-----BEGIN EC PRIVATE KEY-----\n{}\n-----END EC PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}",
        "byd_0123456789{}",
        "eyJhbGciOiJub25l.eyJzdWIiOiJhIn0.{}",
        "K10" + "a" * 64 + "::server:{}",
    ],
)
def test_a_secret_is_known_by_its_shape(shape):
    assert "Zq81x" not in Redactor().text(shape.format(SECRET))


def test_ordinary_words_are_kept():
    text = (
        "The token has expired. Secret kube-system/a is missing at https://db:5432/a@b. Basic "
        "authentication failed on worker.infrastructure01.example for token:shop/ci."
    )
    assert Redactor(["a", "yes"]).text(text) == text


def test_a_known_value_is_found_in_every_form_and_inside_other_words():
    odd, lines = 'pass "word"/1', "kind: Keys\nsecret: " + "A1" * 20
    redactor = Redactor([odd, lines, "abcdefgh", "efghijkl"])
    encoded = base64.b64encode(odd.encode()).decode().rstrip("=")
    for form in (
        odd,
        json.dumps(odd)[1:-1],
        quote(odd, safe=""),
        encoded,
        "A1" * 20,
        "abcdefghijkl",
    ):
        assert redactor.text(f"x{form}y") == "x[redacted]y"


def test_data_is_redacted_by_its_keys():
    data = {"apiKey": 7, "credential": "aws", "hooks": [{"headers": {"X": "a"}, "token": None}]}
    assert Redactor().data(data | {"name": "DB_PASSWORD", "value": "a"}) == {
        "apiKey": "[redacted]",
        "credential": "aws",
        "hooks": [{"headers": {"X": "[redacted]"}, "token": None}],
        "name": "DB_PASSWORD",
        "value": "[redacted]",
    }


def test_the_secrets_among_the_settings_are_known():
    settings = {"PGPASSWORD": "a", "TEMPORAL_API_KEY": "b", "URL": "https://u:c%21@h", "HOME": "/e"}
    assert set(secret_settings(settings)) == {"a", "b", "c%21", "c!"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("https_proxy", "ann:{}@proxy.example:3128"),
        ("BOATYARD_CHANNEL", "https://{}@mirror.example/channel"),
        ("BOATYARD_CHANNEL", "https://mirror.example/t/{}-0123456789/channel"),
    ],
)
def test_a_login_in_a_setting_is_taken_out_and_its_host_is_not(name, value):
    value = value.format(SECRET)
    shown = Redactor(secret_settings({name: value})).text(value)
    assert SECRET not in shown
    assert ".example" in shown
