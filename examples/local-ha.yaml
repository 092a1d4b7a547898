# Three etcd members, two kinds of worker, and the policies that production would have.
apiVersion: boatyard/v1
kind: Cluster
metadata:
  name: rehearsal
  labels: {env: staging}
spec:
  provider: local
  version: "1.33"
  pools:
    - name: control
      roles: [etcd, control-plane]
      count: 3
    - name: web
      roles: [worker]
      count: 8
      labels: {tier: web}
    - name: batch
      roles: [worker]
      count: 2
      taints:
        - {key: dedicated, value: batch, effect: NoSchedule}
  upgrade:
    approval: canary
    maxUnavailable: 25%
  drain:
    timeout: 15m
    deleteEmptyDirData: true
  remediation:
    restartTimeout: 1m
  deletionProtection: true
