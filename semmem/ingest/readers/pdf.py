"""PDF, through PDFium."""

import ctypes
import re
import threading
from collections.abc import Callable
from contextlib import closing

import pypdfium2 as pdfium

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.pdf_layout import blocks_of, letters
from semmem.ingest.readers.pdf_lines import Line, page_lines
from semmem.store.ids import id_ranges

_LIKE_A_TITLE = re.compile(r"[^\W\d]\w+(?:\S* \S+){2}")
_NO_TITLE = re.compile(r"untitled|microsoft word.*|\S+\.(?:dvi|docx?|pdf|tex|indd)", re.IGNORECASE)
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def read(data: bytes, name: str) -> Document:
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            title = _string(pdfium.raw.FPDF_GetMetaText, pdf, b"Title")
            outline = {
                letters(_string(pdfium.raw.FPDFBookmark_GetTitle, entry)) for entry in pdf.get_toc()
            }
            pages = _pages(pdf, name)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{name} is encrypted; remove its password first.") from error
        raise InputError(f"{name} is a damaged PDF: {error}") from error
    if not any(pages):
        raise InputError(f"{name} has no text, so it is probably scanned; run OCR on it first.")
    blocks = blocks_of(pages, outline)
    if not title or _NO_TITLE.fullmatch(title):
        title = next((block.text for block in blocks[:3] if block.level == 1), "")
    if not title and blocks and blocks[0].level == 2 and _LIKE_A_TITLE.match(blocks[0].text):
        title = blocks[0].text  # set only a little larger than the text
    blank = id_ranges(number for number, page in enumerate(pages, 1) if not page)
    listed = ", ".join(f"{first}-{last}" if last > first else f"{first}" for first, last in blank)
    warnings = (f"no text on page(s) {listed}, which may be scans that need OCR",) if blank else ()
    raw = "\f".join("\n".join(line.text for line in page) for page in pages)
    return Document(blocks, raw, title=title or None, warnings=warnings)


def count_pages(data: bytes) -> int:
    """0 for a PDF that cannot be opened."""
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            return len(pdf)
    except pdfium.PdfiumError:
        return 0


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's getters. pypdfium2's wrappers of them raise on broken UTF-16."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, buffer, len(buffer))
    return normalize(squeeze(buffer.raw[:-2].decode("utf-16-le", "replace")))


def _pages(pdf: pdfium.PdfDocument, name: str) -> list[list[Line]]:
    if len(pdf) > limits.PDF_PAGES:
        raise InputError(f"{name} has {len(pdf):,} pages; the limit is {limits.PDF_PAGES:,}.")
    pages = []
    size = 0
    for number, page in enumerate(pdf, 1):
        with closing(page), closing(page.get_textpage()) as layer:
            size += layer.count_chars()
            if size > limits.SOURCE_BYTES:
                raise InputError(
                    f"{name} unpacks to over {limits.SOURCE_BYTES:,} characters; split it."
                )
            pages.append([line for line in page_lines(layer.raw, number) if line.text.strip()])
    return pages
