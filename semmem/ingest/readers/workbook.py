"""Prepares a workbook for anydoc, which passes over what is hidden and sees no cell's style."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from semmem.ingest.blocks import squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.office_xml import Parts, attribute, parse, related, written

_BOOK = "xl/workbook.xml"
_TRUE = ("1", "true")
_CELLS_NAMED = 5


@dataclass
class Workbook:
    # The members of the archive that were rewritten.
    changed: dict[str, bytes] = field(default_factory=dict)
    # The texts that are set as headers are: bold, frozen, or at the top of a filter or a table.
    emphasised: set[str] = field(default_factory=set)
    # Each sheet's name, by its member.
    sheets: dict[str, str] = field(default_factory=dict)
    # The first text of each row that has one, by its sheet's member and its number.
    labels: dict[tuple[str, str], str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def opened(parts: Parts) -> Workbook:
    """What is known of the workbook in `parts`. It is empty if they are another kind of file."""
    if _BOOK in parts:
        return _excel(parts)
    if b"opendocument.spreadsheet" in parts.get("mimetype", b""):
        return _open_document(parse(parts.get("content.xml")))
    return Workbook()


def _excel(parts: Parts) -> Workbook:
    book, root, members = Workbook(), parse(parts[_BOOK]), related(parts, _BOOK)
    strings = [*map(_text, parse(parts.get("xl/sharedStrings.xml")).iter("{*}si"))]
    bold = _bold_styles(parse(parts.get("xl/styles.xml")))
    awaits_calculation = attribute(root.find("{*}calcPr"), "fullCalcOnLoad") in _TRUE
    for entry in root.iter("{*}sheet"):
        member, name = members.get(attribute(entry, "id"), ""), entry.get("name", "")
        if entry.attrib.pop("state", "visible") != "visible":
            entry.set("name", f"{name} (hidden sheet)")
            book.changed[_BOOK] = written(root)
        if member not in parts:
            continue
        book.sheets[member], sheet = name, parse(parts[member])
        hidden = [each for each in sheet.iter("{*}row", "{*}col") if each.get("hidden") in _TRUE]
        for each in hidden:
            del each.attrib["hidden"]
        if cells := _show_formulas(sheet, awaits_calculation):
            book.warnings.append(_without_results(name, cells))
        if hidden or cells:
            book.changed[member] = written(sheet)
        header_rows = _header_rows(sheet)
        for number, cell, text in _texts(sheet, strings):
            book.labels.setdefault((member, number), text)
            if cell.get("s", "0") in bold or number in header_rows:
                book.emphasised.add(text)
    for member in filter(re.compile(r"xl/tables/[^/]+\.xml").fullmatch, parts):
        columns = parse(parts[member]).iter("{*}tableColumn")
        book.emphasised.update(squeeze(normalize(each.get("name", ""))) for each in columns)
    return book


def _show_formulas(sheet: Any, awaits_calculation: bool) -> list[str]:
    """Write each formula that has no saved result as its cell's text, and name those cells."""
    cells = [(f.getparent(), f.text) for f in sheet.iterfind("{*}sheetData/{*}row/{*}c/{*}f")]
    # A program that cannot calculate leaves every result empty or 0, and asks Excel to do it.
    are_stand_ins = awaits_calculation and all(
        cell.findtext("{*}v") in (None, "", "0") for cell, _ in cells
    )
    shown = []
    for cell, formula in cells:
        if are_stand_ins or not (cell.findtext("{*}v") or cell.get("t") in ("str", "inlineStr")):
            namespace = cell.tag.removesuffix("c")
            cell[:] = []
            cell.set("t", "inlineStr")
            holder = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t")
            holder.text = f"={formula or '…'}"  # a formula that is filled down is written once
            shown.append(cell.get("r", "?"))
    return shown


def _without_results(sheet: str, cells: list[str]) -> str:
    named = ", ".join(cells[:_CELLS_NAMED])
    if len(cells) > _CELLS_NAMED:
        named += f" and {len(cells) - _CELLS_NAMED:,} more"
    return (
        f"sheet {squeeze(sheet)} has formulas with no saved result ({named}), which were read as "
        "they are written; open it in a spreadsheet program and save it to get their values"
    )


def _bold_styles(styles: Any) -> set[str]:
    flags = (font.find("{*}b") for font in styles.iterfind("{*}fonts/{*}font"))
    bold = {str(at) for at, b in enumerate(flags) if b is not None and b.get("val", "1") in _TRUE}
    formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(at) for at, each in formats if each.get("fontId") in bold}


def _header_rows(sheet: Any) -> set[str]:
    filtered = re.findall(r"\d+", attribute(sheet.find("{*}autoFilter"), "ref"))[:1]
    frozen = sheet.iterfind("{*}sheetViews/{*}sheetView/{*}pane[@state='frozen']")
    return {*filtered, *(pane.get("ySplit", "0") for pane in frozen)}


def _texts(sheet: Any, strings: list[str]) -> Iterator[tuple[str, Any, str]]:
    """Each cell that holds text, between its row's number and that text."""
    by_index = {str(at): text for at, text in enumerate(strings)}
    for cell in sheet.iter("{*}c"):
        if cell.get("t") == "s":
            yield cell.getparent().get("r", ""), cell, by_index.get(cell.findtext("{*}v"), "")
        elif cell.get("t") == "inlineStr":
            yield cell.getparent().get("r", ""), cell, _text(cell)


def _text(element: Any) -> str:
    return squeeze(normalize("".join(each.text or "" for each in element.iter("{*}t"))))


def _open_document(root: Any) -> Workbook:
    book = Workbook()
    bold = {
        attribute(each.getparent(), "name")
        for each in root.iter("{*}text-properties")
        if attribute(each, "font-weight") == "bold"
    }
    for cell in root.iter("{*}table-cell") if bold else ():
        if attribute(cell, "style-name") in bold:
            lines = ("".join(each.itertext()) for each in cell.iterfind("{*}p"))
            book.emphasised.add(squeeze(normalize(" ".join(lines))))
    return book
