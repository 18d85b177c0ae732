"""Types shared by all digest planners: a tool's result, and the choices of what to show of it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from semmem.retrieve.render import Passage
from semmem.retrieve.tables import Table
from semmem.store.tables.captures import Capture
from semmem.text import markup
from semmem.text.templates import LineLayout
from semmem.text.terms import is_loose, terms

LINE_WIDTH = 200
_MOST_MATCHES = 300


class Cells(NamedTuple):
    """Rows and columns to add to a table. Every shown row has every shown column."""

    table: Table
    rows: Sequence[int]
    columns: Sequence[int]


class Choice(NamedTuple):
    """Content that is shown whole or not at all. A passage replaces its earlier, shorter form."""

    passages: Sequence[Passage] = ()
    cells: Cells | None = None
    # A source whose label line is shown even if none of its text is.
    label: Capture | None = None
    # The items (failures, rows...) that this adds to the footer's "N of M shown" count.
    units: Sequence[object] = ()


class Plan(NamedTuple):
    # Errors, identifiers and cursors. These are tried before the `rest` of any plan.
    urgent: Iterable[Choice]
    rest: Iterable[Choice]
    # What the footer counts, such as 30 "failures".
    total: int
    unit: str
    failed: bool = False
    # Extra text for the footer, such as a log's time range.
    remark: str = ""
    advice: str = "search or read it"


@dataclass(frozen=True)
class Result:
    """The facts of one type in a tool's result, and what the model was looking for."""

    passages: Sequence[Passage]
    query: str | None

    @cached_property
    def texts(self) -> list[str]:
        return [passage.row.text for passage in self.passages]

    @cached_property
    def asked(self) -> set[str]:
        return set(terms(self.query or ""))

    @cached_property
    def matching(self) -> list[int]:
        """The positions of the facts that match the query, best first, by BM25 among them."""
        if not self.asked:
            return []
        held = [self.asked.intersection(each.row.terms.split()) for each in self.passages]
        counts = Counter(term for found in held for term in found)
        weights = {
            term: math.log(1 + (len(held) - count + 0.5) / (count + 0.5)) / (1 + is_loose(term))
            for term, count in counts.items()
        }
        own = [math.fsum(map(weights.__getitem__, found)) for found in held]
        # Count terms in the fact's own text twice; `row.terms` includes its title and heading.
        for at in sorted(range(len(own)), key=lambda at: -own[at])[: 5 * _MOST_MATCHES]:
            own[at] += math.fsum(map(weights.__getitem__, held[at] & set(terms(self.texts[at]))))
        scores = [
            score / (1 + len(text) / 2_000) + 0.2 * max(own[max(at - 1, 0) : at + 2])
            for at, (score, text) in enumerate(zip(own, self.texts, strict=True))
        ]
        found = (at for at, score in enumerate(own) if score)
        return sorted(found, key=lambda at: -scores[at])[:_MOST_MATCHES]

    def lines(self, positions: Iterable[int], *, counted: bool = False) -> Iterator[Choice]:
        """A choice for each line. If `counted`, each adds to the footer's "N of M shown"."""
        for at in positions:
            yield Choice([self.line(at)], units=[at] * counted)

    def line(self, at: int, start: int = 0, width: int = LINE_WIDTH) -> Passage:
        """A line from `start`, cut after about `width` characters."""
        passage, text = self.passages[at], self.texts[at]
        end = len(text) if len(text) <= start + width + 10 else text.rfind(" ", 0, start + width)
        if passage.row.is_verbatim:  # a row's layout is that of its cells
            layout = LineLayout.decode(passage.row.layout)._replace(alike=0).encode()
            passage = passage._replace(row=passage.row._replace(layout=layout))
        return passage.cut(
            start, end if end > start + width // 2 or end == len(text) else start + width
        )

    def head_and_tail(self) -> Iterator[int]:
        """Positions from both ends inwards, since a command's outcome is in its last lines."""
        last = len(self.passages) - 1
        for step in range(last // 2 + 1):
            yield from dict.fromkeys((step, last - step))


@dataclass
class Summary:
    """A table that a digest makes, such as of files and their counts."""

    result: Result
    names: Sequence[str]
    rows: list[Sequence[object]] = field(default_factory=list)

    def choices(self, order: Iterable[int] | None = None) -> Iterator[Choice]:
        first = self.result.passages[0]
        blank = first.row._replace(type="row", heading=None, line=None, page=None, span_start=-1)
        values = [[markup.shorten(str(value), LINE_WIDTH) for value in row] for row in self.rows]
        table = Table(
            first._replace(row=blank),
            dict(enumerate(self.names)),
            [dict(enumerate(row)) for row in values],
        )
        for row in range(len(values)) if order is None else order:
            yield Choice(cells=Cells(table, [row], [*table.names]), units=[row])


def in_turns(*choices: Iterable[Choice]) -> Iterator[Choice]:
    """Interleave the lists round-robin, so that a long one does not crowd out the others."""
    waiting = [*map(iter, choices)]
    while waiting:
        if (choice := next(waiting[0], None)) is not None:
            yield choice
            waiting.append(waiting[0])
        del waiting[0]
