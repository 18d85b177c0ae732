"""Converts a table from any format to row blocks, pairing each value with its column name."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, cell_block, squeeze
from semmem.ingest.readers.decode import cell_text
from semmem.text.cells import Cell

Row = list[str]

_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_FIGURE = re.compile(r"[$€£(\s<>~+−–-]*\.?\d[\d\s,.']*(?:[eE][+-]?\d+)?[)%\s]*")
_UNIT = re.compile(r"[(\[].{1,40}[)\]]|[^\d\s]{1,5}(?:[/^]\S{1,5})?|[$€£]\S{0,6}|units?", re.I)
_MISSING = re.compile(r"n/?a|nan|null|none|tbd|[?–—-]+", re.IGNORECASE)
_MOST_HEADER_ROWS = 4
_WIDEST_SPAN = 100
_LONGEST_CAPTION = 150
# Short rows are padded to the widest, which may make a large table this many times larger.
_MOST_PADDING = 20


def table_blocks(
    grid: Sequence[Sequence[str]],
    header_rows: int | None = None,
    caption: str = "",
    *,
    lines: Sequence[int] = (),
    is_data_file: bool = False,
) -> list[Block]:
    """A block for each row. A merged cell must be repeated in each place that it covers.

    Args:
        header_rows: The number of header rows that the format declares, or `None` to infer it.
        lines: The line on which each row starts.
        is_data_file: The first row is the header by convention, and no row is a subheading.
    """
    width = max(map(len, grid), default=0)
    if width * len(grid) > max(limits.FACTS_PER_SOURCE, _MOST_PADDING * sum(map(len, grid))):
        raise InputError(
            f"A table of {len(grid):,} rows has one with {width:,} cells, far more than the "
            "others; check that row's delimiters."
        )
    rows = [[*map(cell_text, row), *[""] * (width - len(row))] for row in grid]
    numbered = [(lines[at] if lines else None, row) for at, row in enumerate(rows) if any(row)]
    rows = [row for _, row in numbered]
    if not rows:
        return []
    titles = _title_rows(rows)
    if header_rows is not None:
        header_rows = max(header_rows - titles, 0) if header_rows > titles or not titles else None
    start = titles + _header_rows(rows[titles:], header_rows, is_data_file)
    above = [_distinct(row)[0] for row in rows[:titles]]
    header = rows[titles:start]
    while len(header) > 1 and len(_distinct(header[0])) == 1 and not header[0][0]:
        above.append(_distinct(header.pop(0))[0])  # such as "Years ended", over every column
    names = [" ".join(_distinct(column)) for column in zip(*header, strict=True)] or [""] * width
    caption = squeeze(" ".join([caption, *above]))
    data = [(line, row) for line, row in numbered[start:] if row not in header]
    if not data:
        names, data = [""] * width, numbered[titles:]
    is_pairs = not header and not is_data_file and len(_used_columns(rows[titles:])) == 2
    blocks = [*_rows(names, data, caption, is_pairs, has_subheadings=not is_data_file)]
    if caption:
        blocks.insert(0, Block(caption, "aside" if len(caption) <= _LONGEST_CAPTION else "prose"))
    return blocks


def sheet_blocks(grid: Sequence[Sequence[str]]) -> list[Block]:
    """Split a sheet into tables at empty rows or columns, and return their blocks."""
    rows = [[cell.strip() for cell in row] for row in grid]
    top = next((row for row in rows if len(_distinct(row)) > 1), [])
    used = _used_columns(rows)
    for before, column in pairwise(used):
        if column > before + 1 and top and not any(top[column:]):
            left, right = [row[:column] for row in rows], [row[column:] for row in rows]
            return [*sheet_blocks(left), *sheet_blocks(right)]
    starts, has_data, after_gap = [0], False, None
    for at, row in enumerate(rows):
        if not any(row):
            after_gap = at
        elif any(map(is_figure, row)):
            has_data, after_gap = True, None
        elif has_data and after_gap is not None and len(_distinct(row)) > 1:
            starts.append(after_gap)
            has_data, after_gap = False, None
    return [
        b for first, end in pairwise([*starts, len(rows)]) for b in table_blocks(rows[first:end])
    ]


def spread(rows: Sequence[Sequence[tuple[str, int, int]]]) -> list[Row]:
    """Expand (text, rowspan, colspan) cells into a grid, repeating each merged cell."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    room = limits.FACTS_PER_SOURCE  # caps expansion, so huge spans cannot exhaust memory
    for at, row in enumerate(rows):
        column = 0
        for text, down, across in row:
            while column in grid[at]:
                column += 1
            columns = range(column, column + min(max(across, 1), _WIDEST_SPAN if room > 0 else 1))
            for covered in grid[at : at + (max(down, 1) if room > 0 else 1)]:
                covered.update(dict.fromkeys(columns, text))
                room -= len(columns)
    return [[row.get(at, "") for at in range(max(row, default=-1) + 1)] for row in grid]


def is_figure(cell: str) -> bool:
    """Whether `cell` is a numeric value. Years are excluded, since they may be column names."""
    return bool(_FIGURE.fullmatch(cell)) and not _YEAR.fullmatch(cell.strip())


def _distinct(cells: Sequence[str]) -> list[str]:
    return [*dict.fromkeys(filter(None, cells))]


def _used_columns(rows: Sequence[Row]) -> list[int]:
    return [at for at, column in enumerate(zip(*rows, strict=False)) if any(column)]


def _title_rows(rows: Sequence[Row]) -> int:
    """How many rows come before the header, as a title or a comment does."""
    first = _used_columns(rows)[0]
    for at, row in enumerate(rows[:20]):
        is_comment = row[0].startswith("# ") and not all(row)
        if not is_comment and (len(_distinct(row)) > 1 or not row[first]):
            return at if at < len(rows) - 1 or at == 0 else 0
    return 0


def _header_rows(rows: Sequence[Row], declared: int | None, is_data_file: bool) -> int:
    if declared == 0 or (declared is None and not _is_header(rows, is_data_file)):
        return 0
    count = declared or 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1) and _extends_header(rows, count):
        count += 1
    return count


def _is_header(rows: Sequence[Row], is_data_file: bool) -> bool:
    first, rest, used = rows[0], rows[1:50], _used_columns(rows)
    if len(used) < 2 or any(map(is_figure, first)):
        return False
    years = [at for at, cell in enumerate(first) if _YEAR.fullmatch(cell)]
    if years and rest and all(_YEAR.fullmatch(row[at]) for row in rest for at in years):
        return False
    # Two columns of words may be names and values, as in "Sponsor | Acme" over "Phase | III".
    values = [row[used[1]] for row in rest if row[used[1]]]
    return is_data_file or len(used) > 2 or all(map(_FIGURE.fullmatch, values))


def _extends_header(rows: Sequence[Row], at: int) -> bool:
    """Whether row `at` continues the header with more column names or with units."""
    row, below = rows[at], rows[at + 1 : at + 12]
    filled = [column for column, cell in enumerate(row) if cell and column]
    # In a row of units, a dash stands under a column that has none.
    named = [cell for cell in row if cell not in ("", "-")]
    has_units = not row[0] and named and all(map(_UNIT.fullmatch, named))
    has_missing = any(map(_MISSING.fullmatch, named if has_units else row))
    if not filled or any(map(is_figure, row)) or has_missing:
        return False
    numeric = [c for c in filled if any(is_figure(later[c]) for later in below)]
    is_spanned = any(a and a == b for a, b in pairwise(rows[at - 1]))
    if row[0] in ("", rows[at - 1][0]) or (_UNIT.fullmatch(row[0]) and not row[0].isalpha()):
        return bool(numeric) or is_spanned
    if all(row) and any(not rows[at - 1][column] for column in numeric):
        return True  # the row above names groups of columns, each over the first of its group
    is_units = all(_UNIT.fullmatch(row[c]) for c in filled) and _UNIT.fullmatch(row[0])
    lacks_names = not rows[at - 1][0] and not all(rows[at - 1][c] for c in filled)
    return len(numeric) == len(filled) and bool(
        is_spanned or lacks_names or (is_units and len(filled) > 1)
    )


def _rows(
    names: Row,
    data: Sequence[tuple[int | None, Row]],
    caption: str,
    is_pairs: bool,
    *,
    has_subheadings: bool,
) -> Iterator[Block]:
    subheading = ""
    for (line, row), (_, following) in pairwise([*data, (None, [])]):
        values = _distinct(row)
        if has_subheadings and len(values) == 1 and row[0] and any(map(is_figure, following[1:])):
            subheading = values[0].rstrip(":")
            yield Block(values[0], "aside" if len(values[0]) <= _LONGEST_CAPTION else "prose", "\n")
            continue
        parts = (part[:_LONGEST_CAPTION] for part in (caption, subheading) if part)
        section = " > ".join(parts) or None
        cells = [Cell(at, names[at], cell) for at, cell in enumerate(row) if cell]
        if is_pairs and len(cells) == 2:
            cells = [Cell(0, cells[0].value.rstrip(":"), cells[1].value)]
        yield cell_block(cells, "row", section, line)
