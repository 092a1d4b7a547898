# Required: image.repository and temporal.address. See docs/deploy.md.
# No secret is written here. Each {secret, key} names a key of a Secret that you have made, and an
# empty `secret` turns an optional one off.

image:
  # No image is published: build deploy/Dockerfile, and push it to a registry of your own.
  repository: ""
  # By default, the chart's appVersion. A digest outranks it.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# postgresql://USER:PASSWORD@HOST/NAME
databaseUrl: {secret: boatyard, key: database-url}
masterKey: {secret: boatyard, key: master-key}
# Only while the master key is rotated.
previousMasterKey: {secret: "", key: previous-master-key}
# An administrator's token.
token: {secret: boatyard, key: token}

temporal:
  # HOST:PORT
  address: ""
  namespace: default
  taskQueue: boatyard
  # The address of Temporal's UI, for links.
  ui: ""
  encryptPayloads: false
  apiKey: {secret: "", key: api-key}
  tls:
    # An API key, and each value below, turn it on too.
    enabled: false
    serverName: ""
    ca: {secret: "", key: ca.crt}
    # A Secret with tls.crt and tls.key.
    clientSecret: ""

# Where people and agents reach the API, such as https://boatyard.example.com.
publicUrl: ""
# People, and group:NAME.
administrators: []
oidc:
  issuer: ""
  clientId: ""
  clientSecret: {secret: "", key: client-secret}
  scopes: []
  nameClaim: ""
  groupsClaim: ""

# Or text.
logFormat: json
# How long work in hand may take once a process is told to stop. Its pod gets 30 s more.
stopGraceSeconds: 30

# For every pod: any other setting as NAME: "value", and Kubernetes' own fields of these names.
# Boatyard's own state is backed up only with BOATYARD_BACKUP_URL and BOATYARD_BACKUP_CREDENTIAL.
env: {}
envFrom: []
volumes: []
volumeMounts: []

server:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 1Gi}
  # Of the disruption budget.
  maxUnavailable: 1
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  # Left empty, these prefer different nodes and zones.
  affinity: {}
  topologySpreadConstraints: []

worker:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  maxUnavailable: 1
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

# A Job before each install and upgrade. It is placed as the servers are.
migration:
  enabled: true
  deadlineSeconds: 240
  podAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# Downloads, and snapshots on their way. Each pod has its own.
home:
  sizeLimit: 20Gi
  # A ReadWriteMany claim for all pods instead, which snapshots in a folder need.
  claim: ""

# It needs no rights in this cluster. Annotate it to give Boatyard a cloud's identity.
serviceAccount:
  create: true
  name: ""
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

service:
  type: ClusterIP
  port: 8440
  annotations: {}

# Its host is publicUrl's. The controller must pass websockets, and bodies of 64 MiB.
ingress:
  enabled: false
  className: ""
  annotations: {}
  # Left empty, the controller's own certificate is used.
  tlsSecret: ""
# The addresses or ranges of proxies whose X-Forwarded-For is believed.
trustedProxies: []

networkPolicy:
  enabled: true
  # Peers, as a NetworkPolicy writes them. With none, anybody reaches the API.
  apiFrom: []
  # With none, nobody reaches the metrics, which need no token.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Rules, besides DNS and the relay. Boatyard must reach its database, Temporal, and every host,
  # cluster and cloud that it manages, so this one allows everything.
  egress:
    - {}

# The first two need the Prometheus Operator, and their labels are what your Prometheus selects by.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
