"""Boatyard's own state: its schema, its backups and its master key."""

import os
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from boatyard.errors import BadInput, Refused, listing, size_text
from boatyard.home import MASTER_KEY_FILE, Home
from boatyard.starter.cli import options as o
from boatyard.starter.cli.connection import Api, Json, local_user
from boatyard.starter.cli.options import Format
from boatyard.starter.cli.output import local_time, say, say_json, say_table
from boatyard.worker.setting_names import check_plainly
from boatyard.worker.stack import is_supervised

if TYPE_CHECKING:
    from boatyard.runtime.own_state.vault import Vault
    from boatyard.store.sealing import Sealer

app = typer.Typer(
    help="Back up, restore and migrate Boatyard's own state, and rotate its master key.",
    no_args_is_help=True,
)
Name = Annotated[
    str | None, Argument(metavar="[NAME]", help="By default, the newest.", show_default=False)
]
Place = Annotated[
    str | None,
    Option("--from", metavar="PLACE", help="s3://BUCKET/PREFIX. By default, BOATYARD_BACKUP_URL."),
]
File = Annotated[
    str | None,
    Option("--file", "-f", help="The fields of an s3 credential, to do without a Boatyard; or -."),
]


@app.command()
def migrate(yes: o.Yes = False) -> None:
    """Bring the database to this version's schema. Needs no master key and no Temporal."""
    from boatyard.store.database import Database

    database = Database(_home().database_url)
    before, after = database.migrate()
    database.engine.dispose()
    news = "is at" if before == after else "has been migrated to"
    say(f"The database {database.name} {news} schema {after}.")


@app.command()
def backup(
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Back up the store to its bucket now."""
    made = Api.find().post("/state/backups", {"reason": reason, "ticket": ticket})
    if output is Format.JSON:
        say_json(made)
    else:
        say(f"Saved {made['location']} ({size_text(made['size'])}).", colour="green")


@app.command("list")
def list_backups(place: Place = None, file: File = None, output: o.Output = Format.TEXT) -> None:
    """List the backups, with the id of the master key that each needs."""
    jobs = []
    if place or file:
        import asyncio

        found = [
            each.model_dump(mode="json") for each in asyncio.run(_vault(place, file).backups())
        ]
    else:
        api = Api.find()
        found, jobs = api.get("/state/backups"), api.get("/state/jobs")
    if output is Format.JSON:
        say_json(found)
    else:
        say_table(
            ("NAME", "TAKEN", "SIZE", "KEY"),
            ((e["name"], local_time(e["takenAt"]), size_text(e["size"]), e["key"]) for e in found),
        )
    for job in (each for each in jobs if each["failure"]):
        when = local_time(job["failedAt"])
        say(f"The last {job['name']} failed at {when}: {job['failure']}", aside=True, colour="red")


@app.command()
def verify(
    name: Name = None, place: Place = None, file: File = None, output: o.Output = Format.TEXT
) -> None:
    """Restore a backup into a scratch database, and throw that away."""
    if place or file:
        import asyncio

        home = _home()
        tried = asyncio.run(_vault(place, file).verify(name, _sealer(home), home))
        found = tried.model_dump(mode="json")
    else:
        found = Api.find().call("POST", "/state/verifications", None, name=name)
    if output is Format.JSON:
        say_json(found)
    else:
        say(f"{found['name']} can be restored. {_contents(found)}", colour="green")


@app.command()
def restore(
    name: Name = None,
    place: Place = None,
    file: File = None,
    yes: o.Yes = False,
    reason: o.Reason = None,
    ticket: o.Ticket = None,
    output: o.Output = Format.TEXT,
) -> None:
    """Fill an empty database from a backup, while no Boatyard runs."""
    import asyncio

    from boatyard.model.records import Author

    home = _home()
    if is_supervised(home):
        raise Refused(f"Boatyard is running in {home.path}. Restore into a new BOATYARD_HOME.")
    vault, sealer = _vault(place, file), _sealer(home)
    author = Author(actor=local_user(), reason=reason, ticket=ticket)
    restoring = vault.restore(name, sealer, home.database_url, author)
    done = asyncio.run(restoring).model_dump(mode="json")
    if output is Format.JSON:
        say_json(done)
    else:
        say(f"Restored {done['name']}. {_contents(done)}", colour="green")
        if done["lost"]:
            say(f"Closed as lost, to be run again: {listing(done['lost'])}.")
    say(
        "Make sure that the old installation is off, and then start this one with an empty "
        "Temporal. Tokens and roles that were revoked since the backup are valid again.",
        aside=True,
        colour="yellow",
    )


@app.command("rotate-key")
def rotate_key(yes: o.Yes = False, reason: o.Reason = None, ticket: o.Ticket = None) -> None:
    """Move every secret in the store to a new master key, while Boatyard runs."""
    import asyncio

    from boatyard.model.records import Author
    from boatyard.runtime.own_state import keys

    home, author = _home(), Author(actor=local_user(), reason=reason, ticket=ticket)
    done = asyncio.run(keys.rotate_key(home, author))
    if done.old_key is None:
        say(f"The database {done.database} is under the master key {done.key} already.")
        return
    say(f"The database {done.database} is now under the master key {done.key}.", colour="green")
    if done.damaged:
        say(f"Damaged before, and left as they were: {listing(done.damaged)}.", colour="yellow")
    if home.given_master_key:
        say("No process needs BOATYARD_PREVIOUS_MASTER_KEY any more.")
    else:
        kept = home.path / keys.kept_key_file(done.old_key)
        say(f"Copy {home.path / MASTER_KEY_FILE} to a safe place. The old key is in {kept}.")
    say(
        f"Earlier backups still need the key {done.old_key}. `boatyard state backup` makes another."
    )


def _home() -> Home:
    check_plainly()
    return Home.current()


def _vault(place: str | None, file: str | None) -> "Vault":
    from boatyard.hosted.s3_credential import S3Credential
    from boatyard.runtime.own_state.settings import URL, place_of
    from boatyard.runtime.own_state.vault import Vault
    from boatyard.runtime.shelves import access_with
    from boatyard.snapshots.s3 import S3Store
    from boatyard.starter.cli.credential_file import parse
    from boatyard.starter.cli.credential_input import read_text
    from boatyard.starter.service.credential_fields import typed

    if not (url := place or os.environ.get(URL, "").strip()):
        raise BadInput("Say where the backups are, with --from s3://BUCKET/PREFIX.")
    bucket, prefix = place_of(url, "--from" if place else URL)
    if file is None:
        raise BadInput(
            "Give the bucket's keys with -f FILE: accessKeyId and secretAccessKey, and any "
            "endpoint, region and caCertificate, as for `boatyard credential create --type s3`."
        )
    found = typed(S3Credential, parse(read_text(file, "The file given with -f")))
    assert isinstance(found, S3Credential)
    return Vault(S3Store(access_with(found, "given with -f"), bucket, prefix))


def _sealer(home: Home) -> "Sealer":
    from boatyard.store.sealing import Sealer

    if not home.master_keys():
        raise BadInput(
            "A backup opens only with its master key. Set BOATYARD_MASTER_KEY, or copy the old "
            f"home's {MASTER_KEY_FILE} to {home.path}."
        )
    return Sealer(home.master_keys)


def _contents(restored: Json) -> str:
    taken = local_time(restored["takenAt"])
    return f"Taken: {taken}. Clusters: {restored['clusters']}. Rows: {restored['rows']}."
