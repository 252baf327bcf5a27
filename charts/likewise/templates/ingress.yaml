{{- range $name := list "web" "grpc" }}
{{- $part := dict "root" $ "name" $name }}
{{- $service := get $.Values.gateway $name }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "likewise.metadata" $part | nindent 2 }}
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  selector: {{- include "likewise.selector" (dict "root" $ "name" "gateway") | nindent 4 }}
  ports:
    - name: {{ $name }}
      port: {{ $service.port }}
      targetPort: {{ $name }}
      {{- if $.Values.gateway.tlsSecret }}
      appProtocol: https
      {{- else }}
      appProtocol: {{ eq $name "grpc" | ternary "kubernetes.io/h2c" "http" }}
      {{- end }}
{{- end }}
{{- $hosts := list }}
{{- range $name, $port := dict "web" "web" "grpc" "grpc" "storefront" "web" }}
{{- $part := dict "root" $ "name" $name }}
{{- $ingress := get $.Values.ingress $name | default dict }}
{{- if $ingress.host }}
{{- if has $ingress.host $hosts }}
{{- fail "the hosts of ingress.web, ingress.grpc and ingress.storefront must differ" }}
{{- end }}
{{- $hosts = append $hosts $ingress.host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "likewise.metadata" $part | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: {{ eq $name "storefront" | ternary "/v1/catalogs" "/" }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "likewise.name" (dict "root" $ "name" $port) }}
                port: {name: {{ $port }}}
{{- end }}
{{- end }}
