{{- $name := include "poolwright.name" . -}}
# The daemon fills these in. As part of the release they go with it, and the daemon needs no right to create any.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ $name }}-leader
  labels: {{- include "poolwright.labels" . | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-state
  labels: {{- include "poolwright.labels" . | nindent 4 }}
---
# It owns the workers' pods. When it is deleted they finish their tasks and exit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-workers
  labels: {{- include "poolwright.labels" . | nindent 4 }}
