import subprocess
import sys

import pytest

from tests.support import programs
from tests.support.missing import lacking
from tests.support.yard import ROOT

NO_NETWORK = ["unshare", "--map-root-user", "--net"]


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("examples", [6, pytest.param(100, marks=pytest.mark.long)])
def test_schemathesis_finds_no_server_error(tmp_path, examples):
    probe = subprocess.run(" ".join([*NO_NETWORK, "ip link"]), shell=True, capture_output=True)
    if probe.returncode:
        lacking("It needs `unshare`, `ip`, and the right to make a network namespace.")
    # Downloaded while there is a network.
    programs.temporal()
    argv = [*NO_NETWORK, sys.executable, "-m", "tests.access.fuzzing", tmp_path, str(examples)]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in next(tmp_path.glob("*/logs/api.log")).read_text()
