"""Matches as lines of text, as `grep -E` and `grep -C` give them, with their true count."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from semmem import present
from semmem.present import Lines, Run, Source, outdated_since
from semmem.retrieve.named import Text, as_it_came, with_letters
from semmem.retrieve.passages import source_of
from semmem.retrieve.places import Part as Placed
from semmem.retrieve.places import exactly, line_at, literal
from semmem.retrieve.query import sandbox
from semmem.retrieve.query.sandbox import LONG_LINE, Span
from semmem.store.db.protocol import Sql
from semmem.store.tables import positions
from semmem.store.tables.captures import Capture
from semmem.text.times import iso_day

_AROUND_A_MATCH = 80
_CHARACTERS_AT_ONCE = 60_000_000
# Facts of these types end with their lines, where prose and code may go on in the next.
LINE_TYPES = frozenset({"line", "row", "record"})


@dataclass(eq=False)
class Grepped:
    """One capture's text, and the first match in each line, or every match in a long one."""

    capture: Capture
    text: Text
    spans: list[Span] = field(default_factory=list)
    # Whether `read` takes the numbers of this text's lines.
    is_numbered: bool = True
    # For the matches in some of its messages: their day unless it is the capture's, and their end.
    day: str | None = None
    ended: int | None = None

    @cached_property
    def source(self) -> Source:
        return source_of(self.capture)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.text.removesuffix("\n").split("\n")

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def line_of(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.lines)) - 1


class Match(NamedTuple):
    found: Grepped
    span: Span


def matches(sql: Sql, searched: Sequence[Capture], query: str, is_regex: bool) -> list[Match]:
    found: list[Match] = []
    for batch in _batches(sql, searched, unescaped=not query.isascii()):
        if is_regex:
            every = sandbox.grep(query, [each.text.text for each in batch])
        else:
            every = [_first_in_lines(sql, each, query) for each in batch]
        for each, spans in zip(batch, every, strict=True):
            if not spans or (found and found[-1].found.capture.id == each.capture.id):
                continue
            if not each.text.is_raw:
                whole = [Placed(each.capture.id, 0)]
                each.is_numbered = line_at(sql, each.text.text, whole, 0) is not None
            each.spans = spans
            found += (Match(each, span) for span in spans)
    return found


def literal_spans(sql: Sql, capture: Capture, text: str, query: str) -> list[Span]:
    """Where `text` has these words. In a log or a table, they must be in one line."""
    spans = [match.span() for match in exactly(query).finditer(text)]
    joins_lines = "\n" not in query.strip() and any("\n" in text[a:b] for a, b in spans)
    if joins_lines and positions.types_in(sql, capture.id) <= LINE_TYPES:
        return [match.span() for match in exactly(query, in_one_line=True).finditer(text)]
    return spans


def show(shown: Sequence[Match], context: int) -> Iterator[Lines]:
    for found, own in groupby(shown, lambda match: match.found):
        yield _as_lines(found, tuple(_runs(found, [match.span for match in own], context)))


def show_cut(match: Match, size: int) -> Lines:
    """Only `size` characters of its line, for a budget that has no room for more."""
    found, line = match.found, match.found.line_of(match.span[0])
    start = max(match.span[0] - found.starts[line] - size // 4, 0)
    text = present.shortened(found.lines[line].removesuffix("\r"), start, start + size)
    return _as_lines(found, (Run(text, line + 1 if found.is_numbered else None),))


def _as_lines(found: Grepped, runs: tuple[Run, ...]) -> Lines:
    ended = found.ended or found.capture.valid_to
    raw = "raw" if found.text.is_raw else ""
    place = ", ".join(filter(None, (found.capture.note, found.day, raw)))
    mark = outdated_since(iso_day(ended)) if ended else ""
    return Lines(source=found.source, place=place, mark=mark, runs=runs)


def _batches(sql: Sql, searched: Sequence[Capture], *, unescaped: bool) -> Iterator[list[Grepped]]:
    """The JSON around some output comes after it, and counts only if that has no match."""
    batch: list[Grepped] = []
    size = 0
    for capture in searched:
        if size > _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
        texts = [text := as_it_came(sql, capture)]
        if text.wrapper:
            texts.append(Text(text.wrapper, is_raw=True))
        if unescaped and _is_json(texts[-1]):
            texts[-1] = Text(with_letters(texts[-1].text), is_raw=True)
        batch += (Grepped(capture, each) for each in texts)
        size += sum(len(each.text) for each in texts)
    yield batch


def _is_json(text: Text) -> bool:
    return text.is_raw and text.text.lstrip().startswith(("[", "{"))


def _first_in_lines(sql: Sql, found: Grepped, query: str) -> list[Span]:
    text = found.text.text
    if _is_json(found.text):
        every = [match.span() for match in _spaced_freely(query).finditer(text)]
    else:
        every = literal_spans(sql, found.capture, text, query)
    spans, last_line = [], -1
    for span in every:
        line = found.line_of(span[0])
        if line != last_line or len(found.lines[line]) > LONG_LINE:
            spans.append(span)
        last_line = line
    return spans


def _spaced_freely(query: str) -> re.Pattern[str]:
    """JSON is the same with or without white space around its signs."""
    pieces = re.findall(r"[:,{}\[\]]|[^:,{}\[\]]+", query)
    if len(pieces) == 1:
        return exactly(query)
    patterns = (literal(piece).pattern for piece in pieces if piece.strip())
    return re.compile(r"\s*".join(patterns), re.IGNORECASE)


def _runs(found: Grepped, spans: Sequence[Span], context: int) -> Iterator[Run]:
    # The stretches to show, each as its line and its span there.
    stretches: dict[tuple[int, int], int] = {}
    matched = set()
    for start, end in spans:
        first, last = found.line_of(start), found.line_of(max(end - 1, start))
        matched.add(first)
        if len(found.lines[first]) > LONG_LINE:
            around, base = _AROUND_A_MATCH * (1 + context), found.starts[first]
            end = min(end, start + LONG_LINE)
            stretches[first, max(start - base - around, 0)] = end - base + around
        for line in range(max(first - context, 0), min(last + context + 1, len(found.lines))):
            if len(found.lines[line]) <= LONG_LINE or line not in matched:
                stretches.setdefault((line, 0), LONG_LINE)
    texts: list[tuple[int, str]] = []
    last_line = -2
    for line, start, end in _merged(stretches):
        text = present.shortened(found.lines[line].removesuffix("\r"), start, end)
        if line == last_line + 1:
            texts[-1] = texts[-1][0], f"{texts[-1][1]}\n{text}"
        else:
            texts.append((line, text))
        last_line = line
    return (Run(text, line + 1 if found.is_numbered else None) for line, text in texts)


def _merged(stretches: dict[tuple[int, int], int]) -> list[tuple[int, int, int]]:
    merged: list[tuple[int, int, int]] = []
    for (line, start), end in sorted(stretches.items()):
        if merged and merged[-1][0] == line and start <= merged[-1][2]:
            merged[-1] = line, merged[-1][1], max(end, merged[-1][2])
        else:
            merged.append((line, start, end))
    return merged
