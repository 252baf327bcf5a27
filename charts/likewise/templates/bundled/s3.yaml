{{- if eq .Values.blobs.mode "bundled" }}
{{ include "likewise.store" (dict "root" . "name" "s3" "own" .Values.blobs.bundled "port" 8333) }}
          workingDir: /data
          # Only S3 asks for a key, so SeaweedFS's other servers stay on loopback.
          command:
            - weed
            - server
            - -dir=.
            - -ip=127.0.0.1
            - -ip.bind=127.0.0.1
            - -master.port=9333
            - -master.port.grpc=19333
            - -master.peers=none
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=256
            - -volume.port=8080
            - -volume.port.grpc=18080
            - -volume.max=0
            - -volume.minFreeSpace=100MiB
            - -volume.preStopSeconds=0
            - -filer.port=8888
            - -filer.port.grpc=18888
            - -filer.localSocket=filer.sock
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port=8333
            - -s3.port.grpc=18333
            - -s3.port.iceberg=0
            - -s3.iam=false
            - -s3.localSocket=s3.sock
          env:
            - {name: HOME, value: /data}
            - {name: TMPDIR, value: /tmp}
            - {name: AWS_ACCESS_KEY_ID, value: likewise}
            {{- include "likewise.fromSecret" (list "AWS_SECRET_ACCESS_KEY" (include "likewise.secretName" .) "s3-secret-key") | nindent 12 }}
          # Also makes the bucket.
          startupProbe:
            exec:
              command:
                - sh
                - -c
                - >-
                  run() { echo "$1" | weed shell -master=127.0.0.1:9333.19333 -filer=127.0.0.1:8888.18888; };
                  run s3.bucket.list | grep -q likewise || { run "s3.bucket.create -name likewise"; false; }
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /status, port: store}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /status, port: store}
            periodSeconds: 20
            timeoutSeconds: 10
{{- end }}
