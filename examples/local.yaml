# The smallest cluster worth rehearsing on.
apiVersion: boatyard/v1
kind: Cluster
metadata:
  name: demo
spec:
  provider: local
  version: "1.33"
  pools:
    - name: control
      roles: [etcd, control-plane]
      count: 1
    - name: workers
      roles: [worker]
      count: 3
