"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB files, through anydoc."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import anydoc

from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document, link_blocks, opening_title, squeeze
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.lists import label, labelled
from semmem.ingest.readers.office_archive import Prepared, prepared
from semmem.ingest.readers.office_margins import margin_blocks
from semmem.ingest.readers.scripts import struck
from semmem.ingest.readers.sheets import sheet_blocks
from semmem.ingest.readers.tables import table_blocks

_RTF_MARGIN = re.compile(rb"\\(?:annotation|header[lrf]?|footer[lrf]?|shptxt)\b")
_RTF_DELETED = re.compile(rb"(?<!\\)\\deleted(?![a-z])")
# In a .doc file: the property that marks text as deleted, before those that say by whom and when.
_DOC_DELETED = re.compile(rb"\x00\x08(?=[\x01\x81].{0,60}?\x63\x48..\x64\x68)", re.DOTALL)
_DOC_STRUCK = b"\x37\x08"
_RTF_UNREAD = "comments, text boxes, page headers and footers are not read in RTF; save it as .docx"
_OLD_FORMAT = (
    "in this older format, comments, text boxes, page headers and hidden cells are not read; "
    "if it has any, save it as .docx, .xlsx or .pptx"
)


def read(data: bytes, name: str) -> Document:
    archive = _prepared(data, name)
    data, title = archive.data, archive.title
    try:
        file = anydoc.to_document(data)
    except anydoc.EncryptedError as error:
        raise InputError(f"{name} is encrypted; remove its password first.") from error
    except anydoc.ResourceLimitError as error:
        raise InputError(
            f"{name} is over a limit once unpacked ({error.limit}); split it."
        ) from error
    except anydoc.ConvertError as error:
        what = "a zip archive but no document" if data.startswith(b"PK") else "encrypted"
        raise InputError(
            f"{name} is damaged, or is {what}; save it again, or unpack it."
        ) from error
    is_spreadsheet = anydoc.format_from_bytes(data) in ("xlsx", "ods")
    reader = _Reader(is_spreadsheet, archive.emphasised)
    parts = (file.blocks, *(note.blocks for note in file.notes))
    blocks = [block for part in parts for block in reader.blocks(part) if block.text.strip()]
    if len(blocks) > 1 and blocks[0].text == title:
        blocks[0] = replace(blocks[0], type="heading", level=0)
    if not is_spreadsheet:  # one sheet does not name them all
        title = title or opening_title(blocks)
    blocks += margin_blocks(archive.margins, blocks) + link_blocks(reader.links)
    return Document(
        blocks, Document(blocks, "").clean_text(), title=title, warnings=archive.warnings
    )


def _prepared(data: bytes, name: str) -> Prepared:
    if data.startswith(b"PK"):
        return prepared(data, name)
    # anydoc reads a tracked deletion as text, so that 900 changed to 950 would be 900950.
    if not data.startswith(b"{"):
        is_word = anydoc.format_from_bytes(data) == "doc"
        marked = _DOC_DELETED.sub(_DOC_STRUCK, data) if is_word else data
        return Prepared(marked, warnings=(_OLD_FORMAT,))
    marked = _RTF_DELETED.sub(rb"\\strike", data)
    return Prepared(marked, warnings=(_RTF_UNREAD,) if _RTF_MARGIN.search(data) else ())


class _Reader:
    def __init__(self, is_spreadsheet: bool, emphasised: Collection[str]) -> None:
        self._emphasised = emphasised
        self._is_spreadsheet = is_spreadsheet
        self.links: list[tuple[str, str]] = []

    def blocks(self, parts: Sequence[anydoc.Block]) -> Iterator[Block]:
        for part in parts:
            text = self._text(part.content)
            if part.kind == "heading":
                yield Block(squeeze(text), "heading", level=part.level or 1)
            elif part.kind == "code_block":
                yield from code_blocks(part.text or "", part.lang or "", None)
            elif part.kind == "math":
                yield from code_blocks(f"$${part.text}$$", first_line=None)
            elif part.table:
                yield from self._table(part.table)
            elif part.list:
                yield from self._list(part.list)
            else:
                yield from map(Block, map(squeeze, text.split("\n")))
                yield from self.blocks(part.blocks or [])

    def _list(self, items: anydoc.List) -> Iterator[Block]:
        for number, item in enumerate(items.items, items.start):
            own = "" if items.marker == "bullet" else f"{label(number, items.marker)}."
            yield from labelled(item.marker_label or own, self.blocks(item.blocks))

    def _table(self, table: anydoc.Table) -> Iterator[Block]:
        if table.kind == "layout":
            cells = (slot.cell for row in table.grid for slot in row if slot.cell)
            yield from (block for cell in cells for block in self.blocks(cell.blocks))
            return
        slots, grid = table.grid, []
        for row in slots:
            texts: list[str] = []
            grid.append(texts)
            for slot in row:
                if cell := slot.cell:
                    texts.append(" ".join(block.text for block in self.blocks(cell.blocks)))
                else:
                    texts.append(grid[slot.origin_row or 0][slot.origin_col or 0])
        if self._is_spreadsheet:
            yield from sheet_blocks(grid, self._emphasised)
            return
        # anydoc treats any first row as a header. In a two-column table, trust only a bold one.
        is_marked = len(slots) > 1 and _is_bold(slots[0]) and not _is_bold(slots[1])
        is_sure = is_marked or (table.header_rows and len(grid[0]) > 2)
        yield from table_blocks(grid, max(table.header_rows, 1) if is_sure else None)

    def _text(self, inlines: Sequence[anydoc.Inline] | None) -> str:
        pieces = []
        for inline in inlines or []:
            text = inline.text or inline.alt or self._text(inline.content)
            if inline.target and inline.target.kind == "external":
                self.links.append((text, inline.target.value))
            forms = {
                "line_break": "\n",
                "math": f"${text}$",
                "checkbox": "☑ " if inline.checked else "☐ ",
            }
            text = forms.get(inline.kind, text)
            pieces.append(struck(text) if inline.style and inline.style.strike else text)
        return normalize("".join(pieces))


def _is_bold(row: Sequence[anydoc.CellSlot]) -> bool:
    parts = (part for slot in row if slot.cell for part in slot.cell.blocks)
    styles = [inline.style for part in parts for inline in part.content or [] if inline.style]
    return bool(styles) and all(style.bold for style in styles)
