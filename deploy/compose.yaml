# The whole system on one machine, with Prometheus and Grafana:
#   deploy/make-secrets.sh && docker compose -f deploy/compose.yaml up --build
# Every published port is on loopback.
name: likewise

x-image: &image
  image: likewise:0.2.0
  pull_policy: never
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Each container has a /data and a /tmp of its own.
  volumes: [/data, /tmp, "models:/models", "blobs:/blobs"]

x-service: &service
  <<: *image
  stop_grace_period: 45s
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from likewise_cli.cluster.local import is_serving; exit(not is_serving("127.0.0.1:8421"))
    interval: 30s
    timeout: 15s
    start_period: 2m

x-settings: &settings
  LIKEWISE_DATABASE_URL: postgresql://likewise:${POSTGRES_PASSWORD:?run deploy/make-secrets.sh}@postgresql:5432/likewise
  LIKEWISE_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  LIKEWISE_BLOB_URL: /blobs
  LIKEWISE_PEERS: "dns:///{service}:8421"
  LIKEWISE_SERVICE_KEY: ${SERVICE_KEY:?}
  LIKEWISE_METRICS_PORT: "9420"
  LIKEWISE_LOG_FORMAT: json
  LIKEWISE_WORD_MODEL: ${WORD_MODEL:-}
  LIKEWISE_TEXT_MODEL: ${TEXT_MODEL:-}

x-with-ray: &with-ray
  <<: *service
  networks: [default, training]
  environment:
    <<: *settings
    LIKEWISE_RAY_ADDRESS: ray://ray:10001
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_TOKEN:?}

services:
  migrate:
    <<: *image
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    pull_policy: build
    restart: "no"
    command: [likewise, migrate]
    environment: *settings
    depends_on:
      postgresql: {condition: service_healthy}

  gateway:
    <<: *service
    command: [likewise, serve, gateway, --port=8421, --http-port=8420]
    ports: ["127.0.0.1:8420:8420", "127.0.0.1:8421:8421"]
    environment:
      <<: *settings
      LIKEWISE_ADMIN_KEY: ${ADMIN_KEY:?}
  catalog:
    <<: *service
    command: [likewise, serve, catalog, --port=8421]
    environment: *settings
  embedding:
    <<: *service
    command: [likewise, serve, embedding, --port=8421]
    networks: [default, inference]
    environment:
      <<: *settings
      LIKEWISE_TORCHSERVE_URL: http://torchserve:8080
  search:
    <<: *service
    command: [likewise, serve, search, --port=8421]
    environment:
      <<: *settings
      LIKEWISE_QDRANT_URL: http://qdrant:6333
      LIKEWISE_QDRANT_API_KEY: ${QDRANT_API_KEY:?}
  triplets:
    <<: *service
    command: [likewise, serve, triplets, --port=8421]
    environment: *settings
  training:
    <<: *with-ray
    command: [likewise, serve, training, --port=8421]
  hierarchy:
    <<: *with-ray
    command: [likewise, serve, hierarchy, --port=8421]
  tagging:
    <<: *with-ray
    command: [likewise, serve, tagging, --port=8421]

  # It asks for no key, so only embedding shares its network.
  torchserve:
    <<: *image
    command: [likewise, torchserve, start, --port=8080]
    networks: [inference]
    environment:
      LIKEWISE_WORD_MODEL: ${WORD_MODEL:-}
      LIKEWISE_TEXT_MODEL: ${TEXT_MODEL:-}
  ray:
    <<: *image
    command: [likewise, ray, start, --port=10001, --cpus=4]
    networks: [training]
    shm_size: 1gb
    environment:
      RAY_AUTH_TOKEN: ${RAY_TOKEN:?}

  postgresql:
    image: docker.io/library/postgres:15-bookworm
    restart: unless-stopped
    command: [postgres, -c, max_connections=400]
    shm_size: 256mb
    volumes: ["postgresql:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: likewise
      POSTGRES_DB: likewise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=likewise]
      interval: 5s
      retries: 30
  redis:
    image: docker.io/library/redis:7.2-bookworm
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}"]
    volumes: ["redis:/data"]
  qdrant:
    image: docker.io/qdrant/qdrant:v1.20.2
    restart: unless-stopped
    volumes: ["qdrant:/qdrant/storage"]
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?}

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../charts/likewise/files/alerts.yml:/etc/prometheus/alerts.yml:ro
  grafana:
    image: docker.io/grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/likewise.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/likewise.yml:ro
      - ../charts/likewise/files/dashboard.json:/etc/grafana/dashboards/likewise.json:ro
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/likewise.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"

networks: {inference: {}, training: {}}
volumes: {blobs: {}, models: {}, postgresql: {}, redis: {}, qdrant: {}, prometheus: {}, grafana: {}}
