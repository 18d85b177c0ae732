"""A PDF's tables: the header of each, its rows with their wrapped lines, and its further pages."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise
from statistics import median

from semmem.ingest.blocks import Block
from semmem.ingest.readers import pdf_grid
from semmem.ingest.readers.pdf_lines import Line, Span
from semmem.ingest.readers.pdf_rows import Row, overlap, runs_of_rows
from semmem.ingest.readers.table_groups import Place
from semmem.ingest.readers.tables import headed_blocks
from semmem.text.figures import has_scale, is_unit, is_value

_UNFINISHED = re.compile(r"(?:[,&/-]|\b(?:of|and|or|the|to|for|from|in|on|by|with|at)|\([^)]*)$")
_AMOUNT = re.compile(r"\d[.,]\d|\d{3}|[$€£%]")
_WORD = re.compile(r"(?<![\w^])[^\W_]{2,}(?![\w^])")
_CONTINUED = re.compile(r"\b(?:continued|cont['’]?d|fortsetzung)\b", re.IGNORECASE)
# More runs of cells than this are the labels of a map or a drawing.
_MOST_ON_A_PAGE = 60
_SAMPLED_ROWS = 12

# Gives a line as it must end for the following one to be added to it.
Unwrap = Callable[[str, str], str]


@dataclass
class Table:
    """`columns` is empty if they could not be told, and then the rows are shown as laid out."""

    rows: list[Row]
    columns: list[Span] = field(default_factory=list)
    header: list[list[str]] = field(default_factory=list)
    body: list[tuple[list[str], Place]] = field(default_factory=list)

    @property
    def lines(self) -> list[Line]:
        return [line for row in self.rows for line in row.lines]

    def blocks(self, units: Mapping[int, str]) -> list[Block]:
        """`units` has the unit that the running head of a page states."""
        page = self.lines[0].page
        if not self.columns:
            return [Block(_laid_out(self.rows), "code", page=page)]
        header, (rows, places) = self.header, zip(*self.body, strict=True)
        if not header and rows[1:] and len(rows[0]) > 2 and not any(map(is_value, rows[0])):
            header, rows, places = [rows[0]], rows[1:], places[1:]
        unit = "" if any(has_scale(" ".join(row)) for row in header) else units.get(page, "")
        return headed_blocks(header, rows, places, unit, knows_spans=True)


def tables_in(pages: Sequence[Sequence[Line]], unwrap: Unwrap) -> list[Table]:
    tables: list[Table] = []
    open_table = None
    for page in pages:
        runs = islice(runs_of_rows(page), _MOST_ON_A_PAGE)
        found = [table for rows in runs if (table := _table(rows, unwrap))]
        last = None
        for table in sorted(found, key=lambda table: -table.rows[0].baseline):
            beside = [line for line in page if _is_text_across(line, table)]
            is_top = all(line.baseline < table.rows[0].baseline + 1 for line in beside)
            is_bottom = all(line.baseline > table.rows[-1].baseline - 1 for line in beside)
            if open_table and is_top and _goes_on(open_table, table):
                open_table.rows += table.rows
                open_table.body += table.body
                last = open_table if is_bottom else None
            elif is_bottom or _has_rows(table):
                tables.append(table)
                last = table if is_bottom else last
            open_table = None
        open_table = last
    return [*filter(_has_rows, tables)]


def _has_rows(table: Table) -> bool:
    return sum(len(row.cells) > 1 for row in table.rows) > 1 or bool(table.header and table.body)


def _is_text_across(line: Line, table: Table) -> bool:
    """Whether it stands above or below the table, and is no footnote or note that it goes on."""
    is_across = any(overlap(Span("", line.left, line.right), c) > 0 for c in table.columns)
    is_small = line.size < 0.9 * table.rows[-1].size
    return is_across and not is_small and not _CONTINUED.search(line.text)


def _goes_on(table: Table, more: Table) -> bool:
    if not table.columns or len(table.columns) != len(more.columns):
        return False
    pairs = [*zip(table.columns, more.columns, strict=True)]
    shift = pairs[0][1].left - pairs[0][0].left  # left and right pages may have other margins
    are_aligned = any(
        all(overlap(Span("", a.left + by, a.right + by), b) > 0 for a, b in pairs)
        for by in (0, shift)
    )
    return are_aligned and more.header in ([], table.header)


def _table(rows: list[Row], unwrap: Unwrap) -> Table | None:
    full = [at for at, row in enumerate(rows) if row.cells[1:] or (at and row.values)]
    if not full:
        return None
    end = full[-1] + 1
    while end < len(rows) and _is_wrapped_end(rows[end], rows[end - 1], rows[full[-1]]):
        end += 1
    first = _first_data(rows, full)
    data = [rows[at] for at in full if at >= first]
    has_figures = 2 * sum(bool(row.values) for row in data) >= len(data)
    columns = pdf_grid.columns_of([row for row in data if row.values or not has_figures])
    if len(columns) < 2 or not _reads_as_data(rows[full[0]], data, has_figures):
        return None
    bands = _bands(rows, first, end, columns) if has_figures else []
    start, body = _header_bounds(rows, first, columns, bands)
    header = rows[start:body]
    is_named = any(row.cells[1:] for row in header)
    if has_figures and not is_named and _are_ticks(data):
        return None
    try:
        columns = pdf_grid.with_names(columns, header) if header else columns
        names = pdf_grid.header_grid(header, columns) if header else []
        lines = [(_texts(row, columns, row in bands), row) for row in rows[body:end]]
    except pdf_grid.UnclearColumnsError:
        return Table(rows[start:end]) if has_figures else None
    filled = sum(len(row.cells) for row in data) / len(data) / len(columns)
    if has_figures and not is_named and (filled < 0.6 or not _line_up(data)):
        return Table(rows[start:end])  # a chart, or figures that only their places tell apart
    in_columns = sum(len({*filter(None, texts)}) == len(row.cells) > 1 for texts, row in lines)
    if not has_figures and in_columns < 0.7 * len(data):
        return None  # a formula or a figure's labels
    return Table(rows[start:end], columns, names, _whole_rows(lines, columns, unwrap))


def _bands(rows: Sequence[Row], first: int, end: int, columns: Sequence[Span]) -> list[Row]:
    """The subheadings that are centred on the table. One may stand above the first row of data."""
    middle = (columns[0].left + columns[-1].right) / 2

    def is_band(row: Row) -> bool:
        cell = row.cells[0]
        is_centred = abs((cell.left + cell.right) / 2 - middle) < 1.5 * row.size
        is_alone = not row.cells[1:] and not row.values and not is_unit(row.text)
        return is_alone and is_centred and cell.left > columns[0].right and row.text[0].isupper()

    inner = [row for row, below in pairwise(rows[first:end]) if is_band(row) and below.cells[2:]]
    return [*filter(is_band, rows[first - 1 : first]), *inner] if inner else []


def _are_ticks(data: Sequence[Row]) -> bool:
    """Whether its only figures are one row with no label, as those along a chart's axis are."""
    numbered = [row for row in data if row.values]
    return len(numbered) == 1 and (is_value(numbered[0].cells[0].text) or bool(data[1:]))


def _line_up(data: Sequence[Row]) -> bool:
    """Whether most cells share an edge or a middle with another row's. A chart's labels do not."""
    cells = [cell for row in data[:_SAMPLED_ROWS] for cell in row.cells]

    def are_aligned(one: Span, other: Span) -> bool:
        left, right = one.left - other.left, one.right - other.right
        return one is not other and min(abs(left), abs(right), abs(left + right) / 2) < 1

    aligned = sum(any(are_aligned(cell, other) for other in cells) for cell in cells)
    return not data[2:] or 3 * aligned >= 2 * len(cells)


def _reads_as_data(top: Row, data: Sequence[Row], has_figures: bool) -> bool:
    """Formulas, the labels in a diagram and lists in two columns stand in cells too."""
    texts = [cell.text for row in data for cell in row.cells]
    if has_figures:
        figures = (cell.text for row in data for cell in row.values)
        return (
            bool(data[2:]) or any(map(_AMOUNT.search, figures)) or top.is_bold or _are_words(texts)
        )
    is_formula = sum("=" in row.text for row in data) * 3 >= len(data)
    is_list = all(text[:2] in ("• ", "▪ ", "– ") for text in texts)
    is_enough = data[2:] or (data[1:] and (top.is_bold or len(texts) > 2 * len(data)))
    is_enough = is_enough or (top is not data[0] and len(top.cells) == len(texts) > 2)
    # A form, such as a filing's cover, has what each field means in small print under it.
    is_form = any(lower.size < 0.85 * upper.size for upper, lower in pairwise([top, *data]))
    return bool(is_enough) and _are_words(texts) and not (is_formula or is_list or is_form)


def _are_words(texts: Sequence[str]) -> bool:
    others = [text for text in texts if not is_value(text)]
    return 2 * sum(bool(_WORD.search(text)) and "=" not in text for text in others) > len(others)


def _is_wrapped_end(row: Row, above: Row, last: Row) -> bool:
    """Whether a line below the last full row is the rest of one of its cells."""
    cell, is_close = row.cells[0], above.baseline - row.baseline < 1.4 * row.size
    under = [each for each in last.cells if overlap(cell, each) > 0]
    if not is_close or len(under) != 1 or is_value(under[0].text):
        return False
    is_centred_row = above.baseline - row.baseline < 0.8 * row.size
    return under[0] is not last.cells[0] or cell.text[0].islower() or is_centred_row


def _first_data(rows: Sequence[Row], full: Sequence[int]) -> int:
    """The position of the first row of data, among those with several cells."""
    likely = [at for at in full if rows[at].values] or full
    usual = rows[likely[len(likely) // 2]]
    left = min(rows[at].cells[0].left for at in full)
    figures = likely[0] if likely is not full and 3 * len(likely) >= len(full) else None
    widest = max(len(rows[at].cells) for at in full)
    last: Row | None = None
    for at, following in pairwise(full):
        row = rows[at]
        is_styled = (row.is_bold and not usual.is_bold) or row.size < 0.94 * usual.size
        has_label = row.cells[0].left < left + 2 * row.size and not is_unit(row.cells[0].text)
        texts = [cell.text for cell in last.cells] if last else []
        is_named = len(set(texts)) >= widest - 1 and len(set(texts)) == len(texts)
        if row.values:
            # Columns may be named by numbers, as "k = 1, 5, 10" are, if those are set apart.
            is_ruled = row.rules and not rows[following].rules and following == at + 1
            are_whole = all(cell.text.isdigit() for cell in row.values)
            is_header = are_whole and full[2:] and not is_named and (is_styled or is_ruled)
            return following if is_header else at
        if has_label and not is_styled and (is_named or figures is None or figures > at + 8):
            return at
        last = row
    return full[-1]


def _header_bounds(
    rows: Sequence[Row], first: int, columns: Sequence[Span], bands: Sequence[Row]
) -> tuple[int, int]:
    """Where the table starts and where its header ends. Titles above it are no part of it."""

    def is_over_values(row: Row) -> bool:
        last, is_large = row.cells[-1], row.size > 1.08 * rows[first].size
        reach = max(columns[0].right, columns[1].left - 4 * row.size)
        is_over = last.left > reach or (last.left > columns[1].left - row.size)
        return bool(row.cells[1:]) or (is_over and last.right > columns[1].left and not is_large)

    over = [at for at in range(first) if is_over_values(rows[at]) and rows[at] not in bands]
    if not over:
        is_label = (
            first and rows[first].text[0].islower() and not rows[first - 1].text.endswith(":")
        )
        return first - bool(is_label), first - bool(is_label)
    start = over[-1]
    drops = (a.baseline - b.baseline for a, b in pairwise(rows[start : first + 3]))
    furthest = max(2.8 * rows[start].size, 1.1 * median(drops))
    for at in reversed(over[:-1]):
        between = rows[at + 1 : start]
        is_close = rows[at].baseline - rows[start].baseline < furthest
        if not is_close or any(row.cells[0].right > columns[1].left for row in between):
            break
        start = at
    end = over[-1] + 1
    # The name of the labels' column may stand half a line lower, or a unit below the names.
    while end < first and (
        rows[end - 1].baseline - rows[end].baseline < 0.8 * rows[end].size
        or is_unit(rows[end].text)
    ):
        end += 1
    return start, end


def _texts(row: Row, columns: Sequence[Span], is_band: bool) -> list[str]:
    """As `placed`, but words alone over the figures are a subheading of all their columns."""
    texts = pdf_grid.placed(row, columns)
    if not is_band and (row.cells[1:] or row.values or texts.count(row.text) < 2):
        return texts
    return ["", *[row.text] * (len(columns) - 1)]


def _whole_rows(
    lines: Sequence[tuple[list[str], Row]], columns: Sequence[Span], unwrap: Unwrap
) -> list[tuple[list[str], Place]]:
    """Join the lines of cells that wrap."""

    def joined(text: str, more: str) -> str:
        return unwrap(text, more) + more if text and more else text or more

    drops = [a.baseline - b.baseline for (_, a), (_, b) in pairwise(lines)]
    starts = [drop for drop, (texts, _) in zip(drops, lines[1:], strict=True) if texts[0]]
    pitch = median(sorted(starts)[len(starts) // 3 :]) if starts else 0
    filled = ([*filter(None, column)] for column in zip(*(t for t, _ in lines), strict=True))
    numeric = {at for at, c in enumerate(filled) if at and 2 * sum(map(is_value, c)) >= len(c)}
    whole: list[tuple[list[str], Place]] = []
    for at, (texts, row) in enumerate(lines):
        if 0 < at < len(lines) - 1 and _is_shared(*lines[at - 1 : at + 2]):
            for other in (whole[-1][0], lines[at + 1][0]):
                other[:] = map(joined, other, texts)
        elif at and _wraps(whole[-1][0], lines[at - 1][1], texts, row, columns, numeric, pitch):
            whole[-1][0][:] = map(joined, whole[-1][0], texts)
        else:
            line = min(row.lines, key=lambda line: line.left)
            whole.append(([*texts], Place(None, line.page, line.left, line.bold > 0)))
    _spread_labels([texts for texts, _ in whole])
    return whole


def _is_shared(*lines: tuple[list[str], Row]) -> bool:
    """Whether the second of three lines holds cells that span the rows of the other two."""
    (above, upper), (texts, row), (below, lower) = lines
    is_between = max(upper.baseline - row.baseline, row.baseline - lower.baseline) < 0.9 * row.size
    is_free = not any(text and (a or b) for text, a, b in zip(texts, above, below, strict=True))
    return is_between and is_free and bool(upper.values and lower.values)


def _wraps(
    above: Sequence[str],
    upper: Row,
    texts: Sequence[str],
    row: Row,
    columns: Sequence[Span],
    numeric: set[int],
    pitch: float,
) -> bool:
    """Whether `row`, with its `texts`, is a further line of the row that so far holds `above`."""
    drop = upper.baseline - row.baseline
    if any(above[at] and texts[at] for at in numeric) or drop > 1.6 * row.size:
        return False
    if drop < 0.8 * row.size:
        return True  # one cell is centred on the two lines of another
    is_tight, is_lower = drop < 0.88 * pitch, texts[0][:1].islower()
    if not texts[0]:
        return not any(texts[at] for at in numeric) or not any(above[1:])
    if any(above[1:]):
        if any(texts[1:]):
            is_rest = is_tight or (is_lower and not all(texts))
            return is_rest and not any(texts[at] for at in numeric)
        return (
            is_lower
            or bool(_UNFINISHED.search(above[0]))
            or (is_tight and _is_full(upper, row, columns))
        )
    if above[0].endswith(":") or (upper.lines[0].bold > 0) != (row.lines[0].bold > 0):
        return False
    is_long = upper.cells[0].right - columns[0].left > 0.5 * (columns[0].right - columns[0].left)
    is_cut = _UNFINISHED.search(above[0]) or (is_long and (is_lower or is_tight))
    used = (upper.cells[0].right - columns[0].left) / (columns[1].left - columns[0].left)
    is_wide = used > (0.5 if drop < 0.95 * pitch else 0.75)
    hangs = is_wide and row.cells[0].left > upper.cells[0].left + 1
    return bool(is_cut) or ((hangs or _is_full(upper, row, columns)) and not row.text.endswith(":"))


def _is_full(upper: Row, row: Row, columns: Sequence[Span]) -> bool:
    """Whether the first word of `row` had no room at the end of the label above it."""
    word = row.cells[0].words()[0]
    return upper.cells[0].right + word.right - word.left > columns[1].left - row.size / 2


def _spread_labels(rows: Sequence[list[str]]) -> None:
    """Repeat a label that is written once for several rows, at their top or in their middle."""
    if not all(any(row[2:]) and row[1] and not is_value(row[1]) for row in rows):
        return
    runs = [[*run] for label, run in groupby(range(len(rows)), lambda at: rows[at][0]) if label]
    bounds = [0]
    for run in runs:
        bounds.append(run[0] + run[-1] + 1 - bounds[-1])
    if runs and runs[0][0] == 0:
        bounds = [*(run[0] for run in runs), len(rows)]
    spans = [*zip(runs, pairwise(bounds), strict=True)]
    if bounds[-1] == len(rows) and all(start <= run[0] < end for run, (start, end) in spans):
        for run, (start, end) in spans:
            for row in rows[start:end]:
                if not row[1].casefold().startswith("total"):
                    row[0] = rows[run[0]][0]


def _laid_out(rows: Sequence[Row]) -> str:
    """Rows as lines of fixed width, with each cell ending where it does on the page."""
    cells = [cell for row in rows for cell in row.cells]
    left = min(cell.left for cell in cells)
    width = max(0.85 * median((c.right - c.left) / max(len(c.text), 1) for c in cells), 2)
    lines = []
    for row in rows:
        text = ""
        for cell in row.cells:
            start, end = (round((x - left) / width) for x in (cell.left, cell.right))
            text = f"{text}  " if text else text
            text = text.ljust(end - len(cell.text) if is_value(cell.text) else start) + cell.text
        lines.append(text)
    # Margins and gutters only cost tokens.
    used = {at + by for line in lines for at, c in enumerate(line) if c != " " for by in (0, 1, 2)}
    return "\n".join("".join(c for at, c in enumerate(line) if at in used) for line in lines)
