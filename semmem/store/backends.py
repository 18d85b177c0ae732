"""Finding a vector engine by name."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, urlsplit

from semmem.errors import ConfigurationError, needs_extra
from semmem_backends import Backend

_SERVER = re.compile(r"(qdrant|chroma)\+(https?://.+)")
_OPTIONS = {"qdrant": ("api_key", "grpc", "shards", "replicas"), "chroma": ("api_key",)}


def resolve_backend(backend: str | Backend) -> Backend:
    if not isinstance(backend, str):
        if not isinstance(backend, Backend):
            raise ConfigurationError("backend must be a name or a semmem_backends.Backend.")
        return backend
    if backend == "qdrant":
        from semmem_backends.qdrant_embedded import QdrantEmbedded

        return QdrantEmbedded()
    if backend == "chroma":
        with needs_extra("chroma", "The Chroma backend"):
            from semmem_backends.chroma import ChromaEmbedded
        return ChromaEmbedded()
    if server := _SERVER.fullmatch(backend):
        return _server(server[1], server[2])
    shown = re.split("[:?]", backend)[0]  # the rest may hold a key
    raise ConfigurationError(
        f"Unknown backend {shown!r}; use qdrant, chroma, qdrant+http://HOST or chroma+http://HOST."
    )


def resolve_quantization(backend: Backend, quantization: str | None) -> str:
    if quantization is None:
        return backend.quantizations[0]
    if quantization in backend.quantizations:
        return quantization
    if len(backend.quantizations) == 1:
        raise ConfigurationError(
            f"The backend {backend.name!r} has no quantization; "
            f"use Qdrant (backend qdrant) for {quantization!r}."
        )
    offered = ", ".join(backend.quantizations)
    raise ConfigurationError(f"Unknown quantization {quantization!r}; use one of {offered}.")


def _server(engine: str, address: str) -> Backend:
    try:
        url = urlsplit(address)
        options = dict(parse_qsl(url.query, keep_blank_values=True))
        counts = {name: int(options.get(name, 1)) for name in ("shards", "replicas")}
        if (
            not url.hostname
            or url.port == 0
            or min(counts.values()) < 1
            or set(options) - {*_OPTIONS[engine]}
        ):
            raise ValueError
    except ValueError:
        raise ConfigurationError(
            f"A {engine} URL takes a host, a port and the options {', '.join(_OPTIONS[engine])}."
        ) from None
    place = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    key = options.get("api_key") or url.password or url.username
    if engine == "chroma":
        with needs_extra("chroma", "A Chroma server"):
            from semmem_backends.chroma import ChromaServer
        return ChromaServer(place, api_key=key)
    with needs_extra("qdrant", "A Qdrant server"):
        from semmem_backends.qdrant_server import QdrantServer
    grpc = options.get("grpc", "0").lower() not in ("0", "false", "no")
    return QdrantServer(
        place, api_key=key, grpc=grpc, shards=counts["shards"], replicas=counts["replicas"]
    )
