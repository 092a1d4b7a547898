"""The shipped rules and queries, under the real promtool."""

import re
import subprocess

import yaml

from boatyard.starter.service.metrics import GAUGES
from tests.monitoring.shipped import ALERTS, EXPRESSIONS, QUERIES, RULES
from tests.support.missing import require

ON = 'project="p", cluster="c"'
NAMES = {"project": "p", "cluster": "c"}
LATE = "temporal_activity_schedule_to_start_latency_seconds_bucket"
WAIT = "boatyard_operation_waiting_seconds"
WELL = {
    'boatyard_build_info{role="api"}': 1,
    "boatyard_store_up{}": 1,
    "boatyard_ready{}": 1,
    'boatyard_processes{role="worker"}': 1,
    'boatyard_clusters_stale{project="p"}': 0,
    'boatyard_site_tunnels{project="p", site="s"}': 1,
    "boatyard_state_backup_failing{}": 0,
    "boatyard_state_backup_timestamp_seconds{}": "0+300x20",
    'boatyard_api_requests_total{route="/v1/clusters", status="200"}': "0+100x20",
    'boatyard_api_requests_total{route="/v1/clusters", status="503"}': "0+1x20",
    'boatyard_api_requests_total{route="/readyz", status="503"}': "0+100x20",
    'boatyard_activity_failures_total{activity="drain"}': "0+1x20",
    "temporal_workflow_task_execution_failed_total{}": 1,
    f'{LATE}{{le="60"}}': "0+100x20",
    f'{LATE}{{le="300"}}': "0+100x20",
    f'{LATE}{{le="+Inf"}}': "0+100x20",
    f'boatyard_alarms{{{ON}, alarm="condition", severity="warning"}}': 1,
    f'{WAIT}{{{ON}, kind="upgrade", state="running"}}': 3600,
    f'{WAIT}{{{ON}, kind="upgrade", state="paused"}}': 3 * 3600,
    f'{WAIT}{{{ON}, kind="upgrade", state="parked"}}': 100 * 3600,
}


def alarm(name, severity):
    return {f'boatyard_alarms{{{ON}, alarm="{name}", severity="{severity}"}}': 1}


# What differs from WELL, and the labels of each alert that follows. No other may fire.
TROUBLES = {
    "Down": ({'boatyard_build_info{role="api"}': "1 stale"}, {"role": "api"}),
    "StoreDown": ({"boatyard_store_up{}": 0}, {}),
    "NoWorker": ({'boatyard_processes{role="worker"}': 0}, {}),
    "NotReady": ({"boatyard_ready{}": 0}, {"instance": "a"}, {"instance": "b"}),
    "WorkersBehind": ({f'{LATE}{{le="60"}}': "0+50x20"}, {}),
    "WorkflowTasksFailing": ({"temporal_workflow_task_execution_failed_total{}": "0+1x20"}, {}),
    "ActivitiesFailing": (
        {'boatyard_activity_failures_total{activity="drain"}': "0+10x20"},
        {"activity": "drain"},
    ),
    "ApiErrors": (
        {'boatyard_api_requests_total{route="/v1/clusters", status="503"}': "0+50x20"},
        {},
    ),
    "StateBackupFailing": ({"boatyard_state_backup_failing{}": 1}, {}),
    "StateBackupOld": ({"boatyard_state_backup_timestamp_seconds{}": -27 * 3600}, {}),
    "ClusterCritical": (alarm("unreachable", "critical"), NAMES | {"alarm": "unreachable"}),
    "ClusterError": (alarm("node", "error"), NAMES | {"alarm": "node"}),
    "SnapshotStale": (alarm("backup-stale", "error"), NAMES),
    "CertificateExpiring": (alarm("certificates", "warning"), NAMES),
    "HealthChecksStale": ({'boatyard_clusters_stale{project="p"}': 3}, {}),
    "SiteOffline": (
        {'boatyard_site_tunnels{project="p", site="s"}': 0} | alarm("site-offline", "error"),
        {"project": "p", "site": "s"},
    ),
    "OperationFailed": (
        {f'boatyard_recent_operation_failures{{{ON}, kind="scale"}}': 1},
        NAMES | {"kind": "scale"},
    ),
    "OperationStuck": (
        {f'{WAIT}{{{ON}, kind="scale", state="queued"}}': 3 * 3600},
        NAMES | {"kind": "scale"},
    ),
    "OperationAwaitsPerson": (
        {f'{WAIT}{{{ON}, kind="scale", state="awaiting-approval"}}': 9 * 3600},
        NAMES | {"kind": "scale", "state": "awaiting-approval"},
    ),
    "NotificationsUndelivered": (
        {f'boatyard_undelivered_notifications{{{ON}, state="sending"}}': 2},
        NAMES,
    ),
}


def promtool(*arguments):
    """From the PATH, since conda-forge's Prometheus lacks it."""
    done = subprocess.run(
        [require("promtool"), *arguments], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def case(changes, name=None, *fired):
    """As two servers would export it."""
    series = [
        {
            "series": each.replace("{", f'{{instance="{server}", '),
            "values": values if isinstance(values, str) else f"{values}+0x20",
        }
        for each, values in (WELL | changes).items()
        for server in "ab"
    ]
    usual = {"alertname": name, "alertstate": "firing", **RULES[name]["labels"]} if name else {}
    pairs = (", ".join(f'{k}="{v}"' for k, v in (usual | each).items()) for each in fired)
    expected = [{"labels": f"ALERTS{{{each}}}", "value": 1} for each in pairs]
    look = {"expr": "ALERTS", "eval_time": "90m", "exp_samples": expected}
    return {"interval": "5m", "input_series": series, "promql_expr_test": [look]}


def test_each_alert_fires_once_for_its_own_trouble_and_none_when_all_is_well(tmp_path):
    assert {f"Boatyard{name}" for name in TROUBLES} == set(RULES)
    cases = [case(each[0], f"Boatyard{name}", *each[1:]) for name, each in TROUBLES.items()]
    suite = {"rule_files": [str(ALERTS)], "evaluation_interval": "5m", "tests": [case({}), *cases]}
    (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite))
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", tmp_path / "suite.yaml")


def test_each_alert_says_what_to_do_in_words_that_its_labels_fill():
    for name, (_, labels, *_) in TROUBLES.items():
        words = RULES[f"Boatyard{name}"]["annotations"]
        assert set(words) == {"summary", "description"}
        assert set(re.findall(r"\$labels\.(\w+)", " ".join(words.values()))) <= set(labels), name


def test_each_query_of_the_dashboard_parses(tmp_path):
    rules = [{"record": f"q{n}", "expr": query} for n, query in enumerate(QUERIES.values())]
    (tmp_path / "queries.yaml").write_text(
        yaml.safe_dump({"groups": [{"name": "a", "rules": rules}]})
    )
    promtool("check", "rules", tmp_path / "queries.yaml")


def test_a_figure_that_every_server_exports_is_only_ever_taken_by_its_max():
    for expression in EXPRESSIONS:
        bare = re.sub(r"max(\s+by \([^)]*\)\s+)?\(boatyard_\w+", "", expression)
        assert not [name for name in GAUGES if re.search(rf"boatyard_{name}\b", bare)], expression
