from itertools import product

import pytest

from boatyard.decide.admission import busy_message, obstacle
from boatyard.model.records import OperationRecord
from boatyard.model.requests import Kind

STANDINGS = {
    "holding": (False, True),
    "running": (False, True),
    "parked": (False, True),
    "resuming": (True, True),
    "queued": (True, False),
}


def operations(*descriptions):
    """From words such as `parked upgrade`, oldest first. The words are also the UID."""
    found = []
    for number, words in enumerate(descriptions):
        standing, kind = words.split()
        queued, admitted = STANDINGS[standing]
        found.append(
            OperationRecord.model_construct(
                uid=words, number=number, kind=Kind(kind), queued=queued, admitted=admitted
            )
        )
    return found


@pytest.mark.parametrize(
    ("kind", "others", "expected"),
    [
        ("upgrade", [], None),
        ("scale", ["holding upgrade"], "holding upgrade"),
        ("remediate", ["holding upgrade"], "holding upgrade"),
        *((kind, ["parked upgrade"], None) for kind in ("remediate", "drain", "uncordon", "scale")),
        *((kind, ["parked upgrade"], "parked upgrade") for kind in ("upgrade", "apply", "delete")),
        ("scale", ["parked upgrade", "queued apply"], None),
        ("scale", ["resuming upgrade"], "resuming upgrade"),
        ("scale", ["queued apply", "queued remediate"], "queued remediate"),
        ("remediate", ["queued apply"], None),
        ("snapshot", ["holding upgrade"], None),
        ("snapshot", ["holding restore"], "holding restore"),
        ("power", ["holding restore"], None),
        ("upgrade", ["running snapshot", "queued power"], None),
        ("restore", ["running snapshot"], "running snapshot"),
    ],
)
def test_what_stands_in_a_newcomers_way(kind, others, expected):
    holder = next((words for words in others if words.startswith("holding")), None)
    found = obstacle(Kind(kind), None, operations(*others), holder)
    assert (found and found.uid) == expected


def test_waiting_operations_never_all_wait_for_each_other():
    waiting = ["queued apply", "queued scale", "queued remediate", "queued restore"]
    for line in product([*waiting, "resuming upgrade", "resuming scale"], repeat=3):
        everyone = operations(*line)
        free = [
            me
            for me in everyone
            if not obstacle(me.kind, me, [other for other in everyone if other is not me], None)
        ]
        assert len(free) == 1, line


def test_a_refusal_names_the_operation_in_the_way_and_the_ways_out():
    holder = OperationRecord.model_construct(
        workflow_id="upgrade/default/demo/2", title="Upgrade", actor="ann", state="paused"
    )
    for part in ("upgrade/default/demo/2", "ann", "paused", "--queue", "boatyard cancel demo"):
        assert part in busy_message("demo", holder)
