{{/* The release's name is also cluster.owner, from which the daemon derives the names of its objects. */}}
{{- define "poolwright.name" -}}
{{- if or (gt (len .Release.Name) 29) (not (regexMatch "^[a-z][a-z0-9]*(-[a-z0-9]+)*$" .Release.Name)) -}}
{{- fail "the release's name must be at most 29 letters, digits and single hyphens, and begin with a letter" -}}
{{- end -}}
{{- .Release.Name -}}
{{- end -}}

{{- define "poolwright.selector" -}}
app.kubernetes.io/name: poolwright
app.kubernetes.io/instance: {{ include "poolwright.name" . | quote }}
{{- end -}}

{{- define "poolwright.labels" -}}
{{ include "poolwright.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
poolwright/owner: {{ include "poolwright.name" . | quote }}
{{- end -}}

{{/* Cluster-wide objects must differ between namespaces. */}}
{{- define "poolwright.clusterName" -}}
{{ include "poolwright.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{/* Settings may be written with dots, or nested, as --set writes them. A value may be a list, or have several lines. */}}
{{- define "poolwright.lines" -}}
{{- range $key, $value := .values -}}
{{- if kindIs "map" $value -}}
{{- include "poolwright.lines" (dict "prefix" (print $.prefix $key ".") "values" $value) -}}
{{- else if not (kindIs "invalid" $value) -}}
{{- $text := ternary $value (toJson $value) (kindIs "string" $value) -}}
{{- if kindIs "slice" $value }}{{ $text = join "," $value }}{{ end -}}
{{ $.prefix }}{{ $key }}={{ $text | replace "\\" "\\\\" | replace "\n" "\\n" }}{{ "\n" }}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "poolwright.properties" -}}
{{- $name := include "poolwright.name" . -}}
{{- $settings := include "poolwright.lines" (dict "prefix" "" "values" .Values.settings) -}}
{{- /* The chart's rights, probes and Secret would not follow these. */ -}}
{{- $fixed := dict "cluster.owner" "the release's name" "cluster.namespace" "the release's namespace" "server.port" "the value port" "server.token" "the value existingSecret" -}}
{{- range $key, $source := $fixed -}}
{{- if contains (print "\n" $key "=") (print "\n" $settings) }}{{ fail (printf "take %s out of settings: %s sets it" $key $source) }}{{ end -}}
{{- end -}}
{{- $urls := list -}}
{{- range until (int .Values.replicas) -}}
{{- $urls = append $urls (printf "http://%s-%d.%s.%s.svc:%d" $name . $name $.Release.Namespace (int $.Values.port)) -}}
{{- end -}}
cluster.type=kubernetes
cluster.owner={{ $name }}
pools.dir=pools
state.dir=/var/lib/poolwright
server.host=0.0.0.0
server.port={{ .Values.port }}
server.advertise-urls={{ join "," $urls }}
{{- if .Values.placeholders }}
cluster.placeholders.max={{ .Values.placeholders }}
cluster.placeholders.priority-class={{ include "poolwright.clusterName" . }}.placeholder
{{- end }}
{{ $settings }}
{{- end -}}
