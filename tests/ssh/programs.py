"""The real sshd and sudo, unpacked into the cache. Neither is installed on this machine."""

import functools
import os
import platform
import shutil
import subprocess

import pytest

from boatyard.processes import programs
from tests.lab import cache, debian
from tests.support.missing import lacking
from tests.support.programs import fetched


@functools.cache
def openssh(program):
    return fetched(programs.from_conda_forge("OpenSSH", "openssh==10.5p1")).program(program)


@functools.cache
def sudo_folder():
    """A tree to lay over /usr."""
    release = platform.freedesktop_os_release()
    if release["ID"] != "debian":
        lacking("The tests take sudo from Debian, and this is another system.")
    suite = release["VERSION_CODENAME"]
    return cache.built("sudo", suite, lambda into: debian.unpack(suite, ["sudo"], into)) / "usr"


@functools.cache
def can_confine():
    if os.geteuid() or not shutil.which("unshare"):
        return False
    trial = ["unshare", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "true"]
    return not subprocess.run(trial, capture_output=True, check=False).returncode


def need_confinement():
    if os.geteuid():
        pytest.skip("A host with system files of its own needs root, to make its namespaces.")
    if not can_confine():
        lacking("Root may not make namespaces here, which keep a test off this machine's files.")
