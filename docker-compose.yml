# AgentPM for a team. docs/deployment.md has the steps: it needs APM_DATABASE_PASSWORD and a first token.
name: agentpm

x-server: &server
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s # calls in flight get 20 s to finish
  volumes:
    # The folder, since a mount of the file alone would go on showing the old one after `agentpm token` replaced it.
    - type: bind
      source: ${APM_TOKENS_DIR:-./deploy/tokens}
      target: /etc/agentpm
      read_only: true
      bind: { create_host_path: false }

x-healthcheck: &healthcheck
  test: [CMD, agentpm, health, "127.0.0.1:50051"]
  interval: 10s
  timeout: 10s
  start_period: 30s

x-settings: &settings
  APM_TOKENS_FILE: /etc/agentpm/tokens.json
  APM_LOG_LEVEL:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:

x-database: &database
  APM_DATABASE_URL: postgresql://agentpm@postgres/agentpm
  PGPASSWORD: ${APM_DATABASE_PASSWORD:?Set APM_DATABASE_PASSWORD in .env}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: agentpm
      POSTGRES_PASSWORD: ${APM_DATABASE_PASSWORD:?Set APM_DATABASE_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agentpm]
      interval: 5s
      start_period: 30s

  task:
    <<: *server
    build: { context: ., args: { SERVER: task } }
    command: [service, task, --listen, "0.0.0.0:50051"]
    environment:
      <<: [*settings, *database]
    networks: [default, database]
    healthcheck: *healthcheck
    depends_on:
      postgres: { condition: service_healthy }

  dependency:
    <<: *server
    build: { context: ., args: { SERVER: dependency } }
    command: [service, dependency, --listen, "0.0.0.0:50051"]
    environment:
      <<: *settings
      APM_TASK_ADDR: task:50051
    healthcheck: *healthcheck

  brief:
    <<: *server
    build: { context: ., args: { SERVER: brief } }
    command: [service, brief, --listen, "0.0.0.0:50051"]
    environment:
      <<: [*settings, *database]
      APM_TASK_ADDR: task:50051
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      ANTHROPIC_MODEL:
      APM_PLANNER:
      APM_MODEL:
      APM_MODEL_API_KEY:
      APM_MODEL_BASE_URL:
      APM_MODEL_CONCURRENCY:
      APM_MODEL_MAX_TOKENS:
      APM_MODEL_TIMEOUT_SECONDS:
      PERPLEXITY_API_KEY:
      PERPLEXITY_BASE_URL:
    networks: [default, database]
    healthcheck: *healthcheck
    depends_on:
      postgres: { condition: service_healthy }

  plane-bridge:
    <<: *server
    build: { context: ., args: { SERVER: plane-bridge } }
    command: [service, plane-bridge, --listen, "0.0.0.0:50051"]
    environment:
      <<: [*settings, *database]
      APM_TASK_ADDR: task:50051
      PLANE_API_KEY:
      PLANE_BASE_URL: # required with a key; https://api.plane.so for Plane Cloud
      PLANE_SYNC_STATES:
      PLANE_WEB_URL:
      PLANE_WORKSPACE:
    networks: [default, database]
    healthcheck: *healthcheck

  gateway:
    <<: *server
    build: { context: ., args: { SERVER: gateway } }
    command: [serve, --grpc, "0.0.0.0:50051", --http, "0.0.0.0:8080"]
    environment:
      <<: *settings
      APM_ALLOWED_HOSTS:
      APM_WAIT_SECONDS:
      APM_TASK_ADDR: task:50051
      APM_DEPENDENCY_ADDR: dependency:50051
      APM_BRIEF_ADDR: brief:50051
      APM_PLANE_ADDR: plane-bridge:50051
      PLANE_WEBHOOK_SECRET:
      APM_TOKEN: ${APM_WEBHOOK_TOKEN:-} # only Plane's webhook uses it
    ports:
      - "${APM_PUBLISH:-127.0.0.1:8080}:8080" # MCP and the board
      - "${APM_PUBLISH_GRPC:-127.0.0.1:50051}:50051" # the CLI and `agentpm run`
    healthcheck:
      <<: *healthcheck
      test: [CMD, agentpm, health, "http://127.0.0.1:8080"]
    depends_on:
      task: { condition: service_healthy }
      dependency: { condition: service_started }
      brief: { condition: service_started }
      plane-bridge: { condition: service_started }

networks:
  database: { internal: true }

volumes:
  database:
