{{/* Takes a map of variables, and leaves out the empty ones. Kubernetes would expand $(NAME). */}}
{{- define "boatyard.plain" -}}
{{- range $name, $value := . }}
{{- if $value }}
- name: {{ $name | quote }}
  value: {{ toString $value | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a map of variables to {secret, key}. */}}
{{- define "boatyard.secret" -}}
{{- range $name, $from := . }}
{{- if $from.secret }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: {name: {{ $from.secret | quote }}, key: {{ $from.key | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "boatyard.env.migration" -}}
{{- with .Values }}
{{- include "boatyard.secret" (dict "BOATYARD_DATABASE_URL" .databaseUrl) }}
{{- include "boatyard.plain" (dict "BOATYARD_LOG_FORMAT" .logFormat) }}
{{- include "boatyard.plain" .env }}
{{- end }}
{{- end }}

{{- define "boatyard.env.worker" -}}
{{- include "boatyard.env.migration" . }}
{{- with .Values }}
{{- $tls := .temporal.tls }}
{{- include "boatyard.secret" (dict
  "BOATYARD_MASTER_KEY" .masterKey
  "BOATYARD_PREVIOUS_MASTER_KEY" .previousMasterKey
  "TEMPORAL_API_KEY" .temporal.apiKey
) }}
{{- include "boatyard.plain" (dict
  "BOATYARD_METRICS_ADDRESS" "0.0.0.0:9440"
  "BOATYARD_PAYLOAD_ENCRYPTION" .temporal.encryptPayloads
  "BOATYARD_PUBLIC_URL" .publicUrl
  "BOATYARD_STOP_GRACE" (print (int .stopGraceSeconds) "s")
  "BOATYARD_TASK_QUEUE" .temporal.taskQueue
  "BOATYARD_TEMPORAL_UI" .temporal.ui
  "TEMPORAL_ADDRESS" .temporal.address
  "TEMPORAL_NAMESPACE" .temporal.namespace
  "TEMPORAL_TLS" (or $tls.enabled $tls.serverName $tls.ca.secret $tls.clientSecret .temporal.apiKey.secret | empty | not)
  "TEMPORAL_TLS_CLIENT_CERT_PATH" (and $tls.clientSecret "/etc/boatyard/temporal-client/tls.crt")
  "TEMPORAL_TLS_CLIENT_KEY_PATH" (and $tls.clientSecret "/etc/boatyard/temporal-client/tls.key")
  "TEMPORAL_TLS_SERVER_CA_CERT_PATH" (and $tls.ca.secret "/etc/boatyard/temporal-ca/ca.crt")
  "TEMPORAL_TLS_SERVER_NAME" $tls.serverName
) }}
{{- end }}
{{- end }}

{{- define "boatyard.env.server" -}}
{{- include "boatyard.env.worker" . }}
{{- with .Values }}
{{- include "boatyard.secret" (dict
  "BOATYARD_OIDC_CLIENT_SECRET" .oidc.clientSecret
  "BOATYARD_TOKEN" .token
) }}
{{- include "boatyard.plain" (dict
  "BOATYARD_ADMINISTRATORS" (join "," .administrators)
  "BOATYARD_OIDC_CLIENT_ID" .oidc.clientId
  "BOATYARD_OIDC_GROUPS_CLAIM" .oidc.groupsClaim
  "BOATYARD_OIDC_ISSUER" .oidc.issuer
  "BOATYARD_OIDC_NAME_CLAIM" .oidc.nameClaim
  "BOATYARD_OIDC_SCOPES" (join " " .oidc.scopes)
  "BOATYARD_RELAY_PORT" "8441"
  "FORWARDED_ALLOW_IPS" (join "," .trustedProxies)
) }}
{{- end }}
- name: BOATYARD_RELAY_HOST
  valueFrom:
    fieldRef: {fieldPath: status.podIP}
{{- end }}
