{{/* Short enough for the longest suffix, "-migration". */}}
{{- define "boatyard.name" -}}
{{- ternary .Release.Name (print .Release.Name "-boatyard") (contains "boatyard" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "boatyard.selector" -}}
app.kubernetes.io/name: boatyard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "boatyard.labels" -}}
{{ include "boatyard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "boatyard.pods" -}}
matchLabels:
  {{- include "boatyard.selector" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ SUFFIX), and then more labels if there are any. */}}
{{- define "boatyard.metadata" -}}
{{- $ := first . -}}
name: {{ print (include "boatyard.name" $) (index . 1) | quote }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- merge (include "boatyard.labels" $ | fromYaml) (slice . 2 | first | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "boatyard.account" -}}
{{- .Values.serviceAccount.name | default (ternary (include "boatyard.name" .) "default" .Values.serviceAccount.create) -}}
{{- end }}

{{- define "boatyard.image" -}}
{{- with .Values.image -}}
{{- .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end -}}
{{- end -}}
{{- end }}
