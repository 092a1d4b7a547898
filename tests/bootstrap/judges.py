"""Debian's real `cloud-init schema` and `ignition-validate`, unpacked and never installed."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab import cache, debian
from tests.support.missing import lacking

SUITE = "trixie"
PACKAGES = ("cloud-init", "ignition", "python3-configobj")


@functools.cache
def _folder():
    if not debian.KEYRING.exists():
        lacking("The tests take cloud-init and Ignition from Debian, and this is another system.")
    recipe = (SUITE, PACKAGES)
    return cache.built("first-boot", recipe, lambda into: debian.unpack(*recipe, into)) / "usr"


def cloud_init_complaints(text):
    """Empty if it is valid, and uses nothing that is deprecated."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "user-data")).write_text(text)
        argv = [sys.executable, _folder() / "bin/cloud-init", "schema", "--config-file", file]
        env = os.environ | {"PYTHONPATH": str(_folder() / "lib/python3/dist-packages")}
        done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
    said = done.stdout + done.stderr
    return "" if "Valid schema" in said and "deprecat" not in said.lower() else said


def ignition_complaints(text):
    """Empty if it is valid, and draws no warning."""
    argv = [_folder() / "bin/ignition-validate", "-"]
    done = subprocess.run(argv, input=text, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr or ("refused" if done.returncode else "")
