{{/*
Unless they say otherwise, helpers take a part: a dict with `root` (the chart's context), `name`
(the component's) and, for those that describe a pod, `own` (its values).
*/}}

{{/* Takes the root. Short enough for the suffixes that StatefulSets and KubeRay add. */}}
{{- define "likewise.fullname" -}}
{{- $own := ternary .Release.Name (printf "%s-likewise" .Release.Name) (contains "likewise" .Release.Name) }}
{{- $name := .Values.fullnameOverride | default $own | replace "." "-" }}
{{- if not (regexMatch "^[a-z]" $name) }}
{{- $name = printf "x%s" $name }}
{{- end }}
{{- if gt (len $name) 40 }}
{{- $name = printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "likewise.name" -}}
{{ include "likewise.fullname" .root }}-{{ .name }}
{{- end }}

{{- define "likewise.host" -}}
{{ include "likewise.name" . }}.{{ .root.Release.Namespace }}.svc
{{- end }}

{{/* Takes the root. */}}
{{- define "likewise.releaseLabels" -}}
app.kubernetes.io/name: likewise
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "likewise.selector" -}}
{{ include "likewise.releaseLabels" .root }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "likewise.labels" -}}
{{ include "likewise.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Ends with the labels, so that a caller can add to them. */}}
{{- define "likewise.metadata" -}}
name: {{ include "likewise.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "likewise.labels" . | nindent 2 }}
{{- end }}

{{/* The following take the root. */}}
{{- define "likewise.secretName" -}}
{{ .Values.secrets.existingSecret | default (printf "%s-keys" (include "likewise.fullname" .)) }}
{{- end }}

{{- define "likewise.accountName" -}}
{{ .Values.serviceAccount.existingName | default (printf "%s-pods" (include "likewise.fullname" .)) }}
{{- end }}

{{- define "likewise.publicUrl" -}}
{{- $web := .Values.ingress.web }}
{{- if .Values.gateway.publicUrl }}
{{- .Values.gateway.publicUrl }}
{{- else if $web.host }}
{{- printf "%s://%s" (empty $web.tlsSecret | ternary "http" "https") $web.host }}
{{- end }}
{{- end }}

{{/* Prometheus's job label, which tells this release's series from another's. */}}
{{- define "likewise.job" -}}
{{ .Release.Namespace }}/{{ include "likewise.fullname" . }}
{{- end }}
