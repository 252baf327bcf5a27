{{- if not .Values.secrets.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "likewise.secretName" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "likewise.metadata" (dict "root" . "name" "keys") | nindent 2 }}
  annotations:
    # The stores' volumes outlive the release, and the database in one needs its password.
    helm.sh/resource-policy: keep
data:
  {{- range list "admin-key" "service-key" "ray-token" "postgresql-password" "redis-password" "qdrant-api-key" "s3-secret-key" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
