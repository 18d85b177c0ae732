"""Keyword search: the posting list and the IDF weight of each term in a query."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from semmem.store.db.protocol import Ids, Sql
from semmem.store.ids import POSITION_BITS, id_range
from semmem.store.tables.occurrences import Occurrence
from semmem.text.terms import is_loose, terms

Scores = NDArray[np.float64]

# The most postings read per term, newest first. Older facts are reached by their rarer terms, or
# by having several common ones.
_MOST_POSTINGS = 2_500
# The query's own terms are read further, for up to one in so many facts. Else in a large store
# nearly all would be cut short, and only new facts would be found by them.
_COMMON_ONE_IN, _MOST_FOR_THE_QUERY = 40, 50_000
_MOST_TERMS, _MOST_TOGETHER = 96, 6
_LOOSE_WEIGHT = 0.5
_VERSION = re.compile(r"v?\d+(?:_\d+){2,}")
_LANE_BITS = 56
# Two ids belong to the same capture exactly when they are closer than this.
SAME_CAPTURE = 1 << (POSITION_BITS - 2)


@dataclass(frozen=True)
class Keywords:
    """For each term of the query that the store holds: its weight and its sorted postings."""

    terms: Sequence[str]
    weights: Scores
    postings: Sequence[Ids]
    # The weight of all the query's terms, found or not.
    total: float
    # The terms that have older postings than these.
    cut_short: Set[str]

    @classmethod
    def of(
        cls, asked: Sequence[str], postings: Sequence[Ids], cut_short: Set[str], facts: int
    ) -> Keywords:
        found = [position for position, ids in enumerate(postings) if len(ids)]
        held = [asked[at] for at in found]
        # Where 2.4.1 itself is stored, its figures are only parts of a word: 1.2.4 has them too.
        parts = {part for term in held if _VERSION.fullmatch(term) for part in term.split("_")}
        weights = [
            _rarity(len(ids), facts, term in cut_short)
            * (_LOOSE_WEIGHT if is_loose(term) or term in parts else 1)
            for term, ids in zip(asked, postings, strict=True)
        ]
        lists = [postings[at] for at in found]
        return cls(held, np.array(weights)[found], lists, sum(weights), cut_short)

    def only(self, wanted: Container[str]) -> Keywords:
        kept = [at for at, term in enumerate(self.terms) if term in wanted]
        terms, weights = [self.terms[at] for at in kept], self.weights[kept]
        postings = [self.postings[at] for at in kept]
        return Keywords(terms, weights, postings, sum(weights.tolist()), self.cut_short)

    def common(self) -> Ids:
        """The ids that have every term, or may have one whose postings were cut short."""
        if not self.terms:
            return np.zeros(0, np.int64)
        lists = zip(self.postings, self.terms, strict=True)
        (ids, _), *others = sorted(lists, key=lambda each: len(each[0]))
        for other, term in others:
            may_have = among(ids, other)
            if term in self.cut_short:
                may_have |= ids < other[0]
            ids = ids[may_have]
        return ids

    def completed(self, holders: Mapping[str, Ids]) -> Keywords:
        """With the ids in `holders` that are too old to be in their term's postings."""
        if holders.keys().isdisjoint(self.terms):
            return self
        postings = [
            np.concatenate([holders[term][holders[term] < ids[0]], ids]) if term in holders else ids
            for term, ids in zip(self.terms, self.postings, strict=True)
        ]
        return replace(self, postings=postings)

    def __add__(self, other: Keywords) -> Keywords:
        weights = np.concatenate([self.weights, other.weights])
        terms, postings = [*self.terms, *other.terms], [*self.postings, *other.postings]
        cut_short = self.cut_short | other.cut_short
        return Keywords(terms, weights, postings, self.total + other.total, cut_short)

    @cached_property
    def _lanes(self) -> tuple[Ids, Ids]:
        """All posting lists in one sorted array, offset by term, for a single binary search."""
        offsets = np.arange(len(self.postings), dtype=np.int64) << _LANE_BITS
        every = np.concatenate([*self.postings, offsets[:0]])
        every += offsets.repeat([*map(len, self.postings)])
        return every, offsets[:, None]

    def distances(self, ids: Ids) -> Ids:
        """For each term and id, the distance in sentences to the term's nearest occurrence."""
        every, offsets = self._lanes
        wanted = ids + offsets
        after = every.searchsorted(wanted)
        found: Ids = np.minimum(
            np.abs(every.take(after, mode="clip") - wanted),
            np.abs(every.take(after - 1, mode="clip") - wanted),
        )
        return found

    @cached_property
    def _matches(self) -> tuple[Ids, Scores]:
        """The sorted ids that have any query term, and each id's summed term weights."""
        every = np.concatenate(self.postings)
        order = every.argsort(kind="stable")  # merges the sorted runs
        weights = np.repeat(self.weights, [len(ids) for ids in self.postings])[order]
        every = every[order]
        starts = starts_a_run(every).nonzero()[0]
        return every[starts], np.add.reduceat(weights, starts)

    def most_in_one(self) -> float:
        """The highest weight of terms that one id is known to have."""
        return float(self._matches[1].max())

    def best(
        self,
        count: int,
        captures: Sequence[int] | None = None,
        only: Set[int] | None = None,
        hidden: Set[int] = frozenset(),
    ) -> list[int]:
        """The top `count` ids by IDF sum, counting terms within two sentences as well."""
        if not self.postings or captures == []:
            return []
        ids, own = self._matches
        if captures is not None:
            allowed = _in_captures(ids, captures)
            if only is not None:
                allowed = allowed[np.isin(ids[allowed], [*only])]
            ids, own = ids[allowed], own[allowed]
        elif hidden:
            left_out = _in_captures(ids, [*hidden])
            ids, own = np.delete(ids, left_out), np.delete(own, left_out)
        if len(ids) > 5 * count:
            enough = own >= np.partition(own, -5 * count)[-5 * count]
            ids, own = ids[enough], own[enough]
        shortlist = np.sort(np.argsort(-own, kind="stable")[: 5 * count])
        nearby = self.weights @ (self.distances(ids[shortlist]) <= 2)
        order = np.argsort(-(own[shortlist] + nearby), kind="stable")[:count]
        best: list[int] = ids[shortlist[order]].tolist()
        return best


def starts_a_run(values: Ids) -> NDArray[np.bool_]:
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def among(ids: Ids, known: Ids) -> NDArray[np.bool_]:
    """Which of `ids` are in `known`, which is sorted and not empty."""
    found: NDArray[np.bool_] = known.take(known.searchsorted(ids), mode="clip") == ids
    return found


def _in_captures(ids: Ids, captures: Sequence[int]) -> Ids:
    """The positions in `ids`, which is sorted, of those that belong to `captures`."""
    numbers = np.sort(np.array(captures, np.int64))
    numbers = numbers[starts_a_run(numbers)]
    starts, ends = ids.searchsorted([numbers << POSITION_BITS, (numbers + 1) << POSITION_BITS])
    counts = ends - starts
    positions: Ids = np.arange(counts.sum()) + (ends - counts.cumsum()).repeat(counts)
    return positions


def query_terms(query: str) -> list[str]:
    found = terms(query)
    if len(found) > _MOST_TERMS:  # longer terms are the rarer ones
        found = sorted(found, key=lambda term: (is_loose(term), -len(term)))[:_MOST_TERMS]
    return found


class Postings:
    """The keyword index as one query sees it. No term is read twice."""

    def __init__(
        self, sql: Sql, partitions: Sequence[str], captures: Sequence[int] | None, facts: int
    ) -> None:
        self._sql, self._partitions, self._captures, self._facts = sql, partitions, captures, facts
        self._known: dict[str, Ids] = {}
        self._cut_short: set[str] = set()

    def of_query(self, asked: Sequence[str]) -> Keywords:
        share = min(self._facts // _COMMON_ONE_IN, _MOST_FOR_THE_QUERY)
        self._read(asked, max(share, _MOST_POSTINGS))
        return self.of(asked)

    def of(self, asked: Sequence[str]) -> Keywords:
        if new := [term for term in asked if term not in self._known]:
            self._read(new, _MOST_POSTINGS)
        postings = [self._known[term] for term in asked]
        return Keywords.of(asked, postings, self._cut_short.intersection(asked), self._facts)

    def with_common_terms(self, keywords: Keywords, count: int) -> list[int]:
        """Ids, however old, with all or all but one of the terms whose postings were cut short."""
        common = keywords.only(self._cut_short)
        whole = [term for term in common.terms if not is_loose(term)][:_MOST_TOGETHER]
        if len(whole) < 2 or keywords.most_in_one() >= common.total:
            return []
        groups = [whole, *(each for each in combinations(whole, len(whole) - 1) if each[1:])]
        tokens = [" ".join(p + term for term in each) for each in groups for p in self._partitions]
        ids: list[int] = np.concatenate(self._sql.postings(tokens, *self._span(), count)).tolist()
        return ids

    def holders(self, rows: Sequence[Occurrence]) -> dict[str, Ids]:
        """For each term whose postings were cut short, those of `rows` that have it."""
        found: dict[str, list[int]] = {term: [] for term in self._cut_short}
        for row in rows if found else ():
            for term in self._cut_short.intersection(row.terms.split()):
                found[term].append(row.id)
        return {term: np.array(ids, np.int64) for term, ids in found.items() if ids}

    def _read(self, asked: Sequence[str], limit: int) -> None:
        found = self._newest(asked, 0, 2**62, limit)
        common = [term for term in asked if len(found[term]) >= limit]
        if self._captures and common:
            within = self._newest(common, *self._span(), limit)
            found |= {term: np.union1d(found[term], within[term]) for term in common}
        self._known |= found
        self._cut_short.update(common)

    def _newest(self, asked: Sequence[str], first: int, last: int, limit: int) -> dict[str, Ids]:
        tokens = [partition + term for term in asked for partition in self._partitions]
        found, step = self._sql.postings(tokens, first, last, limit), len(self._partitions)
        joined = (np.concatenate(found[at : at + step]) for at in range(0, len(found), step))
        # A stable sort is the quickest for runs that are in order already, or in reverse.
        return {term: np.sort(ids, kind="stable") for term, ids in zip(asked, joined, strict=True)}

    def _span(self) -> tuple[int, int]:
        if not self._captures:
            return 0, 2**62
        return id_range(self._captures[0])[0], id_range(self._captures[-1])[1]


def _rarity(matches: float, facts: int, is_cut_short: bool) -> float:
    """BM25's inverse document frequency."""
    if is_cut_short:  # the true number lies between this and all the facts
        matches = math.sqrt(matches * max(facts, matches))
    return math.log(1 + (max(facts - matches, 0) + 0.5) / (matches + 0.5))
