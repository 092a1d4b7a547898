"""Sites, their agents and their tunnels."""

import sqlalchemy as sa

from boatyard.store.tables.columns import Moment, Text, metadata

sites = sa.Table(
    "sites",
    metadata,
    sa.Column("uid", Text, primary_key=True),
    sa.Column("project", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.UniqueConstraint("project", "name", name="sites_name"),
)

site_agents = sa.Table(
    "site_agents",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("site_uid", Text, sa.ForeignKey("sites.uid"), nullable=False),
    sa.Column("purpose", Text, nullable=False),
    sa.Column("cluster_uid", Text),
    sa.Column("operation_uid", Text),
    sa.Column("host_name", Text),
    sa.Column("token_digest", Text, nullable=False),
    sa.Column("key_digest", Text),
    sa.Column("expires_at", Moment, nullable=False),
    sa.Column("enrolled_at", Moment),
    sa.Column("revoked_at", Moment),
    sa.UniqueConstraint("token_digest", name="site_agents_token"),
    sa.UniqueConstraint("key_digest", name="site_agents_key"),
)

tunnels = sa.Table(
    "tunnels",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("agent_id", Text, sa.ForeignKey("site_agents.id"), nullable=False),
    sa.Column("holder", Text, nullable=False),
    sa.Column("host", Text, nullable=False),
    sa.Column("port", sa.Integer, nullable=False),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("opened_at", Moment, nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
)
