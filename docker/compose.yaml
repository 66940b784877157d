# Snell with Prometheus and Grafana, published on loopback only. Needs SNELL_API_KEY and GRAFANA_PASSWORD.
# The profile `cluster` adds NATS, workers and a service for them on port 8081, and needs NATS_PASSWORD too.
name: snell

services:
  snell: &snell
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment: &settings
      SNELL_API_KEYS: ${SNELL_API_KEY:?make one with openssl rand -hex 24}
      SNELL_MEMORY_MB: "2048"
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["jobs:/var/lib/snell"]
    mem_limit: 2560m
    # Longer than SNELL_DRAIN_SECONDS.
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

  cluster:
    <<: *snell
    profiles: [cluster]
    command: [serve, --no-worker]
    environment:
      <<: *settings
      SNELL_NATS: &nats nats://snell:${NATS_PASSWORD:-}@nats:4222
    ports: ["127.0.0.1:8081:8080"]
    volumes: []
    depends_on: [nats]

  worker:
    <<: *snell
    profiles: [cluster]
    command: [worker, --threads=1]
    environment:
      SNELL_NATS: *nats
      # Where the image's health check looks.
      SNELL_METRICS_BIND: 0.0.0.0:8080
    ports: []
    volumes: []
    depends_on: [nats]
    deploy: {replicas: 2}

  nats:
    image: nats:2.11
    profiles: [cluster]
    command: [--config, /etc/nats.conf]
    # Without it the server refuses to start.
    environment: [NATS_PASSWORD]
    volumes:
      - ./kubernetes/nats.conf:/etc/nats.conf:ro
      - nats:/data
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [snell_api_key]
    dns_search: .
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose one for the user admin}
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/snell.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/snell.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/snell.json:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

secrets:
  snell_api_key:
    environment: SNELL_API_KEY

volumes:
  jobs:
  nats:
  prometheus:
