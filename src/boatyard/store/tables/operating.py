"""Operations, what they hold and must undo, and rollouts."""

import sqlalchemy as sa

from boatyard.store.tables.columns import Moment, Text, author, metadata, of_cluster, of_operation

operations = sa.Table(
    "operations",
    metadata,
    sa.Column("uid", Text, primary_key=True),
    of_cluster(),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("title", Text, nullable=False),
    sa.Column("workflow_id", Text, index=True),
    sa.Column("run_id", Text),
    *author(),
    sa.Column("arguments", sa.JSON, nullable=False),
    sa.Column("draft", sa.JSON),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("committed", sa.Boolean, nullable=False),
    sa.Column("queued", sa.Boolean, nullable=False),
    sa.Column("admitted", sa.Boolean, nullable=False),
    sa.Column("unasked", sa.Boolean, nullable=False, default=False),
    sa.Column("state", Text, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    sa.Column("trouble", Text),
    sa.Column("outcome", sa.JSON),
    sa.Column("error", Text),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("ended_at", Moment, index=True),
    # For a cluster's open ones and its last, however long its history.
    sa.Index("operations_endings", "cluster_uid", "ended_at"),
)

rule_gates = sa.Table(
    "rule_gates",
    metadata,
    of_operation(primary_key=True),
    sa.Column("id", Text, primary_key=True),
    sa.Column("gate", sa.JSON, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

signals = sa.Table(
    "signals",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("target", Text, nullable=False, index=True),
    sa.Column("signal", Text, nullable=False),
    # None for one that Boatyard did not send.
    sa.Column("receipt", Text),
    sa.Column("heard_as", Text),
)

events = sa.Table(
    "events",
    metadata,
    of_operation(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("message", Text, nullable=False),
    sa.Column("kind", Text),
    sa.Column("node", Text),
)

plans = sa.Table(
    "plans",
    metadata,
    of_operation(primary_key=True),
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

timings = sa.Table(
    "timings",
    metadata,
    of_operation(primary_key=True),
    sa.Column("batch", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("provider", Text, nullable=False),
    sa.Column("work", Text, nullable=False),
    sa.Column("pool", Text),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

# Activities that are running now, so that a lease's next holder can wait for them.
work = sa.Table(
    "work",
    metadata,
    of_operation(primary_key=True),
    sa.Column("activity", Text, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("note", Text),
    sa.Column("expires_at", Moment, nullable=False),
)

cordons = sa.Table(
    "cordons",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("node_uid", Text, primary_key=True),
    sa.Column("node", Text, nullable=False),
    of_operation(),
    sa.Column("disturbed", sa.Boolean, nullable=False),
)

marks = sa.Table("marks", metadata, of_cluster(primary_key=True), of_operation(primary_key=True))

departures = sa.Table(
    "departures",
    metadata,
    of_operation(primary_key=True),
    sa.Column("workload", Text, primary_key=True),
    sa.Column("pod", Text, primary_key=True),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", Text, nullable=False),
    of_cluster(),
    sa.Column("subject", Text, nullable=False, index=True),
    sa.Column("credential", Text, nullable=False),
    sa.Column("notice", sa.JSON, nullable=False),
    sa.Column("state", Text, nullable=False, index=True),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("trouble", Text),
    sa.UniqueConstraint("id", name="deliveries_id"),
)

rollouts = sa.Table(
    "rollouts",
    metadata,
    sa.Column("uid", Text, primary_key=True),
    sa.Column("project", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    # The name until it ends; then another may take it.
    sa.Column("open_name", Text),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("title", Text, nullable=False),
    sa.Column("document", sa.JSON, nullable=False),
    sa.Column("script", sa.LargeBinary),
    sa.Column("workflow_id", Text, nullable=False),
    sa.Column("run_id", Text),
    sa.Column("tick", sa.Integer, nullable=False),
    sa.Column("headway", sa.JSON, nullable=False),
    sa.Column("progress", sa.JSON, nullable=False),
    *author(),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("ended_at", Moment),
    sa.UniqueConstraint("project", "open_name", name="rollouts_open_name"),
)

participants = sa.Table(
    "participants",
    metadata,
    sa.Column("rollout_uid", Text, sa.ForeignKey("rollouts.uid"), primary_key=True),
    of_cluster(primary_key=True),
    # The cluster's UID, for as long as this rollout may change it.
    sa.Column("claim", Text),
    sa.Column("standing", sa.JSON, nullable=False),
    sa.UniqueConstraint("claim", name="participants_claim"),
)

rollout_events = sa.Table(
    "rollout_events",
    metadata,
    sa.Column("rollout_uid", Text, sa.ForeignKey("rollouts.uid"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("message", Text, nullable=False),
)
