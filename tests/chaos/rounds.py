"""A round: a few clusters live their stories side by side, and then what is left is searched."""

import asyncio
import contextlib
from collections import Counter
from dataclasses import dataclass, field
from threading import Thread

from temporalio.service import RPCError

from boatyard.snapshots.keys import PREFIX
from tests.chaos import checks, stories
from tests.chaos.faults import KINDS
from tests.support.histories import connect, raw_histories
from tests.support.receiver import SECRET
from tests.support.waiting import until

# They serve the whole installation, and end when they have nothing to do.
RECURRING = ("sweep", "notify")


@dataclass
class Tally:
    faults: Counter = field(default_factory=Counter)
    operations: int = 0
    complaints: list[str] = field(default_factory=list)

    def table(self):
        rows = [*((kind, self.faults[kind]) for kind in KINDS), ("all", self.faults.total())]
        lines = [f"{'Fault':<22}Landed", *(f"{kind:<22}{count:>6}" for kind, count in rows)]
        return "\n".join([*lines, f"in {self.operations} operations"])


def play(rig, lanes, chapters, tally):
    """The chapters are dealt out to the lanes, in this order."""
    # As daemons, so that an interrupted run does not wait for them.
    threads = [
        Thread(target=lane.live, args=[chapters[number :: len(lanes)]], daemon=True)
        for number, lane in enumerate(lanes)
    ]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        for lane in lanes:
            tally.faults.update(fault.kind for fault in lane.landed)
            tally.operations += len(lane.done)
            tally.complaints += lane.complaints
    rig.await_all()
    tally.complaints += rig.deaths
    if not tally.complaints:
        expected = [*stories.BOOKENDS, *(name for each in chapters for name in each.workflows)]
        tally.complaints += _workflow_complaints(rig, expected)
    secrets = {SECRET.removeprefix("whsec_"), PREFIX, rig.postgres.password}
    secrets |= {rig.env["BOATYARD_TOKEN"], rig.env["BOATYARD_MASTER_KEY"]}
    tally.complaints += checks.secrecy(places(rig), secrets.union(*(e.secrets for e in lanes)))


def places(rig):
    found = raw_histories(rig)
    assert any('"ticket":' in text for text in found.values()), "payloads were not read"
    logs = [*rig.folder.rglob("*.log"), rig.postgres.log]
    found |= {str(path): path.read_bytes().decode("latin-1") for path in logs}
    return found | {"a notification": str([each.body for each in rig.receiver.requests])}


def _workflow_complaints(rig, expected):
    """A workflow closes a little after its record does, and is listed later still."""
    found = ["Temporal does not list its workflows."]

    async def listed():
        return [run async for run in (await connect(rig)).list_workflows()]

    def is_quiet():
        with contextlib.suppress(RPCError, RuntimeError):
            runs = asyncio.run(listed())
            running = [r.id for r in runs if not r.close_time and r.workflow_type not in RECURRING]
            found[:] = checks.workflows(expected, running, [run.workflow_type for run in runs])
        return not found

    with contextlib.suppress(AssertionError):
        until(is_quiet, seconds=60)
    return found
