"""The whole store as lines of JSON, which load into either database.

    the manifest
    {"table": NAME, "columns": [...]}, and then an array for each row; parents before children
    {"rows": COUNT}

Times are ISO 8601 in UTC, bytes are base64, and JSON columns are their text. The manifest names the
schema, so a later version builds that one, loads the rows, and migrates from there.
"""

import base64
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from boatyard import __version__
from boatyard.errors import BoatyardError
from boatyard.model.own_state import Manifest
from boatyard.store.database import Database, now
from boatyard.store.sealing import MasterKey, Sealer, may_be_sealed
from boatyard.store.settings import GENERATION, MASTER_KEY, PREVIOUS_KEY, SUCCESSOR, setting
from boatyard.store.tables import Moment, metadata, settings

LEFT_OUT = frozenset(
    {"processes", "tunnels", "work", "fleet_turns", "passes", "state_jobs", "request_counts"}
)
"""These tell of processes and sessions, which no restore brings back."""
ROWS_AT_ONCE, PIECE = 100, 1 << 20
Conversion = Callable[[Any], Any]


@dataclass(frozen=True)
class Dump:
    manifest: Manifest
    key: MasterKey
    """Every sealed value in it is under this one, even in the middle of a rotation."""
    pieces: Iterator[bytes]


@contextmanager
def dumping(database: Database, sealer: Sealer) -> Iterator[Dump]:
    """The store as it is at one moment. It holds up no writer."""
    with database.transaction(writing=False) as db:
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        manifest = Manifest(
            taken_at=now(db),
            boatyard=__version__,
            schema_version=database.schema(db) or "",
            generation=int(setting(db, GENERATION) or 1),
        )
        key = sealer.key_in_use(db)
        lines = _lines(db, manifest, lambda value: sealer.moved(value, key))
        try:
            yield Dump(manifest, key, _joined(lines))
        finally:
            lines.close()


def load(db: sa.Connection, lines: Iterator[bytes], reseal: Conversion) -> int:
    """What follows the manifest, into empty tables of its schema. Returns the count of rows."""
    found = sa.MetaData()
    found.reflect(db)
    loaded, item = 0, _next(lines)
    while "table" in item:
        columns = [found.tables[item["table"]].c[name] for name in item["columns"]]
        readers = {column.name: _reader(column, reseal) for column in columns}
        # With no type, JSON goes in as the text that it is.
        typed = (sa.column(c.name, None if _is_json(c) else c.type) for c in columns)
        insert, rows, size = sa.table(item["table"], *typed).insert(), [], 0
        while isinstance(item := _next(lines), list):
            pairs = zip(readers.items(), item, strict=True)
            rows.append({name: None if v is None else read(v) for (name, read), v in pairs})
            loaded, size = loaded + 1, size + sum(len(v) for v in item if isinstance(v, str))
            if size >= PIECE:
                db.execute(insert, rows)
                rows, size = [], 0
        if rows:
            db.execute(insert, rows)
        _continue_numbering(db, columns[0].table)
    # Asking for more is what makes the archive prove that it is whole.
    if item != {"rows": loaded} or next(lines, None) is not None:
        raise BoatyardError("The backup's rows do not add up. Restore an earlier one.")
    return loaded


def _lines(db: sa.Connection, manifest: Manifest, reseal: Conversion) -> Generator[str]:
    yield manifest.model_dump_json()
    count = 0
    for table in (each for each in metadata.sorted_tables if each.name not in LEFT_OUT):
        yield json.dumps({"table": table.name, "columns": table.c.keys()})
        writers = [_writer(column, reseal) for column in table.c]
        query = sa.select(*(sa.cast(c, sa.Text) if _is_json(c) else c for c in table.c))
        if table is settings:
            query = query.where(settings.c.name.not_in([MASTER_KEY, PREVIOUS_KEY, SUCCESSOR]))
        with db.execute(query.execution_options(yield_per=ROWS_AT_ONCE)) as rows:
            for row in rows:
                count += 1
                pairs = zip(writers, row, strict=True)
                yield json.dumps([None if v is None else write(v) for write, v in pairs])
    yield json.dumps({"rows": count})


def _joined(lines: Iterator[str]) -> Iterator[bytes]:
    piece = bytearray()
    for line in lines:
        piece += f"{line}\n".encode()
        if len(piece) >= PIECE:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _writer(column: sa.Column[Any], reseal: Conversion) -> Conversion:
    if isinstance(column.type, Moment):
        return lambda moment: moment.replace(tzinfo=None).isoformat()
    if isinstance(column.type, sa.LargeBinary):
        return lambda sealed: base64.b64encode(reseal(sealed)).decode()
    return reseal if may_be_sealed(column) else _as_it_is


def _reader(column: sa.Column[Any], reseal: Conversion) -> Conversion:
    if isinstance(column.type, sa.DateTime):
        return datetime.fromisoformat
    if isinstance(column.type, sa.LargeBinary):
        return lambda text: reseal(base64.b64decode(text))
    return reseal if may_be_sealed(column) else _as_it_is


def _as_it_is(value: object) -> object:
    return value


def _is_json(column: sa.Column[Any]) -> bool:
    return isinstance(column.type, sa.JSON)


def _next(lines: Iterator[bytes]) -> Any:
    return json.loads(next(lines, b"{}"))


def _continue_numbering(db: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL's sequences do not notice rows that bring their own numbers."""
    if db.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        db.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
