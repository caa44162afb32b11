{{- if not .Values.priorityClassName }}
# Workers fill the cluster, and only a daemon ends them. So without one, no room would ever come free for its pod.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "poolwright.clusterName" . }}.daemon
  labels: {{- include "poolwright.labels" . | nindent 4 }}
value: 1000
description: Poolwright's daemons, which must find room in a cluster that their workers have filled.
{{- end }}
{{- if .Values.placeholders }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "poolwright.clusterName" . }}.placeholder
  labels: {{- include "poolwright.labels" . | nindent 4 }}
# Cluster Autoscaler adds no node for a pod below -10.
value: -10
preemptionPolicy: Never
description: Pods that only stand for Poolwright's workers, and give way to any other.
{{- end }}
