"""Reading order for a page that draws its columns line by line across, or the right one first."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from semmem.ingest.readers.pdf_lines import Line

_FEWEST_LINES = 4
_FEWEST_WORDS = 4
_SENTENCE_INSIDE = re.compile(r"\w[.!?] \w")


def in_reading_order(page: Sequence[Line]) -> Sequence[Line]:
    spans = (span for line in page for span in line.spans)
    starts = Counter(round(span.left) for span in spans if len(span.text.split()) >= _FEWEST_WORDS)
    for start in sorted(starts, reverse=True):
        if starts[start] >= _FEWEST_LINES:
            page = [*_by_column(page, gutter=start - 2)]
    return page


def _by_column(page: Sequence[Line], gutter: float) -> Iterator[Line]:
    """Between the lines that cross the gutter, put all that is left of it first."""
    for crosses, run in groupby(
        page, lambda line: any(s.left < gutter < s.right for s in line.spans)
    ):
        lines = [*run]
        halves = [half for line in lines for half in _halves(line, gutter)]
        left = [half for half in halves if half.left < gutter]
        right = [half for half in halves if half.left >= gutter]
        turns = sum((a.left < gutter) != (b.left < gutter) for a, b in pairwise(halves))
        # A table that is drawn cell by cell is neither of these, and is in order already.
        is_woven = turns >= min(len(left), len(right))
        is_misordered = is_woven or (turns <= 2 and halves[0].left >= gutter)
        if not crosses and is_misordered and _is_running_text(left) and _is_running_text(right):
            lines = left + right
        yield from lines


def _halves(line: Line, gutter: float) -> Iterator[Line]:
    bold = line.bold
    for _, side in groupby(line.spans, lambda span: span.left < gutter):
        half = replace(line, spans=[*side], bold=bold)
        yield half
        bold = max(bold - len(half.text.replace(" ", "")), 0)


def _is_running_text(lines: Sequence[Line]) -> bool:
    """Whether sentences run from one full line on to the next, as they do not in a table."""
    spans = [span for line in lines for span in line.spans]
    width = max((span.right - span.left for span in spans), default=0)
    full = [span.text for span in spans if span.right - span.left > 0.75 * width]
    return (
        len(full) >= max(_FEWEST_LINES, 0.6 * len(spans))
        and 3 * sum(text[:1].islower() for text in full) >= len(full)
        and any(map(_SENTENCE_INSIDE.search, full))
    )
