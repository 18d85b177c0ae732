"""Vector indexes for semmem: one small protocol, and one file per engine."""

from semmem_backends.protocol import Backend, IndexFailedError, Points, VectorIndex

__all__ = ["Backend", "IndexFailedError", "Points", "VectorIndex"]
