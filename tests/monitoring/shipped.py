"""The alert rules and the dashboard, as the tests read them."""

import json
import re

import yaml

from tests.support.yard import ROOT

ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
DASHBOARD = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())
RULES = {
    rule["alert"]: rule
    for group in yaml.safe_load(ALERTS.read_text())["groups"]
    for rule in group["rules"]
}
QUERIES = {
    (panel["title"], target["refId"]): target["expr"]
    .replace("$project", ".*")
    .replace("$__rate_interval", "5m")
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", ())
}
EXPRESSIONS = [*QUERIES.values(), *(rule["expr"] for rule in RULES.values())]


def metrics_in(text):
    return set(re.findall(r"\b(?:boatyard|temporal|process)_[a-z_]+", text))
