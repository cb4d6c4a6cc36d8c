# One of everything, with no passwords: for a workstation, not for production.
name: vessel-projector

x-projector: &projector
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    PROJECTOR_BROKERS: kafka:19092
    PROJECTOR_CASSANDRA: cassandra:9042

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # A topic made by accident would expire its history after a week.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  cassandra:
    image: cassandra:5.0
    restart: unless-stopped
    volumes: ["cassandra:/var/lib/cassandra"]
    environment:
      MAX_HEAP_SIZE: 1G
    # The only replica must not acknowledge a write that a crash could drop.
    entrypoint:
      - bash
      - -ec
      - |
        sed -i -e 's/^commitlog_sync:.*/commitlog_sync: batch/' -e '/^commitlog_sync_period/d' \
          -e 's/^batch_size_warn_threshold:.*/batch_size_warn_threshold: 45KiB/' /etc/cassandra/cassandra.yaml
        exec docker-entrypoint.sh cassandra -f
    healthcheck:
      test: [CMD, cqlsh, -e, "SELECT release_version FROM system.local"]
      interval: 10s
      timeout: 20s
      retries: 30

  create-topic:
    <<: *projector
    command: [create-topic]
    depends_on:
      kafka: { condition: service_healthy }

  migrate:
    <<: *projector
    command: [migrate]
    depends_on:
      cassandra: { condition: service_healthy }
      create-topic: { condition: service_completed_successfully }

  projector:
    <<: *projector
    command: [run, --listen, ":8080"]
    restart: unless-stopped
    stop_grace_period: 20s
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      create-topic: { condition: service_completed_successfully }
      migrate: { condition: service_completed_successfully }

  # It starts only when it is named, because it needs a file of tokens that you make.
  serve:
    <<: *projector
    profiles: [serve]
    command: [serve, --listen, ":8080", --tokens, /run/secrets/tokens]
    restart: unless-stopped
    stop_grace_period: 20s
    ports: ["127.0.0.1:8081:8080"]
    secrets: [tokens]
    depends_on:
      migrate: { condition: service_completed_successfully }

secrets:
  tokens: { file: ./tokens }

volumes:
  kafka:
  cassandra:
