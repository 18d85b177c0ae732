"""Word files, through python-docx."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, squeeze, table_blocks
from semmem.ingest.readers.decode import normalize

_SIGNS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Text that was moved away, and the second copy of a text box that is kept for older readers.
_UNSEEN = (
    qn("w:moveFrom"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
)


def read_word(data: bytes, name: str) -> Document:
    try:
        _check_archive(data, name)
        file = docx.Document(io.BytesIO(data))
        styles = {style.style_id: (style.name or "").lower() for style in file.styles}
        notes = [
            parse_xml(link.target_part.blob)
            for link in file.part.rels.values()
            if link.reltype.endswith(("/footnotes", "/endnotes"))
        ]
        blocks = [block for root in (file.element.body, *notes) for block in _blocks(root, styles)]
        title = squeeze(normalize(file.core_properties.title))
    except InputError:
        raise
    except Exception as error:  # the zip, XML and package layers each have their own errors
        raise InputError(f"{name} is a damaged Word file ({type(error).__name__}).") from error
    opening = blocks[0].text if blocks and blocks[0].kind == "heading" else None
    stated = None if title == "Word Document" else title  # a template's own
    return Document(blocks, Document(blocks, "").clean_text(), title=stated or opening)


def _check_archive(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(member.startswith("word/") for member in archive.namelist()):
            raise InputError(
                f"{name} is a binary zip archive, but no Word file; unpack it, or save it as CSV, "
                "PDF or text."
            )
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    markup = sum(size for part, size in sizes.items() if part.endswith((".xml", ".rels")))
    for size, limit in (
        (markup, limits.SOURCE_BYTES),
        (sum(sizes.values()), limits.UNPACKED_BYTES),
    ):
        if size > limit:
            raise InputError(f"{name} unpacks to over {limit:,} bytes; split it.")


def _blocks(parent: Any, styles: dict[str, str]) -> Iterator[Block]:
    for element in parent:
        if element.tag == qn("w:tbl"):
            rows = [[*_cells(row)] for row in element.iterchildren(qn("w:tr"))]
            yield from table_blocks(rows[0] if rows else [], rows[1:])
        elif element.tag != qn("w:p"):
            yield from _blocks(element, styles)
        elif level := _heading_level(styles.get(element.style, "")):
            if text := squeeze(_text(element)):
                yield Block(text, "heading", level=level)
        else:
            yield from map(Block, filter(None, map(squeeze, _text(element).split("\n"))))


def _heading_level(style: str) -> int:
    match = re.fullmatch(r"title|heading (\d)", style)
    return int(match[1] or 0) + 1 if match else 0


def _cells(row: Any) -> Iterator[str]:
    for cell in row.iterchildren(qn("w:tc")):
        yield _text(cell)
        yield from [""] * min(cell.grid_span - 1, 100)


def _text(element: Any) -> str:
    """python-docx's own `text` leaves out tracked insertions, fields and text boxes."""
    parts = (
        "\n" if part.tag == qn("w:p") else _SIGNS.get(part.tag) or part.text or ""
        for part in element.iter(qn("w:p"), qn("w:t"), *_SIGNS)
        if next(part.iterancestors(*_UNSEEN), None) is None
    )
    return normalize("".join(parts))
