"""The tutorial's commands, run as they are written."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.waiting import until
from tests.support.yard import BOATYARD, ROOT

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
WHAT_THE_READER_SEES = {
    "boatyard upgrade demo --to 1.34 --dry-run   # exits 1": ["budget-never-allows/default/web"],
    "boatyard status demo": ["1.33", "1.34"],
    "kubectl get nodes": ["demo-workers-4", "v1.34"],
    "boatyard restore demo good --dry-run": ["will be back: 1 Deployment (default/web)"],
    "boatyard history demo": ["create", "upgrade", "remediate", "restore"],
}


class Terminal:
    def __init__(self, yard):
        folders = (Path(BOATYARD).parent, Path(programs.kubectl()).parent)
        self._folder, self._exports = yard.folder, []
        self._env = yard.env | {
            "PATH": os.pathsep.join([*map(str, folders), yard.env["PATH"]]),
            "KUBECACHEDIR": str(yard.folder / "kubectl"),
            "BROWSER": "true",
        }
        self.shown = {}

    def start(self, line):
        if line.startswith("export "):
            self._exports.append(line)
        argv = ["sh", "-ec", "\n".join([*self._exports, line])]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        return subprocess.Popen(argv, env=self._env, cwd=self._folder, text=True, **pipes)

    def finish(self, line, process):
        self.shown[line] = process.communicate()[0]
        assert process.returncode == int(line.endswith("# exits 1")), (line, self.shown[line])


def leave_waiting(yard, terminal, line):
    process = terminal.start(line)

    def asks():
        assert process.poll() is None, process.communicate()[0]
        operation = yard.api.get("/projects/default/clusters/demo")["operation"]
        return operation and operation["state"] == "awaiting-approval"

    until(asks, "the upgrade to ask", seconds=360)
    return line, process


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_tutorial_can_be_followed(own_yard):
    terminal, waiting = Terminal(own_yard), None
    for block in BLOCKS:
        earlier, waiting = waiting, None
        for line in block.splitlines():
            if line.endswith("# waits for you"):
                waiting = leave_waiting(own_yard, terminal, line)
            else:
                terminal.finish(line, terminal.start(line))
        if earlier:
            terminal.finish(*earlier)
    for line, phrases in WHAT_THE_READER_SEES.items():
        assert all(each in terminal.shown[line] for each in phrases), terminal.shown[line]
