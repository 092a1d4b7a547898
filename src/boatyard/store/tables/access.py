"""Projects, and who may do what in them."""

import sqlalchemy as sa

from boatyard.store.tables.columns import Moment, Text, author, metadata, of_cluster

projects = sa.Table(
    "projects",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("description", Text, nullable=False),
)

shares = sa.Table(
    "shares",
    metadata,
    sa.Column("receiver", Text, primary_key=True),
    sa.Column("owner", Text, primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
)
members = sa.Table(
    "members",
    metadata,
    sa.Column("subject", Text, primary_key=True),
    sa.Column("project", Text, primary_key=True),
    sa.Column("roles", sa.JSON, nullable=False),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("digest", Text, nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sa.Column("project", Text),
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("administrator", sa.Boolean, nullable=False),
    sa.Column("groups", sa.JSON, nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
    sa.Column("revoked_at", Moment),
    sa.Column("used_at", Moment),
    sa.UniqueConstraint("digest", name="tokens_digest"),
)

kubeconfigs = sa.Table(
    "kubeconfigs",
    metadata,
    sa.Column("id", Text, primary_key=True),
    of_cluster(),
    sa.Column("project", Text, nullable=False),
    sa.Column("holder", Text, nullable=False),
    sa.Column("service_token", Text),
    sa.Column("subjects", sa.JSON, nullable=False),
    sa.Column("administrator_as", Text),
    sa.Column("role", Text, nullable=False),
    sa.Column("namespace", Text),
    sa.Column("needs", Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
    sa.Column("is_issued", sa.Boolean, nullable=False),
    sa.Column("revoked_at", Moment),
    sa.Column("revoked_by", Text),
    sa.Column("cleared_at", Moment),
    sa.Column("trouble", Text),
)

passes = sa.Table(
    "passes",
    metadata,
    sa.Column("digest", Text, primary_key=True),
    sa.Column("code", Text),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
    sa.UniqueConstraint("code", name="passes_code"),
)

request_keys = sa.Table(
    "request_keys",
    metadata,
    sa.Column("uid", Text, primary_key=True),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

approval_rules = sa.Table(
    "approval_rules",
    metadata,
    sa.Column("project", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("rule", sa.JSON, nullable=False),
)

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("project", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("type", Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("account", Text),
    sa.Column("principal", Text),
    *author(),
    sa.Column("updated_at", Moment, nullable=False),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("cluster_uid", Text, sa.ForeignKey("clusters.uid"), index=True),
    sa.Column("project", Text, index=True),
    sa.Column("subject", Text, nullable=False, index=True),
    sa.Column("operation_uid", Text),
    *author(),
    sa.Column("action", Text, nullable=False),
    sa.Column("result", Text, nullable=False, default="done"),
    sa.Column("detail", Text),
)
