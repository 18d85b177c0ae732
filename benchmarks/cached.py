"""The default embedder behind a cache on disk, for benchmarks that do not measure time."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from semmem.models.embedders import Vectors
from semmem.models.minilm import MiniLM

CACHE = Path(".cache")


class CachedEmbedder:
    name = MiniLM.name

    def __init__(self) -> None:
        CACHE.mkdir(exist_ok=True)
        with closing(self._connect()) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
            self._known: dict[str, bytes] = dict(cache.execute("SELECT * FROM vectors"))

    def embed(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            made = {text: row.tobytes() for text, row in zip(new, MiniLM().embed(new), strict=True)}
            self._known |= made
            with closing(self._connect()) as cache, cache:
                cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", made.items())
        return np.array([np.frombuffer(self._known[text], np.float32) for text in texts])

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = self.embed([text])[0]
        return vector

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(CACHE / "embeddings.sqlite", timeout=60)
