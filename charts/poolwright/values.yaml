image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: poolwright
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# One daemon leads and the other stands by. With embedded tasks, both need tasks.store to be a postgres:// URL.
replicas: 2

# Poolwright's settings, except cluster.owner, cluster.namespace, server.port and server.token, which the chart sets.
# They are kept in a Secret, so a URL may hold a password.
settings: {}
#  queues.type: rabbitmq
#  queues.url: http://monitor:secret@rabbitmq:15672

# By name, the content of each pool's worker.yml.
pools: {}
#  thumbnails:
#    image: registry.example.com/thumbnails:1.4
#    cpu: 1
#    memory: 1GB
#  ocr:
#    template: ocr

# A Secret of your own whose keys are POOLWRIGHT_* variables. It must have POOLWRIGHT_SERVER_TOKEN.
# Without it the chart draws a token, which `helm template` and tools built on it would draw anew each time.
existingSecret: ""

# The most pending pods that stand for workers without room, to prompt a node autoscaler.
placeholders: 0

port: 7411
resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 768Mi }
# It must be above the workers', or a daemon may never find room again. The default is a class of the chart's own, 1000.
priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
