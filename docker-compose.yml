# Kafka, PostgreSQL, the service and a worker for each stage, on one machine. See docs/operations.md.
name: ethostream

x-lasting: &lasting
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local } # it rotates, which the default does not

x-ethostream: &ethostream
  <<: *lasting
  build: { context: ., dockerfile: deploy/Dockerfile }
  init: true
  cap_drop: [ALL]
  stop_grace_period: 45s
  environment:
    ETHOSTREAM_STORE: postgresql://ethostream@postgres:5432/ethostream
    ETHOSTREAM_PARTITIONS: ${ETHOSTREAM_PARTITIONS:-4}
    ETHOSTREAM_PUBLIC_URL: ${ETHOSTREAM_PUBLIC_URL:-}
    ETHOSTREAM_TILES: ${ETHOSTREAM_TILES:-}
    ETHOSTREAM_TILES_CREDIT: ${ETHOSTREAM_TILES_CREDIT:-}
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a long random POSTGRES_PASSWORD in .env}
  depends_on:
    kafka: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-worker: &worker
  <<: *ethostream
  healthcheck:
    test: [CMD-SHELL, "find /tmp/pulse -mmin -1 | grep -q ."]
    interval: 30s
    start_period: 3m

services:
  service:
    <<: *ethostream
    command: ethostream serve --host 0.0.0.0 --port 8400 --kafka kafka:9092
    ports: ["127.0.0.1:${ETHOSTREAM_PORT:-8400}:8400"]
    volumes: ["backups:/backups"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8400/health', timeout=8)"]
      interval: 30s
      timeout: 10s
      start_period: 3m

  intake:
    <<: *worker
    command: ethostream worker intake --kafka kafka:9092 --pulse /tmp/pulse
  motion:
    <<: *worker
    command: ethostream worker motion --kafka kafka:9092 --pulse /tmp/pulse
  motion-diary:
    <<: *worker
    command: ethostream worker motion-diary --kafka kafka:9092 --pulse /tmp/pulse
  watch:
    <<: *worker
    command: ethostream worker watch --kafka kafka:9092 --pulse /tmp/pulse
  smoother:
    <<: *worker
    command: ethostream worker smoother --kafka kafka:9092 --pulse /tmp/pulse
  classifier:
    <<: *worker
    command: ethostream worker classifier --kafka kafka:9092 --pulse /tmp/pulse
  haulouts:
    <<: *worker
    command: ethostream worker haulouts --kafka kafka:9092 --pulse /tmp/pulse
  tracker:
    <<: *worker
    command: ethostream worker tracker --kafka kafka:9092 --pulse /tmp/pulse
  spots:
    <<: *worker
    command: ethostream worker spots --kafka kafka:9092 --pulse /tmp/pulse
  diary:
    <<: *worker
    command: ethostream worker diary --kafka kafka:9092 --pulse /tmp/pulse
  alerts:
    <<: *worker
    command: ethostream worker alerts --kafka kafka:9092 --pulse /tmp/pulse
  patterns:
    <<: *worker
    command: ethostream worker patterns --kafka kafka:9092 --pulse /tmp/pulse
  herd:
    <<: *worker
    command: ethostream worker herd --kafka kafka:9092 --pulse /tmp/pulse
  publisher:
    <<: *worker
    command: ethostream worker publisher --kafka kafka:9092 --pulse /tmp/pulse

  kafka:
    <<: *lasting
    image: apache/kafka:4.4.0
    stop_grace_period: 45s
    # Once one of these is set, the image drops all of its own settings.
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With no replica, only the disk keeps an accepted record through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      # Kafka's own tools would each start a JVM. The broker opens this port only when it is ready.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9092"]
      interval: 10s
      start_period: 2m

  postgres:
    <<: *lasting
    image: postgres:17
    stop_grace_period: 45s
    shm_size: 256m
    # Failed statements are not logged, as they hold positions.
    command: postgres -c max_connections=400 -c shared_buffers=512MB -c max_wal_size=2GB -c log_min_error_statement=panic
    environment:
      POSTGRES_USER: ethostream
      POSTGRES_DB: ethostream
      POSTGRES_PASSWORD: *password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, as the server that the image starts to make the database listens on a socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, ethostream]
      interval: 10s
      start_period: 2m

volumes:
  backups:
  kafka:
  postgres:
