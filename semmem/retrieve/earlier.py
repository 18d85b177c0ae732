"""Showing a little of earlier runs, behind the latest. Their number does not add to the work."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from semmem.models.embedders.protocol import Vectors
from semmem.present import Notice, Say, joined
from semmem.retrieve import relevance
from semmem.retrieve.candidates import Request, by_keywords, gather
from semmem.retrieve.scorer import Ranking, shipped
from semmem.runtime.scope import Scope
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, capture_of
from semmem.store.tables import occurrences, positions, repeats, results
from semmem.store.tables.occurrences import Occurrence
from semmem.store.tables.repeats import Run

_Match = TypeVar("_Match")

_TOKENS_FOR_EACH_FACT = 150
_MOST_RUNS = 4
_FIRST_BATCH = 4


class Latest(NamedTuple):
    """What stands before an earlier run."""

    handles: list[str]
    captures: list[int]
    # Its last line, which says how it ended, if it is output.
    ending: Occurrence | None
    is_empty: bool

    @classmethod
    def of(cls, sql: Sql, namespace: Namespace, run: Run) -> "Latest":
        found = repeats.latest_of(sql, namespace, [run.series])[::-1]
        ids = [id_ for each in found for id_ in results.captures_of(sql, namespace, each.number)]
        spans = next(filter(None, (positions.spans(sql, id_) for id_ in ids)), [])
        last = occurrences.by_id(sql, [span[2] for span in spans[-1:]])
        ending = next((row for row in last if row.type == "line"), None)
        return cls([each.handle for each in found], ids, ending, not spans)

    def notice(self, run: Run) -> Notice:
        if not self.handles:
            return Say.LATEST_IS_GONE(run.handle)
        named = Say.LATEST_RUN(run.handle, self.handles[0])
        return joined(named, Say.WHICH_IS_EMPTY() if self.is_empty else None)


class Earlier:
    """The ranking of earlier runs' facts for one query, for the few runs that match it best."""

    def __init__(self, sql: Sql, namespace: Namespace, ranked: Ranking) -> None:
        self.ranked = ranked
        self._runs = repeats.holding(sql, ranked.pool.captures)
        rows = (ranked.pool.rows[at] for at in ranked.order)
        best: dict[int, Run] = {}
        for run in filter(None, (self._runs.get(row.capture) for row in rows)):
            best.setdefault(run.series, run)
        self._latest = {series: Latest.of(sql, namespace, run) for series, run in best.items()}

    @classmethod
    def of(
        cls, sql: Sql, scope: Scope, request: Request, vector: Vectors | None, nearest: list[int]
    ) -> "Earlier":
        """Only the few runs with the best matches are read, since most runs say the same."""
        best = by_keywords(sql, scope, request)
        # Matches that tie come oldest first, and of those the last run is the one to show.
        ids = [*sorted(best, reverse=True)[:1], *best[:1], *nearest[:1], *best[1:], *nearest[1:]]
        few = sorted([*dict.fromkeys(map(capture_of, ids))][:_MOST_RUNS])
        near = [id_ for id_ in nearest if capture_of(id_) in few]
        narrowed = replace(request, captures=few, seeds=())
        return cls(sql, scope.namespace, gather(sql, scope, narrowed, vector, near, shipped()))

    @property
    def endings(self) -> list[int]:
        return [each.ending.id for each in self._latest.values() if each.ending]

    @property
    def has_a_word_asked(self) -> bool:
        return bool(self._asked_in([self.ranked.pool.rows[at] for at in self.ranked.order[:1]]))

    def unsaid(self, positions: Sequence[int], main: Ranking) -> list[Occurrence]:
        """The facts at these positions that the latest runs lack, each from its last run."""
        said, rows = {row.fact for row in main.pool.rows}, self.ranked.pool.rows
        newest = {row.fact: row for row in rows}
        found = (newest[rows[at].fact] for at in positions if rows[at].fact not in said)
        return [row for row in found if self._latest_before(row)]

    def behind(
        self, wanted: list[Occurrence], main: Ranking, budget: int, *, fill: bool
    ) -> list[Occurrence]:
        """`wanted`, and then a few earlier facts. The best comes early if it adds a word asked."""
        worth = relevance.worth_showing(self.ranked, budget, fill=fill)
        found = self.unsaid(worth, main)[: budget // _TOKENS_FOR_EACH_FACT + 1]
        rows = [*wanted]
        for row in found:
            leads = self.leads(row, rows, main)
            if row is found[0] and self._asked_in([row]) - self._asked_in(wanted):
                rows = [*rows[:1], *leads, row, *rows[1:]]
            else:
                rows += [*leads, row]
        return [*dict.fromkeys(rows)]

    def leads(
        self, row: Occurrence, wanted: Sequence[Occurrence], main: Ranking
    ) -> list[Occurrence]:
        """What to show of the latest run before `row`: its best match, or else how it ended."""
        latest = self._latest_before(row)
        if latest is None:
            return []
        if own := [each for each in wanted if each.capture in latest.captures]:
            return own[:1]
        ranked = (main.pool.rows[at] for at in main.order)
        own = [each for each in ranked if each.capture in latest.captures][:1]
        ending = [each for each in [latest.ending] if each and each.id in main.pool.positions]
        return [*dict.fromkeys([*(own if self._asked_in(own) or not ending else ()), *ending])]

    def notices(self, shown: Sequence[int]) -> Iterator[Notice]:
        """For each earlier run among these captures whose latest is not: which one that is."""
        runs = (self._runs[id_] for id_ in shown if id_ in self._runs)
        for run in {each.series: each for each in runs}.values():
            latest = self._latest.get(run.series)
            if latest and set(shown).isdisjoint(latest.captures):
                yield latest.notice(run)

    def _latest_before(self, row: Occurrence) -> Latest | None:
        run = self._runs.get(row.capture)
        return self._latest.get(run.series) if run else None

    def _asked_in(self, rows: Sequence[Occurrence]) -> set[str]:
        asked = set(self.ranked.pool.keywords.terms)
        return {term for row in rows for term in asked.intersection(row.terms.split())}


def with_earlier(main: Ranking, earlier: Earlier | None, count: int) -> list[Occurrence]:
    """The `count` best facts. An earlier one must outscore another, and still comes after it."""
    rows = [main.pool.rows[at] for at in main.order[:count]]
    if earlier is None:
        return rows
    scores = {
        id_: score
        for each in (earlier.ranked, main)
        for id_, score in zip(each.pool.ids.tolist(), each.log_odds().tolist(), strict=True)
    }
    behind = earlier.unsaid(earlier.ranked.order, main)
    chosen: dict[Occurrence, None] = {}
    for row in sorted([*rows, *behind], key=lambda row: -scores[row.id])[:count]:
        chosen |= dict.fromkeys([*earlier.leads(row, [*chosen], main)[:1], row])
    ids = {row.id for row in behind}
    return sorted([*chosen][:count], key=lambda row: (row.id in ids, -scores[row.id]))


def last_to_match(
    sql: Sql,
    captures: Sequence[int],
    find: Callable[[list[int]], list[_Match]],
    id_of: Callable[[_Match], int],
) -> tuple[Run, list[_Match]] | None:
    """The newest of the earlier runs in which `find` has matches, with those matches."""
    runs = repeats.holding(sql, captures)
    numbers = sorted({run.number for run in runs.values()}, reverse=True)
    size = _FIRST_BATCH
    while numbers:
        batch, numbers, size = set(numbers[:size]), numbers[size:], 4 * size
        if found := find(sorted(id_ for id_, run in runs.items() if run.number in batch)):
            last = max(runs[id_of(each)] for each in found)
            return last, [each for each in found if runs[id_of(each)] == last]
    return None
