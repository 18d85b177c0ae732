# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY semmem semmem
COPY backends backends
RUN python -m venv /opt/semmem \
    && /opt/semmem/bin/pip install --no-cache-dir --constraint constraints.txt ".[mcp,serve,postgres,qdrant]"

FROM python:3.13-slim
COPY --from=build /opt/semmem /opt/semmem
RUN useradd --uid 10001 --home-dir /data --create-home semmem
USER semmem
WORKDIR /data
# The embedder is downloaded once, into the volume.
ENV PATH=/opt/semmem/bin:$PATH SEMMEM_PATH=/data/store HF_HOME=/data/models
VOLUME /data
EXPOSE 8765
HEALTHCHECK --interval=10s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8765/health', timeout=5)"]
ENTRYPOINT ["semmem"]
CMD ["mcp", "--http", "--host", "0.0.0.0"]
