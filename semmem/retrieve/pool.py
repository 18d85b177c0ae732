"""The candidates for one query, and what is known about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from semmem.retrieve.keywords import Keywords, Scores
from semmem.store.db.protocol import Ids
from semmem.store.ids import POSITION_BITS, occurrence_id
from semmem.store.tables.captures import Capture
from semmem.store.tables.occurrences import Occurrence
from semmem.text.names import Mentions


@dataclass(frozen=True)
class Pool:
    query: str
    # In order of id, as are all the arrays.
    rows: Sequence[Occurrence]
    captures: Mapping[int, Capture]
    # NaN where a fact is still waiting for its vector.
    similarity: Scores
    keywords: Keywords
    # The names in the query, and in each of the leading candidates.
    asked: Mentions
    mentioned: Mapping[int, Mentions]
    # The size of the namespace.
    facts: int
    now: int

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
        return np.array([occurrence_id(row.capture, row.block) for row in self.rows], np.int64)

    @cached_property
    def distances(self) -> Ids:
        return self.keywords.distances(self.ids)

    def at(self, ids: Ids, values: Scores) -> Scores:
        """The value of each of `ids`, or 0 for one that is no candidate."""
        found = self.ids.searchsorted(ids).clip(max=len(self.ids) - 1)
        return np.where(self.ids[found] == ids, values[found], 0)
