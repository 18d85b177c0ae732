"""Converts a table from any format to row blocks, pairing each value with its column name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, cell_block, squeeze
from semmem.ingest.readers.decode import cell_text
from semmem.ingest.readers.table_groups import Place, subheadings
from semmem.ingest.readers.table_headers import (
    Row,
    column_names,
    count_header_rows,
    distinct,
    sections,
    title_rows,
    used_columns,
)
from semmem.text.cells import Cell
from semmem.text.figures import CLOSING, CURRENCY, MISSING, NUMBER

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
    places = [Place(lines[at] if lines else None) for at, row in enumerate(rows) if any(row)]
    rows = [*filter(any, rows)]
    if not rows:
        return []
    if not is_data_file:
        rows = _with_signs_joined(rows)
    titles = title_rows(rows)
    if header_rows is not None:
        header_rows = max(header_rows - titles, 0) if header_rows > titles or not titles else None
    start = titles + count_header_rows(rows[titles:], header_rows, is_data_file)
    caption = " ".join([caption, *(distinct(row)[0] for row in rows[:titles])])
    if all(row in rows[titles:start] for row in rows[start:]):
        start = titles
    return headed_blocks(
        rows[titles:start], rows[start:], places[start:], caption, is_data_file=is_data_file
    )


def headed_blocks(
    header: list[Row],
    rows: Sequence[Row],
    places: Sequence[Place],
    caption: str = "",
    *,
    is_data_file: bool = False,
    knows_spans: bool = False,
) -> list[Block]:
    """The blocks of a table whose header is known. See `column_names` for `knows_spans`."""
    is_pairs = not header and not is_data_file and len(used_columns(rows)) == 2
    parts = [(header, 0, len(rows))] if is_data_file else sections(rows, header)
    blocks: list[Block] = []
    for layers, start, end in parts:
        names, above = column_names(layers, knows_spans=knows_spans)
        title = squeeze(" ".join([caption, *above])).rstrip(",")
        if title:
            blocks.append(_unsearched(title, "\n\n", places[start]))
        kept = [at for at in range(start, end) if rows[at] not in layers]
        data = [rows[at] if is_data_file else _without_header(rows[at], layers) for at in kept]
        own = [places[at] for at in kept]
        groups = [[] for _ in data] if is_data_file else [*subheadings(data, own)]
        blocks += _rows(names, [*zip(data, own, groups, strict=True)], title, is_pairs)
        # No row carries the name of an empty column. On a page, those words are nowhere else.
        filled = used_columns([row for row, g in zip(data, groups, strict=True) if g is not None])
        unused = distinct([name for at, name in enumerate(names) if at not in filled])
        if unused and knows_spans:
            blocks.append(Block("; ".join(unused), "aside", "\n", page=places[start].page))
    return blocks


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


def _with_signs_joined(rows: list[Row]) -> list[Row]:
    """Join each column of "$", ")" or "%" to its figures. Web pages align digits that way."""
    columns = [[*column] for column in zip(*rows, strict=True)]
    joined = columns[:1]
    for column in columns[1:]:
        pairs = [*zip(joined[-1], column, strict=True)]
        clashes = [(left, right) for left, right in pairs if left and right and left != right]
        if clashes and all(_are_one_figure(*pair) for pair in clashes):
            joined[-1] = ["".join(distinct(pair)) for pair in pairs]
        else:
            joined.append(column)
    if len(joined) == len(columns):
        return rows
    # Such a table also has empty columns between its own, and labels merged over several.
    own = (b for a, b in pairwise(joined) if any(y and x != y for x, y in zip(a, b, strict=True)))
    return [[*row] for row in zip(joined[0], *own, strict=True)]


def _are_one_figure(left: str, right: str) -> bool:
    if CURRENCY.fullmatch(left):
        return bool(NUMBER.fullmatch(right) or MISSING.fullmatch(right))
    return bool(CLOSING.fullmatch(right) and (NUMBER.fullmatch(left) or MISSING.fullmatch(left)))


def _without_header(row: Row, header: Sequence[Row]) -> Row:
    """A row that repeats the columns' names beside a label is a subheading."""
    if row[0] and len(distinct(row[1:])) > 1 and any(row[1:] == layer[1:] for layer in header):
        return [row[0], *[""] * len(row[1:])]
    return row


def _unsearched(text: str, gap: str, place: Place) -> Block:
    """A caption or a subheading. Its rows carry it, unless it is too long for that."""
    return Block(text, "aside" if len(text) <= _LONGEST_CAPTION else "prose", gap, page=place.page)


def _rows(
    names: Row, rows: Sequence[tuple[Row, Place, list[str] | None]], caption: str, is_pairs: bool
) -> Iterator[Block]:
    is_first = True
    for row, place, groups in rows:
        if groups is None:
            yield _unsearched(distinct(row)[0], "\n", place)
            continue
        inner = " > ".join(group[:_LONGEST_CAPTION] for group in groups)
        section = " > ".join(filter(None, (caption[:_LONGEST_CAPTION], inner))) or None
        cells = [Cell(at, names[at] if names else "", cell) for at, cell in enumerate(row) if cell]
        if is_pairs and len(cells) == 2:
            cells = [Cell(0, cells[0].value.rstrip(":"), cells[1].value)]
        block = cell_block(cells, "row", section, place.line)
        if is_first or inner or place.page:
            depth = len(inner.split(" > ")) if inner else 0
            block = replace(block, page=place.page, opens_table=is_first, subheadings=depth)
        yield block
        is_first = False
