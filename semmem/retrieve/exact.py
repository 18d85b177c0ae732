"""Literal text search, with matches in source order and an exact total count."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from semmem.models.tokens import Tokenizer, longest_prefix
from semmem.retrieve.candidates import Request
from semmem.retrieve.fact_pages import most_that_fit
from semmem.retrieve.pack import Packed
from semmem.retrieve.places import literal
from semmem.retrieve.render import Passage, line_of, render
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace
from semmem.store.tables import captures, occurrences
from semmem.store.tables.captures import Capture
from semmem.text import markup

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

    def text_of(shown: list[Passage]) -> str:
        more = f"; search with offset={request.offset + len(shown)} for more"
        footer = f"{len(shown)} of {len(found)} matches" + more * (len(shown) < len(rest))
        return "\n".join(filter(None, (render(shown), markup.notice(footer))))

    def fits(shown: list[Passage]) -> bool:
        return count(text_of(shown)) <= budget

    shown = rest[: most_that_fit(len(rest[:most]), lambda number: fits(rest[:number]))]
    if rest and not shown:  # truncate an oversized match, or paging could never pass it
        match = literal(request.query).search(rest[0].row.text)
        start = max(match.start() - _CHARACTERS_BEFORE, 0) if match else 0
        length = longest_prefix(
            rest[0].row.text[start:], lambda text: fits([rest[0].cut(start, start + len(text))])
        )
        shown = [rest[0].cut(start, start + length)] * bool(length)
    text = text_of(shown) if fits(shown) else ""
    return Packed(text, count(text), shown, rest[len(shown) :])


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
