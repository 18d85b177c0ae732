"""The candidates for one query, and what is known about them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semmem.models.embedders.protocol import Vectors
from semmem.retrieve.keywords import Keywords, Scores, starts_a_run
from semmem.store.db.protocol import Ids
from semmem.store.ids import POSITION_BITS
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import Mentions

# With fewer candidates than this, the least similar may still be related to the query.
_ENOUGH_FOR_A_BASELINE = 16


class Lead(NamedTuple):
    """A top candidate whose names, absent from the query, seed the next retrieval round."""

    anchor: int
    names: Keywords
    # For each whole name, such as "Natalie Wood": its weight, and the ids that have all of it.
    bearers: Sequence[tuple[float, Ids]]


@dataclass(frozen=True)
class Pool:
    query: str
    # In order of id, as are all the arrays.
    rows: Sequence[Occurrence]
    captures: Mapping[int, Capture]
    # The query's vector and the candidates'. A vector is all zeros if not yet embedded.
    query_vector: Vectors
    vectors: Vectors
    keywords: Keywords
    # The runs of words in the query that could be a source's subject.
    asked: Mentions
    leads: Sequence[Lead]
    # The size of the namespace.
    facts: int
    now: int
    # The terms of the statements whose later corrections were looked for.
    said: Keywords
    # What the embedder gives unrelated texts, if that is known.
    unrelated_cosine: float | None = None

    @cached_property
    def similarity(self) -> Scores:
        """Cosines with the query, recomputed here so that they do not depend on the engine."""
        cosines = np.einsum("nd,d->n", self.vectors, self.query_vector).astype(float)
        return np.where(self.vectors.any(axis=1), cosines, np.nan)

    @cached_property
    def ids(self) -> Ids:
        return np.array([row.id for row in self.rows], np.int64)

    @cached_property
    def positions(self) -> dict[int, int]:
        return {row.id: position for position, row in enumerate(self.rows)}

    @cached_property
    def capture_ids(self) -> Ids:
        return self.ids >> POSITION_BITS

    @cached_property
    def row_captures(self) -> list[Capture]:
        return [self.captures[id_] for id_ in self.capture_ids.tolist()]

    @cached_property
    def block_ids(self) -> Ids:
        """The id of the first sentence of each candidate's paragraph or message."""
        blocks = np.array([row.block for row in self.rows], np.int64)
        return (self.capture_ids << POSITION_BITS) + blocks

    @cached_property
    def distances(self) -> Ids:
        return self.keywords.distances(self.ids)

    @cached_property
    def held(self) -> NDArray[np.bool_]:
        """For each term of the query and each candidate, whether it has the term."""
        held: NDArray[np.bool_] = self.distances == 0
        return held

    @cached_property
    def shares(self) -> Scores:
        """Each term's share of the query's weight."""
        shares: Scores = self.keywords.weights / max(self.keywords.weights.sum(), 1e-9)
        return shares

    @cached_property
    def cosines(self) -> Scores:
        """`similarity` rescaled so that unrelated text gets 0; some embedders give any text 0.7."""
        baseline = self.unrelated_cosine
        if baseline is None:
            known = self.similarity[~np.isnan(self.similarity)]
            trust = min(max(len(known) - 2, 0) / _ENOUGH_FOR_A_BASELINE, 1)
            baseline = float(known.min(initial=1).clip(0, 0.9)) * trust
        return np.fmax((self.similarity - baseline) / (1 - baseline), 0)

    @cached_property
    def blocks(self) -> Groups:
        return Groups(self.block_ids)

    @cached_property
    def sections(self) -> Groups:
        return Groups(np.array([hash((row.id >> POSITION_BITS, row.heading)) for row in self.rows]))

    @cached_property
    def sources(self) -> Groups:
        return Groups(self.capture_ids)


def at_ids(ids: Ids, wanted: Ids, values: Scores) -> Scores:
    """For each of `wanted`, its value, or 0 if it is not among the sorted `ids`."""
    found = ids[:-1].searchsorted(wanted)
    return np.where(ids[found] == wanted, values[found], 0)


class Groups:
    """Runs of candidates that share a source, a section or a paragraph."""

    def __init__(self, keys: Ids) -> None:
        is_first = starts_a_run(keys)
        self.starts, self.numbers = is_first.nonzero()[0], is_first.cumsum() - 1

    def best(self, values: Scores) -> Scores:
        """For each candidate, the highest value in its group."""
        best: Scores = np.maximum.reduceat(values, self.starts, axis=-1)[..., self.numbers]
        return best

    def total(self, values: Scores) -> Scores:
        total: Scores = np.add.reduceat(values, self.starts)[self.numbers]
        return total

    def mean(self, values: Scores) -> Scores:
        return self.total(values) / self.total(np.ones(len(values)))
