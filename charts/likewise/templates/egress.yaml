{{- /* Only the catalog service connects to addresses that users give: webhooks' and images'. */}}
{{- $egress := .Values.networkPolicy.egress | default dict }}
{{- if and .Values.networkPolicy.enabled $egress.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "likewise.metadata" (dict "root" . "name" "catalog-egress") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "likewise.selector" (dict "root" . "name" "catalog") | nindent 6 }}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels: {{- include "likewise.releaseLabels" . | nindent 14 }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 168.63.129.16/32, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
        {{- range splitList "," (.Values.settings.allow_networks | default "") }}
        {{- with trim . }}
        - ipBlock:
            cidr: {{ contains "/" . | ternary . (printf "%s/%s" . (contains ":" . | ternary "128" "32")) | quote }}
        {{- end }}
        {{- end }}
    {{- with $egress.rules }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
