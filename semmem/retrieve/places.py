"""Finding a place in stored text: a line, a page, a heading, or some words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from semmem.present import PLACE
from semmem.store.db.protocol import Sql
from semmem.store.tables import occurrences, positions

_LINE = re.compile(r"(?:lines?|l\.?) ?(\d{1,9})(?:[-–]\d+)?", re.IGNORECASE)
_PAGE = re.compile(r"(?:page|p\.?) ?(\d{1,9})", re.IGNORECASE)
_SPACE = r"[^\S\n]"
_LONGEST_LEAD = 200


class Part(NamedTuple):
    """A capture, and where its text starts in all that is being read."""

    capture: int
    start: int


def literal(words: str) -> re.Pattern[str]:
    """Matches these characters in any case, and with any white space between the words."""
    return re.compile(r"\s+".join(map(re.escape, words.split())), re.IGNORECASE)


def exactly(query: str, *, in_one_line: bool = False) -> re.Pattern[str]:
    """As `literal`, but a space at either end counts too: " 500 " is not in "1500"."""
    between = f"{_SPACE}+" if in_one_line else r"\s+"
    before = f"(?<={_SPACE})" if query.startswith((" ", "\t")) else ""
    after = f"(?={_SPACE})" if query.endswith((" ", "\t")) else ""
    return re.compile(before + between.join(map(re.escape, query.split())) + after, re.IGNORECASE)


def offset_of(sql: Sql, at: str, text: str, parts: Sequence[Part], start: int) -> int | None:
    """The offset of `at` in `text`, seeking words from `start`. `parts` is empty for raw text."""
    line, page = _LINE.fullmatch(at), _PAGE.fullmatch(at)
    found = None
    if line:
        found = _of_line(sql, text, parts, int(line[1]))
    elif page:
        found = _of_page(sql, text, parts, int(page[1]))
    return _of_words(sql, text, parts, at, start) if found is None else found


def line_at(sql: Sql, text: str, parts: Sequence[Part], offset: int) -> int | None:
    """The source's own number for the line at `offset`, if `text` has the source's lines."""
    if parts:
        last = positions.last_up_to_line(sql, parts[0].capture, 2**31 - 1)
        if parts[1:] or not last or last.line != 1 + text.count("\n", 0, last.span_start):
            return None
    return 1 + text.count("\n", 0, offset)


def pages_from(sql: Sql, parts: Sequence[Part], offset: int) -> list[tuple[int, int]]:
    """How far after `offset` each page starts, and its number. A heading goes with its text."""
    starts: dict[int, int] = {}
    for capture, start in parts:
        last, end = None, 0
        for page, span_end in positions.page_ends(sql, capture):
            if page != last:
                starts[max(start + end - offset, 0)] = page
            last, end = page, span_end
    return [*starts.items()]


def _of_line(sql: Sql, text: str, parts: Sequence[Part], line: int) -> int | None:
    for capture, start in reversed(parts):
        if line_at(sql, text, parts, 0) is None and (
            row := positions.last_up_to_line(sql, capture, line)
        ):
            inside = _after(row.text, "\n", line - (row.line or line)) if row.is_verbatim else 0
            return start + row.span_start + (inside or 0)
    return _after(text, "\n", line - 1)


def _of_page(sql: Sql, text: str, parts: Sequence[Part], page: int) -> int | None:
    for capture, start in reversed(parts):
        if row := positions.first_from_page(sql, capture, page):
            return start + row.span_start
    return None if parts else _after(text, "\f", page - 1)


def _after(text: str, mark: str, count: int) -> int | None:
    pieces = text.split(mark, max(count, 0))
    return len(text) - len(pieces[-1]) if len(pieces) > count else None


def _of_words(sql: Sql, text: str, parts: Sequence[Part], words: str, start: int) -> int | None:
    """The offset of `words`, preferring a heading or a definition to a mere mention."""
    own = literal(words.removeprefix(PLACE).rpartition(" > ")[2] or words).pattern
    heading = rf"^[# ]*(?:[\dIVX]+[.\d]* )?{own} *$"
    definition = rf"^[ \t]*(?:\w+ ){{0,3}}(?:def|class|fn|func|function|struct) {own}\b"
    for pattern in (heading, definition, literal(words).pattern):
        if found := re.compile(pattern, re.IGNORECASE | re.MULTILINE).search(text, start):
            line_start = max(text.rfind("\n", 0, found.start()) + 1, start)
            return line_start if found.start() - line_start <= _LONGEST_LEAD else found.start()
    # Fall back to stored headings that are not in the text, such as a JSON path or a class.
    for capture, first in parts:
        for row in occurrences.of_capture(sql, capture):
            if first + row.span_start >= start and literal(words).search(row.heading or ""):
                return first + row.span_start
    return None
