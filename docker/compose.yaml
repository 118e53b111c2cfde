# Two daemons that share one PostgreSQL, behind a proxy. See docs/install.md.
name: mdpd

x-daemon: &daemon
  build: ..
  restart: unless-stopped
  stop_grace_period: 1m
  environment:
    MDPD_API_KEY: ${MDPD_API_KEY:?put a key in docker/.env}
    MDPD_DATABASE: postgresql://mdpd@database/mdpd
    PGPASSWORD: ${POSTGRES_PASSWORD:?put a password in docker/.env}
  depends_on:
    database:
      condition: service_healthy

services:
  first: *daemon
  second: *daemon

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mdpd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password in docker/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets the database up listens only on a socket.
      test: pg_isready --host 127.0.0.1 --username mdpd
      interval: 2s
      retries: 30

  proxy:
    image: haproxy:lts-alpine
    restart: unless-stopped
    environment:
      PROXY_LISTEN: ":8080"
      PROXY_FIRST: first:8080
      PROXY_SECOND: second:8080
    ports:
      - ${MDPD_PUBLISH:-127.0.0.1:8080}:8080
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on:
      first:
        condition: service_healthy
      second:
        condition: service_healthy

volumes:
  database:
