"""Connections and transactions, alike on SQLite and PostgreSQL."""

import asyncio
import functools
import os
import sqlite3
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import alembic.command
import alembic.config
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy.dialects import postgresql, sqlite

from boatyard import __version__
from boatyard.errors import BadInput, BoatyardError, Passing, Refused, explain
from boatyard.model.base import Model

SCHEMA_LOCK = 0x626F6174
TURN_SECONDS = 2
# Alembic keeps the running migration in module globals.
ALEMBIC_LOCK = threading.Lock()
URL_FORMS = "Write postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH, with %40 for another @."
# Without these, a host that vanishes in a failover keeps each thread for minutes or hours.
PATIENCE = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}
P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound=Model)
# Apart from the loop's threads, in which names that do not resolve wait for a long time.
_threads = ThreadPoolExecutor(thread_name_prefix="store")


class Database:
    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self.name = self.engine.url.set(query={}).render_as_string(hide_password=True)
        self._writer = threading.Lock()

    @contextmanager
    def transaction(self, *, writing: bool, lasting: bool = True) -> Iterator[sa.Connection]:
        try:
            with self._turn(writing), self.engine.begin() as db:
                if db.dialect.name == "sqlite":
                    _begin(db, writing=writing, lasting=lasting)
                yield db
        except sa.exc.OperationalError as error:
            cause = str(error.orig).splitlines()[0]
            full = "disk is full" in cause or "No space left" in cause
            step = "Free some disk space." if full else "Check that it is running and has space."
            raise Passing(f"The database {self.name} failed: {cause}. {step}") from None
        except sa.exc.TimeoutError:
            raise Passing(f"The database {self.name} has no free connection. Try again.") from None
        except sa.exc.DatabaseError as error:
            cause = str(error.orig).splitlines()[0]
            raise BoatyardError(
                f"The database {self.name} failed: {cause}. Check BOATYARD_DATABASE_URL, "
                "or restore the database from a backup."
            ) from None

    @contextmanager
    def _turn(self, writing: bool) -> Iterator[None]:
        """SQLite's writers wait by sleeping ever longer, so those of one process queue up here."""
        is_single = writing and self.engine.dialect.name == "sqlite"
        has_turn = is_single and self._writer.acquire(timeout=TURN_SECONDS)
        try:
            yield
        finally:
            if has_turn:
                self._writer.release()

    def migrate(self, vet: Callable[[sa.Connection], None] | None = None) -> tuple[str | None, str]:
        """Returns the schema before and after. `vet` may refuse a database before it is changed."""
        with self.changing_schema() as db:
            if (before := self.schema(db)) and vet:
                vet(db)
            upgrade(db, "head")
        return before, known_schemas()[0]

    @contextmanager
    def changing_schema(self) -> Iterator[sa.Connection]:
        with ALEMBIC_LOCK, self.transaction(writing=True) as db:
            lock_schema(db)
            yield db

    def schema(self, db: sa.Connection) -> str | None:
        """None for a database that Boatyard has never used."""
        found = MigrationContext.configure(db).get_current_revision()
        if found and found not in known_schemas():
            raise Refused(
                f"The database {self.name} was written by a newer Boatyard: it has schema {found}, "
                f"and Boatyard {__version__} knows up to {known_schemas()[0]}. Nothing was "
                "changed. Install the newer one, or restore a backup into an empty database."
            )
        return found


def _begin(db: sa.Connection, *, writing: bool, lasting: bool) -> None:
    if writing and db.info.get("lasting") is not lasting:
        db.exec_driver_sql(f"PRAGMA synchronous={'FULL' if lasting else 'NORMAL'}")
        db.info["lasting"] = lasting
    # A deferred transaction that turns to writing fails at once when it is raced.
    db.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


@functools.cache
def known_schemas() -> list[str]:
    """The newest first."""
    return [each.revision for each in ScriptDirectory.from_config(_alembic()).walk_revisions()]


def upgrade(db: sa.Connection, schema: str) -> None:
    """Only inside `changing_schema`."""
    config = _alembic()
    config.attributes["connection"] = db
    alembic.command.upgrade(config, schema)


def _alembic() -> alembic.config.Config:
    config = alembic.config.Config()
    config.set_main_option("script_location", "boatyard.store:migrations")
    return config


class Shelf:
    """One subject of the store. Each of its methods is one transaction."""

    def __init__(self, database: Database) -> None:
        self.database = database


S = TypeVar("S", bound=Shelf)


def _in_transaction(
    method: Callable[Concatenate[S, sa.Connection, P], R], *, writing: bool, lasting: bool = True
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(shelf: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
        def run() -> R:
            with shelf.database.transaction(writing=writing, lasting=lasting) as db:
                return method(shelf, db, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(_threads, run)

    return call


def reads(
    method: Callable[Concatenate[S, sa.Connection, P], R],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    return _in_transaction(method, writing=False)


def writes(
    method: Callable[Concatenate[S, sa.Connection, P], R],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    return _in_transaction(method, writing=True)


def jots(
    method: Callable[Concatenate[S, sa.Connection, P], R],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, R]]:
    """`writes`, for what only says that a process is alive.

    SQLite does not wait for the disk, since a power cut that loses it also ends the process.
    """
    return _in_transaction(method, writing=True, lasting=False)


def lock_schema(db: sa.Connection) -> None:
    """Take turns with other processes that are starting. SQLite has one writer anyway."""
    if db.dialect.name == "postgresql":
        db.execute(sa.select(sa.func.pg_advisory_xact_lock(SCHEMA_LOCK)))


def now(db: sa.Connection) -> datetime:
    """The database's clock, so that workers on different machines agree."""
    if db.dialect.name == "sqlite":
        return datetime.now(UTC)
    moment: datetime = db.execute(sa.select(sa.func.clock_timestamp())).scalar_one()
    return moment


def fetch(db: sa.Connection, model: type[M], query: sa.Executable, /, **given: object) -> list[M]:
    """`given` is for a query that is built once, since building one costs more than running it."""
    rows = db.execute(query, given)
    names = list(rows.keys())
    return [model.model_validate(dict(zip(names, row, strict=True))) for row in rows.all()]


def put(db: sa.Connection, table: sa.Table, row: dict[str, Any], *, replace: bool) -> None:
    """Insert a row. If its key is taken, replace that row or keep it."""
    db.execute(_upsert(db.dialect.name, table, tuple(row) if replace else ()), row)


@functools.cache
def _upsert(dialect: str, table: sa.Table, replaced: tuple[str, ...]) -> sa.Executable:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    key = list(table.primary_key)
    if not replaced:
        return insert.on_conflict_do_nothing(index_elements=key)
    columns = {name: insert.excluded[name] for name in replaced}
    return insert.on_conflict_do_update(index_elements=key, set_=columns)


def _engine(text: str) -> sa.Engine:
    try:
        return _engine_for(text)
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput(
            f"BOATYARD_DATABASE_URL is not a database that Boatyard can use. {URL_FORMS}"
        ) from None


def _engine_for(text: str) -> sa.Engine:
    url = sa.make_url(text)
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        try:
            _prepare_file(Path(url.database))
        except (OSError, sqlite3.Error) as error:
            cause = explain(error) if isinstance(error, OSError) else f"{error}."
            raise Refused(f"The database {url.database} cannot be opened: {cause}") from None
        engine = sa.create_engine(
            url, hide_parameters=True, connect_args={"timeout": 30, "isolation_level": None}
        )
        sa.event.listen(engine, "connect", lambda link, _: link.execute("PRAGMA foreign_keys=ON"))
        return engine
    # After a bare @, the rest of a password would be taken for the host, and shown in errors.
    if url.get_backend_name() not in ("postgres", "postgresql") or text.count("@") > 1:
        raise ValueError
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            pool_pre_ping=True,
            connect_args={name: each for name, each in PATIENCE.items() if name not in url.query},
        )
    except ImportError:
        raise Refused("PostgreSQL needs Boatyard's `postgres` extra. Install it.") from None


def _prepare_file(path: Path) -> None:
    # Switching to WAL does not wait for a rival, so processes that start together take turns.
    with FileLock(f"{path}.lock"):
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(path, timeout=30)) as link:
            link.execute("PRAGMA journal_mode=WAL")
