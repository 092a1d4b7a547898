{{- with .Values.monitoring }}
{{- if .serviceMonitor.enabled }}
{{- range $component := list "server" "worker" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "boatyard.metadata" (list $ (print "-" $component) (dict "app.kubernetes.io/component" $component)) | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A pod that is not ready has the most to tell. */}}
  publishNotReadyAddresses: true
  selector:
    {{- include "boatyard.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
  ports:
    - {name: metrics, port: 9440, targetPort: metrics}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "boatyard.metadata" (list $ "" .serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "boatyard.selector" $ | nindent 6 }}
    matchExpressions: [{key: app.kubernetes.io/component, operator: Exists}]
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ .serviceMonitor.interval }}}
{{- end }}
{{- /* The files under monitoring/ are links to deploy/monitoring. */}}
{{- if .prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "boatyard.metadata" (list $ "" .prometheusRule.labels) | nindent 2 }}
spec:
  {{- $.Files.Get "monitoring/alerts.yaml" | required "The chart lacks monitoring/alerts.yaml." | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "boatyard.metadata" (list $ "-dashboard" .dashboard.labels) | nindent 2 }}
data:
  boatyard.json: {{ $.Files.Get "monitoring/dashboard.json" | required "The chart lacks monitoring/dashboard.json." | toJson }}
{{- end }}
{{- end }}
