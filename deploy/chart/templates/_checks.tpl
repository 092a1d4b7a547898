{{/* What takes two values to see. values.schema.json checks each by itself. */}}
{{- define "boatyard.check" -}}
{{- with .Values }}
{{- if and .ingress.enabled (not (regexMatch "^https?://[^:\\[]*[a-z][^:]*(:[0-9]+)?/?$" .publicUrl)) }}
{{- fail "ingress.enabled needs publicUrl, with a host name. Write it as https://HOST." }}
{{- end }}
{{- if or .oidc.issuer .oidc.clientId .oidc.clientSecret.secret .oidc.scopes .oidc.nameClaim .oidc.groupsClaim }}
{{- range $name, $value := dict "oidc.issuer" .oidc.issuer "oidc.clientId" .oidc.clientId "oidc.clientSecret.secret" .oidc.clientSecret.secret "publicUrl" .publicUrl }}
{{- if not $value }}
{{- fail (printf "Signing in through OpenID Connect also needs %s." $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- $taken := list }}
{{- range include "boatyard.env.server" $ | fromYamlArray }}
{{- if has .name $taken }}
{{- fail (printf "env.%s is set by the chart. Remove it, and use the value for it in values.yaml." .name) }}
{{- end }}
{{- $taken = append $taken .name }}
{{- end }}
{{- range $name, $_ := .env }}
{{- if regexMatch "^(BOATYARD|TEMPORAL)_(.*_)?(KEY|KEY_DATA|SECRET|TOKEN)$|^PGPASSWORD$" $name }}
{{- fail (printf "env.%s would put a secret in the release. Keep it in a Secret, and name that in its own value or in envFrom." $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
