# Temporal with its UI, PostgreSQL, the API and two workers. See docs/deploy.md.
name: boatyard

x-boatyard: &boatyard
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  # 30 s above BOATYARD_STOP_GRACE.
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    BOATYARD_DATABASE_URL: postgresql://boatyard@postgres:5432/boatyard
    BOATYARD_LOG_FORMAT: ${BOATYARD_LOG_FORMAT:-text}
    BOATYARD_MASTER_KEY: ${BOATYARD_MASTER_KEY:?make one with openssl rand -hex 32, and keep it}
    BOATYARD_METRICS_ADDRESS: 0.0.0.0:9440
    BOATYARD_PAYLOAD_ENCRYPTION: ${BOATYARD_PAYLOAD_ENCRYPTION:-false}
    BOATYARD_PREVIOUS_MASTER_KEY: ${BOATYARD_PREVIOUS_MASTER_KEY:-}
    BOATYARD_PUBLIC_URL: ${BOATYARD_PUBLIC_URL:-http://127.0.0.1:8440}
    BOATYARD_TEMPORAL_UI: http://127.0.0.1:8233
    PGPASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    TEMPORAL_ADDRESS: temporal:7233
    # Optional. See docs/deploy.md.
    BOATYARD_ADDON_INTERVAL: ${BOATYARD_ADDON_INTERVAL:-}
    BOATYARD_AUDIT_RETENTION: ${BOATYARD_AUDIT_RETENTION:-}
    BOATYARD_BACKUP_CREDENTIAL: ${BOATYARD_BACKUP_CREDENTIAL:-}
    BOATYARD_BACKUP_INTERVAL: ${BOATYARD_BACKUP_INTERVAL:-}
    BOATYARD_BACKUP_RETENTION: ${BOATYARD_BACKUP_RETENTION:-}
    BOATYARD_BACKUP_URL: ${BOATYARD_BACKUP_URL:-}
    BOATYARD_CHART_MIRROR: ${BOATYARD_CHART_MIRROR:-}
    BOATYARD_CLOUD_CALLS_PER_SECOND: ${BOATYARD_CLOUD_CALLS_PER_SECOND:-}
    BOATYARD_HEALTH_INTERVAL: ${BOATYARD_HEALTH_INTERVAL:-}
    BOATYARD_HISTORY_RETENTION: ${BOATYARD_HISTORY_RETENTION:-}
    BOATYARD_LOG_LEVEL: ${BOATYARD_LOG_LEVEL:-}
    BOATYARD_WORKER_SLOTS: ${BOATYARD_WORKER_SLOTS:-}
  volumes:
    - boatyard:/var/lib/boatyard
  healthcheck:
    test:
      - CMD
      - python
      - -c
      # With no proxy, whatever the container's variables say.
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9440/readyz')
    interval: 10s
    timeout: 5s
    start_period: 60s
  depends_on:
    postgres: {condition: service_healthy}
    temporal: {condition: service_healthy}

services:
  api:
    <<: *boatyard
    command: [server, --host, 0.0.0.0, --port, "8440"]
    ports: ["127.0.0.1:8440:8440"]
    environment:
      <<: *settings
      BOATYARD_TOKEN: ${BOATYARD_TOKEN:?make one with openssl rand -hex 32}
      # The rest are optional. See docs/sign-in.md.
      BOATYARD_ADMINISTRATORS: ${BOATYARD_ADMINISTRATORS:-}
      BOATYARD_OIDC_CLIENT_ID: ${BOATYARD_OIDC_CLIENT_ID:-}
      BOATYARD_OIDC_CLIENT_SECRET: ${BOATYARD_OIDC_CLIENT_SECRET:-}
      BOATYARD_OIDC_GROUPS_CLAIM: ${BOATYARD_OIDC_GROUPS_CLAIM:-}
      BOATYARD_OIDC_ISSUER: ${BOATYARD_OIDC_ISSUER:-}
      BOATYARD_OIDC_NAME_CLAIM: ${BOATYARD_OIDC_NAME_CLAIM:-}
      BOATYARD_OIDC_SCOPES: ${BOATYARD_OIDC_SCOPES:-}
      BOATYARD_RATE_LIMIT: ${BOATYARD_RATE_LIMIT:-}
      BOATYARD_SIGN_IN_TTL: ${BOATYARD_SIGN_IN_TTL:-}

  worker:
    <<: *boatyard
    command: [worker]
    deploy:
      replicas: 2

  # The dev server has no authentication: whoever reaches these ports is an administrator.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command:
      - server
      - start-dev
      - --ip=0.0.0.0
      - --port=7233
      - --ui-port=8233
      - --db-filename=/home/temporal/temporal.db
      - --sqlite-pragma=journal_mode=WAL
      - --sqlite-pragma=synchronous=NORMAL
      - --dynamic-config-value=history.transferProcessorMaxPollRPS=1000
      - --dynamic-config-value=history.timerProcessorMaxTimeShift="10ms"
      - --dynamic-config-value=matching.enableFairness=true
      - --dynamic-config-value=matching.numTaskqueueReadPartitions=1
      - --dynamic-config-value=matching.numTaskqueueWritePartitions=1
    ports: ["127.0.0.1:7233:7233", "127.0.0.1:8233:8233"]
    volumes:
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, cluster, health, --address=127.0.0.1:7233]
      interval: 5s
      retries: 20

  # The dev server would forget a workflow a day after it closed.
  retention:
    image: temporalio/temporal:1.7.0
    command: [operator, namespace, update, --namespace=default, --retention=90d, --address=temporal:7233]
    depends_on:
      temporal: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: boatyard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=boatyard]
      interval: 5s
      retries: 20

volumes:
  boatyard:
  postgres:
  temporal:
