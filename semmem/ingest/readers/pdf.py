"""PDF, through PDFium."""

import re
import threading
from contextlib import closing

import pypdfium2 as pdfium

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Block, Document
from semmem.ingest.readers.pdf_fields import string, with_entries
from semmem.ingest.readers.pdf_layout import blocks_of, letters
from semmem.ingest.readers.pdf_lines import Line, page_lines, with_rules
from semmem.store.ids import id_ranges

_LIKE_A_TITLE = re.compile(r"[^\W\d]\w+(?:\S* \S+){2}")
_NO_TITLE = re.compile(
    r"\(?(?:untitled|unbenannt|sans titre|no title|unknown|anonymous|none|title)\b[\s\d()_-]*"
    r"(?:document|\w+\d)?|(?:new )?(?:document|dokument|presentation|slide|book|sheet|layout) ?\d*"
    r"|(?:microsoft (?:office )?(?:word|excel|powerpoint) -|powerpoint presentation|about:blank).*"
    r"|(?:[a-z]:[\\/]|\\\\|[.~]*/|(?:file|https?):/).*|\S*[_\\]\S*"
    r"|.+\.(?:dvi|docx?|pdf|tex|indd|qx[dp]|rtf|odt|pptx?|xlsx?|e?ps|txt|html?|md|fm|pages|tmp)",
    re.IGNORECASE,
)
# The cover of a filing with the SEC, such as an annual report. Its properties seldom name it.
_FILING = re.compile(
    r"^form +(?P<form>\d\d?-[A-Z]\S*)$(?:\n.*){1,40}?\n(?P<name>.+)\n\(exact name of registrant",
    re.IGNORECASE | re.MULTILINE,
)
_FRONT_PAGES = 30
_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def read(data: bytes, name: str) -> Document:
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            is_xfa = pdf.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL
            if pdf.get_formtype() == pdfium.raw.FORMTYPE_ACRO_FORM:
                pdf.init_forms()
            title = string(pdfium.raw.FPDF_GetMetaText, pdf, b"Title")
            outline = {
                letters(string(pdfium.raw.FPDFBookmark_GetTitle, entry)) for entry in pdf.get_toc()
            }
            pages = _pages(pdf, name)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{name} is encrypted; remove its password first.") from error
        raise InputError(f"{name} is a damaged PDF: {error}") from error
    if not any(pages):
        raise InputError(f"{name} has no text, so it is probably scanned; run OCR on it first.")
    blocks = blocks_of(pages, outline)
    blank = id_ranges(number for number, page in enumerate(pages, 1) if not page)
    listed = ", ".join(f"{first}-{last}" if last > first else f"{first}" for first, last in blank)
    warnings: tuple[str, ...] = (
        (f"no text on page(s) {listed}, which may be scans that need OCR",) if blank else ()
    )
    if is_xfa:
        warnings += ("its XFA form and the values in it; print it to a new PDF first",)
    raw = "\f".join("\n".join(line.text for line in page) for page in pages)
    if filing := _FILING.search("\n".join(raw.split("\f")[:_FRONT_PAGES])):
        title = f"{filing['name']}, Form {filing['form']}"
    return Document(blocks, raw, title=_title(title, blocks), warnings=warnings)


def count_pages(data: bytes) -> int:
    """0 for a PDF that cannot be opened."""
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            return len(pdf)
    except pdfium.PdfiumError:
        return 0


def _title(stated: str, blocks: list[Block]) -> str | None:
    """The title in the file's properties, unless a program made that up; else the first page's."""
    if stated and not _NO_TITLE.fullmatch(stated) and letters(stated):
        return stated
    opening = [block for block in blocks[:3] if block.page == 1]
    title = next((block.text for block in opening if block.level == 1), None)
    if title and " " not in title:  # a cover may set one word of its title larger than the rest
        return " ".join(block.text for block in opening if block.level in (1, 2))
    if not title and opening and opening[0].level == 2 and _LIKE_A_TITLE.match(opening[0].text):
        return opening[0].text  # set only a little larger than the text
    return title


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
            lines = [line for line in page_lines(layer.raw, number) if line.text.strip()]
            lines = with_entries(lines, page.raw, pdf.formenv, number)
            pages.append(with_rules(lines, page.raw))
    return pages
