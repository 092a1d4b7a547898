"""What belongs to the installation as a whole."""

import sqlalchemy as sa

from boatyard.store.tables.columns import Moment, Text, author, metadata

settings = sa.Table(
    "settings",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("value", Text, nullable=False),
)

# How the recurring work on Boatyard's own state last went.
state_jobs = sa.Table(
    "state_jobs",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("succeeded_at", Moment),
    sa.Column("failed_at", Moment),
    sa.Column("failure", Text),
)

budgets = sa.Table(
    "budgets",
    metadata,
    sa.Column("account", Text, primary_key=True),
    # The seconds' worth of calls that time had not yet paid for, at that moment.
    sa.Column("owed", sa.Double, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

disabled_plugins = sa.Table(
    "disabled_plugins",
    metadata,
    sa.Column("kind", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    *author(),
    sa.Column("at", Moment, nullable=False),
)

payload_keys = sa.Table(
    "payload_keys",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
)

request_counts = sa.Table(
    "request_counts",
    metadata,
    sa.Column("server", Text, primary_key=True),
    sa.Column("counts", sa.JSON, nullable=False),
    sa.Column("counted_at", Moment, nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
)

processes = sa.Table(
    "processes",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("role", Text, nullable=False),
    sa.Column("host", Text, nullable=False),
    sa.Column("home_id", Text, nullable=False),
    sa.Column("master_key", Text),
    sa.Column("expires_at", Moment, nullable=False),
)
