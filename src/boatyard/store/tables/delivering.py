"""Documents and add-ons, and registrations in an existing Fleet."""

import sqlalchemy as sa

from boatyard.store.tables.columns import Moment, Text, author, metadata, of_cluster

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("project", Text, primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("version", Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("credentials", sa.JSON, nullable=False),
    sa.Column("commit", Text),
    sa.Column("trouble", Text),
    *author(),
    sa.Column("polled_at", Moment),
    sa.Column("updated_at", Moment, nullable=False),
)

contents = sa.Table(
    "contents",
    metadata,
    sa.Column("digest", Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("used_at", Moment, nullable=False),
)

addons = sa.Table(
    "addons",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("standing", sa.JSON, nullable=False),
)

registrations = sa.Table(
    "registrations",
    metadata,
    sa.Column("key", Text, primary_key=True),
    sa.Column("project", Text, nullable=False),
    sa.Column("cluster_uid", Text, sa.ForeignKey("clusters.uid"), nullable=False),
    sa.Column("has_agent", sa.Boolean, nullable=False),
    sa.Column("entry", sa.JSON, nullable=False),
)

fleet_servers = sa.Table(
    "fleet_servers",
    metadata,
    sa.Column("project", Text, primary_key=True),
    sa.Column("uid", Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)

fleet_turns = sa.Table(
    "fleet_turns",
    metadata,
    sa.Column("project", Text, primary_key=True),
    sa.Column("holder", Text),
    sa.Column("ends_at", Moment, nullable=False),
    sa.Column("is_asked", sa.Boolean, nullable=False),
)
