"""support-bundle. Like `doctor`, it starts nothing."""

import io
import os
import platform
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from boatyard import __version__
from boatyard.destination import EMBEDDED, chosen_server, token_for
from boatyard.errors import BadInput, Passing, size_text
from boatyard.home import Home
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import say, say_json
from boatyard.worker.stack import Stack

app = typer.Typer()
NEVER = "Credentials, kubeconfigs, keys, the contents of snapshots, and what runs in the clusters."
CAUTION = (
    "Secrets are replaced by [redacted]. Names, addresses and people's words remain, so read it "
    "before you send it."
)


@app.command("support-bundle")
def support_bundle(
    cluster: o.AnyClusterName = None,
    project: o.Project = "default",
    file: Annotated[
        Path | None, Option("--file", "-f", help="By default, boatyard-support-TIME.tar.gz.")
    ] = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Write a redacted archive of what somebody who helps needs to see."""
    moment = datetime.now(UTC)
    folder = f"boatyard-support-{moment:%Y%m%d-%H%M%S}"
    target = file or Path(f"{folder}.tar.gz")
    if os.path.lexists(target):
        raise BadInput(f"{target} exists already. Choose another with --file.")
    if not target.parent.is_dir():
        raise BadInput(f"There is no folder {target.parent}. Choose another with --file.")
    bundle = _gather(Home.current(), {"project": project, "cluster": cluster})
    files, left_out = bundle["files"], [*bundle["leftOut"], NEVER]
    about = f"cluster {project}/{cluster}" if cluster else "the whole installation"
    contents = [
        f"A support bundle of {about}, from {moment:%Y-%m-%d %H:%M:%S} UTC.",
        f"Written by boatyard {__version__} on {platform.platform()}.",
        CAUTION,
        "\nIt holds:",
        *(f"- {path}" for path in files),
        "\nIt leaves out:",
        *(f"- {line}" for line in left_out),
    ]
    _write(target, folder, moment, {"README.txt": "\n".join(contents) + "\n", **files})
    if output is Format.JSON:
        say_json({"file": str(target), "holds": ["README.txt", *files], "leftOut": left_out})
        return
    size = size_text(target.stat().st_size)
    say(f"Wrote {target} ({size}). Its README.txt lists the {len(files)} files.", colour="green")
    say("It leaves out:" + "".join(f"\n  {line}" for line in left_out))
    say(CAUTION, aside=True, colour="yellow")


def _gather(home: Home, order: Json) -> Json:
    server, why = chosen_server(home), "The embedded stack is not running."
    stack = Stack.running_in(home) if server == EMBEDDED else None
    try:
        if stack or server != EMBEDDED:
            url, own = (stack.api, home) if stack else (server, None)
            api = Api(url, token_for(server, home), own)
            return api.call_once("POST", "/support-bundles", order)
    except Passing as error:
        why = str(error)
    if server != EMBEDDED and not os.environ.get("BOATYARD_DATABASE_URL"):
        # This home, if there is one, belongs to another installation.
        step = "Run this command with a server's own settings, where it needs no API."
        return {"files": {}, "leftOut": [f"All that the API would give: {why} {step}"]}
    import asyncio

    from boatyard.model.support import SupportOrder
    from boatyard.starter.service.support.direct import gather

    bundle = asyncio.run(gather(home, SupportOrder.model_construct(**order))).model_dump()
    bundle["leftOut"].insert(0, f"The API's own view, so the settings are this command's. {why}")
    return bundle


def _write(target: Path, folder: str, moment: datetime, files: dict[str, str]) -> None:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            data = text.encode(errors="replace")
            entry = tarfile.TarInfo(f"{folder}/{path}")
            entry.size, entry.mode, entry.mtime = len(data), 0o600, int(moment.timestamp())
            archive.addfile(entry, io.BytesIO(data))
    with os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
        out.write(packed.getvalue())
