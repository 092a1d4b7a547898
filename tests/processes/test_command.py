import asyncio
import socket

import pytest

from boatyard.errors import BoatyardError
from boatyard.processes.command import CommandFailed, run, running
from boatyard.processes.listening import KEEPABLE, LOOPBACK, free_ports, is_free


async def test_a_command_gives_its_output_or_its_last_complaint():
    assert await run(["sh", "-c", "echo out; echo noise >&2"]) == b"out\n"
    with pytest.raises(CommandFailed, match=r"^sh said: last$"):
        await run(["sh", "-c", "echo first >&2; echo last >&2; exit 3"])


@pytest.mark.parametrize("name", ["absent", "not-executable"])
async def test_a_program_that_cannot_run_is_named(tmp_path, name):
    (tmp_path / "not-executable").touch()
    with pytest.raises(BoatyardError, match=f"{name}.*boatyard doctor"):
        await run([str(tmp_path / name)])


async def test_a_program_does_not_outlive_a_cancelled_block():
    started = asyncio.get_running_loop().create_future()

    async def use():
        async with running(["sleep", "600"]) as process:
            started.set_result(process)
            await process.wait()

    task = asyncio.create_task(use())
    process = await started
    task.cancel()
    await asyncio.wait([task])
    assert process.returncode == -9


def test_free_ports_are_distinct_and_avoid_those_that_are_taken_or_promised():
    promised = set(KEEPABLE[::2])
    ports = free_ports(20, promised)
    assert len(set(ports) - promised) == 20
    with socket.create_server((LOOPBACK, 0)) as server:
        assert not is_free(server.getsockname()[1])
