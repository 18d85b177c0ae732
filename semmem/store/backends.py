"""Finding a vector engine by name."""

from __future__ import annotations

from semmem.errors import ConfigurationError, needs_extra
from semmem_backends import Backend


def resolve_backend(backend: str | Backend) -> Backend:
    if not isinstance(backend, str):
        if not all(hasattr(backend, part) for part in ("name", "quantizations", "open")):
            raise ConfigurationError("backend must be a name or a semmem_backends.Backend.")
        return backend
    if backend == "qdrant":
        from semmem_backends.qdrant_embedded import QdrantEmbedded

        return QdrantEmbedded()
    if backend == "chroma":
        with needs_extra("chroma", "The Chroma backend"):
            from semmem_backends.chroma import ChromaEmbedded
        return ChromaEmbedded()
    raise ConfigurationError(f"Unknown backend {backend!r}; use qdrant or chroma.")


def resolve_quantization(backend: Backend, quantization: str | None) -> str:
    if quantization is None:
        return backend.quantizations[0]
    if quantization in backend.quantizations:
        return quantization
    if len(backend.quantizations) == 1:
        raise ConfigurationError(
            f"The backend {backend.name!r} has no quantization; use qdrant for {quantization!r}."
        )
    offered = ", ".join(backend.quantizations)
    raise ConfigurationError(f"Unknown quantization {quantization!r}; use one of {offered}.")
