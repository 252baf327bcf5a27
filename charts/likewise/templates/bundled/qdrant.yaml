{{- if eq .Values.qdrant.mode "bundled" }}
{{ include "likewise.store" (dict "root" . "name" "qdrant" "own" .Values.qdrant.bundled "port" 6333) }}
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT__STORAGE__STORAGE_PATH, value: /data/storage}
            - {name: QDRANT__STORAGE__SNAPSHOTS_PATH, value: /data/snapshots}
            - {name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized}
            {{- include "likewise.fromSecret" (list "QDRANT__SERVICE__API_KEY" (include "likewise.secretName" .) "qdrant-api-key") | nindent 12 }}
          # No liveness probe: it loads every collection before it answers.
          readinessProbe:
            httpGet: {path: /readyz, port: store}
            periodSeconds: 5
            timeoutSeconds: 5
{{- end }}
