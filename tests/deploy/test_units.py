"""What systemd can tell without running the units. tests/lab/test_units.py runs them."""

import subprocess

import pytest

from tests.support.missing import require
from tests.support.yard import BOATYARD, ROOT


@pytest.fixture(params=["server", "worker", "agent"])
def unit(request, tmp_path):
    name = f"boatyard-{request.param}.service"
    text = (ROOT / "deploy/systemd" / name).read_text()
    (tmp_path / name).write_text(text.replace("/opt/boatyard/bin/boatyard", BOATYARD))
    return tmp_path / name


def analyze(*arguments):
    return subprocess.run([require("systemd-analyze"), *arguments], capture_output=True, text=True)


def test_systemd_finds_no_fault(unit):
    done = analyze("verify", unit)
    assert done.returncode == 0, done.stderr
    # An unknown key or a wrong value is only a warning.
    assert unit.name not in done.stderr


def test_systemd_rates_its_exposure_at_2_of_10_or_less(unit):
    done = analyze("security", "--offline=true", "--threshold=20", unit)
    assert done.returncode == 0, done.stdout + done.stderr
