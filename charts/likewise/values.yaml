# These defaults make a trial that needs only the image and a default storage class.
# examples/production.yaml has external stores, replicas, Ingress and monitoring.

# Starts every object's name. By default the release's name, with "-likewise" unless it has that.
fullnameOverride: ""

image:
  # Build it from deploy/Dockerfile, and push it where the cluster can pull it.
  repository: likewise
  # By default the chart's appVersion.
  tag: ""
  # For pods with a GPU. By default the tag with "-cuda".
  cudaTag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, for all pods.
  pullSecrets: []

# Likewise's own settings (docs/settings.md), in lower case and without LIKEWISE_. The chart sets
# addresses, ports and keys itself. For example: word_model, preset, allow_networks, otlp_endpoint.
settings:
  log_format: json

secrets:
  # Without it, the chart makes a Secret at the first install and keeps it. Tools that only render
  # the chart, such as Argo CD, would make new values each time, so they need this.
  # Its keys: admin-key, service-key and ray-token, and for the stores that are bundled
  # postgresql-password, redis-password, qdrant-api-key and s3-secret-key.
  # Each value has 24 or more letters and digits.
  existingSecret: ""

# What each service gets unless `services` says otherwise.
serviceDefaults:
  replicas: 1
  resources:
    requests: {cpu: 100m, memory: 384Mi}
    limits: {memory: 2Gi}
  # Needs the metrics server. `replicas` is then the least number.
  autoscaling:
    enabled: false
    maxReplicas: 4
    # Of the CPU request.
    targetCpuPercent: 75
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  # torchserve, ray and the bundled stores take these six too.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}

services:
  gateway: {}
  catalog: {}
  embedding: {}
  search:
    resources:
      limits: {memory: 4Gi}
  triplets: {}
  training:
    resources:
      limits: {memory: 4Gi}
  hierarchy:
    resources:
      limits: {memory: 4Gi}
  tagging:
    resources:
      limits: {memory: 4Gi}

# For every container that runs Likewise's image: a proxy, HF_ENDPOINT, a database's CA file.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  # An account of your own. Without it the chart makes one, which has no rights.
  existingName: ""
  # For a cloud identity that may use the bucket, such as eks.amazonaws.com/role-arn.
  annotations: {}

# Of all pods. On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

gateway:
  # Where browsers reach the web app. By default it follows from ingress.web.
  publicUrl: ""
  # Where shoppers' browsers load photos, such as a CDN. By default it follows from
  # ingress.storefront, and else it is the web app's address.
  storefrontUrl: ""
  # A kubernetes.io/tls Secret, with which the gateway itself speaks TLS on both ports.
  tlsSecret: ""
  # The Services NAME-web and NAME-grpc.
  web: {type: ClusterIP, port: 8420, annotations: {}}
  grpc: {type: ClusterIP, port: 8421, annotations: {}}

# An Ingress is made for each of the three that has a host. They need different hosts.
ingress:
  className: ""
  # The web app and the whole HTTP API.
  web:
    host: ""
    tlsSecret: ""
    # Uploads of feeds are large, so raise the controller's limit on bodies.
    annotations: {}
  grpc:
    host: ""
    # Most controllers take gRPC only over TLS.
    tlsSecret: ""
    # The controller must speak HTTP/2 to the gateway, and let streams last.
    annotations: {}
  # Only the routes that a shop's pages call, so this one can be public while the others are not.
  storefront:
    host: ""
    tlsSecret: ""
    # Allow photos of 16 MiB, and limit the rate of each visitor. Likewise answers CORS itself.
    annotations: {}

networkPolicy:
  # Needs a network plugin that enforces policies. TorchServe has no other protection.
  enabled: true
  # NetworkPolicy peers that may reach the gateway. Empty is everyone.
  gatewayFrom: []
  egress:
    # Keeps the catalog service, which sends webhooks and downloads images, to DNS, this release,
    # public addresses and `settings.allow_networks`.
    enabled: false
    # Further NetworkPolicy egress rules, for whatever else it calls at a private address: external
    # stores, a trace collector, or a receiver in this cluster.
    rules: []
  # Those that may read the metrics.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
      podSelector:
        matchLabels: {app.kubernetes.io/name: prometheus}

monitoring:
  # These two need the Prometheus Operator. `labels` are those that your Prometheus selects.
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  alerts:
    enabled: false
    labels: {}
    # Where you serve docs/runbook.md; each alert links to its section.
    runbookUrl: docs/runbook.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

migration:
  # A hook that runs `likewise migrate`. With an external database it runs before anything else
  # changes, so a failure leaves the old release serving.
  enabled: true

torchserve:
  # Without it the embedding service runs the models itself, and needs these resources.
  enabled: true
  # More than one needs a model cache that is shared, or not persistent.
  replicas: 1
  # Model processes in each replica.
  workers: 1
  # One GPU for each replica, with the CUDA image.
  gpu: {enabled: false, resource: nvidia.com/gpu, runtimeClassName: ""}
  resources:
    # The models use as many threads as the request has CPUs.
    requests: {cpu: "1", memory: 1536Mi}
    limits: {memory: 6Gi}
  autoscaling: {enabled: false, maxReplicas: 4, targetCpuPercent: 75}
  disruptionBudget: {enabled: true, maxUnavailable: 1}

# Pretrained models, which are downloaded from the Hugging Face hub on first use.
modelCache:
  # Otherwise each new pod downloads them again.
  persistent: true
  existingClaim: ""
  size: 5Gi
  storageClass: ""
  # ReadWriteOnce serves TorchServe alone. With ReadWriteMany or ReadOnlyMany, Ray and the
  # services that load models share the claim.
  accessMode: ReadWriteOnce
  # Never call the hub: the claim already holds the models, as a copy of HF_HOME.
  offline: false

ray:
  # bundled: one small node. kuberay: a RayCluster, for KubeRay's operator.
  # external: ray.external. none: the services train in child processes.
  mode: bundled
  # Places for work on each node. Data-parallel training takes settings.ray_workers of them.
  cpus: 4
  # One GPU for the bundled node or for each KubeRay worker, with the CUDA image.
  gpu: {enabled: false, resource: nvidia.com/gpu, runtimeClassName: ""}
  # Of the bundled node or of each KubeRay worker.
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 8Gi}
  kuberay:
    workers: 2
    headResources:
      requests: {cpu: 500m, memory: 2Gi}
      limits: {memory: 4Gi}
  external:
    # ray://HOST:10001. Its nodes must run this version's image, and reach the blobs.
    address: ""
    tokenSecret: {name: "", key: token}

# The bundled stores have one replica and no backups. A volume's size and class are fixed at the
# first install. `mode` is bundled or external, and what the comments add.
postgresql:
  mode: bundled
  bundled:
    image: docker.io/library/postgres:15-bookworm
    # A replica of a service opens up to 30.
    maxConnections: 400
    size: 10Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}
  external:
    # Holds postgresql://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full
    urlSecret: {name: "", key: url}

redis:
  mode: bundled
  bundled:
    image: docker.io/library/redis:7.2-bookworm
    size: 1Gi
    storageClass: ""
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 512Mi}
  external:
    # Holds rediss://:PASSWORD@HOST:6379/0
    urlSecret: {name: "", key: url}

qdrant:
  # edge: no server. The search service keeps the index on a volume, and has one replica.
  mode: bundled
  bundled:
    image: docker.io/qdrant/qdrant:v1.20.2-unprivileged
    size: 10Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 4Gi}
  external:
    url: ""
    apiKeySecret: {name: "", key: api-key}
    # For a certificate from your own authority.
    caSecret: {name: "", key: ca.crt}
  edge: {size: 20Gi, storageClass: ""}

blobs:
  # bundled is SeaweedFS, and external is S3. volume: a ReadWriteMany claim that all pods mount.
  mode: bundled
  bundled:
    image: docker.io/chrislusf/seaweedfs:4.18
    size: 50Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}
  external:
    # s3://BUCKET/PREFIX
    url: ""
    region: us-east-1
    # For providers other than AWS.
    endpoint: ""
    # Has the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it empty where the service
    # account brings an identity.
    credentialsSecret: ""
  volume: {existingClaim: ""}
