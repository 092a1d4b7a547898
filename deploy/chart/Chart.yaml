apiVersion: v2
name: boatyard
description: The life of Kubernetes clusters, as durable Temporal workflows
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
