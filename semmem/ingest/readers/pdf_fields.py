"""What was filled into a PDF's form or written in its comments. Neither is in a page's text."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from semmem.ingest.blocks import squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.pdf_lines import Line, Span, joined

_BOXES = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_NOT_COMMENTS = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)
_PASSWORD = 1 << 13
_USUAL_SIZE = 10.0


class _Entry(NamedTuple):
    name: str
    value: str
    box: Any
    is_tick: bool = False
    is_comment: bool = False


def string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's getters. pypdfium2's wrappers of them raise on broken UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return normalize(squeeze(bytes(buffer)[:-2].decode("utf-16-le", "replace")))


def with_entries(lines: list[Line], page: Any, form: Any, number: int) -> list[Line]:
    """`lines`, with each value after the words beside it, or else on a line under its own name."""
    lines = [*lines]
    for entry in _entries(page, form):
        if entry.is_comment or not _put_beside(entry, lines):
            box = entry.box
            above = [at for at, line in enumerate(lines) if line.baseline > box.bottom]
            size = lines[above[-1]].size if above else _USUAL_SIZE
            text = f"{entry.name}: {entry.value}" if entry.name else entry.value
            line = Line([Span(text, box.left, box.right)], number, box.bottom, size, 0)
            lines.insert(above[-1] + 1 if above and not entry.is_comment else len(lines), line)
    return lines


def _put_beside(entry: _Entry, lines: list[Line]) -> bool:
    """A tick belongs to the words just after it, and any other value to those before it."""
    box = entry.box
    level = [
        (at, position, span)
        for at, line in enumerate(lines)
        if box.bottom - line.size / 2 <= line.baseline <= box.top
        for position, span in enumerate(line.spans)
    ]
    width = box.right - box.left
    after = [each for each in level if entry.is_tick and -2 < each[2].left - box.right < 2 * width]
    before = sorted((each for each in level if each[2].left < box.left), key=lambda e: -e[2].left)
    if not after and not before:
        return False
    at, position, span = (after or before)[0]
    value, spans = Span(entry.value, box.left, box.right), [*lines[at].spans]
    if after or span.text.endswith(":"):
        spans[position] = joined([value, span] if after else [span, value])
    else:
        spans.insert(position + 1, value)
    lines[at] = replace(lines[at], spans=spans)
    return True


def _entries(page: Any, form: Any) -> Iterator[_Entry]:
    for at in range(pdfium.FPDFPage_GetAnnotCount(page)):
        note = pdfium.FPDFPage_GetAnnot(page, at)
        try:
            entry = _entry(note, form)
        finally:
            pdfium.FPDFPage_CloseAnnot(note)
        if entry and entry.value:
            yield entry


def _entry(note: Any, form: Any) -> _Entry | None:
    kind, box = pdfium.FPDFAnnot_GetSubtype(note), pdfium.FS_RECTF()
    if kind in _NOT_COMMENTS or pdfium.FPDFAnnot_GetFlags(note) & pdfium.FPDF_ANNOT_FLAG_HIDDEN:
        return None
    pdfium.FPDFAnnot_GetRect(note, box)
    if kind != pdfium.FPDF_ANNOT_WIDGET:
        text = string(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
        if kind == pdfium.FPDF_ANNOT_FREETEXT:  # typed onto the page, often to fill a flat form
            return _Entry("", text, box)
        return _Entry("Comment", text, box, is_comment=True)
    if not form:
        text = string(pdfium.FPDFAnnot_GetStringValue, note, b"V")
        return _Entry(string(pdfium.FPDFAnnot_GetStringValue, note, b"T"), text, box)
    name = string(pdfium.FPDFAnnot_GetFormFieldAlternateName, form, note)
    name = name or string(pdfium.FPDFAnnot_GetFormFieldName, form, note)
    if pdfium.FPDFAnnot_GetFormFieldType(form, note) in _BOXES:
        return _Entry(name, "☑" if pdfium.FPDFAnnot_IsChecked(form, note) else "☐", box, True)
    if pdfium.FPDFAnnot_GetFormFieldFlags(form, note) & _PASSWORD:
        return None
    return _Entry(name, string(pdfium.FPDFAnnot_GetFormFieldValue, form, note), box)
