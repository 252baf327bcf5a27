{{/* What the pods have in common. */}}

{{- define "likewise.podMetadata" -}}
labels:
  {{- merge (include "likewise.selector" . | fromYaml) (.own.podLabels | default dict) | toYaml | nindent 2 }}
{{- with .own.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "likewise.pod" -}}
{{- $gpu := .own.gpu | default dict -}}
# Kubernetes would otherwise set variables that start with LIKEWISE_.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext: {{- toYaml .root.Values.podSecurityContext | nindent 2 }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- $tolerations := .own.tolerations | default list }}
{{- if $gpu.enabled }}
{{- $tolerations = append $tolerations (dict "key" $gpu.resource "operator" "Exists" "effect" "NoSchedule") }}
{{- with $gpu.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
{{- end }}
{{- with $tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key, $value := pick .own "nodeSelector" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes nothing. */}}
{{- define "likewise.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The start of a container that runs Likewise's image. */}}
{{- define "likewise.container" -}}
{{- $image := .root.Values.image }}
{{- $tag := $image.tag | default .root.Chart.AppVersion }}
{{- $resources := deepCopy .own.resources }}
{{- if (.own.gpu | default dict).enabled }}
{{- $tag = $image.cudaTag | default (printf "%s-cuda" $tag) }}
{{- $resources = merge $resources (dict "limits" (dict .own.gpu.resource 1)) }}
{{- end -}}
name: {{ .name }}
image: {{ printf "%s:%s" $image.repository $tag | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{ include "likewise.restricted" . }}
resources: {{- toYaml $resources | nindent 2 }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
  - {name: models, mountPath: /models}
  {{- if and (eq .root.Values.blobs.mode "volume") (include "likewise.usesBlobs" .) }}
  - {name: blobs, mountPath: /blobs}
  {{- end }}
  {{- if include "likewise.usesQdrantCa" . }}
  - {name: qdrant-ca, mountPath: /etc/likewise/qdrant, readOnly: true}
  {{- end }}
  {{- if and (eq .name "gateway") .root.Values.gateway.tlsSecret }}
  - {name: tls, mountPath: /etc/likewise/tls, readOnly: true}
  {{- end }}
  {{- if eq .name "ray" }}
  - {name: shared-memory, mountPath: /dev/shm}
  {{- if eq .root.Values.ray.mode "kuberay" }}
  - {name: ray-home, mountPath: /data/ray_bootstrap_config.yaml, subPath: ray_bootstrap_config.yaml}
  {{- end }}
  {{- end }}
  {{- with .root.Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "likewise.volumes" -}}
{{- $values := .root.Values }}
{{- $fullname := include "likewise.fullname" .root -}}
volumes:
  - name: data
    {{- if and (eq .name "search") (eq $values.qdrant.mode "edge") }}
    persistentVolumeClaim: {claimName: {{ $fullname }}-index}
    {{- else }}
    emptyDir: {}
    {{- end }}
  - {name: tmp, emptyDir: {}}
  - name: models
    {{- if include "likewise.usesModelClaim" . }}
    persistentVolumeClaim:
      claimName: {{ $values.modelCache.existingClaim | default (printf "%s-models" $fullname) | quote }}
      readOnly: {{ eq $values.modelCache.accessMode "ReadOnlyMany" }}
    {{- else }}
    emptyDir: {}
    {{- end }}
  {{- if and (eq $values.blobs.mode "volume") (include "likewise.usesBlobs" .) }}
  - name: blobs
    persistentVolumeClaim: {claimName: {{ quote $values.blobs.volume.existingClaim }}}
  {{- end }}
  {{- if include "likewise.usesQdrantCa" . }}
  - name: qdrant-ca
    secret:
      secretName: {{ quote $values.qdrant.external.caSecret.name }}
      items: [{key: {{ quote $values.qdrant.external.caSecret.key }}, path: ca.crt}]
  {{- end }}
  {{- if and (eq .name "gateway") $values.gateway.tlsSecret }}
  - name: tls
    secret: {secretName: {{ quote $values.gateway.tlsSecret }}}
  {{- end }}
  {{- if eq .name "ray" }}
  - {name: shared-memory, emptyDir: {medium: Memory}}
  {{- if eq $values.ray.mode "kuberay" }}
  - {name: ray-home, configMap: {name: {{ $fullname }}-ray}}
  {{- end }}
  {{- end }}
  {{- with $values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* The following give "true" or nothing. */}}
{{- define "likewise.usesBlobs" -}}
{{- if not (has .name (list "torchserve" "migrate" "test-job")) }}true{{ end }}
{{- end }}

{{- define "likewise.usesQdrantCa" -}}
{{- $qdrant := .root.Values.qdrant }}
{{- if and (has .name (list "search" "test-doctor")) (eq $qdrant.mode "external") $qdrant.external.caSecret.name }}true{{ end }}
{{- end }}

{{- define "likewise.usesModelClaim" -}}
{{- $cache := .root.Values.modelCache }}
{{- $inference := ternary "torchserve" "embedding" .root.Values.torchserve.enabled }}
{{- $users := eq $cache.accessMode "ReadWriteOnce" | ternary (list $inference) (list $inference "ray" "training") }}
{{- if and $cache.persistent (has .name $users) }}true{{ end }}
{{- end }}

{{/* Whether the pod has a volume that a second one could not mount. */}}
{{- define "likewise.isAlone" -}}
{{- $values := .root.Values }}
{{- if and (eq .name "search") (eq $values.qdrant.mode "edge") }}true
{{- else if and (include "likewise.usesModelClaim" .) (eq $values.modelCache.accessMode "ReadWriteOnce") }}true
{{- end }}
{{- end }}
