# Postgres, a server and workers: docker compose up --build --scale worker=3
# Keys and settings come from the environment, or from a .env file beside this one.

x-modelrunner: &modelrunner
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy
  environment: &environment
    MODELRUNNER_DATABASE_URL: postgres://modelrunner:${POSTGRES_PASSWORD:-modelrunner}@postgres/modelrunner
    MODELRUNNER_PUBLIC_URL:
    MODELRUNNER_SECRET:
    ANTHROPIC_API_KEY:
    ANTHROPIC_AUTH_TOKEN:
    ANTHROPIC_BASE_URL:
    ANTHROPIC_CUSTOM_HEADERS:
    CODEX_API_KEY:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: modelrunner
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-modelrunner}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, modelrunner]
      interval: 3s
      retries: 20

  server:
    <<: *modelrunner
    command: [serve, --bind, 0.0.0.0, --no-worker]
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["server:/data"]

  worker:
    <<: *modelrunner
    command: [worker, --port, "7420"]
    # Keys that are added on the page are encrypted with a secret that the server makes.
    volumes: ["server:/server:ro"]
    environment:
      <<: *environment
      MODELRUNNER_SECRET_FILE: /server/.modelrunner/secret

volumes:
  postgres:
  server:
