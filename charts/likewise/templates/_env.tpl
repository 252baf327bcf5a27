{{/* Each container gets only the addresses and secrets that it uses. */}}

{{/* Takes a list: the variable, a Secret's name and its key. */}}
{{- define "likewise.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }}}
{{- end }}

{{- define "likewise.env" -}}
{{- $values := .root.Values }}
{{- $isService := or (hasKey $values.services .name) (eq .name "test-doctor") -}}
- {name: LIKEWISE_HOME, value: /data}
- {name: HOME, value: /data}
- {name: TMPDIR, value: /tmp}
- {name: HF_HOME, value: /models}
- {name: HF_HUB_DISABLE_TELEMETRY, value: "1"}
{{- if $values.modelCache.offline }}
- {name: HF_HUB_OFFLINE, value: "1"}
{{- end }}
{{- if ne .name "ray" }}
# Numerical libraries would start a thread for each of the node's cores. Ray sets this itself.
- name: OMP_NUM_THREADS
  valueFrom:
    resourceFieldRef: {resource: requests.cpu, divisor: "1"}
{{- end }}
{{- range $name, $value := $values.settings }}
- {name: LIKEWISE_{{ upper $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- if or $isService (eq .name "migrate") }}
{{ include "likewise.env.postgresql" .root }}
{{- end }}
{{- if include "likewise.usesBlobs" . }}
{{ include "likewise.env.blobs" .root }}
{{- end }}
{{- if $isService }}
{{ include "likewise.env.peers" .root }}
{{- if ne .name "gateway" }}
{{ include "likewise.env.redis" .root }}
{{- end }}
{{- end }}
{{- if eq .name "gateway" }}
{{ include "likewise.env.gateway" .root }}
{{- end }}
{{- if and (has .name (list "search" "test-doctor")) (ne $values.qdrant.mode "edge") }}
{{ include "likewise.env.qdrant" .root }}
{{- end }}
{{- if and (eq .name "embedding") $values.torchserve.enabled }}
- name: LIKEWISE_TORCHSERVE_URL
  value: http://{{ include "likewise.host" (dict "root" .root "name" "torchserve") }}:8080
{{- end }}
{{- /* The embedding service has it for `likewise doctor`, which asks TorchServe from there. */}}
{{- $ownsGpu := ((.own | default dict).gpu | default dict).enabled }}
{{- if or $ownsGpu (and (eq .name "embedding") $values.torchserve.enabled $values.torchserve.gpu.enabled) }}
- {name: LIKEWISE_REQUIRE_GPU, value: "true"}
{{- end }}
{{- if and (has .name (list "training" "tagging" "hierarchy" "ray")) (ne $values.ray.mode "none") }}
{{ include "likewise.env.ray" . }}
{{- end }}
{{- with $values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "likewise.env.ray" -}}
{{- $ray := .root.Values.ray -}}
- {name: RAY_AUTH_MODE, value: token}
{{- if eq $ray.mode "external" }}
{{ include "likewise.fromSecret" (list "RAY_AUTH_TOKEN" $ray.external.tokenSecret.name $ray.external.tokenSecret.key) }}
- {name: LIKEWISE_RAY_ADDRESS, value: {{ quote $ray.external.address }}}
{{- else }}
{{ include "likewise.fromSecret" (list "RAY_AUTH_TOKEN" (include "likewise.secretName" .root) "ray-token") }}
{{- if ne .name "ray" }}
- name: LIKEWISE_RAY_ADDRESS
  value: ray://{{ include "likewise.host" (dict "root" .root "name" "ray") }}:10001
{{- end }}
{{- end }}
{{- end }}

{{/* The following take the root. */}}
{{- define "likewise.env.peers" -}}
# Only doctor calls the gateway, for its health, and that port never has TLS.
- name: LIKEWISE_PEERS
  value: >-
    dns:///{{ include "likewise.host" (dict "root" . "name" "{service}") }}:8421
    gateway=dns:///{{ include "likewise.host" (dict "root" . "name" "gateway") }}:8422
{{ include "likewise.fromSecret" (list "LIKEWISE_SERVICE_KEY" (include "likewise.secretName" .) "service-key") }}
{{- end }}

{{- define "likewise.env.gateway" -}}
{{ include "likewise.fromSecret" (list "LIKEWISE_ADMIN_KEY" (include "likewise.secretName" .) "admin-key") }}
- {name: LIKEWISE_PROBE_PORT, value: "8422"}
{{- with include "likewise.publicUrl" . }}
- {name: LIKEWISE_PUBLIC_URL, value: {{ quote . }}}
{{- end }}
{{- with include "likewise.storefrontUrl" . }}
- {name: LIKEWISE_STOREFRONT_URL, value: {{ quote . }}}
{{- end }}
{{- if .Values.gateway.tlsSecret }}
- {name: LIKEWISE_TLS_CERT, value: /etc/likewise/tls/tls.crt}
- {name: LIKEWISE_TLS_KEY, value: /etc/likewise/tls/tls.key}
{{- end }}
{{- end }}

{{- define "likewise.env.postgresql" -}}
{{- if eq .Values.postgresql.mode "bundled" -}}
{{ include "likewise.fromSecret" (list "PGPASSWORD" (include "likewise.secretName" .) "postgresql-password") }}
- name: LIKEWISE_DATABASE_URL
  value: postgresql://likewise@{{ include "likewise.host" (dict "root" . "name" "postgresql") }}:5432/likewise
{{- else -}}
{{- $secret := .Values.postgresql.external.urlSecret -}}
{{ include "likewise.fromSecret" (list "LIKEWISE_DATABASE_URL" $secret.name $secret.key) }}
{{- end }}
{{- end }}

{{- define "likewise.env.redis" -}}
{{- if eq .Values.redis.mode "bundled" -}}
{{ include "likewise.fromSecret" (list "REDIS_PASSWORD" (include "likewise.secretName" .) "redis-password") }}
- name: LIKEWISE_REDIS_URL
  value: redis://:$(REDIS_PASSWORD)@{{ include "likewise.host" (dict "root" . "name" "redis") }}:6379/0
{{- else -}}
{{- $secret := .Values.redis.external.urlSecret -}}
{{ include "likewise.fromSecret" (list "LIKEWISE_REDIS_URL" $secret.name $secret.key) }}
{{- end }}
{{- end }}

{{- define "likewise.env.qdrant" -}}
{{- if eq .Values.qdrant.mode "bundled" -}}
- name: LIKEWISE_QDRANT_URL
  value: http://{{ include "likewise.host" (dict "root" . "name" "qdrant") }}:6333
{{ include "likewise.fromSecret" (list "LIKEWISE_QDRANT_API_KEY" (include "likewise.secretName" .) "qdrant-api-key") }}
{{- else -}}
{{- $qdrant := .Values.qdrant.external -}}
- {name: LIKEWISE_QDRANT_URL, value: {{ quote $qdrant.url }}}
{{- if $qdrant.apiKeySecret.name }}
{{ include "likewise.fromSecret" (list "LIKEWISE_QDRANT_API_KEY" $qdrant.apiKeySecret.name $qdrant.apiKeySecret.key) }}
{{- end }}
{{- if $qdrant.caSecret.name }}
- {name: LIKEWISE_QDRANT_CA_FILE, value: /etc/likewise/qdrant/ca.crt}
{{- end }}
{{- end }}
{{- end }}

{{- define "likewise.env.blobs" -}}
{{- if eq .Values.blobs.mode "bundled" -}}
- {name: LIKEWISE_BLOB_URL, value: "s3://likewise/blobs"}
- {name: AWS_REGION, value: us-east-1}
- name: AWS_ENDPOINT_URL
  value: http://{{ include "likewise.host" (dict "root" . "name" "s3") }}:8333
- {name: AWS_ACCESS_KEY_ID, value: likewise}
{{ include "likewise.fromSecret" (list "AWS_SECRET_ACCESS_KEY" (include "likewise.secretName" .) "s3-secret-key") }}
{{- else if eq .Values.blobs.mode "volume" -}}
- {name: LIKEWISE_BLOB_URL, value: /blobs}
{{- else -}}
{{- $s3 := .Values.blobs.external -}}
- {name: LIKEWISE_BLOB_URL, value: {{ quote $s3.url }}}
- {name: AWS_REGION, value: {{ quote $s3.region }}}
{{- with $s3.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
{{- end }}
{{- with $s3.credentialsSecret }}
{{ include "likewise.fromSecret" (list "AWS_ACCESS_KEY_ID" . "AWS_ACCESS_KEY_ID") }}
{{ include "likewise.fromSecret" (list "AWS_SECRET_ACCESS_KEY" . "AWS_SECRET_ACCESS_KEY") }}
{{- end }}
{{- end }}
{{- end }}
