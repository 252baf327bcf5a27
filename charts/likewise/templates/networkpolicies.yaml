{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $services := keys .Values.services | sortAlpha }}
{{- $workers := without $services "gateway" }}

{{- /* For each component, the ports that it opens and the components that may call each. */}}
{{- $open := dict }}
{{- range $workers }}
{{- $_ := set $open . (dict "8421" (append $services "test-doctor")) }}
{{- end }}
{{- $_ := set $open "gateway" (dict "8421" (list "test-job") "8422" (list "test-doctor")) }}
{{- if .Values.torchserve.enabled }}
{{- $_ := set $open "torchserve" (dict "8080" (list "embedding")) }}
{{- end }}
{{- if has .Values.ray.mode (list "bundled" "kuberay") }}
{{- $_ := set $open "ray" (dict "10001" (list "hierarchy" "tagging" "training") "all" (list "ray")) }}
{{- end }}
{{- if eq .Values.postgresql.mode "bundled" }}
{{- $_ := set $open "postgresql" (dict "5432" (concat $services (list "migrate" "test-doctor"))) }}
{{- end }}
{{- if eq .Values.redis.mode "bundled" }}
{{- $_ := set $open "redis" (dict "6379" (append $workers "test-doctor")) }}
{{- end }}
{{- if eq .Values.qdrant.mode "bundled" }}
{{- $_ := set $open "qdrant" (dict "6333" (list "search" "test-doctor")) }}
{{- end }}
{{- if eq .Values.blobs.mode "bundled" }}
{{- $_ := set $open "s3" (dict "8333" (concat $services (list "ray" "test-doctor"))) }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "likewise.metadata" (dict "root" . "name" "closed") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "likewise.releaseLabels" . | nindent 6 }}
  policyTypes: [Ingress]
{{- range $name, $ports := $open }}
{{- $part := dict "root" $ "name" $name }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "likewise.selector" $part | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port, $callers := $ports }}
    - from:
        - podSelector:
            matchLabels: {{- include "likewise.releaseLabels" $ | nindent 14 }}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: {{ toJson $callers }}}
      {{- if ne $port "all" }}
      ports: [{port: {{ $port }}}]
      {{- end }}
    {{- end }}
    {{- if eq $name "gateway" }}
    - ports: [{port: 8420}, {port: 8421}]
      {{- with $policy.gatewayFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- if and (has $name $services) $policy.metricsFrom }}
    - ports: [{port: 9420}]
      from: {{- toYaml $policy.metricsFrom | nindent 8 }}
    {{- end }}
{{- end }}
{{- end }}
