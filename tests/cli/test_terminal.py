"""What differs at a terminal: live progress, questions and Ctrl-C."""

import contextlib
import os
import pty
import select
import signal
import subprocess

from tests.support.waiting import until
from tests.support.yard import BOATYARD


class Terminal:
    def __init__(self, yard, *arguments):
        self.keyboard, screen = pty.openpty()
        env = yard.env | {"TERM": "xterm", "COLUMNS": "200"}
        self.process = subprocess.Popen(
            [BOATYARD, *arguments],
            env=env,
            stdin=screen,
            stdout=screen,
            stderr=screen,
            # A test run in the background has SIGINT ignored, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(screen)
        self.shown = b""

    def shows(self, words):
        def read():
            with contextlib.suppress(OSError):
                while select.select([self.keyboard], [], [], 0)[0] and (
                    data := os.read(self.keyboard, 4096)
                ):
                    self.shown += data
            return words.encode() in self.shown

        until(read, f"the terminal to show {words!r}")


def test_progress_is_live_and_ctrl_c_detaches(yard, cluster):
    held = f"drain {cluster.worker(1)}"
    cluster.world.inject(held, "hold")
    terminal = Terminal(yard, "upgrade", cluster.name, "--to", "1.34")
    terminal.shows(f"waiting for the test to release {held}")
    assert b"\x1b[2K" in terminal.shown, "lines are redrawn in place"
    terminal.process.send_signal(signal.SIGINT)
    terminal.shows(f"`boatyard watch {cluster.name}` follows it")
    assert terminal.process.wait() == 130

    cluster.world.clear(held)
    plain = cluster.run("watch").stdout
    assert f"{cluster.worker(3)}: upgraded to 1.34.1" in plain
    assert "\x1b" not in plain


def test_a_delete_asks_first(yard, cluster):
    for answer, ending, machines in ((b"n\n", "Nothing was changed", 4), (b"y\n", "is deleted", 0)):
        terminal = Terminal(yard, "delete", cluster.name)
        terminal.shows("Go on?")
        os.write(terminal.keyboard, answer)
        terminal.shows(ending)
        terminal.process.wait()
        assert len(cluster.world.read()["machines"]) == machines
