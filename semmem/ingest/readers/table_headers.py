"""Which rows of a table are its header, and the name that they give each column."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from semmem.text.figures import MISSING, NUMBER, YEAR, is_figure, is_unit

Row = list[str]

_UNIT = re.compile(r"[(\[].{1,40}[)\]]|[^\d\s]{1,5}(?:[/^]\S{1,5})?|[$€£]\S{0,6}|units?", re.I)
_DATED = re.compile(rf"(?<!\d){YEAR.pattern}(?!\d)")
_WORDS = re.compile(r"(?!.*\d\.\d).*[^\W\d].*|%")
_WRAPPED_HYPHEN = re.compile(r"(?<=[a-z])- (?=[A-Z])")
_MOST_HEADER_ROWS = 4
_FURTHEST_YEAR = 5


def distinct(cells: Sequence[str]) -> list[str]:
    return [*dict.fromkeys(filter(None, cells))]


def used_columns(rows: Sequence[Row]) -> list[int]:
    return [at for at, column in enumerate(zip(*rows, strict=False)) if any(column)]


def title_rows(rows: Sequence[Row]) -> int:
    """How many rows come before the header, as a title or a comment does."""
    first = used_columns(rows)[0]
    for at, row in enumerate(rows[:20]):
        is_comment = row[0].startswith("# ") and not all(row)
        if not is_comment and (len(distinct(row)) > 1 or not row[first]):
            return at if at < len(rows) - 1 or at == 0 else 0
    return 0


def count_header_rows(rows: Sequence[Row], declared: int | None, is_data_file: bool) -> int:
    if declared == 0 or (declared is None and not _is_header(rows, is_data_file)):
        return 0
    count = declared or 1
    while count < min(_MOST_HEADER_ROWS, len(rows) - 1) and _extends_header(rows, count):
        count += 1
    return count


def _is_header(rows: Sequence[Row], is_data_file: bool) -> bool:
    first, rest, used = rows[0], rows[1:50], used_columns(rows)
    if len(used) < 2 or any(map(is_figure, first)):
        return False
    years = [at for at, cell in enumerate(first) if YEAR.fullmatch(cell)]
    if years and rest and all(YEAR.fullmatch(row[at]) for row in rest for at in years):
        return False
    # Two columns of words may be names and values, as in "Sponsor | Acme" over "Phase | III".
    values = [row[used[1]] for row in rest if row[used[1]]]
    return is_data_file or len(used) > 2 or all(map(NUMBER.fullmatch, values))


def _extends_header(rows: Sequence[Row], at: int) -> bool:
    """Whether row `at` continues the header with more column names or with units."""
    row, below = rows[at], rows[at + 1 : at + 12]
    filled = [column for column, cell in enumerate(row) if cell and column]
    # In a row of units, a dash stands under a column that has none.
    named = [cell for cell in row if cell not in ("", "-")]
    has_units = not row[0] and named and all(map(_UNIT.fullmatch, named))
    has_missing = any(map(MISSING.fullmatch, named if has_units else row))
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


def column_names(header: Sequence[Row], *, knows_spans: bool) -> tuple[Row, list[str]]:
    """Each column's name, and what the header says of the whole table, such as its unit.

    Args:
        knows_spans: A cell stands over its own columns alone. Markdown cannot merge cells, so there
            one that is alone in its row may stand over all of them.
    """
    layers, above = [[*row] for row in header], list[str]()
    named = [at for at in used_columns(layers) if at]
    for at, row in enumerate(layers):
        if is_unit(row[0]) and named:
            above.append(row[0])
            row[:] = ["" if cell == row[0] else cell for cell in row]
        if len(layers) == 1 or len(said := distinct(row[1:])) != 1:
            continue
        columns = [column for column in named if row[column]]
        is_over_all = columns == named or (len(columns) == 1 and not knows_spans)
        is_top = at < len(layers) - 1 and not any(map(any, layers[:at])) and not row[0]
        is_of_years = any(_DATED.search(layer[columns[0]]) for layer in layers)
        if is_over_all and named[1:] and (is_top or (is_unit(said[0]) and is_of_years)):
            above.append(said[0])
            row[1:] = [""] * len(row[1:])
    for lower, upper in pairwise(reversed([row for row in layers if any(row[1:])])):
        _spread_groups(upper, lower)
    names = (" ".join(distinct(column)) for column in zip(*layers, strict=True))
    return [_WRAPPED_HYPHEN.sub("-", name) for name in names], above


def _spread_groups(upper: Row, lower: Row) -> None:
    """Repeat a group's name, written once, over each of its columns where those can be told."""
    columns = [at for at, cell in enumerate(lower) if cell and at]
    groups = _repeated_groups(columns, [lower[at] for at in columns])
    names = [distinct([upper[at] for at in group]) for group in groups]
    if all(len(each) == 1 and names.count(each) == 1 for each in names):
        for group, (name,) in zip(groups, names, strict=True):
            for at in group:
                upper[at] = name
    for left, at in pairwise(columns):
        are_years = _DATED.search(lower[left]) and _DATED.search(lower[at])
        if not upper[at] and are_years and not upper[left].startswith("("):
            upper[at] = upper[left]


def _repeated_groups(columns: Sequence[int], names: Sequence[str]) -> list[Sequence[int]]:
    """The groups of columns that each open with the same name, as "High, Low, High, Low" do."""
    opening = next((name for name in names if names.count(name) > 1), None)
    starts = [at for at, name in enumerate(names) if name == opening]
    if not starts or any(b - a < 2 for a, b in pairwise(starts)):
        return []
    # A column after the last group, such as "Change", may belong to none.
    known = names[starts[0] : starts[1]]
    end = next((at for at in range(starts[-1], len(names)) if names[at] not in known), len(names))
    groups = [columns[a:b] for a, b in pairwise([*starts, end])]
    return groups if groups[-1][1:] else []


def sections(rows: Sequence[Row], header: list[Row]) -> Iterator[tuple[list[Row], int, int]]:
    """Each header with the start and end of its rows. A table may change its header midway."""
    numeric = [at for at in used_columns(rows) if at and _is_numeric([row[at] for row in rows])]
    start = at = 0
    while header and at < len(rows):
        end = at
        while end < len(rows) and _heads_columns(rows[end], header, numeric):
            end += 1
        has_figures = end > at and any(any(map(is_figure, r)) for r in rows[end : end + 3])
        if has_figures and at > start and (new := _restated(header, rows[at:end])):
            yield header, start, at
            header, start = new, end
        at = end + 1
    yield header, start, len(rows)


def _is_numeric(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_figure, cells)) >= sum(not MISSING.fullmatch(c) for c in cells if c) > 0


def _heads_columns(row: Row, header: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether a row among the data has no label, and names where the others have figures."""
    if row[0] and not is_unit(row[0]) and all(row[0] != layer[0] for layer in header):
        return False
    years = [int(year) for layer in header for year in _DATED.findall(" ".join(layer))]

    def is_name(cell: str) -> bool:
        if YEAR.fullmatch(cell):
            return any(abs(int(cell) - year) <= _FURTHEST_YEAR for year in years)
        is_value = is_figure(cell) or MISSING.fullmatch(cell)
        return not is_value and bool(_WORDS.fullmatch(cell) or _DATED.search(cell))

    return any(row[at] for at in numeric) and all(map(is_name, filter(None, row[1:])))


def _restated(header: Sequence[Row], rows: Sequence[Row]) -> list[Row] | None:
    """The header after `rows`, each of which replaces the row of it that has the same form."""
    layers, free = [*header], [*range(len(header))]
    for row in reversed(rows):
        alike = [at for at in free if _form(header[at]) == _form(row)]
        if not alike:
            return [*rows] if any(len(distinct(each[1:])) > 1 for each in rows) else None
        layers[alike[-1]] = [row[0] or header[alike[-1]][0], *row[1:]]
        free.remove(alike[-1])
    return layers


def _form(row: Row) -> tuple[list[int], bool, bool]:
    """Which of its cells are filled and which are merged; whether it has years, or units."""
    said = distinct(row[1:])
    cells = [said.index(cell) if cell else -1 for cell in row[1:]]
    return cells, any(map(_DATED.search, said)), all(is_unit(c) or c == "%" for c in said)
