# Charter with a Postgres of its own beside it. No container engine has run this file.
# ../guides/install.md says how to make the folder "secrets".
name: charter

services:
  charter:
    build: {context: ../.., dockerfile: docs/examples/Dockerfile}
    # The ports are published on loopback alone. Before you widen them, put --tls-cert and --tls-key in place of --plaintext.
    command: [serve, --listen, ":7420", --http, ":7421", --plaintext, --public-url, "http://charter.localhost:7421"]
    ports: ["127.0.0.1:7420:7420", "127.0.0.1:7421:7421"]
    environment:
      # For a database that you already have, put its URL here with sslmode=verify-full, and delete the service below.
      CHARTER_DATABASE_URL: postgres://charter@postgres/charter?sslmode=disable
      CHARTER_DATABASE_PASSWORD_FILE: /run/secrets/database.password
      CHARTER_KEYS_DIR: /run/secrets
    secrets: [database.password, signing.key, console.key, webhook.key, admin.token]
    volumes: ["charter:/var/lib/charter"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:7421/readyz"]
      interval: 10s
    restart: unless-stopped
    stop_grace_period: 20s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: charter
      POSTGRES_PASSWORD_FILE: /run/secrets/database.password
    secrets: [database.password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, charter]
      interval: 5s
      start_period: 1m
    restart: unless-stopped
    stop_grace_period: 1m
    shm_size: 256mb

secrets:
  database.password: {file: secrets/database.password}
  signing.key: {file: secrets/signing.key}
  console.key: {file: secrets/console.key}
  webhook.key: {file: secrets/webhook.key}
  admin.token: {file: secrets/admin.token}

volumes:
  charter:
  postgres:
