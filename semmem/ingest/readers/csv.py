"""CSV and TSV. Each row becomes a fact that carries its column names."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.lines import line_blocks
from semmem.ingest.readers.sheets import column_blocks, table_ranges
from semmem.ingest.readers.tables import table_blocks

_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"
_DECIMAL = re.compile(r"-?[\d.]+,\d+(?: ?[%€])?")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)
_COMMENTS = re.compile(r"(?:# (?!of\b).*\n){1,50}")
_SAMPLE_CHARACTERS = 60_000
_COLUMN_NAME = re.compile(r"[^\W\d][^.!?=({]{0,39}|\w+ \(\S+\)|\d{4}")
_ODD_NAME = re.compile(r"(?=.*[^\W\d])[^={]{1,40}")
_FIGURE = re.compile(r"\W?\d[\d.,]*%?")


def looks_tabular(text: str, *, throughout: bool) -> bool:
    """Whether unnamed text looks like CSV: a row of short names, then rows about as wide.

    Args:
        throughout: No later line may be outside the table either, as an error after it would be.
    """
    body = text[comments.end() :] if (comments := _COMMENTS.match(text)) else text
    for delimiter in "\t;,":
        header, *rows = _sample(body[:5_000], delimiter)[:20] or [[]]
        if len(rows) > 1 and _heads(header, rows[:-1]):
            return not throughout or _is_all_rows(body, delimiter, header)
    return False


def _heads(header: list[str], rows: list[list[str]]) -> bool:
    if len(header) < 2 or not all(_belongs_under(header, row) for row in rows):
        return False
    if all(map(_COLUMN_NAME.fullmatch, header)):
        return True
    # Odder names, such as "Adj. Close*", show that they are names by the figures under them.
    columns = ([*filter(None, cells)] for cells in zip(*rows, strict=False))
    has_figures = any(cells and all(map(_FIGURE.fullmatch, cells)) for cells in columns)
    return has_figures and all(map(_ODD_NAME.fullmatch, header[1:] if not header[0] else header))


def _belongs_under(header: list[str], row: list[str]) -> bool:
    """Some programs leave out the empty cells at a row's end."""
    return len(row) == len(header) or max(len(header) // 2, 3) < len(row) < len(header)


def _is_all_rows(text: str, delimiter: str, header: list[str]) -> bool:
    # Plain TSV has no quoting, so a stray quotation mark in it is no fault.
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, strict=delimiter != "\t")
    try:
        return all(_belongs_under(header, row) for row in rows if row)
    except csv.Error:
        return False


def read(text: str, name: str) -> Document:
    text = normalize(text)
    body = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    if hint := _EXCEL_HINT.match(text):
        body = "\n" + text[hint.end() :]
    delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda each: _evenness(body, each))
    caption = comments[0] if (comments := _COMMENTS.match(body)) else ""
    table, skipped = body[len(caption) :], caption.count("\n")
    if _is_one_column(table, delimiter):
        return Document(_column(table, delimiter, caption, name) or line_blocks(body), text)
    found = dict(_rows(table, delimiter, name, skipped))
    lines, rows, blocks = [*found], [*found.values()], []
    for start, end in table_ranges(rows):
        blocks += table_blocks(
            rows[start:end], None, caption, lines=lines[start:end], is_data_file=True
        )
        caption = ""
    return Document(blocks, text)


def _is_one_column(text: str, delimiter: str) -> bool:
    """A few values may hold a delimiter with no quotes around it, and all a decimal comma."""
    first, *rest = _sample(text, delimiter) or [[]]
    divided = [delimiter.join(row) for row in rest if any(map(str.strip, row[1:]))]
    if len(first) > 1:
        return not divided and not any(map(str.strip, first[1:]))
    are_numbers = delimiter == "," and all(map(_DECIMAL.fullmatch, divided))
    return are_numbers or (
        3 * len(divided) <= len(rest) and len(divided) <= max(len(rest) // 10, 1)
    )


def _column(text: str, delimiter: str, caption: str, name: str) -> list[Block]:
    """The rows of a lone column. There are none if it opens with a sentence, as an error does."""
    if not text.lstrip().partition("\n")[0].rstrip().endswith(delimiter):
        delimiter = _NO_DELIMITER
    found = _rows(text, delimiter, name, caption.count("\n"))
    cells = {line: delimiter.join(filter(None, row)).strip() for line, row in found}
    first, *rest = [*filter(None, cells.values())] or [""]
    if not rest or (" " in first and not _ODD_NAME.fullmatch(first)) or first.endswith((".", ":")):
        return []
    return column_blocks([*cells.values()], caption=caption, lines=[*cells])


def _rows(text: str, delimiter: str, name: str, skipped: int) -> Iterable[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    rows, line = [], skipped + 1
    try:
        for row in reader:
            rows.append((line, row))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if delimiter in ("\t", _NO_DELIMITER):  # plain TSV has no quoting
            return enumerate((each.split(delimiter) for each in text.split("\n")), skipped + 1)
        raise InputError(
            f"{name} cannot be read as a table at line {skipped + reader.line_num}: {error}; "
            "check its quotation marks."
        ) from error
    return rows


def _sample(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=delimiter)
    return [*islice(filter(None, reader), 200)]


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows share the usual width, and that width."""
    widths = Counter(len(row) for row in _sample(text, delimiter) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))
