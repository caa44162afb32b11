{{- $name := include "poolwright.name" . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "poolwright.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.port }} }
---
# A StatefulSet gives each daemon a name of its own, so that workers can try them in turn until they find the leader.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "poolwright.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "poolwright.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "poolwright.selector" . | nindent 8 }}
      annotations:
        # Changed settings restart the daemons. A changed pool does not need to.
        checksum/settings: {{ include "poolwright.properties" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service whose name begins with poolwright would add variables that read as settings.
      enableServiceLinks: false
      priorityClassName: {{ .Values.priorityClassName | default (print (include "poolwright.clusterName" .) ".daemon") | quote }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "poolwright.selector" . | nindent 20 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: poolwright
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: [run]
          env:
            # Also for commands that are run with kubectl exec.
            - { name: POOLWRIGHT_CONFIG, value: /etc/poolwright/poolwright.properties }
          envFrom:
            - secretRef: { name: {{ .Values.existingSecret | default (print $name "-token") }} }
          ports:
            - { name: http, containerPort: {{ .Values.port }} }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/poolwright, readOnly: true }
            - { name: state, mountPath: /var/lib/poolwright }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          secret:
            secretName: {{ $name }}-config
            items:
              - { key: poolwright.properties, path: poolwright.properties }
              # Makes pools.dir exist even when it has no pool. A name with a leading dot is not taken for one.
              - { key: poolwright.properties, path: pools/.keep }
              {{- range $pool, $_ := .Values.pools }}
              - { key: pool-{{ sha256sum $pool | trunc 16 }}, path: {{ printf "pools/%s/worker.yml" $pool | quote }} }
              {{- end }}
        - { name: state, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
