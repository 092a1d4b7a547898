"""The types and columns that the tables share."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData()


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite would otherwise hand back with no zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


class Text(sa.TypeDecorator[str]):
    """Any text, though PostgreSQL refuses the NUL that a log line or a URL may bring."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


def of_cluster(*, primary_key: bool = False) -> sa.Column[str]:
    key = sa.ForeignKey("clusters.uid")
    return sa.Column(
        "cluster_uid", Text, key, nullable=False, primary_key=primary_key, index=not primary_key
    )


def of_operation(*, primary_key: bool = False) -> sa.Column[str]:
    key = sa.ForeignKey("operations.uid")
    return sa.Column("operation_uid", Text, key, nullable=False, primary_key=primary_key)


def author() -> list[sa.Column[str]]:
    return [
        sa.Column("actor", Text, nullable=False),
        sa.Column("reason", Text),
        sa.Column("ticket", Text),
    ]
