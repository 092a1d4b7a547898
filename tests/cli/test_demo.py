import pytest

from boatyard.home import Home
from boatyard.processes.units import Units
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


@pytest.mark.slow
def test_a_demo_that_is_stopped_clears_up(own_yard, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    demo = own_yard.spawn("demo", TMPDIR=str(scratch))
    next(line for line in demo.stdout if "waiting until healthy" in line)
    units = Units(Home(next(scratch.glob("*/home"))))
    running = [run.process for group in units.groups() for run in units.runs(group).values()]
    demo.terminate()
    demo.communicate()
    assert demo.returncode != 0
    assert [process.alive for process in running] == [False] * 8
    assert list(scratch.iterdir()) == []
