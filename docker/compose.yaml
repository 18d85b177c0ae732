# Set POSTGRES_PASSWORD, QDRANT_API_KEY and SEMMEM_MCP_TOKEN, then:
#   docker compose up                                            one Qdrant node
#   QDRANT_OPTIONS='shards=3&replicas=2' docker compose --profile cluster up
name: semmem

x-qdrant: &qdrant
  image: qdrant/qdrant:v1.21.0
  restart: unless-stopped
  environment:
    QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?set QDRANT_API_KEY}
    QDRANT__CLUSTER__ENABLED: "true"
    QDRANT__TELEMETRY_DISABLED: "true"
  healthcheck:
    # The image has neither curl nor wget.
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && grep -q ' 200 ' <&3
    interval: 5s
    retries: 12

x-peer: &peer
  <<: *qdrant
  profiles: [cluster]
  depends_on:
    qdrant: { condition: service_healthy }

services:
  semmem: &semmem
    build: { context: .., dockerfile: docker/Dockerfile }
    restart: unless-stopped
    command: [mcp, --http, --host, 0.0.0.0, --backend, "qdrant+http://qdrant:6333?${QDRANT_OPTIONS:-}"]
    environment: &store
      SEMMEM_PATH: postgresql://semmem@postgres/semmem
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      QDRANT_API_KEY: ${QDRANT_API_KEY:?set QDRANT_API_KEY}
      SEMMEM_MCP_TOKEN: ${SEMMEM_MCP_TOKEN:?set SEMMEM_MCP_TOKEN}
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["semmem:/data"]
    depends_on:
      postgres: { condition: service_healthy }
      qdrant: { condition: service_healthy }
      qdrant-2: { condition: service_healthy, required: false }
      qdrant-3: { condition: service_healthy, required: false }

  serve:
    <<: *semmem
    # Port 8765 inside, where the image's health check looks.
    command: [serve, --host, 0.0.0.0, --port, "8765", --backend, "qdrant+http://qdrant:6333?${QDRANT_OPTIONS:-}"]
    environment:
      <<: *store
      SEMMEM_TOKENS: ${SEMMEM_TOKENS:-${SEMMEM_MCP_TOKEN}:default}
    ports: ["127.0.0.1:8767-8774:8765"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: semmem
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, semmem]
      interval: 5s
      retries: 12
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]

  qdrant:
    <<: *qdrant
    command: [./qdrant, --uri, "http://qdrant:6335"]
    ports: ["127.0.0.1:6333:6333"]
    volumes: ["qdrant:/qdrant/storage"]

  qdrant-2:
    <<: *peer
    command: [./qdrant, --bootstrap, "http://qdrant:6335", --uri, "http://qdrant-2:6335"]
    volumes: ["qdrant-2:/qdrant/storage"]

  qdrant-3:
    <<: *peer
    command: [./qdrant, --bootstrap, "http://qdrant:6335", --uri, "http://qdrant-3:6335"]
    volumes: ["qdrant-3:/qdrant/storage"]

volumes:
  semmem:
  postgres:
  qdrant:
  qdrant-2:
  qdrant-3:
