# docs/deployment.md describes this. The tests run these very commands, without containers.
name: counterfoil

x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file: .env
  environment:
    DATABASE_URL: postgres://counterfoil:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/counterfoil?conn_max_age=60
    REDIS_URL: redis://redis:6379/0
    LOG_LEVEL: ${LOG_LEVEL:-INFO}
    # The port is published on loopback only, so whoever reaches it is the proxy on this host.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1,172.16.0.0/12,192.168.0.0/16}
    CELERY_SKIP_CHECKS: "1"
  volumes:
    - home:/data
  init: true

x-process: &process
  <<: *image
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *image
    command: counterfoil migrate
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *process
    command: uvicorn portal.asgi:application --lifespan off --host 0.0.0.0 --port 8000 --workers 2 --timeout-worker-healthcheck 30
    ports:
      - 127.0.0.1:${PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=8)"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  # A worker for each queue, so that a long import or run never delays an approved action.
  executions:
    <<: *process
    command: celery --quiet --app portal worker --pool solo --without-gossip --without-mingle --without-heartbeat --queues executions
    deploy:
      replicas: 2

  runs:
    <<: *process
    command: celery --quiet --app portal worker --pool solo --without-gossip --without-mingle --without-heartbeat --queues runs

  imports:
    <<: *process
    command: celery --quiet --app portal worker --pool solo --without-gossip --without-mingle --without-heartbeat --queues imports

  scheduler:
    <<: *process
    command: celery --quiet --app portal beat

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: counterfoil
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, counterfoil]
      interval: 5s
      retries: 20

  # It keeps nothing on disk: every job is a database row, and is sent again.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  home:
  postgres:
