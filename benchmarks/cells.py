"""Whether a figure from an annual report's table is shown under its year, and with its unit.

The cells in `cells.tsv` are model-labelled, from images of the pages. All are in thousands.
"""

from __future__ import annotations

import csv
import io
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pypdfium2

from benchmarks import reporting
from benchmarks.cached import CachedEmbedder
from semmem import AgentMemory

BUDGET = 500
_YEAR = re.compile(r"\b20\d\d\b")
_THOUSANDS = re.compile(r"thousands|\$000", re.IGNORECASE)


class Shown(NamedTuple):
    """A value in a context, and what a reader sees to the left of it and above it."""

    value: str
    row: str
    column: str
    subheading: str
    place: str


def values_in(context: str) -> Iterator[Shown]:
    """Read from the text alone, as a model would, so that any release can be measured."""
    place, subheading, header = "", "", list[str]()
    lines = context.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith(("§ ", "[S")):
            place, subheading = line, ""
        elif line.startswith("> "):
            header, named = [], [cell.rpartition(": ") for cell in line[2:].split("; ")]
            inner = place.rpartition(" > ")[2]
            yield from (Shown(value, line, name, inner, place) for name, _, value in named)
        elif following == "| - |":
            header = cells
        elif len(cells) == 1:
            subheading = cells[0]
        elif cells:
            names = header if len(header) == len(cells) else [""] * len(cells)
            for name, value in zip(names, cells, strict=True):
                yield Shown(value, cells[0], name, subheading, place)


def is_readable(cell: dict[str, str], context: str, row: str = "") -> bool:
    """Its year must be the only one in its column's name or, if that has none, in its row's."""
    for shown in values_in(context):
        if shown.value.strip("$() ") != cell["value"]:
            continue
        texts = (shown.column, shown.row, shown.subheading)
        years = next(filter(None, map(_YEAR.findall, texts)), [])
        has_unit = _THOUSANDS.search(f"{shown.place} {shown.column}")
        if set(years) == {cell["year"]} and has_unit and row.lower() in shown.row.lower():
            return True
    return False


def _page(path: Path, number: int) -> bytes:
    part, file = pypdfium2.PdfDocument.new(), io.BytesIO()
    part.import_pages(pypdfium2.PdfDocument(path), [number - 1])
    part.save(file)
    return file.getvalue()


def main() -> None:
    parser = reporting.arguments(__doc__)
    parser.add_argument("--embedder", help="another than the default")
    parser.add_argument("--misses", action="store_true", help="print the context of each miss")
    options = parser.parse_args()
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        cells = [*csv.DictReader(file, delimiter="\t")]
    embedder, rows = CachedEmbedder(options.embedder), []
    for report in dict.fromkeys(cell["report"] for cell in cells):
        own = [cell for cell in cells if cell["report"] == report]
        path = options.data / "documents" / f"{report}.pdf"
        if options.quick:
            own = [cell for cell in own if cell["page"] == own[0]["page"]]
        content = _page(path, int(own[0]["page"])) if options.quick else path.read_bytes()
        with (
            tempfile.TemporaryDirectory() as folder,
            AgentMemory(folder, embedder=embedder) as memory,
        ):
            memory.ingest(content, source=path.name)
            memory.flush()
            asked = [(cell, memory.recall(cell["question"], budget=BUDGET).text) for cell in own]
        missed = [(cell, context) for cell, context in asked if not is_readable(cell, context)]
        for cell, context in missed if options.misses else ():
            print(f"\n{cell['question']} {cell['value']}, p. {cell['page']}\n{context}")
        present = sum(cell["value"] in context for cell, context in asked)
        # A report may give the same figure in another table, under other words.
        in_row = sum(is_readable(cell, context, cell["row"]) for cell, context in asked)
        rows.append([report, len(own), present, len(own) - len(missed), in_row])
    header = ["", "Cells", "Value shown", "With its year and unit", "Also in the labelled row"]
    reporting.print_table(f"Cells at {BUDGET} tokens", header, rows)
    reporting.write_json(options.out, "cells", rows)


if __name__ == "__main__":
    main()
