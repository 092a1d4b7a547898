"""Every check can fail, every workflow is accounted for, and only faults that landed count."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest
from temporalio import workflow

from boatyard.home import Home
from boatyard.workflows.catalogue import WORKFLOWS
from tests.chaos import checks, stories
from tests.chaos.__main__ import conclude
from tests.chaos.faults import AT_A_COMMIT, KINDS, Fault, Traps, drawn
from tests.chaos.grounds import Memory
from tests.chaos.lane import PRIVATE_KEY
from tests.chaos.rounds import Tally
from tests.ssh.certificates import issue

WHOLE = checks.Remains(2, ["a", "b"], ["a", "b"], ["a", "b"], held={"a lease": []})


def operation(state="succeeded"):
    return SimpleNamespace(kind="roll", state=state, workflow_id="roll/1", message="")


def test_every_workflow_is_covered_or_left_out_for_a_reason():
    names = {workflow._Definition.must_from_class(each).name for each in WORKFLOWS}
    covered = {name for chapter in stories.CHAPTERS.values() for name in chapter.workflows}
    assert names - covered - {*stories.BOOKENDS} == stories.LEFT_OUT.keys()
    assert covered <= names


@pytest.mark.parametrize(
    ("operations", "words"),
    [
        ([operation("failed")], "is failed"),
        ([operation("running")], "is running"),
        ([operation(), operation()], "['roll', 'roll']"),
        ([], "there are: []"),
    ],
)
def test_an_operation_that_fails_or_doubles_is_found(operations, words):
    assert not list(checks.endings("roll", [operation()]))
    (complaint,) = checks.endings("roll", operations)
    assert words in complaint


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({"machines": ["a", "b", "b"]}, "b is doubled"),
        ({"machines": ["a", "b", "c"]}, "c is orphaned"),
        ({"nodes": ["a", "b", "c"]}, "c is orphaned"),
        ({"machines": ["a"]}, "b is recorded, and lacks"),
        ({"wanted": 1}, "asks for 1"),
        ({"cordoned": ["a"]}, "a is still cordoned"),
        ({"marked": ["web"]}, "web still bears a mark"),
        ({"held": {"a lease": ["x"]}}, "still has a lease"),
    ],
)
def test_what_is_doubled_orphaned_or_left_is_found(flaw, words):
    assert not [*checks.machines(WHOLE), *checks.leftovers(WHOLE)]
    seen = replace(WHOLE, **flaw)
    (complaint,) = [*checks.machines(seen), *checks.leftovers(seen)]
    assert words in complaint


@pytest.fixture
def ground(tmp_path):
    ground = Memory(SimpleNamespace(home=Home(tmp_path)), "c")
    with ground.world.edit() as state:
        state["members"] = [f"c-control-{number}" for number in (1, 2, 3)]
        for name in (*state["members"], "c-workers-1", "c-workers-2"):
            state["machines"][name] = {"powered": True, "kubelet": True}
            state["nodes"][name] = {"cordoned": False}
    return ground


@pytest.mark.parametrize(
    ("down", "most", "words"),
    [
        (["control-1", "workers-1"], 5, []),
        (["control-1", "control-2"], 5, ["Quorum"]),
        (["workers-1", "workers-2"], 5, ["The budget"]),
        ([], 4, ["The surge"]),
    ],
)
async def test_a_limit_that_is_broken_for_a_moment_is_found(ground, down, most, words):
    with ground.watching("roll") as moments:
        for cordoned in (True, False):
            async with ground.world.change("cordon") as state:
                for name in down:
                    state["nodes"][f"c-{name}"]["cordoned"] = cordoned
    assert {each.partition(" was")[0] for each in checks.limits(moments, 1, most)} == {*words}


def test_a_secret_is_found_also_in_a_key_that_was_escaped(tmp_path):
    issue(tmp_path, "host")
    key = (tmp_path / "host.pem").read_text()
    places = {"a history": repr(key), "a log": "nothing"}
    assert list(checks.secrecy(places, PRIVATE_KEY.findall(key))) == ["A secret is in a history."]


def test_a_workflow_that_lingers_or_never_ran_is_found():
    assert not list(checks.workflows(["roll"], [], ["roll"]))
    assert len(list(checks.workflows(["roll"], ["drain/1"], ["drain"]))) == 2


def test_a_trap_counts_only_its_own_operation_and_springs_once():
    traps, fault = Traps(), Fault("kill worker", 1)
    traps.lay((b"ours",), [fault])
    traffic = (b"theirs", b"ours", b"theirs", b"ours", b"ours")
    sprung = [traps.spring(AT_A_COMMIT, each, "") for each in traffic]
    assert sprung == [None, None, None, fault, None]
    assert fault.landed_in(fault.at + 1)
    assert not fault.landed_in(fault.at - 1)
    assert not Fault("api repeat", 0).landed_in(fault.at)


def test_a_seed_decides_the_faults():
    one, same, other = (drawn(random.Random(seed), KINDS, 24) for seed in (1, 1, 2))
    assert one == same != other


def test_a_failure_gives_its_seed_and_keeps_its_logs(tmp_path, capsys):
    tally = Tally(complaints=["It broke."])
    tally.faults["kill api"] = 3
    assert conclude(tally, tmp_path, "SEED=7") == 1
    said = " ".join(capsys.readouterr().out.split())
    assert all(words in said for words in ("kill api 3", "It broke.", "SEED=7", str(tmp_path)))
    assert tmp_path.exists()
    assert conclude(Tally(), tmp_path, "") == 0
