"""Many creates at once take turns, so that the first end early and the workers are not swamped.

Those that must wait do so on a task queue of their own, which costs nothing and keeps Temporal's
turns between projects. The few at its head are in a worker's hands, looking for room.
"""

import time
from datetime import timedelta

from temporalio import activity

from boatyard.activities.operations import take_lease
from boatyard.activities.stopping import rest
from boatyard.activities.work import POLL_SECONDS, installation
from boatyard.model.tasks import Admission, Task

AT_THE_HEAD = 2
# So the line moves even while large clusters, which are busy for long, take up all the room.
LONGEST_AT_THE_HEAD = timedelta(seconds=5)


@activity.defn(name="take-lease-in-turn")
async def take_lease_in_turn(task: Task) -> Admission:
    store = installation.get().store
    goes_at = time.monotonic() + LONGEST_AT_THE_HEAD.total_seconds()
    while time.monotonic() < goes_at and await store.crowd.room() <= 0:
        activity.heartbeat()
        if await rest(POLL_SECONDS):
            break
    return await take_lease(task)
