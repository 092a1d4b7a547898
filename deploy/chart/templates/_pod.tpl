{{/* What every pod's spec has. Takes (list $ COMPONENT). */}}
{{- define "boatyard.pod" -}}
{{- $ := first . }}
{{- $isJob := eq (last .) "migration" }}
{{- $own := ternary $.Values.worker $.Values.server (eq (last .) "worker") }}
{{- $tls := $.Values.temporal.tls -}}
automountServiceAccountToken: false
{{- /* A Service's variables would begin with BOATYARD_ or TEMPORAL_, as settings do. */}}
enableServiceLinks: false
securityContext: {{ toJson $.Values.podSecurityContext }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "priorityClassName" "tolerations" }}
{{- with get $own $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
volumes:
  - name: home
    {{- if and $.Values.home.claim (not $isJob) }}
    persistentVolumeClaim: {claimName: {{ quote $.Values.home.claim }}}
    {{- else }}
    emptyDir: {sizeLimit: {{ quote $.Values.home.sizeLimit }}}
    {{- end }}
  - name: tmp
    emptyDir: {sizeLimit: {{ quote $.Values.home.sizeLimit }}}
  {{- if and $tls.ca.secret (not $isJob) }}
  - name: temporal-ca
    secret:
      secretName: {{ quote $tls.ca.secret }}
      items: [{key: {{ quote $tls.ca.key }}, path: ca.crt}]
  {{- end }}
  {{- if and $tls.clientSecret (not $isJob) }}
  - name: temporal-client
    secret: {secretName: {{ quote $tls.clientSecret }}, defaultMode: 288}
  {{- end }}
  {{- range $.Values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* What every container has. Takes (list $ COMPONENT). */}}
{{- define "boatyard.container" -}}
{{- $ := first . }}
{{- $isJob := eq (last .) "migration" }}
{{- $tls := $.Values.temporal.tls -}}
name: {{ last . }}
image: {{ include "boatyard.image" $ | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  readOnlyRootFilesystem: true
resources: {{ (get $.Values (last .)).resources | toJson }}
env:
  {{- include (print "boatyard.env." (last .)) $ | trim | nindent 2 }}
{{- with $.Values.envFrom }}
envFrom: {{ toJson . }}
{{- end }}
volumeMounts:
  - {name: home, mountPath: /var/lib/boatyard}
  - {name: tmp, mountPath: /tmp}
  {{- if and $tls.ca.secret (not $isJob) }}
  - {name: temporal-ca, mountPath: /etc/boatyard/temporal-ca, readOnly: true}
  {{- end }}
  {{- if and $tls.clientSecret (not $isJob) }}
  - {name: temporal-client, mountPath: /etc/boatyard/temporal-client, readOnly: true}
  {{- end }}
  {{- range $.Values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
