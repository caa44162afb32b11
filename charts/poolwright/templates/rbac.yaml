{{- $name := include "poolwright.name" . -}}
{{- $templates := list -}}
{{- $adopted := list -}}
{{- range .Values.pools -}}
{{- if kindIs "map" .template -}}
{{- $templates = append $templates .template.job -}}
{{- if hasKey .template "adoptedCount" }}{{ $adopted = append $adopted .template.job }}{{ end -}}
{{- else if .template -}}
{{- $templates = append $templates .template -}}
{{- end -}}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "poolwright.clusterName" . }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [nodes, pods], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "poolwright.clusterName" . }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "poolwright.clusterName" . }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get, create, patch, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [secrets], verbs: [create] }
  - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-workers], verbs: [get] }
  - { apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-state], verbs: [get, update] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}-leader], verbs: [get, update] }
  {{- with $templates }}
  - { apiGroups: [apps], resources: [deployments], resourceNames: {{ uniq . | toJson }}, verbs: [get] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
  {{- end }}
  {{- with $adopted }}
  - { apiGroups: [apps], resources: [deployments/scale], resourceNames: {{ uniq . | toJson }}, verbs: [get, update] }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  - { apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }} }
