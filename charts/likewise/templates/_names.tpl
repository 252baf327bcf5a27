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
{{- .Values.gateway.publicUrl | default (include "likewise.ingressUrl" .Values.ingress.web) }}
{{- end }}

{{- define "likewise.storefrontUrl" -}}
{{- .Values.gateway.storefrontUrl | default (include "likewise.ingressUrl" (.Values.ingress.storefront | default dict)) }}
{{- end }}

{{/* Takes the values of one Ingress. */}}
{{- define "likewise.ingressUrl" -}}
{{- if .host }}
{{- printf "%s://%s" (empty .tlsSecret | ternary "http" "https") .host }}
{{- end }}
{{- end }}

{{/* Prometheus's job label, which tells this release's series from another's. */}}
{{- define "likewise.job" -}}
{{ .Release.Namespace }}/{{ include "likewise.fullname" . }}
{{- end }}
