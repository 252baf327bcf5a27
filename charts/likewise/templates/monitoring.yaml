{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "likewise.metadata" (dict "root" . "name" "metrics") | nindent 2 }}
    {{- with $monitoring.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "likewise.releaseLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "likewise.job" . | quote }}}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "likewise.metadata" (dict "root" . "name" "alerts") | nindent 2 }}
    {{- with $monitoring.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $rules := .Files.Get "files/alerts.yml" | replace `job="likewise"` (printf "job=%q" (include "likewise.job" .)) }}
  {{- $rules | replace "docs/runbook.md" $monitoring.alerts.runbookUrl | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "likewise.metadata" (dict "root" . "name" "dashboard") | nindent 2 }}
    {{- with $monitoring.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  likewise.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
