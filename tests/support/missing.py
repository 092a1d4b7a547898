"""What is not there skips a test on a laptop, and fails it in CI."""

import os
import shutil

import pytest


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program):
    if not (found := shutil.which(program)):
        lacking(f"There is no {program} on PATH.")
    return found
