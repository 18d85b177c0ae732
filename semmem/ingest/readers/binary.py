"""Bytes that are not text: documents that can be read, and others that are named."""

import gzip
import io
import zlib

from semmem import limits
from semmem.errors import InputError
from semmem.ingest.blocks import Document

_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old binary or an encrypted Office file; save it as .docx, unprotected",
    b"{\\rtf": "rich text; save it as .docx or plain text",
    b"\x89PNG": "a binary image; run OCR on it first",
    b"\xff\xd8\xff": "a binary image; run OCR on it first",
}


def read_binary(data: bytes, name: str, suffix: str) -> Document | None:
    """`None` for what may be text."""
    if data[:1024].lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and data):
        from semmem.ingest.readers.pdf import read_pdf

        return read_pdf(data, name)
    if data.startswith(b"PK\x03\x04"):
        from semmem.ingest.readers.word import read_word

        return read_word(data, name)
    for opening, what in _UNREADABLE.items():
        if data.startswith(opening):
            raise InputError(f"{name} is {what}.")
    return None


def unpacked(data: bytes, name: str) -> bytes:
    """Never more than one byte over the limit on a source, however well it was packed."""
    if not data.startswith(b"\x1f\x8b\x08"):
        return data
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.SOURCE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from error
