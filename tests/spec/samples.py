import pytest

from boatyard.spec import Problem, Role, SpecError, loads

DEMO = """\
apiVersion: boatyard/v1
kind: Cluster
metadata:
  name: demo
  labels: {env: staging}
spec:
  provider: local
  version: "1.30"
  pools:
    - name: control
      roles: [etcd, control-plane]
      count: 1
    - name: workers
      roles: [worker]
      count: 3
"""

FULL = f"""\
{DEMO}\
      machine: {{driver: local}}
      labels: {{example.com/tier: "007", spot: "yes", bare: ""}}
      taints:
        - {{key: dedicated, value: gpu, effect: NoSchedule}}
  nodeTimeout: 1h30m
  upgrade: {{approval: canary, maxUnavailable: 25%}}
  drain: {{timeout: 90s, gracePeriod: 0, force: true, podSelector: "!batch,app in (a,b)"}}
  remediation: {{restartTimeout: 1.5s}}
  snapshots: {{folder: /var/backups/été}}
  deletionProtection: true
"""


def edited(*changes, text=DEMO):
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def one(data):
    (cluster,) = loads(data)
    return cluster


def errors(data, rules=None):
    with pytest.raises(SpecError) as caught:
        loads(data, "f", rules)
    assert all(fault.problem.suggestion for fault in caught.value.faults)
    return str(caught.value).splitlines()


def rules(cluster):
    spec = cluster.spec
    if spec.provider != "local":
        yield Problem(("spec", "provider"), "unknown provider.", "Use local.")
    if spec.version != "1.30":
        yield Problem(("spec", "version"), "not on offer.", "Use 1.30.")
    if not any(Role.CONTROL_PLANE in pool.roles for pool in spec.pools):
        yield Problem(("spec", "pools"), "no control plane.", "Add one.")
    for index, pool in enumerate(spec.pools):
        if Role.ETCD in pool.roles and pool.count not in (1, 3):
            yield Problem(("spec", "pools", index, "count"), "no quorum", "Use 1 or 3.")
