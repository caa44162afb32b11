apiVersion: v2
name: poolwright
description: Shares a fixed cluster among pools of queue workers
version: 0.1.0
appVersion: 0.1.0
# For native sidecars and scheduling gates.
kubeVersion: ">=1.29.0-0"
