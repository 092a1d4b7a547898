"""Programs that run for as long as one call."""

import asyncio
import contextlib
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from boatyard.errors import BoatyardError


class CommandFailed(BoatyardError):
    pass


@contextlib.asynccontextmanager
async def running(
    argv: Sequence[str], cwd: Path | None = None, output: int = PIPE, errors: int = PIPE
) -> AsyncIterator[asyncio.subprocess.Process]:
    """The program does not outlive the block, even when that is cancelled."""
    try:
        process = await asyncio.create_subprocess_exec(
            *argv, cwd=cwd, stdin=DEVNULL, stdout=output, stderr=errors
        )
    except FileNotFoundError:
        raise BoatyardError(
            f"The program {argv[0]} is missing. `boatyard doctor` says how to get it back."
        ) from None
    except OSError as error:
        raise BoatyardError(
            f"The program {argv[0]} does not start: {error.strerror}. See `boatyard doctor`."
        ) from None
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def run(argv: Sequence[str], cwd: Path | None = None) -> bytes:
    async with running(argv, cwd) as process:
        output, complaint = await process.communicate()
    if process.returncode:
        last = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise CommandFailed(f"{Path(argv[0]).name} said: {last}")
    return output
