{{- if .Values.torchserve.enabled }}
{{- $part := dict "root" . "name" "torchserve" "own" .Values.torchserve }}
{{ include "likewise.deployment" $part }}
      containers:
        - {{- include "likewise.container" $part | nindent 10 }}
          args: [likewise, torchserve, start, --port=8080, --workers={{ .Values.torchserve.workers }}]
          env:
            - {name: LIKEWISE_HOST, value: 0.0.0.0}
            {{- include "likewise.env" $part | nindent 12 }}
          ports:
            - {name: inference, containerPort: 8080}
          # /ping answers before a worker has the model. A prediction does not, but it waits in
          # the queue, so it would take a busy replica for a broken one.
          startupProbe:
            httpGet: {path: /predictions/likewise, port: inference}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /ping, port: inference}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /ping, port: inference}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop: {sleep: {seconds: 5}}
---
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  selector: {{- include "likewise.selector" $part | nindent 4 }}
  ports:
    - {name: inference, port: 8080, targetPort: inference}
{{- end }}
