{{- $tests := dict "test-doctor" (list "likewise" "doctor") }}
{{- /* A certificate is for the public name, which a pod may be unable to reach or to trust. */}}
{{- if not .Values.gateway.tlsSecret }}
{{- $_ := set $tests "test-job" (list "python" "-c" (.Files.Get "files/test_job.py")) }}
{{- end }}
{{- range $name, $command := $tests }}
{{- $part := dict "root" $ "name" $name "own" (include "likewise.commandValues" $ | fromYaml) }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "likewise.name" $part }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "likewise.labels" $part | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "likewise.pod" $part | nindent 2 }}
  serviceAccountName: {{ include "likewise.accountName" $ }}
  restartPolicy: Never
  {{- include "likewise.volumes" $part | nindent 2 }}
  containers:
    - {{- include "likewise.container" $part | nindent 6 }}
      args: {{- toYaml $command | nindent 8 }}
      env:
        {{- if eq $name "test-job" }}
        - name: GATEWAY
          value: dns:///{{ include "likewise.host" (dict "root" $ "name" "gateway") }}:8421
        # A proxy in extraEnv is for the world outside.
        - {name: no_grpc_proxy, value: "{{ include "likewise.host" (dict "root" $ "name" "gateway") }}"}
        {{- include "likewise.fromSecret" (list "LIKEWISE_API_KEY" (include "likewise.secretName" $) "admin-key") | nindent 8 }}
        {{- end }}
        {{- include "likewise.env" $part | nindent 8 }}
{{- end }}
