# See docs/operating.md.
name: bellhop
services:
  server:
    build:
      context: ../build/packages
      dockerfile: ../../docker/Dockerfile
      target: server
    environment:
      BELLHOP_DB: ${BELLHOP_DB:-/var/lib/bellhop/maps.db}
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    ports: ["50051:50051", "8443:8443"]
    volumes:
      - maps:/var/lib/bellhop
      - ${BELLHOP_SITE:-../site}/server:/etc/bellhop/credentials:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
        required: false

  postgres:
    profiles: [postgres]
    image: postgres:17
    environment:
      POSTGRES_USER: bellhop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, bellhop]
      interval: 5s
    restart: unless-stopped

volumes:
  maps:
  postgres:
