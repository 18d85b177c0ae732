"""Columns that a command lined up for a terminal, as kubectl, ps, psql and mysql do.

A table is returned only if every line of it fits, since a part would give wrong counts.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise

from semmem.tables.model import Grid
from semmem.text.patterns import lazy

_Row = list[str]

_RULE = lazy(r"(?=.*[-─=]{2})[-─=+|┼┬┴├┤┌┐└┘ ]+")
_BAR = lazy(r"[|│]")
_CROSSING = lazy(r"[+|┼├┤]")
_ROW_COUNT = lazy(r"\((\d+) rows?\)|(\d+) rows? in set.*")
_WORD = lazy(r"\S+")
_PHRASE = lazy(r"\S+(?: \S+)*")
_NAME = lazy(r"[%#]?[A-Z][\w%/().#+ -]{0,30}")
# How many lines, such as warnings, may stand before a table and after it.
_MOST_BEFORE = 6
_MOST_AFTER = 3
_FEWEST_ROWS = 2


def aligned_grid(given: Iterable[str]) -> Grid | None:
    filled = (line.rstrip() for line in given if line.strip())
    lines = [*islice(filled, _MOST_BEFORE + 1)]
    if not any(_BAR.search(line) or _may_be_spaced(line) for line in lines):
        return None
    lines += filled
    for start in range(min(_MOST_BEFORE + 1, len(lines) - _FEWEST_ROWS)):
        header, body = lines[start], lines[start + 1 :]
        has_rule = _RULE.fullmatch(body[0])
        if has_rule and _BAR.search(header):
            found = _barred(header, body)
        else:
            found = _spaced(header, body[1:] if has_rule else body)
        if found and len(found) > max(_FEWEST_ROWS, start):
            names, *rows = found
            columns = zip(names, zip(*rows, strict=True), strict=True)
            return Grid("aligned", len(rows), columns=[*columns])
    return None


def _barred(header: str, body: Sequence[str]) -> list[_Row] | None:
    """Cells between bars, under a rule that crosses them."""
    rule = body[0]
    crossings = [found.start() for found in _CROSSING.finditer(rule)]
    is_boxed = crossings[:1] == [0]
    end = max(at for at, line in enumerate(body) if not at or _BAR.search(line)) + 1
    after = [line for line in body[end:] if not _RULE.fullmatch(line)]
    rows: list[_Row] = []
    continued: list[bool] = []
    for line in (header, *body[1:end]):
        cells = _BAR.split(line)
        if len(cells) != len(crossings) + 1:  # a value holds a bar
            if not all(_BAR.match(line, at) for at in crossings):
                return None
            cells = [line[a + 1 : b] for a, b in pairwise([-1, *crossings, len(line)])]
        cells = cells[1:-1] if is_boxed else cells
        # psql puts a plus in the margin of a value that goes on in the next line.
        goes_on = [cell.endswith("+") for cell in cells]
        goes_on[-1] = goes_on[-1] and len(line) >= len(rule)
        cells = [(c[:-1] if more else c).strip() for c, more in zip(cells, goes_on, strict=True)]
        if any(continued):
            above = zip(rows.pop(), cells, continued, strict=True)
            cells = [f"{old}\n{new}" if more else old for old, new, more in above]
        rows.append(["" if is_boxed and cell == "NULL" else cell for cell in cells])
        continued = goes_on
    stated = _ROW_COUNT.fullmatch(after[0]) if after else None
    if len(after) > _MOST_AFTER or (stated and int(stated[1] or stated[2]) != len(rows) - 1):
        return None
    return rows


def _spaced(header: str, body: Sequence[str]) -> list[_Row] | None:
    if not _may_be_spaced(header):
        return None
    end = len(body)
    while end > max(len(body) - _MOST_AFTER, 0) and "  " not in body[end - 1].strip():
        end -= 1
    for lines in (body, body[:end]):
        rows = _left_aligned(header, lines) or _word_by_word(header, lines)
        if rows and _is_header(rows[0], rows[1:]):
            return rows
    return None


def _may_be_spaced(header: str) -> bool:
    return "  " in header and bool(_NAME.match(header.lstrip()))


def _is_header(names: _Row, rows: Sequence[_Row]) -> bool:
    """A log's first line has words that come again below it, and a header has not."""
    is_repeated = any(row[0] == names[0] for row in rows)
    return len(names) > 1 and all(map(_NAME.fullmatch, names)) and not is_repeated


def _left_aligned(header: str, lines: Sequence[str]) -> list[_Row] | None:
    """Each cell starts under its name. It may hold spaces, or be empty."""
    starts = [name.start() for name in _PHRASE.finditer(header)]
    rows = []
    for line in (header, *lines):
        cells = [line[a:b] for a, b in pairwise([*starts, None])]
        runs_over = any(line[at - 1 : at].strip() for at in starts if at)
        if runs_over or any(cell[:1] == " " and cell.strip() for cell in cells):
            return None
        rows.append([cell.strip() for cell in cells])
    return rows if all(row[0] and any(row[1:]) for row in rows) else None


def _word_by_word(header: str, lines: Sequence[str]) -> list[_Row] | None:
    """Each cell but the last is one word, under its name or pushed on by a wide one before it."""
    names = [*re.finditer(r"\S+(?: [a-z]+\b)*", header)]  # df has "Mounted on"
    rows, straight = list[_Row](), list[_Row]()
    for line in lines:
        words = [word for word, _ in zip(_WORD.finditer(line), names, strict=False)]
        if len(words) < len(names):
            return None
        astray = [
            at
            for at, (word, name) in enumerate(zip(words, names, strict=True))
            if word.end() <= name.start() or word.start() >= name.end()
        ]
        for at in astray:
            is_tight = at > 0 and words[at].start() == words[at - 1].end() + 1
            is_indented = at == len(names) - 1  # as in a tree of processes
            if words[at].end() <= names[at].start() or not (is_tight or is_indented):
                return None
        rows.append([*(word[0] for word in words[:-1]), line[words[-1].start() :]])
        if not astray:
            straight.append(rows[-1])
    # A stray sentence would pass for a row that was pushed on, but for its lack of numbers.
    numeric = [at for at in range(len(names)) if all(row[at].isdigit() for row in straight)]
    if not straight or not all(row[at][0].isdigit() for row in rows for at in numeric):
        return None
    return [[name[0] for name in names], *rows]
