{{- if .Values.ingress.enabled }}
{{- $url := urlParse .Values.publicUrl }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "boatyard.metadata" (list . "") | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if eq $url.scheme "https" }}
  tls:
    - hosts: [{{ quote $url.hostname }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "boatyard.name" . | quote }}
                port: {name: http}
{{- end }}
