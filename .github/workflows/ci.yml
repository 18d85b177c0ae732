name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    services:
      qdrant:
        image: qdrant/qdrant:v1.21.0
        ports: ["6333:6333", "6334:6334"]
    env:
      SEMMEM_TEST_QDRANT_URL: http://127.0.0.1:6333
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the interface is checked against each release's commit
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('semmem/models/embedders/minilm.py') }}
      - run: bash .ci/run
      - run: docker compose --file docker/compose.yaml --profile cluster config --quiet
        env: { POSTGRES_PASSWORD: unused, QDRANT_API_KEY: unused, SEMMEM_MCP_TOKEN: unused }
      - run: docker build --file docker/Dockerfile .
