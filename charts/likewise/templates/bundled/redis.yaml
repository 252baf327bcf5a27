{{- if eq .Values.redis.mode "bundled" }}
{{ include "likewise.store" (dict "root" . "name" "redis" "own" .Values.redis.bundled "port" 6379) }}
          command:
            - redis-server
            - --bind
            - 0.0.0.0
            - --port
            - "6379"
            - --dir
            - /data
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDIS_PASSWORD)
          env:
            {{- include "likewise.fromSecret" (list "REDIS_PASSWORD" (include "likewise.secretName" .) "redis-password") | nindent 12 }}
          readinessProbe:
            tcpSocket: {port: store}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: store}
            periodSeconds: 20
{{- end }}
