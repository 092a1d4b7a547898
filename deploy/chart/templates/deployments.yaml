{{- include "boatyard.check" . }}
{{- range $component := list "server" "worker" }}
{{- $own := get $.Values $component }}
{{- $it := list $ $component }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "boatyard.metadata" (list $ (print "-" $component)) | nindent 2 }}
spec:
  replicas: {{ int $own.replicas }}
  selector:
    {{- include "boatyard.pods" $it | nindent 4 }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/component" $component) (include "boatyard.labels" $ | fromYaml) $own.podLabels | toYaml | nindent 8 }}
      {{- with $own.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "boatyard.account" $ | quote }}
      terminationGracePeriodSeconds: {{ add $.Values.stopGraceSeconds 30 }}
      {{- include "boatyard.pod" $it | nindent 6 }}
      {{- if $own.affinity }}
      affinity: {{ toJson $own.affinity }}
      {{- else }}
      {{- /* Not as a second spread constraint, which would count for nothing on nodes with no zone. */}}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                matchLabelKeys: [pod-template-hash]
                labelSelector:
                  {{- include "boatyard.pods" $it | nindent 18 }}
      {{- end }}
      {{- if $own.topologySpreadConstraints }}
      topologySpreadConstraints: {{ toJson $own.topologySpreadConstraints }}
      {{- else }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            {{- include "boatyard.pods" $it | nindent 12 }}
      {{- end }}
      containers:
        - {{ include "boatyard.container" $it | indent 10 | trim }}
          {{- if eq $component "server" }}
          args: [server, --host, 0.0.0.0, --port, "8440"]
          {{- /* Requests keep coming until every proxy has heard that the pod is going. */}}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- else }}
          args: [worker]
          {{- end }}
          ports:
            - {name: metrics, containerPort: 9440}
            {{- if eq $component "server" }}
            - {name: http, containerPort: 8440}
            - {name: relay, containerPort: 8441}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            {{- /* Or an outage of Temporal would take every server out of the Service. */}}
            httpGet: {path: "/readyz{{ if eq $component "server" }}?temporal=false{{ end }}", port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "boatyard.metadata" (list $ (print "-" $component)) | nindent 2 }}
spec:
  maxUnavailable: {{ toJson $own.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    {{- include "boatyard.pods" $it | nindent 4 }}
{{- end }}
