"""Boatyard on a lab host, installed the way that docs/deploy.md says, but with no network."""

import re
import shlex
import sys
from pathlib import Path

from tests.lab import debian
from tests.lab.cache import built
from tests.lab.daemon import ROOT
from tests.lab.host import Host
from tests.lab.lab import Lab
from tests.lab.root_image import SUITE, root_image
from tests.lab.shell import run
from tests.lab.standin.by_hand import upload

PIP = (sys.executable, "-m", "pip")
PYTHON, PLUG_INS = "/opt/boatyard/bin/python", "/opt/memory"
# Compiling every SDK would take minutes, so only what a start imports is compiled, by importing it.
INSTALL = f"""
set -e
cd /var/tmp
DEBIAN_FRONTEND=noninteractive apt-get install --yes ./packages/*.deb
python3 -m venv /opt/boatyard
/opt/boatyard/bin/pip install --no-index --no-compile --find-links wheels ./boatyard-*.whl
{PYTHON} -c 'import boatyard.starter.cli.main, boatyard.starter.api.app, boatyard.worker.main'
install -D -m 644 deploy/systemd/boatyard.sysusers /etc/sysusers.d/boatyard.conf
systemd-sysusers
install -m 644 deploy/systemd/*.service /etc/systemd/system
for name in boatyard server agent; do
  install -D -m 600 deploy/systemd/$name.env.example /etc/boatyard/$name.env
done
systemctl daemon-reload
chmod -R a+rX {PLUG_INS}
"""


class Unit:
    def __init__(self, host: Host, role: str) -> None:
        self.host, self.name = host, f"boatyard-{role}"

    def systemctl(self, *words: str) -> str:
        return self.host.run(shlex.join(["systemctl", *words, self.name])).strip()

    def show(self, *names: str) -> list[str]:
        return [self.systemctl("show", "--value", "--property", name) for name in names]

    @property
    def pid(self) -> int:
        return int(*self.show("MainPID"))

    @property
    def journal(self) -> str:
        return self.host.run(f"journalctl --no-pager --output=cat --unit={self.name}")


def install(lab: Lab, host: Host, scratch: Path) -> None:
    wheel = build_wheel(scratch)
    upload(lab, host, python_packages(), ["."], "/var/tmp/packages")
    upload(lab, host, dependencies(wheel), ["."], "/var/tmp/wheels")
    upload(lab, host, wheel.parent, [wheel.name], "/var/tmp")
    upload(lab, host, Path(ROOT), ["deploy/systemd"], "/var/tmp")
    upload(lab, host, Path(ROOT, "tests/memory"), ["."], PLUG_INS)
    host.run(f"umask 022\n{INSTALL}", timeout=900)


def configure(host: Host, name: str, **settings: str) -> None:
    """Edit an environment file: a setting takes the place of its example."""
    path = f"/etc/boatyard/{name}.env"
    text = host.run(f"cat {path}")
    for setting, value in settings.items():
        text, found = re.subn(rf"(?m)^#?{setting}=.*", f"{setting}={value}", text)
        text += "" if found else f"{setting}={value}\n"
    host.run(f"cat > {path}", stdin=text)


def build_wheel(folder: Path) -> Path:
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("boatyard-*.whl")
    return wheel


def python_packages() -> Path:
    def download(folder: Path) -> None:
        debian.download(SUITE, ["python3-venv", "ca-certificates"], folder, root_image())

    return built("python", root_image().name, download)


def dependencies(wheel: Path) -> Path:
    def download(folder: Path) -> None:
        for_debian = ("--python-version=3.11", "--only-binary=:all:")
        run(*PIP, "download", *for_debian, "--constraint", pins, "--dest", folder, wheel)
        (folder / wheel.name).unlink()

    pins = Path(ROOT, "constraints.txt")
    return built("wheels", (pins.read_text(), Path(ROOT, "pyproject.toml").read_text()), download)
