"""A host's power, as something other than the host works it."""

import asyncio
import contextlib
import os
import re
import signal
import tempfile
from asyncio.subprocess import DEVNULL
from dataclasses import dataclass
from typing import IO, Protocol

from boatyard.errors import HostFailed, HostUnavailable, NotFound, Refused
from boatyard.machines.ssh.credentials import RedfishCredential, open_for
from boatyard.machines.ssh.fleet import Fleet, as_cause
from boatyard.machines.ssh.settings import Listing
from boatyard.transport.ssh.trouble import CONTROL, last_lines

SWITCH_SECONDS = 60
MOST_OUTPUT = 1 << 16
READ = "report its power"


class Switch(Protocol):
    async def is_on(self, within: float) -> bool:
        """False only if it is confirmed off."""

    async def turn(self, *, on: bool) -> None:
        """May return before it has taken effect."""


async def switch_of(fleet: Fleet, listing: Listing) -> Switch:
    assert listing.power
    if (controller := listing.power.redfish) is None:
        return CommandSwitch(listing.label, listing.power.command or [])
    from boatyard.machines.ssh.redfish import RedfishSwitch

    try:
        credential = await open_for(
            fleet.environment.credentials,
            fleet.cluster.project,
            controller.credential,
            RedfishCredential,
            controller.address,
        )
    except (Refused, NotFound) as error:
        raise HostFailed(listing.label, READ, as_cause(error)) from None
    route = fleet.environment.route(fleet.cluster.document)
    return RedfishSwitch(listing.label, controller, credential, route)


@dataclass(frozen=True)
class CommandSwitch:
    host: str
    argv: list[str]

    async def is_on(self, within: float) -> bool:
        output = await self._run("status", READ, within)
        word = re.findall(r"\w+", output.lower())[-1:]
        if word not in (["on"], ["off"]):
            cause = "the power command's last word is neither on nor off. Make it say which."
            raise HostFailed(self.host, READ, cause, last_lines(output))
        return word == ["on"]

    async def turn(self, *, on: bool) -> None:
        action = "on" if on else "off"
        await self._run(action, f"power {action}", SWITCH_SECONDS)

    async def _run(self, action: str, step: str, within: float) -> str:
        # Files, not pipes, which a machine that the command starts would keep open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                process = await asyncio.create_subprocess_exec(
                    *self.argv,
                    action,
                    stdin=DEVNULL,
                    stdout=out,
                    stderr=err,
                    env={k: v for k, v in os.environ.items() if not k.startswith("BOATYARD_")},
                    start_new_session=True,
                )
            except OSError as error:
                cause = f"{self.argv[0]!r} does not start on the worker ({error.strerror})."
                raise HostFailed(self.host, step, f"{cause} Check power.command.") from None
            try:
                async with asyncio.timeout(within):
                    await process.wait()
            except TimeoutError:
                cause = f"the power command did not end in {within:g} s. Try it by hand."
                raise HostUnavailable(self.host, step, cause, last_lines(_tail(err))) from None
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    await process.wait()
            if process.returncode:
                cause = f"the power command ended with status {process.returncode}. Try it by hand."
                raise HostFailed(self.host, step, cause, last_lines(_tail(err) or _tail(out)))
            return _tail(out)


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - MOST_OUTPUT))
    return CONTROL.sub("", file.read().decode(errors="replace")).strip()
