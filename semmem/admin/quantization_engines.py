"""One build and search interface over the engines that the quantization benchmark compares."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from semmem.store.ids import partition
from semmem.store.index.engines import resolve_backend
from semmem.store.tables.vectors import SPARE_CANDIDATES
from semmem_backends import Backend, Points
from semmem_backends.protocol import Vectors
from semmem_backends.qdrant_embedded import QdrantEmbedded

K = 10
# The fewest candidates that a search takes from an index of codes, and rescores from the records.
RESCORED = 40 + SPARE_CANDIDATES
_PARTITION, _FACTS_A_SOURCE = partition(0, closed=False), 5
Search = Callable[[Vectors], list[int]]


@dataclass(frozen=True)
class Setting:
    engine: str
    codes: str
    rescore: bool = False

    @property
    def name(self) -> str:
        name = f"{self.engine} {self.codes}"
        return f"{name}, rescored" if self.rescore else name

    @property
    def module(self) -> str:
        return {"qdrant": "qdrant_edge", "chroma": "chromadb"}.get(self.engine, self.engine)

    def backend(self) -> Backend | None:
        """The semmem backend for this setting, or `None` for a benchmark-only engine."""
        if self.engine == "qdrant":
            return QdrantEmbedded(rescore=self.rescore)
        return resolve_backend("chroma") if self.engine == "chroma" else None


def installed_settings() -> list[Setting]:
    coded = ("int8", "4bit", "2bit", "1bit")
    settings = [Setting("qdrant", "none")]
    settings += [Setting("qdrant", codes, rescore) for codes in coded for rescore in (True, False)]
    settings += [Setting("chroma", "none"), Setting("faiss", "int8"), Setting("faiss", "4bit")]
    settings += [Setting("turbovec", "4bit"), Setting("turbovec", "2bit")]
    return [setting for setting in settings if find_spec(setting.module)]


def build(setting: Setting, vectors: Vectors, place: Path) -> None:
    count, dimensions = vectors.shape
    if backend := setting.backend():
        index = backend.open(str(place), dimensions, setting.codes)
        groups = [id_ // _FACTS_A_SOURCE for id_ in range(count)]
        for batch in Points(range(count), vectors, [_PARTITION] * count, groups).batches(1_000):
            index.upsert(batch)
        if index.needs_optimizing():
            index.optimize(threading.Event())
        index.flush()
        index.close()
    elif setting.engine == "faiss":
        import faiss

        sizes = faiss.ScalarQuantizer
        size = sizes.QT_8bit if setting.codes == "int8" else sizes.QT_4bit
        flat = faiss.IndexScalarQuantizer(dimensions, size, faiss.METRIC_INNER_PRODUCT)
        flat.train(vectors)
        flat.add(vectors)
        faiss.write_index(flat, str(place))
    else:
        import turbovec

        turbo = turbovec.TurboQuantIndex(dim=dimensions, bit_width=int(setting.codes[0]))
        turbo.add(np.ascontiguousarray(vectors))
        turbo.write(str(place))


def load(setting: Setting, dimensions: int, place: Path) -> Search:
    if backend := setting.backend():
        index = backend.open(str(place), dimensions, setting.codes)
        wanted = RESCORED if setting.rescore else K
        return lambda query: [id_ for id_, _ in index.search(query, wanted, [_PARTITION])]
    if setting.engine == "faiss":
        import faiss

        other = faiss.read_index(str(place))
    else:
        import turbovec

        other = turbovec.TurboQuantIndex.load(str(place))
    return lambda query: [int(id_) for id_ in other.search(query[None], K)[1][0]]
