"""Jupyter notebooks: each cell's Markdown or code, and the text that it printed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document
from semmem.ingest.readers import markdown
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import plain_lines
from semmem.ingest.readers.json import parse_json
from semmem.ingest.readers.lines import line_blocks


def read(text: str, name: str) -> Document:
    try:
        notebook = parse_json(text, name)
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "python")
        cells = enumerate(notebook["cells"], 1)
        blocks = [block for number, cell in cells for block in _cell(cell, number, language)]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{name} is a damaged notebook: {error!r}.") from error
    return Document(blocks, text, title=blocks[0].text if blocks and blocks[0].level == 1 else None)


def _cell(cell: dict[str, Any], number: int, language: str) -> Iterator[Block]:
    source = _joined(cell.get("source", ""))
    if cell["cell_type"] == "markdown":
        yield from (replace(block, line=None) for block in markdown.read(source, "").blocks)
        return
    yield from (replace(b, section=f"cell {number}") for b in code_blocks(source, language))
    for output in cell.get("outputs", []):
        printed = output.get("text") or output.get("data", {}).get("text/plain", "")
        text = _joined("\n".join(output.get("traceback", [])) or printed)
        yield from (replace(b, section=f"output of cell {number}") for b in line_blocks(text))


def _joined(lines: str | list[str]) -> str:
    return plain_lines("".join(lines))
