"""Follows deploy/Dockerfile with no engine. A stage is a throwaway layer over this machine's root.

So the base image is not the real one, a package that this machine has is not missed, and programs
come from its cache if they are there.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.yard import ROOT, clean_environment

# The mounts last as long as their namespace, and so as long as one command.
ENTER = """
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work image root
mount -t proc proc root/proc
mount --rbind /dev root/dev
"""
SEAL = """
mount -t tmpfs -o mode=1777 tmp root/tmp
mount -t tmpfs -o mode=777 home root/var/lib/boatyard
mount -o remount,bind,ro root
"""


def instructions():
    text = re.sub(r"(?m)^#.*\n", "", (ROOT / "deploy/Dockerfile").read_text())
    return [line.split(maxsplit=1) for line in text.replace("\\\n", "").splitlines() if line]


class Layer:
    def __init__(self, folder):
        self.folder, self.facts, self.workdir = folder, {}, "/"
        for name in ("upper", "work", "root"):
            (folder / name).mkdir(parents=True)
        (folder / "upper").chmod(0o755)
        self.env = {
            name: value
            for name, value in clean_environment().items()
            if not name.startswith(("PYTHON", "TMP", "VIRTUAL_ENV"))
        }
        self.env.pop("BOATYARD_PROGRAMS", None)
        self.env["PATH"] = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        # As in the base image, there is a `python`, which anybody may run.
        python = Path(sys.executable).resolve()
        # Not a link, which would mislead a venv about where the library is.
        launcher = self.path("/usr/local/bin/python")
        launcher.parent.mkdir(parents=True)
        launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python))} "$@"\n')
        launcher.chmod(0o755)
        self.run(shlex.join(["chmod", "o+x", *map(str, python.parents)]))

    def path(self, inside):
        return self.folder / "upper" / os.path.normpath(Path(self.workdir, inside)).lstrip("/")

    def argv(self, *command, sealed=False):
        """Sealed, it runs as the chart does: as the image's user, on a read-only root."""
        user = [f"--userspec={self.facts['USER']}"] if sealed else []
        inside = shlex.join(
            [shutil.which("chroot"), *user, "root", "env", "-C", self.workdir, *command]
        )
        script = f"cd {shlex.quote(str(self.folder))}{ENTER}{SEAL if sealed else ''}exec {inside}"
        return ["unshare", "--mount", "sh", "-ec", script]

    def run(self, script, *, sealed=False):
        argv = self.argv("sh", "-c", script, sealed=sealed)
        done = subprocess.run(
            argv, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, (script, done.stdout[-3000:], done.stderr[-3000:])
        return done.stdout

    def command(self, *arguments):
        given = arguments or json.loads(self.facts["CMD"])
        return self.argv(*json.loads(self.facts["ENTRYPOINT"]), *given, sealed=True)


def build(folder):
    """Gives the last stage."""
    stages = {}
    for word, rest in instructions():
        match word, rest.split():
            case "FROM", [*_, name]:
                stages[name] = layer = Layer(folder / f"stage{len(stages)}")
            case "WORKDIR", [place]:
                layer.run(f"mkdir -p {place}")
                layer.workdir = place
            case "RUN", _:
                layer.run(rest)
            case "COPY", [".", target]:
                copy_context(layer.path(target))
            case "COPY", [option, source, target]:
                earlier = stages[option.removeprefix("--from=")]
                layer.run(f"mkdir -p {target}")
                subprocess.run(
                    ["cp", "-al", f"{earlier.path(source)}/.", layer.path(target)], check=True
                )
            case "ENV", pairs:
                layer.env |= dict(
                    pair.replace("$PATH", layer.env["PATH"]).split("=") for pair in pairs
                )
            case "ARG" | "USER" | "EXPOSE" | "ENTRYPOINT" | "CMD", _:
                layer.facts[word] = rest
            case _:
                raise AssertionError(f"{word} {rest} cannot be followed here.")
    return layer


def copy_context(target):
    everything, *rules = (ROOT / ".dockerignore").read_text().split()
    assert everything == "*"
    kept = [rule.removeprefix("!") for rule in rules if rule.startswith("!")]
    subprocess.run(["cp", "-a", "--parents", *kept, target], cwd=ROOT, check=True)
    for rule in set(rules) - {f"!{name}" for name in kept}:
        for ignored in list(target.glob(rule)):
            shutil.rmtree(ignored)
