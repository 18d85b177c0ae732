"""Jupyter notebooks: each cell's Markdown or code, and what it printed or displayed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, opening_title, unplaced
from semmem.ingest.readers import markdown
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import plain_lines
from semmem.ingest.readers.json import dump_json, parse_json
from semmem.ingest.readers.lines import line_blocks

# What Python prints for an object that has only a richer form.
_PLACEHOLDER = re.compile(r"\s*(?:<[^\n]*>\s*)?")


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
    return Document(blocks, text, title=opening_title(blocks))


def _cell(cell: dict[str, Any], number: int, language: str) -> Iterator[Block]:
    source = _joined(cell.get("source", ""))
    if cell["cell_type"] == "markdown":
        yield from unplaced(markdown.read(source, "").blocks)
        return
    yield from (replace(b, section=f"cell {number}") for b in code_blocks(source, language))
    for output in cell.get("outputs", []):
        for block in _output(output):
            section = " > ".join(filter(None, (f"output of cell {number}", block.section)))
            yield replace(block, section=section)


def _output(output: dict[str, Any]) -> list[Block]:
    data = output.get("data", {})
    printed = "\n".join(output.get("traceback", [])) or output.get("text")
    text, page = _joined(printed or data.get("text/plain", "")), _joined(data.get("text/html", ""))
    if "text/markdown" in data:
        shown = markdown.read(_joined(data["text/markdown"]), "").blocks
    elif page and ("<table" in page or _PLACEHOLDER.fullmatch(text)):
        from semmem.ingest.readers.html import read_fragment

        shown = read_fragment(page)
    elif "text/latex" in data and _PLACEHOLDER.fullmatch(text):
        shown = code_blocks(_joined(data["text/latex"]))
    elif "application/json" in data and _PLACEHOLDER.fullmatch(text):
        shown = line_blocks(_joined(dump_json(data["application/json"])))
    else:
        return line_blocks(text)
    # A heading in one cell's output does not apply to the cells after it.
    return unplaced(replace(b, type="prose", level=0) if b.type == "heading" else b for b in shown)


def _joined(lines: str | list[str]) -> str:
    return plain_lines("".join(lines))
