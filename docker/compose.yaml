name: aspectstream

x-aspectstream: &aspectstream
  init: true
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.2.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 30s
      start_period: 2m

  redis:
    image: redis:8.4.2-alpine
    restart: unless-stopped
    # A ledger entry that is forgotten would let its review count twice.
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --save, ""]
    volumes: ["redis:/data"]

  worker:
    <<: *aspectstream
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {VARIANT: cpu}
    restart: unless-stopped
    depends_on: [kafka, redis]
    environment:
      ASPECTSTREAM_KAFKA: kafka:19092
      ASPECTSTREAM_REDIS: redis://redis:6379/0
      ASPECTSTREAM_HTTP_TOKEN:
      ASPECTSTREAM_MODEL:
      HF_TOKEN:
    ports: ["127.0.0.1:8377:8377"]
    volumes: ["models:/cache"]
    shm_size: 2gb
    stop_grace_period: 60s

  demo:
    <<: *aspectstream
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {VARIANT: remote}
    depends_on:
      kafka: {condition: service_healthy}
      worker: {condition: service_healthy}
    working_dir: /demo
    entrypoint: [python3, -u, -m, scripts.demo, --attach, "kafka:19092"]
    volumes: ["../scripts:/demo/scripts:ro"]
    healthcheck: {disable: true}

  prometheus:
    image: prom/prometheus:v3.13.1
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/prometheus-rules.yaml:/etc/prometheus/rules.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:13.2.3
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/aspectstream.yaml:ro
      - ../monitoring/grafana.json:/etc/grafana/dashboards/aspectstream.json:ro

volumes:
  kafka:
  redis:
  models:
  prometheus:
