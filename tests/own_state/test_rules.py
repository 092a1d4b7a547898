"""The decisions about backups, and about a cluster that moved on after one."""

import uuid
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock

import pytest

from boatyard.activities import settling
from boatyard.decide import catching_up, state_backups
from boatyard.decide.machines import combine, fresh_names, machine_id
from boatyard.errors import BadInput, NotFound, Refused
from boatyard.model.backups import StoredFile
from boatyard.model.own_state import JobRecord
from boatyard.model.records import ClusterRecord, Cordon
from boatyard.model.state import ClusterState, Instance, Machine, Member, Node
from boatyard.spec import Cluster

NOW, HOUR, FOLDER = datetime(2030, 1, 1, tzinfo=UTC), timedelta(hours=1), "s3://b/own/"
OURS, THEIRS = "a" * 8, "b" * 8
POOLS = [
    {"name": "control", "roles": ["etcd", "control-plane"], "count": 1},
    {"name": "workers", "roles": ["worker"], "count": 2},
]
RECORD = ClusterRecord(
    uid="u",
    project="default",
    name="demo",
    life="created",
    revision=1,
    document=Cluster.model_validate(
        {"apiVersion": "boatyard/v1", "kind": "Cluster", "metadata": {"name": "demo"}}
        | {"spec": {"provider": "memory", "version": "1.33", "pools": POOLS}}
    ),
)


def shelf(*made):
    names = [state_backups.name_for(NOW - age * HOUR, who, n, "0" * 16) for age, who, n in made]
    others = ["notes.txt", f"below/{names[0]}", names[0].replace("T", "T99")[:18] + names[0][18:]]
    files = [StoredFile(location=FOLDER + name, size=1) for name in names + others]
    return state_backups.backups_among(files, FOLDER)


def ages(backups):
    return [(NOW - each.taken_at) // HOUR for each in backups]


def test_the_newest_is_of_the_last_generation_and_never_another_installation_s():
    backups = shelf((1, OURS, 1), (5, OURS, 2), (9, OURS, 1))
    assert ages(backups) == [9, 1, 5]
    assert state_backups.choose(backups, None, FOLDER) == backups[-1]
    assert state_backups.successor(backups, (OURS, 1)) == backups[-1]
    assert not state_backups.successor(backups, (OURS, 2))
    assert not state_backups.successor(backups, (THEIRS, 1))
    with pytest.raises(BadInput, match="several installations"):
        state_backups.choose(shelf((1, OURS, 1), (2, THEIRS, 1)), None, FOLDER)
    for found, name in (([], None), (backups, "other")):
        with pytest.raises(NotFound, match="There is no backup"):
            state_backups.choose(found, name, FOLDER)


def test_only_our_old_backups_go_and_never_the_last_three():
    backups = shelf(*((age, OURS, 1) for age in range(1, 7)), (9, THEIRS, 1), (9, OURS, 2))
    assert ages(state_backups.expired(backups, (OURS, 1), NOW - 4.5 * HOUR)) == [6, 5]
    assert ages(state_backups.expired(backups, (OURS, 1), NOW)) == [6, 5, 4]


@pytest.mark.parametrize(
    ("last", "has_new_keys", "is_due"),
    [
        ({}, False, True),
        ({"succeeded_at": NOW - HOUR / 2}, False, False),
        ({"succeeded_at": NOW - HOUR / 2}, True, True),
        ({"succeeded_at": NOW - HOUR + timedelta(seconds=2)}, False, True),
        ({"failed_at": NOW - HOUR / 60, "failure": "No."}, True, False),
        ({"failed_at": NOW - HOUR / 10, "failure": "No.", "succeeded_at": NOW}, False, True),
    ],
)
def test_when_a_backup_is_due(last, has_new_keys, is_due):
    record = JobRecord(name="backup", **last)
    assert state_backups.is_due(record, HOUR, NOW, has_new_keys=has_new_keys) is is_due


def machine(name, slot=0, **facts):
    pool = name.partition("-")[0]
    roles = next(each["roles"] for each in POOLS if each["name"] == pool)
    usual = {"driver": "d", "version": "1.33.1", "membership": "joined", "roles": roles}
    return Machine(id=name, name=f"demo-{name}", pool=pool, slot=slot, **usual | facts)


def node(name, **facts):
    return Node(name=f"demo-{name}", uid=name, **{"version": "1.33.1"} | facts)


def seen(machines, nodes, without=()):
    boxes = [Instance(id=each.id, powered=True) for each in machines if each.id not in without]
    return combine(ClusterState(nodes=nodes), machines, boxes)


def test_only_cordons_that_are_ours_and_nobody_s_in_hand_are_taken_up():
    marks = {"workers-1": "lost", "workers-2": "running", "workers-3": None, "workers-4": "logged"}
    state = seen([], [node(name, cordoned=True, cordoned_by=by) for name, by in marks.items()])
    logged = [Cordon(node="demo-workers-4", node_uid="workers-4", operation_uid="logged")]
    (found,) = catching_up.unlogged_cordons(state, logged, ["running"], "last")
    assert (found.node, found.operation_uid, found.disturbed) == ("demo-workers-1", "last", True)


def test_a_machine_is_written_off_only_once_both_it_and_its_node_are_gone():
    names = ["workers-1", "workers-2", "workers-3"]
    machines = [*map(machine, names), machine("workers-4", membership="joining")]
    state = seen(machines, [node("workers-2")], without=["workers-1", "workers-2", "workers-4"])
    assert catching_up.vanished(state) == machines[:1]


def test_a_lent_host_whose_node_is_gone_is_given_back_since_it_may_be_another_s():
    machines = [machine("control-1"), machine("workers-1"), machine("workers-2")]
    hosts = [Instance(id=each.id, powered=True, lent=True) for each in machines]
    members = [Member(name="demo-control-1", healthy=False)]
    state = combine(ClusterState(nodes=[node("workers-1")], members=members), machines, hosts)
    assert catching_up.vanished(state) == machines[2:]


def test_a_machine_is_known_by_its_id_and_takes_no_other_s_slot():
    def made(name, cluster=RECORD.uid):
        return Instance(id=machine_id(cluster, f"demo-{name}", str(uuid.uuid4())), powered=True)

    ever = [machine("control-1"), machine("workers-1")]
    state = seen(ever, [node("control-1"), node("workers-1"), node("workers-3", version="1.34.1")])
    joined, unborn = made("workers-3"), made("workers-9")
    others = [made("workers-1"), made("dropped-1"), made("workers-4", cluster="another")]
    found = catching_up.recognised(RECORD, state, ever, {"a": [unborn, *others], "b": [joined]})
    assert [(m.id, m.name, m.driver, m.slot, m.version, m.membership) for m in found] == [
        (joined.id, "demo-workers-3", "b", 1, "1.34.1", "joined"),
        (unborn.id, "demo-workers-9", "a", 2, "1.33.1", "joining"),
    ]
    state = seen(ever + found, [node("control-1"), node("workers-1"), node("workers-3")])
    assert catching_up.surge_undo(RECORD, state) == []
    assert (
        "More nodes than the spec says: pool workers." in catching_up.remarks(RECORD, state, [])[0]
    )


async def test_a_cluster_that_was_taken_over_since_is_not_settled():
    cluster = AsyncMock(record=RECORD)
    cluster.store.operations.open.return_value = cluster.store.operations.ended.return_value = []
    cluster.store.clusters.get.return_value.ledger.restored_at = NOW
    cluster.require_owned.side_effect = Refused("It has been taken over.")
    await settling.start_if_due(cluster)
    cluster.require_owned.assert_awaited()
    cluster.store.operations.add.assert_not_called()


def test_versions_follow_the_nodes_unless_one_is_half_installed():
    machines = [machine("workers-1"), *(machine(f"workers-{n}", version="1.34.1") for n in (2, 3))]
    nodes = [node("workers-1", version="1.34.1"), node("workers-2"), node("workers-3")]
    in_hand = [Cordon(node="demo-workers-3", node_uid="workers-3", operation_uid="lost")]
    moved = catching_up.moved_on(seen(machines, nodes), in_hand)
    assert {each.id: each.version for each in moved} == {
        "workers-1": "1.34.1",
        "workers-2": "1.33.1",
    }


def test_new_machines_are_named_past_those_made_after_the_backup():
    ever = [machine("control-1"), machine("workers-1")]
    nodes = [node("control-1", version="1.34.1"), node("workers-1"), node("workers-2"), node("x-1")]
    strays = catching_up.strays(RECORD, state := seen(ever, nodes))
    ever += catching_up.spacers(RECORD, list(ever), strays, has_unnamed=False)
    assert next(fresh_names("demo", "workers", ever)) == "demo-workers-101"
    ever += catching_up.spacers(RECORD, list(ever), strays, has_unnamed=True)
    assert [each.name for each in ever[2:]] == ["demo-workers-100", "demo-control-100"]
    assert not list(catching_up.spacers(RECORD, ever, strays, has_unnamed=True))
    upgrade, short, alone = catching_up.remarks(RECORD, state, [])
    assert "`boatyard upgrade demo --to 1.34.1`" in upgrade
    assert "pool workers" in short
    assert "left alone: demo-workers-2." in alone
    assert catching_up.remarks(RECORD, seen(ever[:2], [node("control-1")]), []) == [short]


@pytest.mark.parametrize(
    ("slots", "problem", "going"),
    [
        ([0, 1, 0], None, [["demo-workers-3"]]),
        ([0, 1, 0], "is not Ready", []),
        ([0, 1, 2], None, []),
        ([0, 0], None, []),
    ],
)
def test_a_successor_goes_only_while_its_predecessor_serves(slots, problem, going):
    machines = [machine(f"workers-{number}", slot) for number, slot in enumerate(slots, 1)]
    nodes = [node("workers-1", problem=problem), *(node(each.id) for each in machines[1:])]
    assert [step.nodes for step in catching_up.surge_undo(RECORD, seen(machines, nodes))] == going
