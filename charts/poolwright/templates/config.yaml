{{- $name := include "poolwright.name" . -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-config
  labels: {{- include "poolwright.labels" . | nindent 4 }}
data:
  poolwright.properties: {{ include "poolwright.properties" . | b64enc }}
  {{- range $pool, $fields := .Values.pools }}
  pool-{{ sha256sum $pool | trunc 16 }}: {{ toYaml $fields | b64enc }}
  {{- end }}
{{- if not .Values.existingSecret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (print $name "-token") }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-token
  labels: {{- include "poolwright.labels" . | nindent 4 }}
data:
  # Workers' credentials derive from it, so an upgrade keeps it.
  POOLWRIGHT_SERVER_TOKEN: {{ dig "data" "POOLWRIGHT_SERVER_TOKEN" (randAlphaNum 40 | b64enc) $installed }}
{{- end }}
