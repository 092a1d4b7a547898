{{- if .Values.migration.enabled }}
{{- $it := list . "migration" }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "boatyard.metadata" (list . "-migration") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    {{- /* One that failed stays, for its log. */}}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int .Values.migration.deadlineSeconds }}
  template:
    metadata:
      labels:
        {{- include "boatyard.labels" . | nindent 8 }}
        app.kubernetes.io/component: migration
      {{- with .Values.migration.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      restartPolicy: Never
      {{- /* The chart's own account is made only after the hooks. */}}
      {{- if not .Values.serviceAccount.create }}
      serviceAccountName: {{ include "boatyard.account" . | quote }}
      {{- end }}
      {{- include "boatyard.pod" $it | nindent 6 }}
      containers:
        - {{ include "boatyard.container" $it | indent 10 | trim }}
          args: [state, migrate]
{{- end }}
