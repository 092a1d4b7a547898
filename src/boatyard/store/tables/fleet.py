"""Clusters, their machines and their health."""

import sqlalchemy as sa

from boatyard.store.tables.columns import Moment, Text, author, metadata, of_cluster, of_operation

clusters = sa.Table(
    "clusters",
    metadata,
    sa.Column("uid", Text, primary_key=True),
    sa.Column("project", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    # The name until the cluster is deleted; then it is free, and the history stays.
    sa.Column("live_name", Text),
    sa.Column("life", Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("holder", Text),
    sa.Column("epoch", sa.Integer, nullable=False),
    sa.Column("ledger", sa.JSON, nullable=False, default={}),
    sa.Column("created_at", Moment, nullable=False),
    sa.UniqueConstraint("project", "live_name", name="clusters_live_name"),
)

revisions = sa.Table(
    "revisions",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    of_operation(),
    *author(),
    sa.Column("document", sa.JSON, nullable=False),
    sa.Column("differences", sa.JSON, nullable=False),
)

machines = sa.Table(
    "machines",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("id", Text, nullable=False),
    sa.Column("pool", Text, nullable=False),
    sa.Column("slot", sa.Integer, nullable=False),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("driver", Text, nullable=False),
    sa.Column("version", Text, nullable=False),
    sa.Column("membership", Text, nullable=False),
    sa.Column("imprint", sa.JSON, nullable=False),
)

claims = sa.Table(
    "claims",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("instance_id", Text, primary_key=True),
    sa.Column("place", Text, nullable=False),
    sa.Column("identity", Text, nullable=False),
    sa.Column("host_name", Text, nullable=False),
    sa.Column("listing", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.UniqueConstraint("place", name="claims_place"),
    sa.UniqueConstraint("identity", name="claims_identity"),
)

freed_hosts = sa.Table(
    "freed_hosts",
    metadata,
    sa.Column("place", Text, primary_key=True),
    sa.Column("at", Moment, nullable=False),
)

snapshots = sa.Table(
    "snapshots",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("location", Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("credential", Text),
    sa.Column("version", Text),
    sa.Column("taken_at", Moment, nullable=False),
    sa.Column("verified_at", Moment),
    sa.Column("keys", sa.BigInteger),
    sa.Column("taken_by", Text),
    sa.Column("failure", Text),
    sa.Column("caveat", Text),
    sa.Column("prune_failure", Text),
    sa.Column("origin", sa.JSON, nullable=False, default={}),
)

secrets = sa.Table(
    "secrets",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)

outlooks = sa.Table(
    "outlooks",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("outlook", sa.JSON, nullable=False),
)

health = sa.Table(
    "health",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("report", sa.JSON, nullable=False),
    # Until then a sweep is checking the cluster, and others pass it by.
    sa.Column("turn_ends", Moment),
)

casebooks = sa.Table(
    "casebooks",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("casebook", sa.JSON, nullable=False),
)

node_holds = sa.Table(
    "node_holds",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("node", Text, primary_key=True),
    sa.Column("actor", Text, nullable=False),
    sa.Column("reason", Text),
)

diagnostics = sa.Table(
    "diagnostics",
    metadata,
    of_cluster(primary_key=True),
    sa.Column("token", Text, primary_key=True),
    sa.Column("node", Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)
