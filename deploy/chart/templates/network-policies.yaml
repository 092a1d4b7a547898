{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- range $component := list "server" "worker" (and .Values.migration.enabled "migration") | compact }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "boatyard.metadata" (list $ (print "-" $component)) | nindent 2 }}
  {{- if eq $component "migration" }}
  {{- /* Before its Job, which would not reach the database from a namespace that denies by default. */}}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
spec:
  podSelector:
    {{- include "boatyard.pods" (list $ $component) | nindent 4 }}
  policyTypes: [Ingress, Egress]
  {{- if or (eq $component "server") (and $policy.metricsFrom (eq $component "worker")) }}
  ingress:
    {{- with $policy.metricsFrom }}
    - ports: [{port: 9440}]
      from: {{ toJson . }}
    {{- end }}
    {{- if eq $component "server" }}
    - ports: [{port: 8440}]
      {{- with $policy.apiFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{port: 8441}]
      from:
        {{- range list "server" "worker" }}
        - podSelector:
            {{- include "boatyard.pods" (list $ .) | nindent 12 }}
        {{- end }}
    {{- end }}
  {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if ne $component "migration" }}
    - ports: [{port: 8441}]
      to:
        - podSelector:
            {{- include "boatyard.pods" (list $ "server") | nindent 12 }}
    {{- end }}
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
