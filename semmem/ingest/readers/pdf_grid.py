"""A table's columns, from where its cells stand, and the columns that each header stands over."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise

from semmem.ingest.readers.pdf_lines import Span, joined
from semmem.ingest.readers.pdf_rows import NARROW_GAP, Row, overlap
from semmem.text.figures import YEAR, is_unit, is_value

# In points: a bracket may reach this far into the next column.
_SLACK = 1.5


class UnclearColumnsError(Exception):
    """Two figures would share a column, or one would stand in two."""


def columns_of(rows: Sequence[Row]) -> list[Span]:
    """The columns of these rows of data. The fullest usual row is trusted first."""
    counts = Counter(len(row.cells) for row in rows)
    columns: list[Span] = []
    for row in sorted(rows, key=lambda row: (counts[len(row.cells)] < 2, -len(row.cells))):
        for cell in row.cells:
            hit = _hits(cell, columns)
            if len(hit) == 1:
                columns[hit[0]] = _around(columns[hit[0]], cell)
            elif not hit:
                columns = sorted([*columns, _around(cell, cell)], key=lambda each: each.left)
    # A centred dash or an indented label stands beside its column, but never in one row with it.
    for at in reversed(range(1, len(columns))):
        pair = columns[at - 1 : at + 1]
        filled = ({tuple(_hits(cell, pair)) for cell in row.cells} - {()} for row in rows)
        is_close = pair[1].left - pair[0].right < rows[0].size * (3 if at == 1 else 0.9)
        if is_close and all(len(each) < 2 for each in filled):
            columns[at - 1 : at + 1] = [_around(*pair)]
    return columns


def placed(row: Row, columns: Sequence[Span]) -> list[str]:
    """The text of a row of data in each column."""
    texts = [""] * len(columns)
    for cell in _cells(row, columns):
        hit = _hits(cell, columns) or [_nearest(cell, columns)]
        if is_value(cell.text) and hit[0] and (hit[1:] or is_value(texts[hit[0]])):
            raise UnclearColumnsError
        for at in hit if hit[0] else hit[:1]:
            texts[at] = f"{texts[at]} {cell.text}".strip()
    return texts


def with_names(columns: Sequence[Span], header: Sequence[Row]) -> list[Span]:
    """`columns`, widened to hold their own names. A name over no data adds a column."""
    cells = _cells(max(reversed(header), key=lambda row: len(row.cells)), columns)
    hits, wider = [_hits(cell, columns) for cell in cells], [*columns]
    in_turn = range(len(columns) - len(cells), len(columns))
    # Names may be set flush left over figures that are flush right, and so over none of them.
    if in_turn.start in (0, 1) and all(
        h in ([], [at]) for h, at in zip(hits, in_turn, strict=True)
    ):
        hits = [[at] for at in in_turn]
    for cell, hit in zip(cells, hits, strict=True):
        nearest = _nearest(cell, columns)
        if not hit and [nearest] in hits:
            wider.append(_around(cell, cell))
        elif len(hit) == 1:
            wider[hit[0]] = _around(wider[hit[0]], cell)
    return sorted(wider, key=lambda each: each.left)


def header_grid(header: Sequence[Row], columns: Sequence[Span]) -> list[list[str]]:
    """Each row of the header, with a name repeated in every column that it stands over."""
    fullest = max(reversed(header), key=lambda row: len(row.cells))
    are_years = all(YEAR.search(cell.text) for cell in fullest.cells[1:])
    grid: list[list[str]] = []
    lower: list[tuple[Span, list[int]]] = []
    for row, below in reversed([*zip(header, [*header[1:], None], strict=True)]):
        cells = _cells(row, columns)
        hits = [_hits(cell, columns) for cell in cells]
        # The lines of one column's name are set close, and a group's name stands further above.
        is_above = below and row.baseline - below.baseline > 1.3 * row.size
        is_alone = not cells[1:] and (are_years or _is_over_all(cells[0], columns))
        may_span = row is not fullest and bool(is_above or is_alone)
        spans = []
        for cell, hit in zip(cells, hits, strict=True):
            taken = {at for other in hits if other is not hit for at in other}
            span = _over_rule(cell, row, columns)
            is_below_names = is_unit(cell.text) and row is not fullest and not below
            under = [(c, its) for c, its in lower if overlap(c, cell) > 0]
            if not span and not is_above and len(under) == 1 and under[0][1][1:]:
                span = under[0][1]  # the first line of a group's name
            if not span and (may_span or len(hit) != 1 or (is_below_names and fullest.rules)):
                span = _centred(cell, hit, taken, columns, row.size)
            elif span[1:] and not _is_centred(cell, span, columns, row.size):
                span = max(span, _centred(cell, hit, taken, columns, row.size), key=len)
            spans.append(span if span and hit != [0] and taken.isdisjoint(span) else hit)
        claims = Counter(at for span in spans for at in span)
        texts = [""] * len(columns)
        for cell, hit, span in zip(cells, hits, spans, strict=True):
            own = [at for at in span if claims[at] == 1 or at in hit] or [_nearest(cell, columns)]
            for at in own:
                if texts[at] and at and YEAR.search(texts[at]) and YEAR.search(cell.text):
                    raise UnclearColumnsError
                texts[at] = f"{texts[at]} {cell.text}".strip()
        grid.insert(0, texts)
        lower = [*zip(cells, spans, strict=True)]
    return grid


def _over_rule(cell: Span, row: Row, columns: Sequence[Span]) -> list[int]:
    """The columns of the line that is drawn under this name alone."""
    for rule in row.rules:
        is_own = [other for other in row.cells if overlap(other, rule) > 0] in ([], [cell])
        offset = min(abs(_middle(rule) - _middle(cell)), abs(rule.left - cell.left))
        span = [at for at, each in enumerate(columns) if rule.left < _middle(each) < rule.right]
        if is_own and overlap(rule, cell) > 0 and offset < 1.5 * row.size and span and span[0]:
            return span
    return []


def _centred(
    cell: Span, hit: Sequence[int], taken: set[int], columns: Sequence[Span], size: float
) -> list[int]:
    """The most columns, free of other names, that `cell` is centred over."""
    spans = (range(first, end) for first, end in combinations(range(1, len(columns) + 1), 2))
    free = (span for span in spans if set(hit) <= set(span) and taken.isdisjoint(span))
    centred = (span for span in free if _is_centred(cell, span, columns, size))
    return [*max(centred, key=len, default=())]


def _is_over_all(cell: Span, columns: Sequence[Span]) -> bool:
    """Whether it is nearer to the middle of all the figures than to that of any one column."""
    middles = (_middle(_around(columns[1], columns[-1])), *map(_middle, columns))
    whole, *own = (abs(_middle(cell) - middle) for middle in middles)
    return whole + 1 < min(own)


def _is_centred(cell: Span, span: Sequence[int], columns: Sequence[Span], size: float) -> bool:
    # Figures that are flush right leave their column's left part empty.
    offset = _middle(cell) - (columns[span[0]].left + columns[span[-1]].right) / 2
    return -1.6 * size < offset < 0.8 * size


def _cells(row: Row, columns: Sequence[Span]) -> list[Span]:
    return [part for cell in row.cells for part in _divided(cell, columns, row.size)]


def _divided(cell: Span, columns: Sequence[Span], size: float) -> list[Span]:
    """The cells that `cell` is made of, if they were set too close to be told apart by the gap."""
    if len(_hits(cell, columns)) < 2:
        return [cell]
    words = cell.words()
    parts = [words[:1]]
    for word, following in pairwise(words):
        is_apart = following.left - word.right > NARROW_GAP * size or is_value(following.text)
        if (
            is_apart
            and _nearest(following, columns) != _nearest(word, columns)
            and word.text != "$"
        ):
            parts.append([])
        parts[-1].append(following)
    cells = [*map(joined, parts)]
    ends = ((each, columns[_nearest(each, columns)]) for each in cells[1:])
    are_aligned = all(abs(a.right - b.right) < size or not is_value(a.text) for a, b in ends)
    return cells if are_aligned and all(len(_hits(c, columns)) < 2 for c in cells) else [cell]


def _hits(cell: Span, columns: Sequence[Span]) -> list[int]:
    return [at for at, column in enumerate(columns) if overlap(cell, column) > _SLACK]


def _nearest(cell: Span, columns: Sequence[Span]) -> int:
    return max(range(len(columns)), key=lambda at: overlap(cell, columns[at]))


def _around(one: Span, other: Span) -> Span:
    return Span("", min(one.left, other.left), max(one.right, other.right))


def _middle(span: Span) -> float:
    return (span.left + span.right) / 2
