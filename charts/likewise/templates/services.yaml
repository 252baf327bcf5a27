{{- range $name, $overrides := .Values.services }}
{{- $part := dict "root" $ "name" $name "own" (mergeOverwrite (deepCopy $.Values.serviceDefaults) $overrides) }}
{{- $isGateway := eq $name "gateway" }}
{{- /* A gRPC probe cannot speak TLS, so the gateway has a port for health alone. */}}
{{- $probePort := ternary 8422 8421 $isGateway }}
{{ include "likewise.deployment" $part }}
      # For the pause, the calls under way (on two servers in the gateway) and the work in hand.
      terminationGracePeriodSeconds: {{ $.Values.settings.shutdown_seconds | default 10 | ceil | mul 2 | add 25 }}
      containers:
        - {{- include "likewise.container" $part | nindent 10 }}
          args: [likewise, serve, {{ $name }}, --port=8421{{ if $isGateway }}, --http-port=8420{{ end }}]
          env:
            - {name: LIKEWISE_HOST, value: 0.0.0.0}
            - {name: LIKEWISE_METRICS_PORT, value: "9420"}
            {{- include "likewise.env" $part | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 8421}
            - {name: metrics, containerPort: 9420}
            {{- if $isGateway }}
            - {name: web, containerPort: 8420}
            - {name: health, containerPort: 8422}
            {{- end }}
          # A replica waits for the database, and migrates it, before it answers.
          startupProbe:
            {{- if $isGateway }}
            httpGet: {path: /healthz, port: web, scheme: {{ empty $.Values.gateway.tlsSecret | ternary "HTTP" "HTTPS" }}}
            {{- else }}
            grpc: {port: {{ $probePort }}}
            {{- end }}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 300
          readinessProbe:
            grpc: {port: {{ $probePort }}}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: {{ $probePort }}}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          lifecycle:
            # Callers go on arriving until the pod has left DNS and the load balancers.
            preStop: {sleep: {seconds: 5}}
---
apiVersion: v1
kind: Service
metadata: {{- include "likewise.metadata" $part | nindent 2 }}
spec:
  # Headless, so that callers see every replica and balance over them.
  clusterIP: None
  selector: {{- include "likewise.selector" $part | nindent 4 }}
  ports:
    - {name: grpc, port: 8421, targetPort: grpc}
    - {name: metrics, port: 9420, targetPort: metrics}
    {{- if $isGateway }}
    - {name: health, port: 8422, targetPort: health}
    {{- end }}
{{- end }}
