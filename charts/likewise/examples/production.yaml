# Managed stores, two or more replicas, KubeRay, an NGINX Ingress and the Prometheus Operator.
image:
  repository: registry.example.com/likewise

secrets:
  existingSecret: likewise-keys

serviceDefaults:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  autoscaling: {enabled: true}

serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/likewise

postgresql:
  mode: external
  external:
    urlSecret: {name: likewise-stores, key: database-url}
redis:
  mode: external
  external:
    urlSecret: {name: likewise-stores, key: redis-url}
qdrant:
  mode: external
  external:
    url: https://qdrant.example.com:6333
    apiKeySecret: {name: likewise-stores, key: qdrant-api-key}
blobs:
  mode: external
  external: {url: s3://example-bucket/likewise, region: eu-west-1}

torchserve:
  replicas: 2
  autoscaling: {enabled: true}
  resources:
    requests: {cpu: "4", memory: 2Gi}
modelCache: {accessMode: ReadWriteMany, storageClass: shared}

ray:
  mode: kuberay
  resources:
    requests: {cpu: "4", memory: 8Gi}

ingress:
  className: nginx
  web:
    host: likewise.example.com
    tlsSecret: likewise-web-tls
    annotations:
      nginx.ingress.kubernetes.io/proxy-body-size: "0"
      nginx.ingress.kubernetes.io/proxy-read-timeout: "300"
  grpc:
    host: api.likewise.example.com
    tlsSecret: likewise-grpc-tls
    annotations:
      nginx.ingress.kubernetes.io/backend-protocol: GRPC
      nginx.ingress.kubernetes.io/proxy-body-size: "0"
      nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
      nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
  storefront:
    host: storefront.example.com
    tlsSecret: likewise-storefront-tls
    annotations:
      nginx.ingress.kubernetes.io/proxy-body-size: 17m
      # For each visitor's address, images included. Five times as many may come at once.
      nginx.ingress.kubernetes.io/limit-rps: "30"

networkPolicy:
  gatewayFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress-nginx}
  egress:
    enabled: true
    # The catalog service calls PostgreSQL and Redis in the stores' subnet.
    rules:
      - to: [{ipBlock: {cidr: 10.0.8.0/24}}]
        ports: [{port: 5432}, {port: 6379}]

monitoring:
  serviceMonitor:
    enabled: true
    labels: {release: kube-prometheus-stack}
  alerts:
    enabled: true
    labels: {release: kube-prometheus-stack}
  dashboard: {enabled: true}
