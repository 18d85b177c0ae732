"""Where a page's tables are: runs of lines that stand side by side in cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from statistics import median

from semmem.ingest.readers.pdf_lines import NUMBERING, Line, Span, joined
from semmem.text.figures import CAPTION, CLOSING, CURRENCY, YEAR, is_unit, is_value

_MARKER = re.compile(r"[^\w$€£¥—–%#-]{1,3}|[–-]|\(?\w{1,2}[.)]|\[\d+\]|\^\w+")
_NUMBER = re.compile(r"\d(?:\.\d+)*")
_NOTE = re.compile(r"\(\d\)")
# A typesetter widens the space after it.
_PAUSE = re.compile(r"[.,:;][”’)]?$")
# These are in units of the font's size.
NARROW_GAP = 0.45
_TIGHT_GAP = 0.7
_WIDEST_ROW_GAP = 3.3
_WIDEST_PADDED_GAP = 4.5
_SAME_BASELINE = 0.35
_PROSE_WORDS = 7
_MOST_WRAPPED = 8


@dataclass(frozen=True)
class Row:
    """The lines that share a baseline."""

    lines: Sequence[Line]

    @cached_property
    def cells(self) -> list[Span]:
        spans = sorted((span for line in self.lines for span in line.spans), key=lambda s: s.left)
        spans = [part for span in spans for part in _tight_cells(span, self.size)]
        cells: list[Span] = []
        for piece in (piece for span in spans for piece in _figures_apart(span, self.size)):
            if cells and _are_one_cell(cells[-1], piece):
                cells[-1] = joined([cells[-1], piece], "")
            elif len(cells) == 1 and _is_marked(cells[0], piece, self.size):
                cells[-1] = joined([cells[-1], piece])
            else:
                cells.append(piece)
        return cells

    @cached_property
    def values(self) -> list[Span]:
        """Its figures. One in brackets among words, such as a note's mark, is none."""
        found = [cell for cell in self.cells[1:] or self.cells if is_value(cell.text)]
        texts, count = [cell.text for cell in found], len(self.cells)
        are_notes = all(map(_NOTE.fullmatch, texts)) and len(texts) < count - 1
        are_remarks = all(text[0] == "(" for text in texts) and 3 * len(texts) < count
        numbers = [f"({number})" for number in range(1, count + 1)]
        numbers_columns = count > 1 and [cell.text for cell in self.cells] == numbers
        return [] if are_notes or are_remarks or numbers_columns else found

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    @property
    def baseline(self) -> float:
        return self.lines[0].baseline

    @property
    def size(self) -> float:
        return max(line.size for line in self.lines)

    @property
    def is_bold(self) -> bool:
        return all(line.is_bold for line in self.lines)

    @property
    def rules(self) -> list[Span]:
        return [rule for line in self.lines for rule in line.rules]


def overlap(one: Span, other: Span) -> float:
    return min(one.right, other.right) - max(one.left, other.left)


def runs_of_rows(page: Sequence[Line]) -> Iterator[list[Row]]:
    """Each run of rows that may be a table. Its first and last rows may be none of it."""
    starts = (at for at, line in enumerate(page) if _has_cells(Row([line])))
    seeds = [row for at in starts if (row := _with_level(page, at)).cells[1:]]
    seeds.sort(key=lambda row: (not row.values, row.cells[0].left - row.cells[-1].right))
    taken: set[int] = set()
    for seed in seeds:
        if id(seed.lines[0]) in taken:
            continue
        rows = _rows_across(seed, [line for line in page if id(line) not in taken])
        start = next(at for at, row in enumerate(rows) if seed.lines[0] in row.lines)
        end = start + 1
        while start and _is_near(*rows[start - 1 : start + 1]) and _fits(rows, start - 1, seed):
            start -= 1
        while end < len(rows) and _is_near(*rows[end - 1 : end + 1]) and _fits(rows, end, seed):
            end += 1
        own = rows[start:end]
        taken.update(id(line) for row in own if row.cells[1:] or row.values for line in row.lines)
        yield from _apart(own)


def _with_level(page: Sequence[Line], at: int) -> Row:
    """A line with the rest of its row, which is drawn apart from it if a cell wraps."""
    line = page[at]

    def is_level(other: Line) -> bool:
        return abs(other.baseline - line.baseline) < 0.8 * line.size

    def is_in_reach(other: Line) -> bool:
        """What is drawn after another row of figures is a label of both, or in another table."""
        return is_level(other) or len(Row([other]).values) < 2

    sides = page[max(at - _MOST_WRAPPED, 0) : at][::-1], page[at + 1 : at + _MOST_WRAPPED]
    near = [each for side in sides for each in takewhile(is_in_reach, side)]
    labels = [each for each in sides[0] if not each.spans[1:] and each not in near]
    return Row([line, *filter(is_level, (*near, *labels))])


def _tight_cells(span: Span, size: float) -> Iterator[Span]:
    """Cut where cells are set close. A justified line has gaps as wide, but all of them are."""
    words = span.words()
    gaps = [following.left - word.right for word, following in pairwise(words)]
    plain = sum(word.text.islower() or bool(_PAUSE.search(word.text)) for word in words)
    is_prose = 3 * plain >= len(words) > 3
    narrowest = max(_TIGHT_GAP * size, 2 * median(gaps) if is_prose else 0)
    start = 0
    for at, (word, following) in enumerate(pairwise(words), 1):
        runs_on = _PAUSE.search(word.text) or (word.text.islower() and following.text.islower())
        if gaps[at - 1] > narrowest and not runs_on:
            yield joined(words[start:at])
            start = at
    yield joined(words[start:])


def _figures_apart(span: Span, size: float) -> Iterator[Span]:
    """Figures are often set closer than other cells are, with the next one's "$" between."""
    words = span.words()
    signs = (CURRENCY, CLOSING, YEAR)
    if not all(is_value(w.text) or any(s.fullmatch(w.text) for s in signs) for w in words):
        ends_in_sign = words[1:] and words[-1].text == "$"
        yield from [joined(words[:-1]), words[-1]] if ends_in_sign else [span]
        return
    start = 0
    for at, (word, following) in enumerate(pairwise(words), 1):
        opens = CURRENCY.match(following.text) and (following.text == "$" or following.text[1:])
        if (
            following.left - word.right > NARROW_GAP * size
            or opens
            or CURRENCY.fullmatch(word.text)
        ):
            yield joined(words[start:at])
            start = at
    yield joined(words[start:])


def _are_one_cell(left: Span, right: Span) -> bool:
    if CURRENCY.fullmatch(left.text):
        return is_value(right.text)
    return bool(CLOSING.fullmatch(right.text)) and is_value(left.text)


def _is_marked(first: Span, second: Span, size: float) -> bool:
    """Whether `first` is the bullet or the number of an item or a note."""
    is_close = second.left - first.right < 4 * size
    is_worded = any(map(str.isalnum, second.text)) and not is_value(second.text)
    return is_close and bool(_MARKER.fullmatch(first.text)) and is_worded


def _has_cells(row: Row) -> bool:
    """Numbered headings and equations, and bold words that open a paragraph, are not cells."""
    (line,), texts = row.lines, [cell.text for cell in row.cells]
    if len(texts) == 2 and not row.values:
        is_run_in = 0 < line.bold == len(texts[0].replace(" ", "")) and len(texts[1].split()) > 2
        is_numbered = NUMBERING.match(line.text) and (line.is_bold or "." in texts[0])
        if is_run_in or is_numbered or (_NUMBER.fullmatch(texts[0]) and len(texts[1]) > 6):
            return False
    is_equation = re.fullmatch(r"\(\d{1,3}\)", texts[-1]) and len(row.values) < 2
    return len(texts) > 1 and not is_equation and not CAPTION.match(line.text)


def _rows_across(seed: Row, lines: Sequence[Line]) -> list[Row]:
    """The page from top to bottom, but only as wide as `seed`: another column may be beside it."""
    reach = Span("", seed.cells[0].left - seed.size / 2, seed.cells[-1].right + seed.size / 2)
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.baseline):
        if line.left < reach.right and line.right > reach.left:
            if not rows or rows[-1][0].baseline - line.baseline > _SAME_BASELINE * line.size:
                rows.append([])
            rows[-1].append(line)
    return [*map(Row, rows)]


def _is_near(upper: Row, lower: Row) -> bool:
    are_rows = upper.cells[2:] and lower.values[1:]
    are_names = upper.cells[1:] and lower.cells[2:] and upper.is_bold and not upper.values
    widest = _WIDEST_PADDED_GAP if are_rows or are_names else _WIDEST_ROW_GAP
    return upper.baseline - lower.baseline < widest * max(upper.size, lower.size)


def _fits(rows: Sequence[Row], at: int, seed: Row) -> bool:
    """Whether a row can be in the table of `seed`. Running text crosses its columns."""
    row, first = rows[at], rows[at].cells[0]
    if CAPTION.match(row.text) or (row.size > 1.15 * seed.size and not row.cells[1:]):
        return False
    if row.is_bold and len(row.cells) <= 2 and not row.values and NUMBERING.match(row.text):
        return False
    if seed.cells[0].left - first.left > seed.cells[-1].right - seed.cells[0].left:
        return False  # it runs across the page, and the table stands in one column of that
    if row.values or is_unit(row.text) or (row.cells[1:] and len(first.text.split()) < 4):
        return True
    if seed.values and sum(len(cell.text.split()) >= _PROSE_WORDS for cell in row.cells[:2]) == 2:
        return False
    margin = seed.cells[0].left + 4 * seed.size
    above, below = (
        next((each for each in side if each.cells[1:]), None)
        for side in (reversed(rows[max(at - 3, 0) : at]), rows[at + 1 : at + 4])
    )
    near = (r for r in (below, above) if r and r.values and r.cells[0].left < margin)
    second = next(near, seed).cells[1]
    if first.left > min(margin, second.left - row.size / 2) or first.right < second.left:
        return True
    # One long subheading may stand among the rows, if the same columns go on below it.
    is_alone = all(
        each.cells[1:] or each.cells[0].right < second.left
        for each in (*rows[max(at - 1, 0) : at], *rows[at + 1 : at + 2])
    )
    if not (above and below and below.values and is_alone) or row.text.endswith("."):
        return False
    ends = zip(reversed(above.cells), reversed(below.values), strict=False)
    return all(overlap(*pair) > 0 for pair in ends)


def _apart(rows: list[Row]) -> Iterator[list[Row]]:
    """Cut where a new header follows rows of data. One that only spans the columns stays."""
    start, last = 0, None
    for at, row in enumerate(rows):
        if last and row.cells[1:] and _heads(row, last, rows[at + 1 : at + 8]):
            cut = rows.index(last) + 1
            while cut < at and rows[cut].text[0].islower():
                cut += 1
            yield rows[start:cut]
            start, last = cut, None
        elif row.values or (row.cells[1:] and not row.is_bold and (last or rows[start].is_bold)):
            last = row
    yield rows[start:]


def _heads(row: Row, last: Row, below: Sequence[Row]) -> bool:
    """Whether `row` names columns, where `last` is the last row of data above it."""
    if row.values or not any(each.cells[1:] for each in below):
        return False
    is_set_apart = row.size < 0.94 * last.size or (row.is_bold and not last.is_bold)
    has_label = row.cells[0].left < last.values[0].left - 4 * row.size if last.values else True
    are_years = all(YEAR.search(cell.text) for cell in row.cells[1:])
    over_figures = any(overlap(cell, value) > 0 for cell in row.cells for value in last.values)
    is_restated = not has_label or (are_years and is_unit(row.cells[0].text))
    return is_set_apart or (over_figures and is_restated)
