"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "clusters",
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("live_name", sa.Text()),
        sa.Column("life", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("holder", sa.Text()),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("ledger", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("uid"),
        sa.UniqueConstraint("project", "live_name", name="clusters_live_name"),
    )
    op.create_table(
        "processes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("home_id", sa.Text(), nullable=False),
        sa.Column("master_key", sa.Text()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "state_jobs",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("succeeded_at", sa.DateTime()),
        sa.Column("failed_at", sa.DateTime()),
        sa.Column("failure", sa.Text()),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("cluster_uid", sa.Text()),
        sa.Column("project", sa.Text()),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("operation_uid", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text()),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_audit_cluster_uid"), "audit", ["cluster_uid"], unique=False)
    op.create_index(op.f("ix_audit_subject"), "audit", ["subject"], unique=False)
    op.create_index(op.f("ix_audit_project"), "audit", ["project"], unique=False)
    op.create_table(
        "projects",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("description", sa.Text(), nullable=False),
    )
    op.create_table(
        "shares",
        sa.Column("receiver", sa.Text(), primary_key=True),
        sa.Column("owner", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
    )
    op.create_table(
        "members",
        sa.Column("subject", sa.Text(), primary_key=True),
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("roles", sa.JSON(), nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("project", sa.Text()),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("administrator", sa.Boolean(), nullable=False),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime()),
        sa.Column("used_at", sa.DateTime()),
        sa.UniqueConstraint("digest", name="tokens_digest"),
    )
    op.create_table(
        "kubeconfigs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("service_token", sa.Text()),
        sa.Column("subjects", sa.JSON(), nullable=False),
        sa.Column("administrator_as", sa.Text()),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("namespace", sa.Text()),
        sa.Column("needs", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("is_issued", sa.Boolean(), nullable=False),
        sa.Column("revoked_at", sa.DateTime()),
        sa.Column("revoked_by", sa.Text()),
        sa.Column("cleared_at", sa.DateTime()),
        sa.Column("trouble", sa.Text()),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
    )
    op.create_index("ix_kubeconfigs_cluster_uid", "kubeconfigs", ["cluster_uid"])
    op.create_table(
        "passes",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("code", sa.Text()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.UniqueConstraint("code", name="passes_code"),
    )
    op.create_table(
        "payload_keys",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "request_counts",
        sa.Column("server", sa.Text(), primary_key=True),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("counted_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "request_keys",
        sa.Column("uid", sa.Text(), primary_key=True),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "credentials",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("account", sa.Text()),
        sa.Column("principal", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("project", "name"),
    )
    op.create_table(
        "budgets",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("owed", sa.Double(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("account"),
    )
    op.create_table(
        "disabled_plugins",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name"),
    )
    op.create_table(
        "machines",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("driver", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("membership", sa.Text(), nullable=False),
        sa.Column("imprint", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "name"),
    )
    op.create_table(
        "operations",
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("workflow_id", sa.Text()),
        sa.Column("run_id", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("draft", sa.JSON()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("committed", sa.Boolean(), nullable=False),
        sa.Column("queued", sa.Boolean(), nullable=False),
        sa.Column("admitted", sa.Boolean(), nullable=False),
        sa.Column("unasked", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.Column("trouble", sa.Text()),
        sa.Column("outcome", sa.JSON()),
        sa.Column("error", sa.Text()),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("uid"),
    )
    op.create_index(op.f("ix_operations_cluster_uid"), "operations", ["cluster_uid"], unique=False)
    op.create_index(op.f("ix_operations_ended_at"), "operations", ["ended_at"], unique=False)
    op.create_index("operations_endings", "operations", ["cluster_uid", "ended_at"], unique=False)
    op.create_index(op.f("ix_operations_workflow_id"), "operations", ["workflow_id"], unique=False)
    op.create_table(
        "secrets",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "name"),
    )
    op.create_table(
        "claims",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("instance_id", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("host_name", sa.Text(), nullable=False),
        sa.Column("listing", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "instance_id"),
        sa.UniqueConstraint("place", name="claims_place"),
        sa.UniqueConstraint("identity", name="claims_identity"),
    )
    op.create_table(
        "freed_hosts",
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("place"),
    )
    op.create_table(
        "snapshots",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("credential", sa.Text()),
        sa.Column("version", sa.Text()),
        sa.Column("taken_at", sa.DateTime(), nullable=False),
        sa.Column("verified_at", sa.DateTime()),
        sa.Column("keys", sa.BigInteger()),
        sa.Column("taken_by", sa.Text()),
        sa.Column("failure", sa.Text()),
        sa.Column("caveat", sa.Text()),
        sa.Column("prune_failure", sa.Text()),
        sa.Column("origin", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "name"),
    )
    op.create_table(
        "cordons",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("node_uid", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("disturbed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "node_uid"),
    )
    op.create_table(
        "events",
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=True),
        sa.Column("node", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("operation_uid", "number"),
    )
    op.create_table(
        "revisions",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.Column("differences", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "number"),
    )
    op.create_table(
        "work",
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("activity", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("operation_uid", "activity", "attempt"),
    )
    op.create_table(
        "outlooks",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("outlook", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid"),
    )
    op.create_table(
        "health",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("turn_ends", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid"),
    )
    op.create_table(
        "casebooks",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("casebook", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid"),
    )
    op.create_table(
        "node_holds",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "node"),
    )
    op.create_table(
        "diagnostics",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "token"),
    )
    op.create_table(
        "plans",
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("plan", sa.JSON(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("operation_uid"),
    )
    op.create_table(
        "timings",
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("batch", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("work", sa.Text(), nullable=False),
        sa.Column("pool", sa.Text()),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("operation_uid", "batch"),
    )
    op.create_table(
        "marks",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "operation_uid"),
    )
    op.create_table(
        "departures",
        sa.Column("operation_uid", sa.Text(), nullable=False),
        sa.Column("workload", sa.Text(), nullable=False),
        sa.Column("pod", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["operation_uid"], ["operations.uid"]),
        sa.PrimaryKeyConstraint("operation_uid", "workload", "pod"),
    )
    op.create_table(
        "deliveries",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("credential", sa.Text(), nullable=False),
        sa.Column("notice", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("trouble", sa.Text()),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id", name="deliveries_id"),
    )
    for column in ("cluster_uid", "subject", "state"):
        op.create_index(op.f(f"ix_deliveries_{column}"), "deliveries", [column], unique=False)
    op.create_table(
        "documents",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("credentials", sa.JSON(), nullable=False),
        sa.Column("commit", sa.Text()),
        sa.Column("trouble", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("polled_at", sa.DateTime()),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("project", "kind", "name", "version"),
    )
    op.create_table(
        "contents",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("used_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "addons",
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("standing", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("cluster_uid", "name"),
    )
    op.create_table(
        "registrations",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("has_agent", sa.Boolean(), nullable=False),
        sa.Column("entry", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "fleet_servers",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("project", "uid"),
    )
    op.create_table(
        "fleet_turns",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text()),
        sa.Column("ends_at", sa.DateTime(), nullable=False),
        sa.Column("is_asked", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("project"),
    )
    op.create_table(
        "rollouts",
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("open_name", sa.Text()),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("document", sa.JSON(), nullable=False),
        sa.Column("script", sa.LargeBinary()),
        sa.Column("workflow_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Text()),
        sa.Column("tick", sa.Integer(), nullable=False),
        sa.Column("headway", sa.JSON(), nullable=False),
        sa.Column("progress", sa.JSON(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("ticket", sa.Text()),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("uid"),
        sa.UniqueConstraint("project", "open_name", name="rollouts_open_name"),
    )
    op.create_table(
        "sites",
        sa.Column("uid", sa.Text(), primary_key=True),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.UniqueConstraint("project", "name", name="sites_name"),
    )
    op.create_table(
        "site_agents",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("site_uid", sa.Text(), sa.ForeignKey("sites.uid"), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("cluster_uid", sa.Text()),
        sa.Column("operation_uid", sa.Text()),
        sa.Column("host_name", sa.Text()),
        sa.Column("token_digest", sa.Text(), nullable=False),
        sa.Column("key_digest", sa.Text()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("enrolled_at", sa.DateTime()),
        sa.Column("revoked_at", sa.DateTime()),
        sa.UniqueConstraint("token_digest", name="site_agents_token"),
        sa.UniqueConstraint("key_digest", name="site_agents_key"),
    )
    op.create_table(
        "tunnels",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("agent_id", sa.Text(), sa.ForeignKey("site_agents.id"), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("port", sa.Integer(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "participants",
        sa.Column("rollout_uid", sa.Text(), nullable=False),
        sa.Column("cluster_uid", sa.Text(), nullable=False),
        sa.Column("claim", sa.Text()),
        sa.Column("standing", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["rollout_uid"], ["rollouts.uid"]),
        sa.ForeignKeyConstraint(["cluster_uid"], ["clusters.uid"]),
        sa.PrimaryKeyConstraint("rollout_uid", "cluster_uid"),
        sa.UniqueConstraint("claim", name="participants_claim"),
    )
    op.create_table(
        "approval_rules",
        sa.Column("project", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("rule", sa.JSON(), nullable=False),
    )
    op.create_table(
        "rule_gates",
        sa.Column("operation_uid", sa.Text(), sa.ForeignKey("operations.uid"), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("gate", sa.JSON(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "signals",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("target", sa.Text(), nullable=False, index=True),
        sa.Column("signal", sa.Text(), nullable=False),
        sa.Column("receipt", sa.Text()),
        sa.Column("heard_as", sa.Text()),
    )
    op.create_table(
        "rollout_events",
        sa.Column("rollout_uid", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["rollout_uid"], ["rollouts.uid"]),
        sa.PrimaryKeyConstraint("rollout_uid", "number"),
    )
