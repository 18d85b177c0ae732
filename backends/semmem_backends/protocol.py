"""What semmem asks of a vector engine. An index holds ids and numbers, never text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"


class IndexFailedError(Exception):
    """The engine could not do what was asked. The engine's own error is the cause."""


@contextmanager
def engine_errors(engine: str) -> Iterator[None]:
    """Wrap any engine failure, even a Rust panic, in `IndexFailedError`."""
    try:
        yield
    except (IndexFailedError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a Rust panic is not an `Exception`
        raise IndexFailedError(f"{engine} failed: {error}") from error


@dataclass(frozen=True)
class Points:
    """Unit vectors with ids. Searches filter by partition, and optionally by group."""

    ids: Sequence[int]
    vectors: Vectors
    partitions: Sequence[str]
    groups: Sequence[int]

    def batches(self, size: int) -> Iterator[Points]:
        for start in range(0, len(self.ids), size):
            part = slice(start, start + size)
            yield Points(
                self.ids[part], self.vectors[part], self.partitions[part], self.groups[part]
            )

    def payloads(self) -> list[dict[str, Any]]:
        places = zip(self.partitions, self.groups, strict=True)
        return [{"partition": partition, "group": group} for partition, group in places]


class VectorIndex(Protocol):
    """An open index. Every method raises `IndexFailedError` when the engine fails."""

    def upsert(self, points: Points) -> None: ...

    def delete(self, ids: Sequence[int]) -> None:
        """Remove points; unknown ids are ignored."""

    def search(
        self,
        vector: Vectors,
        k: int,
        partitions: Sequence[str],
        groups: Sequence[int] | None = None,
    ) -> list[tuple[int, float]]:
        """The `k` nearest ids with their cosine similarity, nearest first, as far as codes tell."""

    def count(self) -> int: ...

    def needs_optimizing(self) -> bool:
        """Whether `optimize` would now make searches much cheaper."""

    def optimize(self, cancel: Event) -> None:
        """Build the HNSW graph and quantized vectors. The caller has exclusive use meanwhile."""

    def flush(self) -> None:
        """Make all changes so far survive a crash."""

    def close(self) -> None: ...


@runtime_checkable
class Backend(Protocol):
    """A vector engine with its connection settings. It opens and drops indexes."""

    @property
    def name(self) -> str:
        """The backend's name, saved in the store's settings. It must contain no secret."""

    @property
    def quantizations(self) -> Sequence[str]:
        """The quantizations on offer, the default first."""

    @property
    def embedded(self) -> bool:
        """True if `place` is a folder owned by one process; False if a shared collection."""

    def drop(self, place: str) -> None: ...

    def open(self, place: str, dimensions: int, quantization: str) -> VectorIndex:
        """Open or create the index at `place`."""
