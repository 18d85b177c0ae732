"""Qdrant's own embedded engine, in a folder."""

from __future__ import annotations

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

import qdrant_edge as edge

from semmem_backends import page_cache, sparse_files
from semmem_backends import qdrant_codes as codes
from semmem_backends.protocol import IndexFailedError, Points, Vectors, engine_errors

# Points that were never optimized are loaded into memory on opening, at about 1 ms a thousand.
_OPTIMIZE_FROM = 20_000
# Up to this size of vectors, a full scan is as fast as an HNSW search.
_SCANNED_KILOBYTES = 30_000
# Marks a folder that holds codes alone. An index without it has the original vectors too.
_LAYOUT = "codes-only"
_OPTIMIZE = (
    "import sys, qdrant_edge; shard = qdrant_edge.EdgeShard.load(sys.argv[1]); "
    "shard.optimize(); shard.flush(); shard.close()"
)


class QdrantEmbedded:
    """`rescore=False` ranks by the smallest codes alone, which is useful only in benchmarks."""

    name = "qdrant"
    embedded = True
    quantizations = tuple(codes.DATATYPES)

    def __init__(self, *, rescore: bool = True) -> None:
        self._rescore = rescore

    def open(self, place: str, dimensions: int, quantization: str) -> QdrantShard:
        return QdrantShard(Path(place), dimensions, quantization, self._rescore)

    def drop(self, place: str) -> None:
        shutil.rmtree(place)


class QdrantShard:
    def __init__(self, folder: Path, dimensions: int, quantization: str, rescore: bool) -> None:
        self._folder, self._is_open = folder, True
        oversampling = codes.OVERSAMPLING.get(quantization, 1.0) if rescore else 1.0
        self._params = edge.SearchParams(
            hnsw_ef=codes.GRAPH_SEARCH_BEAM,
            quantization=edge.QuantizationSearchParams(rescore=rescore, oversampling=oversampling),
        )
        with engine_errors("Qdrant"):
            if (folder / "segments").exists():
                if not (folder / _LAYOUT).exists():
                    raise IndexFailedError("an earlier version made it, at several times the size")
                sparse_files.restore(folder)
                self._load()
                return
            self._shard = edge.EdgeShard.create(str(folder), _config(dimensions, quantization))
            (folder / _LAYOUT).touch()
            shared: dict[str, Any] = {"enable_hnsw": False, "memory": edge.Memory.Cold}
            for field, schema in (
                ("partition", edge.KeywordIndexParams(**shared)),
                ("group", edge.IntegerIndexParams(lookup=True, range=False, **shared)),
            ):
                self._shard.update(edge.UpdateOperation.create_field_index(field, schema))

    def upsert(self, points: Points) -> None:
        rows = zip(points.ids, points.vectors.tolist(), points.payloads(), strict=True)
        batch = [edge.Point(*row) for row in rows]
        with engine_errors("Qdrant"):
            self._shard.update(edge.UpdateOperation.upsert_points(batch))

    def delete(self, ids: Sequence[int]) -> None:
        with engine_errors("Qdrant"):
            self._shard.update(edge.UpdateOperation.delete_points(list(ids)))

    def search(
        self,
        vector: Vectors,
        k: int,
        partitions: Sequence[str],
        groups: Sequence[int] | None = None,
    ) -> list[tuple[int, float]]:
        # MatchValue is much faster than a MatchAny with one element.
        among = (
            edge.MatchValue(partitions[0]) if len(partitions) == 1 else edge.MatchAny([*partitions])
        )
        must = [edge.FieldCondition("partition", match=among)]
        if groups is not None:
            must.append(edge.FieldCondition("group", match=edge.MatchAny(list(groups))))
        request = edge.SearchRequest(
            edge.Query.Nearest(vector.tolist()),
            k,
            filter=edge.Filter(must=[*must]),
            params=self._params,
            with_payload=False,
        )
        with engine_errors("Qdrant"):
            found = self._shard.search(request)
        return [(int(point.id), point.score) for point in found]

    def count(self) -> int:
        with engine_errors("Qdrant"):
            return self._shard.info().points_count  # `count` would visit every point

    def needs_optimizing(self) -> bool:
        with engine_errors("Qdrant"):
            info = self._shard.info()
        outside_graph = info.points_count - info.indexed_vectors_count
        return outside_graph >= max(_OPTIMIZE_FROM, info.indexed_vectors_count // 4)

    def optimize(self, cancel: Event) -> None:
        # The engine holds the GIL while it optimizes, which would freeze every thread of this
        # process for minutes. A child process does the work instead.
        with engine_errors("Qdrant"):
            self._shard.close()
        command = [sys.executable, "-c", _OPTIMIZE, str(self._folder)]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as child:
            try:
                complaint = _wait(child, cancel)
            finally:
                child.kill()
        if child.returncode:
            raise IndexFailedError(f"Qdrant did not finish optimizing: {complaint[-300:]}")
        self._load()

    def _load(self) -> None:
        with engine_errors("Qdrant"), page_cache.held(self._folder):
            self._shard = edge.EdgeShard.load(str(self._folder))

    def flush(self) -> None:
        with engine_errors("Qdrant"):
            self._shard.flush()

    def close(self) -> None:
        with engine_errors("Qdrant"):
            with page_cache.held(self._folder):
                self._shard.close()
            if self._is_open and self._folder.is_dir():
                self._is_open = False
                sparse_files.shrink(self._folder)


def _wait(child: subprocess.Popen[bytes], cancel: Event) -> str:
    while not cancel.is_set():
        try:
            return child.communicate(timeout=0.1)[1].decode(errors="replace")
        except subprocess.TimeoutExpired:
            continue
    return "cancelled"


def _config(dimensions: int, quantization: str) -> edge.EdgeConfig:
    """Everything is mapped from disk, so that opening does not load it."""
    cold, bits = edge.Memory.Cold, edge.TurboQuantBitSize
    size = {"2bit": bits.Bits2, "1bit": bits.Bits1}.get(quantization)
    smaller = None if size is None else edge.TurboQuantQuantizationConfig(bits=size, memory=cold)
    vectors = edge.EdgeVectorParams(
        dimensions,
        edge.Distance.Dot,
        datatype=getattr(edge.VectorStorageDatatype, codes.DATATYPES[quantization]),
        quantization_config=smaller,
        memory=cold,
    )
    return edge.EdgeConfig(
        vectors=vectors,
        hnsw_config=edge.HnswIndexConfig(
            m=codes.GRAPH_LINKS,
            ef_construct=codes.GRAPH_BUILD_BEAM,
            full_scan_threshold=_SCANNED_KILOBYTES,
            memory=cold,
        ),
        optimizers=edge.EdgeOptimizersConfig(indexing_threshold=1, default_segment_number=1),
        payload_memory=cold,
        id_tracker_memory=cold,
        max_search_threads=1,
        wal_enabled=False,  # the caller's change log is the write-ahead log
    )
