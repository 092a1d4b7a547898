"""Every route of the API: who may call it, and a request that reaches its check.

In a request, PROJECT stands for the project's name and NAME for an object's. A route that changes
something gets the name of nothing, so that those who may call it do no harm.
"""

from dataclasses import dataclass, field

ANYONE, SIGNED_IN, ADMINISTRATOR = "anyone", "signed in", "administrator"
# One who came through the OpenID provider. No token passes, not even an administrator's.
PERSON = "person"


@dataclass(frozen=True)
class Call:
    needs: str
    body: object = None
    names: dict = field(default_factory=dict)
    """For the path, in place of the usual ones."""
    query: dict = field(default_factory=dict)


ON_CLUSTER = {"project": "PROJECT", "cluster": "NAME"}
METADATA = {"name": "NAME", "project": "PROJECT"}
CLUSTER = {
    "apiVersion": "boatyard/v1",
    "kind": "Cluster",
    "metadata": METADATA,
    "spec": {"provider": "imported"},
}
GROUP = {
    "apiVersion": "fleet.cattle.io/v1alpha1",
    "kind": "ClusterGroup",
    "metadata": {"name": "NAME", "namespace": "PROJECT"},
    "spec": {"selector": {"matchLabels": {"a": "b"}}},
}
ROLLOUT = {
    "apiVersion": "boatyard/v1",
    "kind": "Rollout",
    "metadata": METADATA,
    "spec": {"to": "1.34", "selector": "no=body"},
}
ARGUMENTS = {
    "scale": {"pool": "workers", "count": 1},
    "upgrade": {"to": "1.34"},
    "resolve_drift": {"resolution": "adopt"},
    "drain": {"nodes": ["a"]},
    "uncordon": {"node": "a"},
    "power": {"node": "a", "action": "stop"},
    "remove_machine": {"node": "a"},
    "verify_snapshot": {"snapshot": "a"},
    "restore": {"snapshot": "a"},
    "recover": {"snapshot": "a"},
}
PLANNED = (
    "scale upgrade remediate roll rollback resolve_drift drain remove_machine restore sync_addons "
    "rotate_certificates rotate_encryption_key defragment"
)
STARTED = f"{PLANNED} uncordon power snapshot verify_snapshot recover delete"
SERVER = {"address": "127.0.0.1", "credential": "nothing"}
SOURCE = {"place": {"s3": {"bucket": "nothing", "credential": "nothing"}}, "key": "nothing"}


def _signals(names, answers=("approve", "reject")):
    return [
        Call("approver" if each in answers else "operator", {}, {"signal": each, "name": "REAL"})
        for each in (*names.split(), *answers)
    ]


ROUTES = {
    "alive": Call(ANYONE),
    "ready": Call(ANYONE),
    "hear_of_push": Call(ANYONE, {}),
    "get_health": Call(SIGNED_IN),
    "gather_support_bundle": [Call("operator", ON_CLUSTER), Call(ADMINISTRATOR, {})],
    # Access
    "whoami": Call(SIGNED_IN),
    "create_ticket": Call(SIGNED_IN),
    "confirm_login": Call(PERSON),
    "list_projects": Call(SIGNED_IN),
    "create_project": Call(ADMINISTRATOR, {"name": "made-by-the-walk"}),
    "delete_project": Call(ADMINISTRATOR),
    "list_members": Call("viewer"),
    "set_member": Call("admin", {"subject": "group:walkers", "roles": ["viewer"]}),
    "remove_member": Call("admin", query={"subject": "nobody"}),
    "list_tokens": Call(SIGNED_IN),
    "create_token": [
        Call("admin", {"name": "walk", "project": "PROJECT", "roles": ["admin"]}),
        Call(ADMINISTRATOR, {"name": "walk", "administrator": True, "ttl": "1s"}),
    ],
    "revoke_token": Call(SIGNED_IN),
    "search_audit": [Call(SIGNED_IN), Call("viewer", query={"project": "PROJECT"})],
    # Clusters
    "list_clusters": [Call(SIGNED_IN), Call("viewer", query={"project": "PROJECT"})],
    "get_status": Call("viewer"),
    "get_spec": Call("viewer"),
    "export_cluster": Call("viewer", query={"layout": "git"}),
    "export_project": Call("viewer", query={"layout": "git"}),
    "list_machines": Call("viewer"),
    "import_cluster": Call("operator", {"kubeconfig": {}}),
    "import_hosted_cluster": Call("operator", {"provider": "none", "credential": "none"}),
    "discover_clusters": Call("operator", {"provider": "none", "credential": "none"}),
    "draft_adoption": Call("admin", {"name": "NAME", "server": SERVER}),
    "adopt_cluster": Call("admin", {"spec": CLUSTER}),
    "hand_over_cluster": Call("admin", {}),
    "release_cluster": Call("admin", {}),
    "issue_bootstrap_data": Call("admin", {"pool": "workers"}),
    "pause_autoscaler": Call("operator", {}),
    "resume_autoscaler": Call("operator", {}),
    # Kubeconfigs
    "get_kubeconfig": Call("admin"),
    "issue_token": Call("admin"),
    "issue_kubeconfig": [
        Call("viewer", {"role": "view"}),
        Call("operator", {"role": "edit"}),
        Call("admin", {"role": "admin"}),
    ],
    "list_kubeconfigs": Call("viewer"),
    "list_project_kubeconfigs": Call("viewer"),
    "revoke_kubeconfig": Call("viewer"),
    # Nodes
    "hold_node": Call("operator", {}),
    "unhold_node": Call("operator", {}),
    "get_logs": Call("operator"),
    # Operations
    "get_history": Call("viewer"),
    "get_current_operation": Call("viewer"),
    "get_report": Call("viewer", query={"id": "1"}),
    "get_operation": Call("viewer", names={"uid": "OPERATION"}),
    "send_signal": [
        *_signals("pause resume cancel"),
        Call("admin", {"override": True, "reason": "a"}, {"signal": "approve", "name": "REAL"}),
    ],
    "list_approval_rules": Call("viewer"),
    "set_approval_rule": Call("admin", {"selector": "no=body"}),
    "delete_approval_rule": Call("admin"),
    "plan_apply": Call("operator", {"spec": CLUSTER}),
    "start_apply": Call("operator", {"spec": CLUSTER}),
    "plan_recover": Call("operator", ON_CLUSTER | ARGUMENTS["recover"]),
    **{f"plan_{k}": Call("viewer", ON_CLUSTER | ARGUMENTS.get(k, {})) for k in PLANNED.split()},
    **{f"start_{k}": Call("operator", ON_CLUSTER | ARGUMENTS.get(k, {})) for k in STARTED.split()},
    # Snapshots
    "list_snapshots": Call("viewer"),
    "get_snapshot": Call("viewer"),
    "download_snapshot": Call("admin"),
    "delete_snapshot": Call("operator"),
    "get_recovery_key": Call("admin"),
    "search_snapshots": Call("operator", SOURCE),
    # Rollouts
    "plan_rollout": Call("viewer", {"document": ROLLOUT}),
    "start_rollout": Call("operator", {"document": ROLLOUT}),
    "follow_rollout": Call("viewer", names={"uid": "ROLLOUT"}),
    "list_rollouts": Call("viewer"),
    "get_rollout": Call("viewer"),
    "plan_stored_rollout": Call("viewer"),
    "steer_rollout": _signals("pause resume retry skip cancel"),
    # Documents and add-ons
    "plan_documents": Call("operator", {"documents": [{"document": GROUP}]}),
    "apply_documents": Call("operator", {"documents": [{"document": GROUP}]}),
    "list_documents": Call("viewer"),
    "get_document": Call("operator", names={"kind": "clustergroup"}),
    "delete_document": Call("operator", {}, {"kind": "bundle"}),
    "list_all_addons": Call("viewer"),
    "list_addons": Call("viewer"),
    "diff_addons": Call("operator"),
    # Credentials
    "list_credential_types": Call(SIGNED_IN),
    "get_credential_type": Call(SIGNED_IN),
    "list_credentials": [Call(SIGNED_IN), Call("viewer", query={"project": "PROJECT"})],
    "get_credential": Call("viewer"),
    "get_credential_audit": Call("viewer"),
    "check_credential": Call("operator"),
    "create_credential": Call("admin", {"type": "none", "values": {}}),
    "update_credential": Call("admin", {"values": {}}),
    "delete_credential": Call("admin"),
    # Sites
    "list_sites": Call("viewer"),
    "create_site": Call("admin", {"name": "walk", "allow": ["nothing at all"]}),
    "update_site": Call("admin", {}),
    "delete_site": Call("admin"),
    "create_enrolment_token": Call("admin", {}),
    "revoke_agents": Call("admin", {}),
    "issue_agent_manifest": Call("admin", {"site": "nothing"}),
    # Sharing
    "share_credential": Call("admin", {"all": True}),
    "unshare_credential": Call("admin", {"all": True}),
    "share_document": Call("admin", {"all": True}, {"kind": "blueprint"}),
    "unshare_document": Call("admin", {"all": True}, {"kind": "blueprint"}),
    # The wizard
    "list_forms": Call(SIGNED_IN),
    "get_form": Call(SIGNED_IN, names={"provider": "local"}),
    "list_choices": Call("operator", {"name": "blueprints", "provider": "local"}),
    "check_spec": Call("operator", {"document": CLUSTER}),
    "list_kubeconfig_contexts": Call("operator", {"text": ""}),
    "import_kubeconfig_text": Call("operator", {"text": ""}),
    "copy_credential": Call("admin", {"name": "copy", "values": {"a": "b"}}),
    # Temporal's payloads
    "encode_payloads": Call(ADMINISTRATOR, {}),
    "decode_payloads": Call(ADMINISTRATOR, {}),
    # Own state
    "list_state_jobs": Call(ADMINISTRATOR),
    "list_state_backups": Call(ADMINISTRATOR),
    "create_state_backup": Call(ADMINISTRATOR, {}),
    "verify_state_backup": Call(ADMINISTRATOR),
    # Providers
    "list_providers": Call(SIGNED_IN),
    "enable_provider": Call(ADMINISTRATOR, {}, {"kind": "provider"}),
    "disable_provider": Call(ADMINISTRATOR, {}, {"kind": "provider"}),
    "get_provider_audit": Call(ADMINISTRATOR, names={"kind": "provider"}),
}
