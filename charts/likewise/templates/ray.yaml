{{- $ray := .Values.ray }}
{{- $part := dict "root" . "name" "ray" "own" (merge (dict "replicas" 1) $ray) }}
{{- if has $ray.mode (list "bundled" "kuberay") }}
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  selector:
    {{- include "likewise.selector" $part | nindent 4 }}
    {{- if eq $ray.mode "kuberay" }}
    ray.io/node-type: head
    {{- end }}
  ports:
    - {name: client, port: 10001, targetPort: client}
{{- end }}
{{- if eq $ray.mode "bundled" }}
{{ include "likewise.deployment" $part }}
      containers:
        - {{- include "likewise.container" $part | nindent 10 }}
          args: [likewise, ray, start, --port=10001, --cpus={{ $ray.cpus }}]
          env:
            - {name: LIKEWISE_HOST, value: 0.0.0.0}
            {{- include "likewise.env" $part | nindent 12 }}
          ports:
            - {name: client, containerPort: 10001}
          {{- include "likewise.rayProbes" "client" | nindent 10 }}
{{- else if eq $ray.mode "kuberay" }}
{{- $head := dict "root" . "name" "ray" "own" (merge (dict "resources" $ray.kuberay.headResources) (omit $ray "gpu" "resources")) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
data:
  # Without this file in its HOME, Ray asks the cloud's metadata address where it runs.
  ray_bootstrap_config.yaml: "{}"
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  headGroupSpec:
    rayStartParams: {num-cpus: "0", include-dashboard: "false", disable-usage-stats: "true"}
    template:
      {{- include "likewise.rayPod" $head | nindent 6 }}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: client, containerPort: 10001}
            {{- include "likewise.rayProbes" "client" | nindent 12 }}
  workerGroupSpecs:
    - groupName: work
      replicas: {{ $ray.kuberay.workers }}
      minReplicas: {{ $ray.kuberay.workers }}
      maxReplicas: {{ $ray.kuberay.workers }}
      rayStartParams: {num-cpus: "{{ $ray.cpus }}", node-manager-port: "6380"}
      template:
        {{- include "likewise.rayPod" $part | nindent 8 }}
              ports:
                - {name: node-manager, containerPort: 6380}
              {{- include "likewise.rayProbes" "node-manager" | nindent 14 }}
{{- end }}

{{- /* KubeRay adds the command. */}}
{{- define "likewise.rayPod" -}}
metadata: {{- include "likewise.podMetadata" . | nindent 2 }}
spec:
  {{- include "likewise.pod" . | nindent 2 }}
  serviceAccountName: {{ include "likewise.accountName" .root }}
  {{- include "likewise.volumes" . | nindent 2 }}
  {{- if (.own.gpu | default dict).enabled }}
  # Ray would start without the GPU, and train on the CPU.
  initContainers:
    - {{- include "likewise.container" . | replace "name: ray\n" "name: gpu\n" | nindent 6 }}
      args: [likewise, gpu]
      env: {{- include "likewise.env" . | nindent 8 }}
  {{- end }}
  containers:
    - {{- include "likewise.container" . | nindent 6 }}
      env:
        - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
        - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
        {{- include "likewise.env" . | nindent 8 }}
{{- end }}

{{- /* Takes a port's name. KubeRay's own probes would need Ray's dashboard. */}}
{{- define "likewise.rayProbes" -}}
startupProbe:
  tcpSocket: {port: {{ . }}}
  periodSeconds: 5
  failureThreshold: 60
readinessProbe:
  tcpSocket: {port: {{ . }}}
livenessProbe:
  tcpSocket: {port: {{ . }}}
  periodSeconds: 20
  timeoutSeconds: 5
{{- end }}
