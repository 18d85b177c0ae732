"""Finding the tables on a spreadsheet or in a CSV file, and the header of each."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

from semmem.ingest.blocks import Block
from semmem.ingest.readers.table_headers import used_columns
from semmem.ingest.readers.tables import table_blocks
from semmem.tables.dates import looks_like_a_date
from semmem.text.figures import is_figure

Rows = Sequence[list[str]]

_NO_VALUE = re.compile(r"n/?a|nan|null|none|tbd|[?–—-]+|[=#].+", re.IGNORECASE)
_ADDRESS = re.compile(r"\S+@\S+|\S*/\S+")
_SAMPLED_ROWS = 30
_LONGEST_NAME = 60


def sheet_blocks(grid: Rows, emphasised: Collection[str]) -> list[Block]:
    """The blocks of each table on a sheet. `emphasised` has the texts that are set as headers."""
    rows = [[cell.strip() for cell in row] for row in grid]
    top = next((row for row in rows if len(_values(row)) > 1), [])
    for before, column in pairwise(used_columns(rows)):
        if column > before + 1 and top and not any(top[column:]):
            sides = [row[:column] for row in rows], [row[column:] for row in rows]
            return [block for side in sides for block in sheet_blocks(side, emphasised)]
    tables = (rows[start:end] for start, end in table_ranges(rows, emphasised))
    return [block for table in tables for block in _table(table, emphasised)]


def table_ranges(rows: Rows, emphasised: Collection[str] = ()) -> Iterator[tuple[int, int]]:
    """Where each table starts and ends. An empty row ends one only if a new header follows."""
    start, title, end = 0, None, 0
    for is_filled, run in groupby(rows, lambda row: any(map(str.strip, row))):
        first, end = end, end + sum(1 for _ in run)
        if not is_filled or not first:
            continue
        title = first if title is None else title
        header = next((at for at in range(first, end) if len(_values(rows[at])) > 1), None)
        if header is None:
            continue  # a title, which belongs to the table after it
        above = rows[max(start, title - _SAMPLED_ROWS) : title]
        below = rows[header + 1 : min(end, header + _SAMPLED_ROWS)]
        if _opens_a_table(
            rows[header], [r for r in above if len(_values(r)) > 1], below, emphasised
        ):
            yield start, title
            start = title
        title = None
    yield start, len(rows)


def column_blocks(
    cells: Sequence[str],
    emphasised: Collection[str] = (),
    caption: str = "",
    lines: Sequence[int] = (),
) -> list[Block]:
    """The rows of a lone column. A title above it has several words, and an empty cell below."""
    filled = [at for at, cell in enumerate(cells) if cell]
    gap = next((n for n, at in enumerate(filled[:4]) if at > filled[0] + n), 0)
    texts = [cells[at] for at in filled]
    if gap and " " in texts[0] and _names_its_column(texts[gap:], emphasised):
        caption, filled, texts = " ".join([caption, *texts[:gap]]), filled[gap:], texts[gap:]
    return table_blocks(
        [[text] for text in texts],
        1 if _names_its_column(texts, emphasised) else 0,
        caption,
        lines=[lines[at] for at in filled if lines],
        is_data_file=True,
    )


def _names_its_column(cells: Sequence[str], emphasised: Collection[str]) -> bool:
    """Whether the first cell of a lone column is its header, and not one more of its values."""
    if len(cells) < 2:
        return False
    first, second = cells[:2]
    if first in emphasised and second not in emphasised:
        return True
    if len(first) > _LONGEST_NAME or 2 <= first.count(" ") <= second.count(" "):
        return False  # lines of a note
    return _shape(first) in ("words", "sentence") or _shape(first) not in ("value", _shape(second))


def _opens_a_table(
    row: Sequence[str], above: Rows, below: Rows, emphasised: Collection[str]
) -> bool:
    if not above or any(map(is_figure, row)) or any(map(_NO_VALUE.fullmatch, filter(None, row))):
        return False
    has_values = any(_is_value(cell) for each in above for cell in each)
    if not below or (len(above) < 2 and not has_values):
        return False
    if _is_emphasised(row, emphasised) and not _is_emphasised(below[0], emphasised):
        return True
    if all(_width(each) != _width(row) for each in above) and _width(below[0]) == _width(row):
        # Rows that only leave their last cells empty have values of the same kinds as those above.
        if len(above) > 1 and len({*map(_width, above)}) == 1 and _width(row) > _width(above[0]):
            return True
        if not has_values and len(below) > 1 and {*map(_width, below)} == {_width(row)}:
            return True
    # Names stand where the rows above, or those below, have only figures or dates.
    names = (at for at, cell in enumerate(row) if cell.strip() and not _is_value(cell))
    return any(_holds_values(above[1:] or above, at) or _holds_values(below, at) for at in names)


def _table(rows: Rows, emphasised: Collection[str]) -> list[Block]:
    used = used_columns(rows)
    if len(used) == 1:
        return column_blocks([row[used[0]] for row in rows], emphasised)
    rows = [*filter(any, rows)]
    top = next((at for at, row in enumerate(rows) if len(_values(row)) > 1), 0)
    body = rows[top + 1 :]
    is_flat = not _has_subheadings(body, emphasised)
    if body and _is_emphasised(rows[top], emphasised) and not _is_emphasised(body[0], emphasised):
        return table_blocks(rows, top + 1, is_data_file=is_flat)
    if len(used) == 2 and rows:
        pairs = [(row[used[0]], row[used[1]]) for row in rows[top : top + _SAMPLED_ROWS]]
        if _are_fields(pairs, emphasised):
            return table_blocks(rows, 0)
    return table_blocks(rows, is_data_file=is_flat)


def _are_fields(pairs: Sequence[tuple[str, str]], emphasised: Collection[str]) -> bool:
    """Whether two columns are names and values, as in "Sponsor | Acme" over "Phase | III"."""
    (_, first), *rest = pairs
    if all(name.endswith(":") or name in emphasised for name, value in pairs if value):
        return not all(value in emphasised for _, value in pairs if value) or _is_value(first)
    values = [value for _, value in rest if value and not _NO_VALUE.fullmatch(value)]
    if _is_value(first) or not values:
        return True
    # The values of one column are alike, and those of a form's fields are not.
    [(_, alike)] = Counter(map(_shape, values)).most_common(1)
    return 3 * alike <= 2 * len(values) and len(set(values)) == len(values)


def _has_subheadings(body: Rows, emphasised: Collection[str]) -> bool:
    """Whether a label alone in its row names the rows below it, or only lacks its values."""
    for at, row in enumerate(body):
        if len(_values(row)) == 1 and row[0] and not _is_value(row[0]):
            is_merged = any(row[1:]) and not _NO_VALUE.fullmatch(row[0])
            if at <= 1 and not any(_is_value(cell) for cell in body[0]):
                return True
            if is_merged or row[0] in emphasised or row[0].endswith(":"):
                return True
    return False


def _shape(cell: str) -> str:
    if _is_value(cell) or cell.isdigit():
        return "value"
    if _ADDRESS.fullmatch(cell):
        return "address"
    if " " not in cell and any(map(str.isdigit, cell)):
        return "code"
    return "words" if cell.count(" ") < 3 else "sentence"


def _is_value(cell: str) -> bool:
    return is_figure(cell) or looks_like_a_date(cell)


def _holds_values(rows: Rows, column: int) -> bool:
    cells = [cell for row in rows for cell in row[column : column + 1] if cell.strip()]
    return bool(cells) and 4 * sum(map(_is_value, cells)) >= 3 * len(cells)


def _is_emphasised(row: Sequence[str], emphasised: Collection[str]) -> bool:
    words = [cell for cell in row if cell and not _is_value(cell) and not cell.isdigit()]
    is_labelled_data = len(words) == 1 and any(map(_is_value, row))
    return bool(words) and all(cell in emphasised for cell in words) and not is_labelled_data


def _values(row: Sequence[str]) -> set[str]:
    return {cell.strip() for cell in row} - {""}


def _width(row: Sequence[str]) -> int:
    return max((at for at, cell in enumerate(row, 1) if cell.strip()), default=0)
