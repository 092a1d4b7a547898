import pytest

from boatyard.starter.demo.stage import ClaimFailed, Stage


def test_a_claim_that_does_not_hold_ends_the_demo(own_yard, capsys):
    with pytest.raises(ClaimFailed, match="pigs fly"):
        Stage(own_yard.home, own_yard.folder, interactive=False).claim("pigs fly", holds=False)
    assert "checked" not in capsys.readouterr().out


async def test_a_command_that_fails_ends_the_demo(own_yard):
    with pytest.raises(ClaimFailed, match="exited with 2"):
        await Stage(own_yard.home, own_yard.folder, interactive=False).run(
            "validate", "-f", "none.yaml"
        )
