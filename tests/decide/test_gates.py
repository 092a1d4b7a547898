import pytest

from boatyard.decide.gates import approval_mode, gate_before
from boatyard.model.plan import Course
from boatyard.model.requests import REQUESTS
from boatyard.spec import Approval
from tests.decide.world import World, document


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("none", "control-1 workers-1 workers-2 control-1 workers-1 workers-2"),
        ("plan", "plan? control-1 workers-1 workers-2 control-1 workers-1 workers-2"),
        ("canary", "control-1 workers-1 canary? workers-2 control-1 workers-1 canary-2? workers-2"),
        (
            "batch",
            "batch-1? control-1 batch-2? workers-1 batch-3? workers-2 "
            "batch-4? control-1 batch-5? workers-1 batch-6? workers-2",
        ),
    ],
)
def test_where_an_upgrade_of_two_hops_asks(mode, expected):
    world, wanted = World.running(document("1.32", workers=2)), document("1.34", workers=2)
    story = []
    while (plan := world.plan("upgrade", wanted, approval=mode)).steps and len(story) < 20:
        course = world.course
        if gate := gate_before(plan, Approval(mode), course):
            story.append(f"{gate.id}?")
            update = {"gates_passed": [*course.gates_passed, gate.id], "approved": gate.substance}
        else:
            story.append(plan.steps[0].nodes[0].removeprefix("demo-"))
            world.take(plan.steps[0], wanted)
            update = {"batches": course.batches + 1}
        world.course = world.course.model_copy(update=update)
    assert " ".join(story) == expected
    assert gate_before(plan, Approval(mode), Course()) is None


@pytest.mark.parametrize(("mode", "first"), [("plan", "plan"), ("batch", "batch-1")])
@pytest.mark.parametrize(
    ("live", "wanted", "news"),
    [
        (document(workers=5), document("1.34", workers=5), None),
        (document(workers=0), document("1.34", workers=0), None),
        (document(), document("1.34.1"), "upgrade control 1.34.1"),
        (document(), document("1.34", workers=2), "remove workers"),
        (document(), document("1.34", pools=[{"name": "gpu", "count": 1}]), "add gpu"),
    ],
)
def test_an_approval_is_asked_again_only_for_new_substance(mode, first, live, wanted, news):
    approved = World.running(document()).plan("apply", document("1.34")).substance
    course = Course(gates_passed=[first], approved=approved)
    gate = gate_before(World.running(live).plan("apply", wanted), Approval(mode), course)
    if news is None:
        assert gate is None
    else:
        assert gate.id == "changed-1"
        assert news in gate.question


@pytest.mark.parametrize(
    ("kind", "arguments", "version", "mode"),
    [
        ("upgrade", {}, "1.34", "batch"),
        ("upgrade", {"approval": "none"}, "1.34", "none"),
        ("apply", {}, "1.34", "batch"),
        ("apply", {}, "1.33", "none"),
        ("apply", {"approval": "plan"}, "1.33", "plan"),
        ("scale", {}, "1.34", "none"),
    ],
)
def test_the_specs_approval_covers_upgrades_unless_overridden(kind, arguments, version, mode):
    wanted = document(version, workers=4, upgrade={"approval": "batch"})
    plan = World.running(document()).plan(kind, wanted)
    assert approval_mode(REQUESTS[kind](cluster="demo", **arguments), wanted.spec, plan) == mode
