# `boatyard import production` makes the cluster. Apply this afterwards to set its policies.
apiVersion: boatyard/v1
kind: Cluster
metadata:
  name: production
spec:
  provider: imported
  drain:
    timeout: 30m
  deletionProtection: true
