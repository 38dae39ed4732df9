# Fraise on PostgreSQL. It needs a key before it will listen:
#     echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
#     docker compose run --rm fraise keys add admin
#     docker compose up --detach
services:
  fraise:
    build: .
    image: fraisedb
    pull_policy: build
    environment:
      FRAISE_DB: postgresql://fraise@postgres/fraise
      # Apart from the URL, where some characters would have to be escaped.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in a file named .env}
    ports:
      - 127.0.0.1:9876:9876
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    # Longer than server.shutdown-grace, so that requests under way can finish.
    stop_grace_period: 15s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: fraise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in a file named .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fraise]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
