# A fleet on one machine. docs/deployment.md says how to write the .env file beside this one.
name: belay

x-belay: &belay
  build: ..
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Above BELAY_DRAIN_DELAY plus BELAY_DRAIN_TIMEOUT.
  stop_grace_period: 45s
  depends_on:
    nats: {condition: service_healthy}
    redis: {condition: service_healthy}
  # Every setting in that file reaches Belay, such as BELAY_HISTORY_AGE or OTEL_EXPORTER_OTLP_ENDPOINT.
  env_file: [{path: .env, required: false}]
  environment:
    GENERIC_TIMEZONE: ${GENERIC_TIMEZONE:-UTC}
    BELAY_API_KEY: ${BELAY_API_KEY:?}
    BELAY_ENCRYPTION_KEY: ${BELAY_ENCRYPTION_KEY:?}
    BELAY_NATS_URL: nats://belay:${NATS_PASSWORD:?}@nats:4222
    BELAY_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379
    WEBHOOK_URL: ${WEBHOOK_URL:-http://localhost:5678}
    BELAY_CONSOLE_URL: ${BELAY_CONSOLE_URL:-http://localhost:5680}

services:
  scheduler:
    <<: *belay
    command: [scheduler, --listen, "0.0.0.0:5678", --admin-listen, "0.0.0.0:5680"]
    ports: ["127.0.0.1:5678:5678", "127.0.0.1:5680:5680"]
    # Holds the index of executions, which is rebuilt at each start.
    tmpfs: ["/tmp:mode=1777"]

  worker:
    <<: *belay
    command: [worker, --role, tasks]
    deploy: {replicas: 2}

  error-worker:
    <<: *belay
    command: [worker, --role, errors]

  nats:
    image: nats:2.15.3-alpine
    restart: unless-stopped
    command: [nats-server, --config, /etc/belay-nats.conf]
    configs:
      - {source: nats, target: /etc/belay-nats.conf}
    volumes: ["nats:/data"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 5m

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 5m

configs:
  nats:
    content: |
      http: 127.0.0.1:8222
      jetstream { store_dir: "/data", sync_interval: always }
      authorization { user: belay, password: "${NATS_PASSWORD:?}" }

volumes:
  nats:
  redis:
