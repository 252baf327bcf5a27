{{- $cache := .Values.modelCache }}
{{- if and (or $cache.offline (eq $cache.accessMode "ReadOnlyMany")) (not (and $cache.persistent $cache.existingClaim)) }}
{{- fail "a model cache that is offline or read-only needs modelCache.existingClaim, with the models in it" }}
{{- end }}
{{- $claims := dict }}
{{- if and $cache.persistent (not $cache.existingClaim) }}
{{- $_ := set $claims "models" $cache }}
{{- end }}
{{- if eq .Values.qdrant.mode "edge" }}
{{- $_ := set $claims "index" .Values.qdrant.edge }}
{{- end }}
{{- range $name, $claim := $claims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "likewise.metadata" (dict "root" $ "name" $name) | nindent 2 }}
spec: {{- include "likewise.claim" $claim | nindent 2 }}
{{- end }}
