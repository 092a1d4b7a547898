"""The flags of rollouts and drains, through the installed command."""

import pytest

from tests.compatibility.surface import root_command
from tests.manual.command_reference import leaves
from tests.support.yard import Yard


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("upgrade c --to 1.34 --not-before soon", "--not-before 'soon' is not a time"),
        ("apply -f x.yaml --not-after 2020-01-01", "is in the past"),
        ("upgrade c --to 1.34 --on-failure retry", "'pause', 'fail', 'rollback'"),
        ("drain c", "Name the nodes"),
        ("drain c n --selector a=b", "not both"),
        ("drain c --selector=", "every node"),
        ("roll c --replace --reboot", "not patched"),
        ("roll c --run missing.sh", "No such file or directory at missing.sh"),
        ("roll c --reboot", "add --yes"),
    ],
)
def test_a_mistake_is_refused_before_any_server_is_asked(tmp_path, line, said):
    assert said in Yard(tmp_path, CI="1").run(*line.split(), status=2).stderr


def test_whatever_takes_a_reason_takes_a_ticket_and_yes_as_well():
    for name, command in leaves(root_command(), ""):
        options = {option for each in command.params for option in each.opts}
        assert "--reason" not in options or {"--ticket", "--yes"} <= options, name


@pytest.mark.slow
def test_policies_can_be_changed_beside_a_parked_operation_and_nothing_else_can(yard, create):
    cluster = create(workers=1)
    upgrade = cluster.start("upgrade", "--to=1.34", "--approval=plan")
    yard.wait(upgrade, "awaiting-approval")
    cluster.spec["drain"] = {"timeout": "7m"}
    cluster.spec["deletionProtection"] = True
    assert "is busy" in cluster.apply(status=1).stderr

    del cluster.spec["deletionProtection"]
    assert "policies changed" in cluster.apply("--reason", "slow pods").stdout
    change = cluster.json("history")[-1]
    assert (change["kind"], change["reason"]) == ("set-policy", "slow pods")
    assert [each["path"] for each in change["differences"]] == ["spec.drain.timeout"]

    cluster.run("approve")
    yard.wait(upgrade, "succeeded")
    spec = cluster.json("export")["spec"]
    assert (spec["version"], spec["drain"]) == ("1.34", {"timeout": "7m"})
