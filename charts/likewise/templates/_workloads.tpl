{{/* A Deployment as far as its pod's containers, after its autoscaler and disruption budget. */}}
{{- define "likewise.deployment" -}}
{{- $autoscaling := .own.autoscaling | default dict }}
{{- $replicas := int .own.replicas }}
{{- $alone := include "likewise.isAlone" . }}
{{- if and $alone (or $autoscaling.enabled (gt $replicas 1)) }}
{{- $cure := eq .name "search" | ternary "set qdrant.mode to bundled or external" "set modelCache.accessMode to ReadWriteMany, or modelCache.persistent to false" }}
{{- fail (printf "%s has a volume to itself, so it takes one replica and no autoscaling; for more, %s" .name $cure) }}
{{- end }}
{{- if $autoscaling.enabled }}
{{- if or (lt $replicas 1) (gt $replicas (int $autoscaling.maxReplicas)) }}
{{- fail (printf "%s: with autoscaling, replicas must be from 1 to autoscaling.maxReplicas" .name) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "likewise.metadata" . | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "likewise.name" . }}}
  minReplicas: {{ $replicas }}
  maxReplicas: {{ $autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ $autoscaling.targetCpuPercent }}}
{{- end }}
{{- if (.own.disruptionBudget | default dict).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "likewise.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .own.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "likewise.selector" . | nindent 6 }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "likewise.metadata" . | nindent 2 }}
spec:
  {{- if not $autoscaling.enabled }}
  replicas: {{ $replicas }}
  {{- end }}
  strategy:
    {{- if or $alone (eq .name "ray") }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    {{- if (.own.gpu | default dict).enabled }}
    # There may be no spare GPU for a further pod.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
    {{- end }}
    {{- end }}
  selector:
    matchLabels: {{- include "likewise.selector" . | nindent 6 }}
  template:
    metadata: {{- include "likewise.podMetadata" . | nindent 6 }}
    spec:
      {{- include "likewise.pod" . | nindent 6 }}
      serviceAccountName: {{ include "likewise.accountName" .root }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "likewise.selector" $ | nindent 14 }}
        {{- end }}
      {{- include "likewise.volumes" . | nindent 6 }}
{{- end }}

{{/* A bundled store's Service, and its StatefulSet into its container. The part also has `port`. */}}
{{- define "likewise.store" -}}
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" . | nindent 2 }}
spec:
  selector: {{- include "likewise.selector" . | nindent 4 }}
  ports:
    - {name: store, port: {{ .port }}, targetPort: store}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "likewise.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "likewise.name" . }}
  replicas: 1
  selector:
    matchLabels: {{- include "likewise.selector" . | nindent 6 }}
  volumeClaimTemplates:
    - metadata:
        name: data
        # These cannot change, so they leave out the version.
        labels: {{- include "likewise.selector" . | nindent 10 }}
      spec: {{- include "likewise.claim" .own | nindent 8 }}
  template:
    metadata: {{- include "likewise.podMetadata" . | nindent 6 }}
    spec:
      {{- include "likewise.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 60
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if eq .name "postgresql" }}
        - {name: sockets, emptyDir: {}}
        - {name: shared-memory, emptyDir: {medium: Memory}}
        {{- end }}
      containers:
        - name: {{ .name }}
          image: {{ quote .own.image }}
          {{- include "likewise.restricted" . | nindent 10 }}
          resources: {{- toYaml .own.resources | nindent 12 }}
          ports:
            - {name: store, containerPort: {{ .port }}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if eq .name "postgresql" }}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- end }}
{{- end }}

{{/* Takes values with size, storageClass and perhaps accessMode. */}}
{{- define "likewise.claim" -}}
accessModes: [{{ .accessMode | default "ReadWriteOnce" }}]
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ quote .size }}}
{{- end }}

{{/* Takes the root. The resources of a pod that runs one command and ends. */}}
{{- define "likewise.commandValues" -}}
{{- $own := pick .Values.serviceDefaults "resources" "nodeSelector" "tolerations" "podAnnotations" "podLabels" }}
{{- toYaml $own }}
{{- end }}
