"""Other retrievers, with semmem's embedder. All but `Chunks` get its sentences and packing too."""

from __future__ import annotations

import os
import re
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.corpus import Source
from semmem import AgentMemory, Embedder
from semmem.models.tokens import Tokenizer
from semmem.retrieve.pack import pack
from semmem.retrieve.passages import Passage
from semmem.runtime.embedding import embedded_text
from semmem.store.tables import captures, occurrences
from semmem.text.terms import STOP_WORDS

TOP = 100
_CHUNK_TOKENS = 120
_FUSION_OFFSET = 60
# From a query to the positions of the best texts, best first.
Rank = Callable[[str], Sequence[int]]
Peer = Callable[[Sequence[str], Embedder], AbstractContextManager[Rank]]


class Sentences:
    """All that a memory holds, for a peer to index and for its ranking to be packed."""

    def __init__(self, memory: AgentMemory) -> None:
        scope = memory._scope
        with scope.read() as sql:
            rows = occurrences.select(sql, "namespace = ?", scope.namespace.id)
            found = captures.by_id(sql, {row.capture for row in rows})
        self._passages = [Passage(row, found[row.capture]) for row in rows]
        self._known = {passage.row.id: passage for passage in self._passages}
        self._count = scope.count
        self.texts = [embedded_text(each.capture, each.row) for each in self._passages]

    def packed(self, ranking: Sequence[int], budget: int) -> str:
        wanted = [self._passages[position] for position in ranking]
        return pack(wanted, self._known, budget, self._count, lambda *_: ()).text


@contextmanager
def chroma(texts: Sequence[str], embedder: Embedder) -> Iterator[Rank]:
    import chromadb

    with tempfile.TemporaryDirectory() as folder:
        client = chromadb.PersistentClient(
            folder, chromadb.config.Settings(anonymized_telemetry=False)
        )
        collection = client.create_collection(
            "peer", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
        )
        for start in range(0, len(texts), 5_000):
            batch = texts[start : start + 5_000]
            ids = [str(start + offset) for offset in range(len(batch))]
            collection.add(ids, embedder.embed(batch), documents=[*batch])

        def rank(query: str) -> list[int]:
            found = collection.query(embedder.embed_query(query)[None], n_results=TOP)
            return [*map(int, found["ids"][0])]

        yield rank
        client.close()  # type: ignore[attr-defined]


@contextmanager
def bm25(texts: Sequence[str], _: Embedder) -> Iterator[Rank]:
    import bm25s
    import Stemmer

    def tokens(batch: Sequence[str]) -> object:
        # bm25s splits at spaces, so Chinese is given to it as character pairs.
        paired = [
            re.sub(r"[\u4e00-\u9fff](?=([\u4e00-\u9fff]))", r" \g<0>\1 ", text) for text in batch
        ]
        return bm25s.tokenize(paired, stopwords="en", stemmer=stemmer, show_progress=False)

    stemmer = Stemmer.Stemmer("english")
    index = bm25s.BM25()
    index.index(tokens(texts), show_progress=False)
    k = min(TOP, len(texts))
    yield lambda query: index.retrieve(tokens([query]), k=k, show_progress=False)[0][0].tolist()


@contextmanager
def mem0(texts: Sequence[str], embedder: Embedder) -> Iterator[Rank]:
    """Mem0 with `infer=False` on its embedded Qdrant, and its keyword search on."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MEM0_TELEMETRY": "False", "ORT_DISABLE_TELEMETRY": "1", "MEM0_DIR": folder}
        import spacy
        from fastembed import SparseTextEmbedding
        from mem0 import Memory

        if not spacy.util.is_package("en_core_web_sm"):
            raise SystemExit("Mem0's keyword search needs spaCy's en_core_web_sm; install it.")
        store = {"path": f"{folder}/qdrant", "embedding_model_dims": len(embedder.embed_query("a"))}
        memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
                "embedder": {"provider": "openai", "config": {"api_key": "unused"}},
                "history_db_path": f"{folder}/history.db",
            }
        )
        memory.embedding_model = SimpleNamespace(
            embed=lambda text, *_: embedder.embed([text])[0].tolist(),
            embed_batch=lambda batch, *_: embedder.embed(batch).tolist(),
        )
        # Its own loader turns keyword search off, with only a warning, if a download fails.
        Path(folder, "english.txt").write_text("\n".join(sorted(STOP_WORDS)))
        encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=folder)
        memory.vector_store._bm25_encoder = memory.entity_store._bm25_encoder = encoder
        user = uuid.uuid4().hex
        for position, text in enumerate(texts):
            memory.add(text, user_id=user, infer=False, metadata={"position": position})
        if not memory.vector_store.keyword_search(texts[0], top_k=1, filters={"user_id": user}):
            raise SystemExit("Mem0's keyword search is off, so the comparison would be unfair.")

        def rank(query: str) -> list[int]:
            found = memory.search(query, top_k=TOP, filters={"user_id": user})
            return [result["metadata"]["position"] for result in found["results"]]

        yield rank
        memory.vector_store.client.close()


@contextmanager
def fused(texts: Sequence[str], embedder: Embedder) -> Iterator[Rank]:
    """BM25 and cosine, by reciprocal rank fusion."""
    vectors = np.asarray(embedder.embed(texts))

    def rank(query: str) -> list[int]:
        nearest = np.argsort(-(vectors @ embedder.embed_query(query)))[:TOP].tolist()
        scores: dict[int, float] = defaultdict(float)
        for place, position in (*enumerate(nearest), *enumerate(by_keyword(query))):
            scores[position] += 1 / (_FUSION_OFFSET + place)
        return sorted(scores, key=lambda position: -scores[position])

    with bm25(texts, embedder) as by_keyword:
        yield rank


class Chunks:
    """The sources as the usual pipeline holds them: chunks of their raw text."""

    name = "Chunks, fused"

    def __init__(self, sources: Sequence[Source], count: Tokenizer) -> None:
        self._count = count
        self.texts = [
            f"{source.title or source.name}\n{chunk}"
            for source in sources
            for chunk in self._chunks(source.content)
        ]

    def packed(self, ranking: Sequence[int], budget: int) -> str:
        text = ""
        for chunk in (self.texts[position] for position in ranking[: budget // 25]):
            if self._count(f"{text}{chunk}") <= budget:
                text += f"{chunk}\n\n"
        return text

    def _chunks(self, content: Any) -> Iterator[str]:
        if not isinstance(content, str):
            content = "\n".join(f"{message['name']}: {message['content']}" for message in content)
        chunk = ""
        for piece in re.split(r"(?<=\n)|(?<=[.!?] )|(?<=。)", content):
            if chunk.strip() and self._count(chunk + piece) > _CHUNK_TOKENS:
                yield chunk.rstrip()
                chunk = ""
            chunk += piece
        yield chunk.rstrip()


PEERS: dict[str, Peer] = {"Chroma top-k": chroma, "BM25": bm25, "Mem0": mem0}


def chosen(names: str | None, quick: bool) -> dict[str, Peer]:
    """Mem0 is slow and large, so a quick run leaves it out unless it is named."""
    wanted = names if names is not None else "chroma,bm25" if quick else "chroma,bm25,mem0"
    return {
        name: peer for name, peer in PEERS.items() if name.split()[0].lower() in wanted.split(",")
    }
