"""With no container engine, what a container would run is run as a plain process."""

import contextlib
import itertools
import json
import re

from boatyard.processes.listening import LOOPBACK
from tests.support.foreground import process
from tests.support.postgres import running_postgres
from tests.support.waiting import until
from tests.support.yard import clean_environment


class Stage:
    """A real PostgreSQL, and the processes beside it."""

    def __init__(self, folder):
        self.folder, self._running = folder, contextlib.ExitStack()
        self._numbers = itertools.count(1)

    def __enter__(self):
        self.postgres = self._running.enter_context(running_postgres())
        return self

    def __exit__(self, *_):
        self._running.close()

    def start(self, name, argv, settings):
        log = self.folder / f"{name}-{next(self._numbers)}.log"
        child = self._running.enter_context(process(argv, clean_environment(**settings), log))
        child.log = log
        return child


def own_address(number):
    """In place of a container's own network."""
    return f"{LOOPBACK.rpartition('.')[0]}.{10 + number}"


def moved(described, places):
    """A description with each name, port or folder replaced by what stands for it here."""
    pattern = re.compile("|".join(rf"(?<!\w){re.escape(name)}\b" for name in places))
    return json.loads(pattern.sub(lambda found: str(places[found[0]]), json.dumps(described)))


def wait_for(child, look):
    def passes():
        assert child.poll() is None, child.log.read_text()
        return look()

    until(passes, f"{child.log.stem} to pass its check")


def upgrade_across(cluster, mishap):
    """`mishap` happens while a step of the upgrade is in hand."""
    cluster.apply()
    held = f"drain {cluster.worker(2)}"
    upgrade = cluster.start_held(held, "upgrade", "--to", "1.34")
    mishap()
    cluster.world.clear(held)
    cluster.yard.wait(upgrade, "succeeded")
    assert len(cluster.installs()) == 4
    assert not list(cluster.yard.folder.rglob("boatyard.db"))
