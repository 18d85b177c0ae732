"""PDF, through PDFium."""

import re
import threading
from contextlib import closing

import pypdfium2 as pdfium

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Document, squeeze
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.plain import read_plain

_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")  # PDFium's mark for one
_STRAY_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f]")
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def read_pdf(data: bytes, name: str) -> Document:
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            title = normalize(squeeze(pdf.get_metadata_value("Title")))
            pages = _page_texts(pdf, name)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{name} is encrypted; remove its password first.") from error
        raise InputError(f"{name} is a damaged PDF: {error}") from error
    if not any(page.strip() for page in pages):
        raise InputError(f"{name} has no text, so it is probably scanned; run OCR on it first.")
    blocks = [block for number, page in enumerate(pages, 1) for block in read_plain(page, number)]
    has_title = title and title.lower() != "untitled"
    return Document(blocks, "\f".join(pages), title=title if has_title else None)


def count_pages(data: bytes) -> int:
    """0 for a PDF that cannot be opened."""
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            return len(pdf)
    except pdfium.PdfiumError:
        return 0


def _page_texts(pdf: pdfium.PdfDocument, name: str) -> list[str]:
    if len(pdf) > limits.PDF_PAGES:
        raise InputError(f"{name} has {len(pdf):,} pages; the limit is {limits.PDF_PAGES:,}.")
    pages = []
    size = 0
    for page in pdf:
        with closing(page), closing(page.get_textpage()) as layer:
            text = _LINE_END_HYPHEN.sub(_rejoin, layer.get_text_range())
        size += len(text)
        if size > limits.SOURCE_BYTES:
            raise InputError(
                f"{name} unpacks to over {limits.SOURCE_BYTES:,} characters; split it."
            )
        pages.append(_STRAY_CONTROLS.sub("", normalize(text)))
    return pages


def _rejoin(hyphen: re.Match[str]) -> str:
    following = hyphen.string[hyphen.end() : hyphen.end() + 1]
    return "" if following.islower() else "-"
