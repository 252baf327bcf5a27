{{- if eq .Values.postgresql.mode "bundled" }}
{{- $own := .Values.postgresql.bundled }}
{{ include "likewise.store" (dict "root" . "name" "postgresql" "own" $own "port" 5432) }}
          args: [postgres, -c, max_connections={{ $own.maxConnections }}]
          env:
            - {name: PGDATA, value: /data/postgresql}
            - {name: POSTGRES_USER, value: likewise}
            - {name: POSTGRES_DB, value: likewise}
            {{- include "likewise.fromSecret" (list "POSTGRES_PASSWORD" (include "likewise.secretName" .) "postgresql-password") | nindent 12 }}
          # No liveness probe: a restart would only begin a long recovery again.
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=likewise]}
            periodSeconds: 5
            timeoutSeconds: 5
{{- end }}
