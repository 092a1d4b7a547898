"""Which pods a drain evicts: kubectl's rules in kubectl's order, and the spec's own."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from boatyard.decide.sites.manifest import is_agent
from boatyard.errors import listing
from boatyard.model.pods import Fate, Pod, PodVerdict
from boatyard.spec import DrainPolicy, Taint
from boatyard.spec.draining import DrainAction, DrainRule
from boatyard.spec.labels import matches

DAEMON_SET = "apps/v1/DaemonSet"
LONGEST_WORK = timedelta(hours=24)


def judge(pod: Pod, policy: DrainPolicy, now: datetime) -> PodVerdict:
    fate, why = _fate(pod, policy, now)
    return PodVerdict(pod=str(pod), fate=fate, why=why, owner=pod.owner)


def rule_for(pod: Pod, policy: DrainPolicy) -> DrainRule | None:
    for rule in policy.rules:
        is_there = not rule.namespaces or pod.namespace in rule.namespaces
        if is_there and matches(rule.selector or "", pod.labels):
            return rule
    return None


def order_of(pod: Pod, policy: DrainPolicy) -> int:
    rule = rule_for(pod, policy)
    return rule.order if rule else 0


def time_allowed(pod: Pod, policy: DrainPolicy) -> timedelta:
    """Counted from when the pods of its order begin to leave."""
    rule = rule_for(pod, policy)
    if rule is None:
        return policy.timeout
    return rule.timeout or (LONGEST_WORK if rule.action is DrainAction.WAIT else policy.timeout)


def refusal(node: str, verdicts: list[PodVerdict]) -> str | None:
    """One refused pod stops the whole drain, before any eviction."""
    refused = [f"{v.pod} {v.why}" for v in verdicts if v.fate is Fate.REFUSE]
    return f"Cannot drain {node}: {listing(refused, separator='; ')}." if refused else None


def selects(selector: Mapping[str, Any] | None, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector matches. An empty one matches everything, a missing one nothing."""
    if selector is None:
        return False
    wanted = selector.get("matchLabels", {})
    return all(labels.get(key) == value for key, value in wanted.items()) and all(
        {
            "In": labels.get(term["key"]) in term.get("values", ()),
            "NotIn": labels.get(term["key"]) not in term.get("values", ()),
            "Exists": term["key"] in labels,
            "DoesNotExist": term["key"] not in labels,
        }[term["operator"]]
        for term in selector.get("matchExpressions", ())
    )


def _fate(pod: Pod, policy: DrainPolicy, now: datetime) -> tuple[Fate, str]:
    if not matches(policy.pod_selector or "", pod.labels):
        return Fate.LEAVE, "does not match the pod selector"
    if is_agent(pod.namespace, pod.labels):
        return Fate.LEAVE, "is the agent through which Boatyard reaches the cluster"
    rule = rule_for(pod, policy)
    if rule and rule.action is DrainAction.SKIP:
        return Fate.LEAVE, "is skipped by a rule"
    patience = policy.skip_wait_for_delete_timeout
    if patience and pod.terminating_since and now - pod.terminating_since > patience:
        return Fate.LEAVE, "has been terminating for too long to wait for"
    if pod.controller == DAEMON_SET and not pod.finished:
        if pod.controller_gone and not policy.force:
            return Fate.REFUSE, "belongs to a DaemonSet that is gone (--force evicts it)"
        if not pod.controller_gone:
            if policy.ignore_daemon_sets:
                return Fate.LEAVE, "belongs to a DaemonSet"
            return Fate.REFUSE, "belongs to a DaemonSet (--ignore-daemonsets leaves it)"
    if pod.mirror:
        return Fate.LEAVE, "is a static pod"
    if rule and rule.action is DrainAction.WAIT:
        # What has finished stays, for its logs.
        if pod.finished:
            return Fate.LEAVE, "has finished"
        return Fate.WAIT, "runs until it has finished, as a rule says"
    if pod.empty_dir and not pod.finished and not policy.delete_empty_dir_data:
        return Fate.REFUSE, "would lose its emptyDir data (--delete-emptydir-data allows that)"
    if pod.controller is None and not pod.finished and not policy.force:
        return Fate.REFUSE, "has no controller to bring it back (--force evicts it)"
    return Fate.EVICT, ""


def endures(tolerations: Sequence[Mapping[str, Any]], taint: Taint) -> bool:
    """Whether a pod stays for good on a node with this taint."""
    return any(
        each.get("effect") in (None, "", taint.effect)
        and each.get("key") in (None, "", taint.key)
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.value)
        and each.get("tolerationSeconds") is None
        for each in tolerations
    )
