"""The objects that run an agent inside a cluster."""

import copy
from typing import Any

from boatyard.decide.sites.launch import SETTINGS, TOKEN, AgentLaunch

Object = dict[str, Any]
NAMESPACE = NAME = "boatyard-agent"
LABELS = {"app.kubernetes.io/name": NAME}
IDENTITY, ENROLMENT, ACCESS = "identity", "enrolment", "boatyard-access"
DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{NAME}"
RBAC = "rbac.authorization.k8s.io"
# In place of five minutes, for which a cluster would be out of reach after its node died.
LEAVES_A_DEAD_NODE = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30}
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
]


def agent_objects(launch: AgentLaunch, agent_id: str, token: str) -> list[Object]:
    """The agent may read and write one Secret, in which its replicas keep their identity."""
    own_secret = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": [IDENTITY]}
    budget = {"minAvailable": 1, "selector": {"matchLabels": LABELS}}
    return [
        _object("v1", "Namespace", NAMESPACE, namespaced=False),
        _object("v1", "ServiceAccount", NAME),
        _object("v1", "Secret", IDENTITY),
        _object("v1", "Secret", ENROLMENT, stringData={"token": token}),
        _object(f"{RBAC}/v1", "Role", NAME, rules=[own_secret | {"verbs": ["get", "update"]}]),
        _binding("Role", NAME, NAME),
        _object("policy/v1", "PodDisruptionBudget", NAME, spec=budget),
        deployment(launch, agent_id),
    ]


def deployment(launch: AgentLaunch, agent_id: str) -> Object:
    apart = {"labelSelector": {"matchLabels": LABELS}, "topologyKey": "kubernetes.io/hostname"}
    preferred = [{"weight": 100, "podAffinityTerm": apart}]
    pod = _pod(launch, ["--identity-secret", IDENTITY], ENROLMENT) | {
        "serviceAccountName": NAME,
        "priorityClassName": "system-cluster-critical",
        "affinity": {
            "podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
        },
    }
    # A new token must restart the pods.
    metadata = {"labels": LABELS, "annotations": {"boatyard/agent": agent_id}}
    spec = {
        "replicas": 2,
        "minReadySeconds": 10,
        "selector": {"matchLabels": LABELS},
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        "template": {"metadata": metadata, "spec": pod},
    }
    return _object("apps/v1", "Deployment", NAME, spec=spec)


def following(found: Object, launch: AgentLaunch) -> Object:
    """A Deployment with Boatyard's settings of now. What its owner has added stays."""
    ours, changed = deployment(launch, "")["spec"]["template"]["spec"], copy.deepcopy(found)
    pod = changed["spec"]["template"]["spec"]
    pod.pop("nodeSelector", None)
    pod |= {key: ours[key] for key in ("nodeSelector", "tolerations") if key in ours}
    container, wanted = pod["containers"][0], ours["containers"][0]
    added = [each for each in container["env"] if each["name"] not in (*SETTINGS, TOKEN)]
    container |= {"image": wanted["image"], "env": [*wanted["env"], *added]}
    return changed


def is_agent(namespace: str, labels: dict[str, str]) -> bool:
    return namespace == NAMESPACE and labels.items() >= LABELS.items()


def registration_objects(launch: AgentLaunch, pass_id: str, token: str) -> list[Object]:
    """An account for Boatyard, and a Job that hands over its token, which no agent can read."""
    name, files = f"register-{pass_id}", [{"key": key, "path": key} for key in ("token", "ca.crt")]
    access = _object("v1", "Secret", ACCESS, type="kubernetes.io/service-account-token")
    access["metadata"]["annotations"] = {"kubernetes.io/service-account.name": ACCESS}
    pod: Object = _pod(launch, ["--register", "/access"], "registration") | {
        "automountServiceAccountToken": False,
        "restartPolicy": "OnFailure",
        "volumes": [{"name": "access", "secret": {"secretName": ACCESS, "items": files}}],
    }
    pod["containers"][0]["volumeMounts"] = [{"name": "access", "mountPath": "/access"}]
    job = {"ttlSecondsAfterFinished": 600, "template": {"spec": pod}}
    return [
        _object("v1", "ServiceAccount", ACCESS),
        access,
        _binding("ClusterRole", "cluster-admin", ACCESS),
        _object("v1", "Secret", "registration", stringData={"token": token}),
        _object("batch/v1", "Job", name, spec=job),
    ]


def _pod(launch: AgentLaunch, arguments: list[str], secret: str) -> Object:
    # Kubernetes would expand $(NAME) in a value.
    given: list[Object] = [
        {"name": name, "value": value.replace("$", "$$")}
        for name, value in launch.environment.items()
    ]
    token = {"name": TOKEN, "valueFrom": {"secretKeyRef": {"name": secret, "key": "token"}}}
    container = {
        "name": "agent",
        "image": launch.image,
        "command": ["boatyard", "agent", *arguments],
        "env": [*given, token],
        "resources": {"requests": {"cpu": "20m", "memory": "128Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    return {
        "containers": [container],
        # The node's resolver, so that Boatyard still gets in to mend the cluster's own.
        "dnsPolicy": "Default",
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 10001,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        **launch.scheduling,
        "tolerations": [*launch.scheduling.get("tolerations", ()), *LEAVES_A_DEAD_NODE],
    }


def _binding(kind: str, role: str, account: str) -> Object:
    return _object(
        f"{RBAC}/v1",
        f"{kind}Binding",
        account,
        namespaced=kind == "Role",
        roleRef={"apiGroup": RBAC, "kind": kind, "name": role},
        subjects=[{"kind": "ServiceAccount", "name": account, "namespace": NAMESPACE}],
    )


def _object(version: str, kind: str, name: str, *, namespaced: bool = True, **rest: Any) -> Object:
    metadata = {"name": name} | ({"namespace": NAMESPACE} if namespaced else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}
