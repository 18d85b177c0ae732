"""Asking the training questions of real memories, and keeping the candidates that they get."""

import pickle
import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.cached import CachedEmbedder
from benchmarks.corpus import Corpus, Question
from semmem import AgentMemory
from semmem.models.embedders.protocol import unit
from semmem.retrieve.candidates import Request, gather
from semmem.retrieve.nearest import nearest_to
from semmem.retrieve.pool import Pool
from semmem.retrieve.relevance import USUAL_BUDGET
from semmem.retrieve.scorer import shipped
from semmem.retrieve.search import facts_within
from semmem.runtime.scope import Scope
from semmem.store.tables.occurrences import Occurrence
from training.sets import corpora_of, is_evidence, strangers

# The shares of questions that are asked once more, under each harder condition.
_TRANSLATED, _WITHOUT_VECTORS, _WITH_POOR_VECTORS, _WITHOUT_HEADINGS = 0.12, 0.07, 0.12, 0.25


@dataclass(frozen=True)
class Example:
    set: str
    question: Question
    # The same for all questions about one paper, so that they are held out together.
    group: int
    pool: Pool
    # Which candidates are evidence. `None` if the question is about other sources.
    labels: NDArray[np.bool_] | None
    condition: str = "plain"

    @property
    def is_evidence(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.pool.rows), bool) if self.labels is None else self.labels


def examples(data: Path, name: str, most: int | None, kept_in: Path | None) -> list[Example]:
    """A set's examples. `most` limits its memories and their questions."""
    path = kept_in / f"{name}.pickle" if kept_in else None
    if path and path.exists():
        found: list[Example] = pickle.loads(path.read_bytes())
        return found
    corpora, embedder, found = corpora_of(data, name), CachedEmbedder(), []
    for corpus in corpora[-most:] if most else corpora:
        corpus = corpus.shrunk(6_000, most) if most else corpus
        with AgentMemory(":memory:", embedder=embedder) as memory:
            corpus.fill(memory)
            found += _asked_of(memory._scope, name, corpus, [*strangers(data, name, corpus)])
    print(f"{name}: {len(found):,} questions", flush=True)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(found))
    return found


def _asked_of(scope: Scope, name: str, corpus: Corpus, others: list[Question]) -> Iterator[Example]:
    own = [each for each in corpus.questions if each.is_scorable]
    wanted = facts_within(USUAL_BUDGET)
    shared: dict[int, Occurrence] = {}
    for number, question in enumerate(own + others):
        rng, request = random.Random(question.text), Request(question.text, wanted)
        vector, nearest = nearest_to(scope, scope.store.settings(), request)
        wordings = {"plain": request}
        if rng.random() < _TRANSLATED:
            wordings["translated"] = replace(request, query=_translated(question.text, rng))
        subject = corpus.sources[0].name if len(corpus.sources) == 1 else question.source
        group = zlib.crc32((subject or question.text).encode())
        for condition, worded in wordings.items():
            with scope.read() as sql:
                pool = gather(sql, scope, worded, vector, nearest or [], shipped()).pool
            pool = replace(pool, rows=[shared.setdefault(row.id, row) for row in pool.rows])
            labels = None
            if number < len(own):
                pairs = zip(pool.rows, pool.row_captures, strict=True)
                labels = np.array([is_evidence(question, row, c.source) for row, c in pairs])
            if pool.rows:
                yield Example(name, question, group, _bare(pool), labels, condition)


def _bare(pool: Pool) -> Pool:
    """Without what it has computed, which would be stale after a change to the code."""
    leads = [lead._replace(names=replace(lead.names)) for lead in pool.leads]
    return replace(pool, keywords=replace(pool.keywords), leads=leads)


def _translated(question: str, rng: random.Random) -> str:
    """As the keywords see another language: only figures, some names and a few words match."""
    first, *rest = question.split()
    keeps_names = rng.random() < 0.6
    words = [f"{first}q"]
    for word in rest:
        is_kept = word[0].isdigit() or (keeps_names and (word[0].isupper() or rng.random() < 0.2))
        if is_kept:
            words.append(word)
        elif len(word) > 3:
            words.append(f"Q{word.lower()}" if word[0].isupper() else f"q{word}")
    return " ".join(words)


def with_harder(found: Sequence[Example]) -> Iterator[Example]:
    """The scorer must cope with missing vectors, a poor embedder, and text with no headings."""
    for each in found:
        yield each
        pool = each.pool
        rng = np.random.default_rng(zlib.crc32(pool.query.encode()))
        if rng.random() < _WITH_POOR_VECTORS:
            shuffled = pool.vectors[rng.permutation(len(pool.rows))]
            vectors = unit(pool.vectors * rng.uniform(0, 0.8) + shuffled)
            yield replace(each, pool=replace(pool, vectors=vectors), condition="poor vectors")
        if each.condition != "plain":
            continue
        if rng.random() < _WITHOUT_VECTORS:
            kept = pool.capture_ids % 2 * rng.integers(2)
            vectors = (pool.vectors * kept[:, None]).astype(np.float32)
            yield replace(each, pool=replace(pool, vectors=vectors), condition="no vectors")
        if each.set == "qasper" and rng.random() < _WITHOUT_HEADINGS:
            rows = [row._replace(heading=None) for row in pool.rows]
            yield replace(each, pool=replace(pool, rows=rows), condition="no headings")
