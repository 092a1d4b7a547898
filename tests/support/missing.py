"""A program that is not there skips a test on a laptop, and fails it in CI."""

import os
import shutil

import pytest


def require(program):
    if not (found := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"There is no {program} on PATH.")
    return found
