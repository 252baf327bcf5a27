{{- if .Values.migration.enabled }}
{{- $part := dict "root" . "name" "migrate" "own" (include "likewise.commandValues" . | fromYaml) }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "likewise.metadata" $part | nindent 2 }}
  annotations:
    # A bundled database does not exist before the install.
    helm.sh/hook: {{ eq .Values.postgresql.mode "bundled" | ternary "post-install,post-upgrade" "pre-install,pre-upgrade" }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 8
  template:
    metadata: {{- include "likewise.podMetadata" $part | nindent 6 }}
    spec:
      {{- include "likewise.pod" $part | nindent 6 }}
      restartPolicy: Never
      {{- include "likewise.volumes" $part | nindent 6 }}
      containers:
        - {{- include "likewise.container" $part | nindent 10 }}
          args: [likewise, migrate]
          env: {{- include "likewise.env" $part | nindent 12 }}
{{- end }}
