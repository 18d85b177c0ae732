"""Asking the training questions of real memories, and keeping their candidates' features."""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks.cached import CachedEmbedder
from benchmarks.corpus import Question
from semmem import AgentMemory
from semmem.models.embedders.protocol import Vectors, unit
from semmem.retrieve.candidates import Request, gather
from semmem.retrieve.features import Features
from semmem.retrieve.link_features import Links
from semmem.retrieve.pool import Pool
from semmem.retrieve.scorer import Model, Ranking
from semmem.retrieve.search import facts_within, nearest_to
from semmem.runtime.scope import Scope
from training.sets import SETS, is_evidence, strangers

# The shares of questions that are asked with no vectors, and with a poor embedder's.
_WITHOUT_VECTORS, _WITH_POOR_VECTORS = 0.08, 0.12


@dataclass(frozen=True)
class Asked:
    # The set that the memory is from, and the one that the question is from.
    sets: tuple[str, str]
    question: Question
    has_answer: bool
    scope: Scope
    vector: Vectors | None
    nearest: list[int]

    def ranking(self, model: Model) -> Ranking:
        request = Request(self.question.text, facts_within(500))
        with self.scope.read() as sql:
            pool = gather(sql, self.scope, request, self.vector, self.nearest, model).pool
        return Ranking(_degraded(pool), model, self.scope.weights)


@dataclass(frozen=True)
class Example:
    set: str
    features: Features
    links: Links
    labels: NDArray[np.bool_]


def ask_all(data: Path, resources: ExitStack, most: int | None) -> list[Asked]:
    """`most` limits the memories and the questions of each set."""
    every = {name: load(data) for name, load in SETS.items()}
    embedder, asked = CachedEmbedder(), []
    for name, corpora in every.items():
        folder = resources.enter_context(TemporaryDirectory())
        for number, corpus in enumerate(corpora[-most:] if most else corpora):
            corpus = corpus.shrunk(20_000, most) if most else corpus
            memory = AgentMemory(folder, namespace=str(number), embedder=embedder)
            corpus.fill(resources.enter_context(memory))
            own = [(name, each, True) for each in corpus.questions if each.is_scorable]
            foreign = [(other, each, False) for other, each in strangers(name, corpus, every)]
            scope, stored = memory._scope, memory._scope.store.settings()
            for other, question, has_answer in own + foreign:
                request = Request(question.text, facts_within(500))
                vector, nearest = nearest_to(scope, stored, request)
                asked.append(
                    Asked((name, other), question, has_answer, scope, vector, nearest or [])
                )
        print(f"{name}: {sum(each.sets[0] == name for each in asked):,} questions", flush=True)
    return asked


def examples(asked: list[Asked], model: Model) -> Iterator[Example]:
    for each in asked:
        if each.has_answer and (ranking := each.ranking(model)).pool.rows:
            pool = ranking.pool
            pairs = zip(pool.rows, pool.row_captures, strict=True)
            labels = np.array([is_evidence(each.question, row, c.source) for row, c in pairs])
            if labels.any():
                yield Example(each.sets[0], ranking.features, ranking.links, labels)


def _degraded(pool: Pool) -> Pool:
    """The scorer must cope with facts that await their vectors, and with other languages."""
    rng = np.random.default_rng(zlib.crc32(pool.query.encode()))
    draw = rng.random()
    if draw < _WITHOUT_VECTORS:
        kept = pool.capture_ids % 2 * rng.integers(2)
        return replace(pool, vectors=(pool.vectors * kept[:, None]).astype(np.float32))
    if draw < _WITHOUT_VECTORS + _WITH_POOR_VECTORS:
        shuffled = pool.vectors[rng.permutation(len(pool.rows))]
        return replace(pool, vectors=unit(pool.vectors * rng.uniform(0, 0.8) + shuffled))
    return pool
