"""Literal text and patterns, with matches in source order and their true count."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from semmem.errors import InputError
from semmem.retrieve import grep
from semmem.retrieve.candidates import Request
from semmem.retrieve.passages import Passage, line_of
from semmem.retrieve.places import exactly
from semmem.retrieve.query.sandbox import Span
from semmem.store.db.protocol import Sql
from semmem.store.ids import Namespace, id_range
from semmem.store.tables import captures, occurrences, positions
from semmem.store.tables.captures import Capture
from semmem.text.salience import salience
from semmem.text.templates import LineLayout
from semmem.text.times import iso_day

Found = Passage | grep.Match

# What JSON and CSV have, and their clean text lacks.
_SIGNS = re.compile(r'["{}\[\],;\t\\]|\bnull\b', re.IGNORECASE)
# Each wording of a raw match takes a pass over the text, so only as many are traced as are needed.
_WORDINGS_AT_LEAST, _WORDINGS_FOR_A_FACT = 200, 10


def matches(sql: Sql, namespace: Namespace, request: Request) -> list[Passage]:
    """Each fact that holds the query in any case; in code, each line."""
    pattern = exactly(request.query)
    found: list[Passage] = []
    for capture in _searched(sql, namespace, request):
        spans = grep.literal_spans(sql, capture, captures.text(sql, capture.id), request.query)
        found += _at(sql, capture, spans, pattern)
    return _distinct(found, request)


def everything(sql: Sql, namespace: Namespace, request: Request) -> list[Passage]:
    """For a search with no words: the notes and messages, and each other capture's opening."""
    found: list[Passage] = []
    for capture in _searched(sql, namespace, request):
        rows = occurrences.between(sql, *id_range(capture.id), limit=1)
        if rows and capture.told_at(rows[0]) is not None:
            rows = occurrences.of_capture(sql, capture.id)
        found += (Passage(row, capture) for row in rows if row.origin != "model")
    return sorted(_distinct(found, request), key=_most_telling_first)


def _most_telling_first(passage: Passage) -> tuple[bool, bool, bool, float]:
    """Notes, then what people said, then documents, and last what models and tools said."""
    row = passage.row
    worth = salience("user", row.text) if row.is_a_persons else 0
    return not passage.capture.note, not row.is_a_persons, row.speaker is not None, -worth


def lines_holding(sql: Sql, namespace: Namespace, request: Request) -> int:
    """About how many `matches` there are, found without reading any fact."""
    word = request.query.casefold()
    texts = (captures.text(sql, each.id) for each in _searched(sql, namespace, request))
    return sum(word in line for text in texts for line in text.casefold().splitlines())


def found_for(sql: Sql, namespace: Namespace, request: Request) -> list[Found]:
    """The matches in the text as it came, unless the facts that match say as much."""
    if not request.query:
        return [*everything(sql, namespace, request)]
    wants_lines = request.regex or request.context
    tests_facts = request.only is not None or request.as_of is not None
    if wants_lines or _SIGNS.search(request.query):
        lines = grep.matches(sql, _searched(sql, namespace, request), request.query, request.regex)
        if wants_lines or any(each.found.text.is_raw for each in lines):
            if tests_facts:
                raise InputError(
                    "Lines cannot be filtered by as_of or by a fact's fields; leave that out."
                )
            return [*_dated(sql, lines, request)]
        return [*matches(sql, namespace, request)]
    if (facts := matches(sql, namespace, request)) or tests_facts:
        return [*facts]
    return [*_only_in_raw_text(sql, namespace, request)]


def _only_in_raw_text(sql: Sql, namespace: Namespace, request: Request) -> Iterator[grep.Match]:
    """Matches in what no fact holds, such as the name of a list or of an empty column."""
    lines = grep.matches(sql, _searched(sql, namespace, request), request.query, is_regex=False)
    for found, own in groupby(lines, lambda match: match.found):
        clean = captures.text(sql, found.capture.id)
        if found.text.is_raw and not exactly(request.query).search(clean):
            yield from own


def _dated(sql: Sql, lines: Sequence[grep.Match], request: Request) -> Iterator[grep.Match]:
    """A line of a conversation goes by its own message: by its day, and whether it is outdated."""
    for found, own in groupby(lines, lambda match: match.found):
        capture = found.capture
        opening = occurrences.between(sql, *id_range(capture.id), limit=1)
        if found.text.is_raw or not any(row.speaker for row in opening):
            yield from own
            continue
        rows = [row for row in occurrences.of_capture(sql, capture.id) if row.origin != "model"]
        ends = [row.span_end for row in rows[:-1]]
        usual_day = iso_day(capture.shown_date or 0)
        parts: dict[tuple[str | None, int | None], grep.Grepped] = {}
        for match in own:
            row = rows[bisect_right(ends, match.span[0])]
            day = None if row.said_at is None else iso_day(row.said_at)
            if row.id not in request.excluded:
                part = replace(found, day=None if day == usual_day else day, ended=row.valid_to)
                yield match._replace(found=parts.setdefault((day, row.valid_to), part))


def facts_in(sql: Sql, matched: Sequence[Found], request: Request) -> list[Passage]:
    """The facts among these matches, and those that the lines among them stand in."""
    passages: list[Passage] = []
    lines = (each for each in matched if isinstance(each, grep.Match))
    for found, own in groupby(lines, lambda match: match.found):
        spans = [match.span for match in own]
        if found.text.is_raw:
            most = max(_WORDINGS_AT_LEAST, _WORDINGS_FOR_A_FACT * (request.offset + request.wanted))
            spans = _in_clean_text(sql, found, spans, most)
        passages += _at(sql, found.capture, spans, None)
    facts = (each for each in matched if isinstance(each, Passage))
    return [*_distinct(passages, replace(request, captures=None, hidden=frozenset())), *facts]


def _searched(sql: Sql, namespace: Namespace, request: Request) -> list[Capture]:
    found = sorted(captures.by_id(sql, request.listed(sql, namespace)).values())
    return [capture for capture in found if capture.valid_to is None or request.sees_closed]


def _distinct(passages: Iterable[Passage], request: Request) -> list[Passage]:
    """Those that the request admits. Of a source's versions, the open one is preferred."""
    found: dict[tuple[object, ...], Passage] = {}
    for passage in passages:
        row, capture = passage.row, passage.capture
        # A further page of a listing is no version, and may well have the same line.
        page = capture.id if row.type in grep.LINE_TYPES and not capture.whole else None
        key = capture.source, page, row.fact, row.span_start, row.said_at
        if request.admits(row) and (row.valid_to is None or key not in found):
            found[key] = passage
    return [*found.values()]


def _spans(pattern: re.Pattern[str], text: str) -> list[Span]:
    return [match.span() for match in pattern.finditer(text)]


def _in_clean_text(sql: Sql, found: grep.Grepped, spans: Sequence[Span], most: int) -> list[Span]:
    """Where the clean text has the same words as these spans of the raw text, for the same time."""
    raw, clean = found.text.text, captures.text(sql, found.capture.id)
    wanted: dict[str, set[int]] = {}
    for start, end in spans:
        wanted.setdefault(raw[start:end], set()).add(start)
    places: list[Span] = []
    for text, starts in [*wanted.items()][:most]:
        words = re.findall(r"\w+", text)
        in_clean = _spans(re.compile(r"\W+".join(words)), clean) if words else []
        in_raw = (start for start, _ in _spans(re.compile(re.escape(text)), raw))
        places += (span for span, start in zip(in_clean, in_raw, strict=False) if start in starts)
    return sorted(places)


def _at(
    sql: Sql, capture: Capture, places: Sequence[Span], pattern: re.Pattern[str] | None
) -> Iterator[Passage]:
    """The facts at these places of the clean text, or under a heading that `pattern` matches."""
    spans = positions.spans(sql, capture.id) if places else []
    starts, ends = [span[0] for span in spans], [span[1] for span in spans]
    inside: dict[int, list[tuple[int, int]]] = {}
    for start, end in places:
        first, after = bisect_right(ends, start), bisect_left(starts, end)
        # Headings are not facts, so a match in one is assigned to the first fact below it.
        for _, _, id_ in spans[first : max(after, first + 1)]:
            inside.setdefault(id_, []).append((start, end))
    for row in occurrences.by_id(sql, inside):
        own = [(a, b) for a, b in inside[row.id] if a < row.span_end and row.span_start < b]
        if own and row.type == "line" and "\n" not in row.text:  # most of a log, so it is quick
            yield Passage(row._replace(layout=_uncounted(row.layout)), capture)
        elif own and row.is_verbatim:
            offsets = ((max(a - row.span_start, 0), b - 1 - row.span_start) for a, b in own)
            ranges = ([row.text.count("\n", 0, at) for at in pair] for pair in offsets)
            lines = sorted({line for first, last in ranges for line in range(first, last + 1)})
            yield from (line_of(Passage(row, capture), line) for line in lines)
        elif own or (pattern and pattern.search(f"{row.heading or ''}\0{row.speaker or ''}")):
            yield Passage(row, capture)


@lru_cache(maxsize=1024)
def _uncounted(layout: str | None) -> str | None:
    """A match stands for itself, and not for the lines that are like it."""
    return LineLayout.decode(layout)._replace(alike=0).encode()
