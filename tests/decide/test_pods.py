from datetime import UTC, datetime, timedelta

import pytest

from boatyard.decide.pods import judge, refusal, selects
from boatyard.model.pods import Pod
from boatyard.spec import DrainPolicy

NOW = datetime(2030, 1, 1, tzinfo=UTC)
DAEMON = {"controller": "apps/v1/DaemonSet"}
ORPHAN = DAEMON | {"controller_gone": True}
BARE = {"controller": None}
SCRATCH = {"empty_dir": True}
MIRROR = {"mirror": True}
FINISHED = {"finished": True}
STUCK = {"terminating_since": NOW - timedelta(seconds=61)}
STRICT = {"ignoreDaemonSets": False}


def verdict(facts, policy=None, name="p"):
    pod = Pod(namespace="ns", name=name, uid="u", **{"controller": "apps/v1/ReplicaSet"} | facts)
    return judge(pod, DrainPolicy.model_validate(policy or {}), NOW)


@pytest.mark.parametrize(
    ("facts", "policy", "fate", "why"),
    [
        ({}, {}, "evict", ""),
        (STUCK, {}, "evict", ""),
        (STUCK, {"skipWaitForDeleteTimeout": "0"}, "evict", ""),
        (STUCK, {"skipWaitForDeleteTimeout": "2m"}, "evict", ""),
        (STUCK | ORPHAN | SCRATCH, {"skipWaitForDeleteTimeout": "1m"}, "leave", "terminating"),
        (DAEMON | SCRATCH, {}, "leave", "DaemonSet"),
        (DAEMON | MIRROR, STRICT | {"force": True}, "refuse", "--ignore-daemonsets"),
        ({"controller": "example.com/v1/DaemonSet"}, {}, "evict", ""),
        (ORPHAN, {}, "refuse", "--force"),
        (ORPHAN, {"force": True}, "evict", ""),
        (ORPHAN | SCRATCH, {"force": True}, "refuse", "--delete-emptydir-data"),
        (MIRROR | SCRATCH | BARE, {}, "leave", "static"),
        (MIRROR | FINISHED, {}, "leave", "static"),
        (SCRATCH | BARE, {}, "refuse", "--delete-emptydir-data"),
        (SCRATCH, {"deleteEmptyDirData": True}, "evict", ""),
        (SCRATCH | BARE, {"deleteEmptyDirData": True}, "refuse", "--force"),
        (BARE, {"force": True}, "evict", ""),
        (FINISHED | DAEMON, STRICT, "evict", ""),
        (FINISHED | SCRATCH | BARE, {}, "evict", ""),
    ],
)
def test_pods_meet_kubectls_rules_in_kubectls_order(facts, policy, fate, why):
    found = verdict(facts, policy)
    assert found.fate == fate
    assert why in found.why


def test_a_refusal_names_every_refused_pod_and_no_other():
    fine = [verdict({}, name="fine"), verdict(DAEMON, name="fine")]
    assert refusal("n1", fine) is None
    message = refusal("n1", [*fine, verdict(BARE, name="a"), verdict(SCRATCH, name="b")])
    assert message.startswith("Cannot drain n1: ns/a has no controller")
    assert "; ns/b would lose" in message
    assert "fine" not in message


def term(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


@pytest.mark.parametrize(
    ("selector", "matches"),
    [
        (None, False),
        ({}, True),
        ({"matchLabels": {"app": "web", "blank": ""}}, True),
        ({"matchLabels": {"app": "web", "absent": ""}}, False),
        (term("app", "In", "db", "web"), True),
        (term("absent", "In", ""), False),
        (term("app", "NotIn", "web"), False),
        (term("absent", "NotIn", "web"), True),
        (term("blank", "Exists"), True),
        (term("absent", "Exists"), False),
        (term("blank", "DoesNotExist"), False),
        (term("absent", "DoesNotExist"), True),
        (term("app", "Exists") | {"matchLabels": {"app": "db"}}, False),
    ],
)
def test_selectors_match_as_in_kubernetes(selector, matches):
    assert selects(selector, {"app": "web", "blank": ""}) is matches
