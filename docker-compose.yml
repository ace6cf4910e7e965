# Put three secrets in .env, then `docker compose up --build --wait`. See docs/operations.md.
name: itemsmith

x-itemsmith: &itemsmith
  build: .
  init: true
  restart: unless-stopped
  env_file:  # any other ITEMSMITH_* setting
    - path: .env
      required: false
  environment:
    ITEMSMITH_DATABASE_URL: postgresql://itemsmith@postgres/itemsmith
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to the output of `openssl rand -hex 24`}
    ITEMSMITH_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env, to the output of `openssl rand -hex 24`}@redis/0
    ITEMSMITH_API_KEY: ${ITEMSMITH_API_KEY:?set it in .env, to the output of `openssl rand -hex 24`}
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: itemsmith
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that runs during initialisation listens only on its socket.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "itemsmith"]
      interval: 2s
      retries: 30

  redis:  # holds only wake-ups, so it saves nothing
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30

  migrate:
    <<: *itemsmith
    command: ["migrate"]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *itemsmith
    command: ["api", "--host", "0.0.0.0"]
    ports:
      - "${PUBLISH:-127.0.0.1:8000}:8000"
    volumes:
      - api-cache:/data
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker:  # more with `docker compose up --scale worker=3`
    <<: *itemsmith
    command: ["worker"]
    volumes:
      - kernels:/data
    healthcheck:
      test: ["CMD", "itemsmith", "workers", "--here"]
      interval: 30s
      timeout: 20s
      start_period: 3m

volumes:
  database:
  api-cache:
  kernels:
