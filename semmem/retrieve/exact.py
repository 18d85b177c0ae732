"""Literal text search, with matches in source order and an exact total count."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from semmem.models.tokens import Tokenizer
from semmem.present import Fitted, Notice, Say, fit, joined
from semmem.retrieve.candidates import Request
from semmem.retrieve.pack import Packed
from semmem.retrieve.passages import Passage, line_of, parts_of
from semmem.retrieve.places import literal
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences
from semmem.store.tables.captures import Capture

_CHARACTERS_BEFORE = 40


def matches(sql: Sql, namespace: Namespace, request: Request) -> list[Passage]:
    """Each fact that holds the query in any case; in code, each line."""
    pattern = literal(request.query)
    ids = captures.ids_in(sql, namespace) if request.captures is None else request.captures
    found: dict[tuple[object, ...], Passage] = {}
    for capture in sorted(captures.by_id(sql, ids).values()):
        if capture.valid_to is None or request.sees_closed:
            for passage in _in_capture(sql, capture, pattern):
                row = passage.row
                if request.admits(row):
                    # Deduplicate across a source's captures, preferring the open occurrence.
                    key = capture.source, row.fact, row.span_start
                    if row.valid_to is None or key not in found:
                        found[key] = passage
    return [*found.values()]


def pack_matches(
    found: list[Passage], request: Request, budget: int, count: Tokenizer, most: int | None
) -> Packed:
    rest = found[request.offset :]

    def mark(shown: Sequence[Passage]) -> list[Notice]:
        more = Say.SEARCH_ON(request.offset + len(shown)) if len(shown) < len(rest) else None
        return [joined(Say.MATCHES(len(shown), len(found)), more)]

    fitted = fit(rest[:most], parts_of, budget, count, mark=mark)
    if rest and not fitted.chosen:  # an oversized match is cut, or paging could never pass it
        match = literal(request.query).search(rest[0].row.text)
        start = max(match.start() - _CHARACTERS_BEFORE, 0) if match else 0
        ends = range(start + 1, len(rest[0].row.text) + 1)

        def cut(taken: Sequence[int]) -> list[Passage]:
            return [rest[0].cut(start, end) for end in taken[-1:]]

        part = fit(ends, lambda t: parts_of(cut(t)), budget, count, mark=lambda t: mark(cut(t)))
        fitted = Fitted(part.text, part.tokens, cut(part.chosen))
    return Packed(fitted.text, fitted.tokens, fitted.chosen, rest[len(fitted.chosen) :])


def _in_capture(sql: Sql, capture: Capture, pattern: re.Pattern[str]) -> Iterator[Passage]:
    places = [match.span() for match in pattern.finditer(captures.text(sql, capture.id))]
    spans = occurrences.spans(sql, capture.id) if places else []
    starts, ends = [span[0] for span in spans], [span[1] for span in spans]
    inside: dict[int, list[tuple[int, int]]] = {}
    for start, end in places:
        first, after = bisect_right(ends, start), bisect_left(starts, end)
        # Headings are not facts, so a match in one is assigned to the first fact below it.
        for _, _, id_ in spans[first : max(after, first + 1)]:
            inside.setdefault(id_, []).append((start, end))
    for row in occurrences.by_id(sql, inside):
        own = [(a, b) for a, b in inside[row.id] if a < row.span_end and row.span_start < b]
        if own and row.is_verbatim:
            offsets = ((max(a - row.span_start, 0), b - 1 - row.span_start) for a, b in own)
            ranges = ([row.text.count("\n", 0, at) for at in pair] for pair in offsets)
            lines = sorted({line for first, last in ranges for line in range(first, last + 1)})
            yield from (line_of(Passage(row, capture), line) for line in lines)
        elif own or pattern.search(f"{row.heading or ''}\0{row.speaker or ''}"):
            yield Passage(row, capture)
