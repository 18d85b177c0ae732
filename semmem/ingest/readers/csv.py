"""CSV and TSV. Each row becomes a fact that carries its column names."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, squeeze, table_blocks
from semmem.ingest.readers.plain import read_plain

_DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_SAMPLE_CHARACTERS = 60_000
_COLUMN_NAME = re.compile(r"[^\W\d][^.!?]{0,39}")
_MEASUREMENT = re.compile(r"(?!(?:19|20)\d\d$)[-+]?\d[\d.,]*")


def looks_tabular(text: str) -> bool:
    """For text with no file name: a row of short names, then rows of the same width."""
    for delimiter in "\t;,":
        rows = _sample(text[:5_000], delimiter)[:20]
        is_even = len(rows) > 2 and {len(row) for row in rows[:-1]} == {len(rows[0])} != {1}
        if is_even and all(map(_COLUMN_NAME.fullmatch, rows[0])):
            return True
    return False


def read_table(text: str, name: str) -> Document:
    hint = _EXCEL_HINT.match(text)
    body = text[hint.end() :] if hint else text
    delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda each: _evenness(body, each))
    width = _evenness(body, delimiter)[1]
    if width < 2:
        return Document([*(b for line in body.split("\n") for b in read_plain(line))], text)
    rows = _rows(body, delimiter, name)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    enough = max(min(width, max(filled[:100])) - 1, 2)
    start = next((at for at, count in enumerate(filled[:20]) if count >= enough), 0)
    title = squeeze(" ".join(cell for row in rows[:start] for cell in row))
    header, data = rows[start], rows[start + 1 :]
    if any(_MEASUREMENT.fullmatch(cell.strip()) for cell in header):
        header, data = [], rows[start:]
    above = [Block(title, "heading", level=1)] if title else []
    return Document([*above, *table_blocks(header, [row for row in data if row != header])], text)


def _rows(text: str, delimiter: str, name: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        rows = [*reader]
    except csv.Error as error:
        if delimiter != "\t":
            raise InputError(
                f"{name} cannot be read as a table at line {reader.line_num}: {error}; "
                "check its quotation marks."
            ) from error
        rows = [line.split("\t") for line in text.split("\n")]  # plain TSV has no quoting
    return [row for row in rows if "".join(row).strip()] or [[]]


def _sample(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text[:_SAMPLE_CHARACTERS]), delimiter=delimiter)
    return [*islice(filter(None, reader), 200)]


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """How many rows share the usual width, and that width."""
    widths = Counter(len(row) for row in _sample(text, delimiter) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))
