"""Models behind a cache on disk, for benchmarks that do not measure time."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.float_minilm import FloatMiniLM
from semmem.models.embedders import resolve_embedder
from semmem.models.embedders.minilm import MiniLM
from semmem.models.embedders.protocol import Vectors
from semmem.models.rerankers import cross_encoder

CACHE = Path(".cache")


class _Cache:
    def __init__(self, name: str) -> None:
        CACHE.mkdir(exist_ok=True)
        self._path = CACHE / f"{name}.sqlite"
        with closing(sqlite3.connect(self._path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
            self._known: dict[str, bytes] = dict(cache.execute("SELECT * FROM vectors"))

    def rows(
        self, texts: Sequence[str], make: Callable[[list[str]], Vectors], prefix: str = ""
    ) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if prefix + text not in self._known]:
            made = {prefix + text: row.tobytes() for text, row in zip(new, make(new), strict=True)}
            self._known |= made
            with closing(sqlite3.connect(self._path, timeout=60)) as cache, cache:
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", made.items())
        return np.array([np.frombuffer(self._known[prefix + text], np.float32) for text in texts])


class CachedReranker:
    def __init__(self, name: str) -> None:
        self._cache = _Cache(name.rpartition("/")[2])
        self._model = cross_encoder(name)

    def score(self, query: str, texts: Sequence[str]) -> Iterable[float]:
        def make(new: list[str]) -> Vectors:
            return np.array([*self._model.score(query, new)], np.float32)

        return self._cache.rows(texts, make, f"{query}\n").ravel()


class CachedEmbedder:
    def __init__(self, name: str | None = None) -> None:
        self._model = resolve_embedder(name) if name else MiniLM()
        self.name = self._model.name
        self._cache = _Cache(name.rpartition("/")[2] if name else "embeddings")
        # The default embeds a query like any other text, so its cache serves both.
        self._query_prefix = "query\n" if name else ""

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._cache.rows(texts, lambda new: np.asarray(self._model.embed(new), np.float32))

    def embed_query(self, text: str) -> Vectors:
        def make(_: list[str]) -> Vectors:
            return np.array([self._model.embed_query(text)], np.float32)

        vector: Vectors = self._cache.rows([text], make, self._query_prefix)[0]
        return vector


class OldStoreEmbedder(CachedEmbedder):
    """As in a store of an earlier release: its facts have float vectors, and queries are int8."""

    def __init__(self) -> None:
        super().__init__()
        self._floats, self._float_model = _Cache("float-embeddings"), FloatMiniLM()

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._floats.rows(texts, self._float_model.embed)
