"""Boatyard as users get it: installed outside the checkout."""

import shutil
import subprocess
import sys

import psutil
import pytest

from tests.support.yard import ROOT, clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


def run(*argv, **how):
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The files that a commit would hold, as they are now."""
    copy = tmp_path / "source"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    return copy


def install(requirement, source, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "-c", ROOT / "constraints.txt", requirement)
    shutil.rmtree(source)
    scratch = folder / "tmp"
    scratch.mkdir()
    env = clean_environment(BOATYARD_HOME=str(folder / "home"), TMPDIR=str(scratch), CI="true")
    return lambda *arguments: run(folder / "venv/bin/boatyard", *arguments, env=env, cwd=scratch)


def processes_from(folder):
    return [
        each
        for each in psutil.process_iter(["cmdline"])
        if str(folder) in str(each.info["cmdline"])
    ]


def test_the_demo_passes_from_a_wheel_built_from_the_sdist_and_leaves_nothing(source, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    boatyard = install(next((tmp_path / "dist").glob("*.whl")), source, tmp_path)
    assert "All 12 claims held" in boatyard("demo")
    assert processes_from(tmp_path) == []
    assert list((tmp_path / "tmp").iterdir()) == []
    assert not (tmp_path / "home").exists()


def test_the_demo_passes_from_a_git_url_and_can_be_kept(source, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run(*git, *arguments)
    boatyard = install(f"git+{source.as_uri()}", source, tmp_path)
    try:
        assert "All 12 claims held" in boatyard("demo", "--keep")
        assert "demo: ready" in boatyard("status", "demo")
    finally:
        boatyard("down")
    assert processes_from(tmp_path) == []
