"""Recognising binary formats by their first bytes, unpacking gzip, and decoding pipes."""

import gzip
import io
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from semmem import limits
from semmem.errors import InputError

_SIGNATURES = {b"PK\x03\x04": "office", b"\xd0\xcf\x11\xe0": "office", b"{\\rtf": "office"}
_IMAGES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")
_GZIP = b"\x1f\x8b\x08"
_FILE_OPENINGS = (*_SIGNATURES, *_IMAGES, _GZIP, b"%PDF-", BOM_UTF16_LE, BOM_UTF16_BE)


def piped(data: bytes) -> str | bytes:
    """A program's output, which is UTF-8. A file sent through a pipe is left to its reader."""
    return data if data.startswith(_FILE_OPENINGS) else data.decode(errors="replace")


def format_of(data: bytes, name: str, named: str | None) -> str | None:
    """The binary format of `data`, or `None` if it may be text. `named` is the suffix's format."""
    if data.startswith(_IMAGES):
        raise InputError(f"{name} is a binary image; run OCR on it first.")
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf"
    found = (form for opening, form in _SIGNATURES.items() if data.startswith(opening))
    # Many programs export HTML or tab-separated text under the name .xls or .doc.
    return next(found, named if named in ("pdf", "mail") else None)


def unpacked(data: bytes, name: str) -> bytes:
    """Decompress `data` if it is gzip, stopping one byte past the source size limit."""
    if not data.startswith(_GZIP):
        return data
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.SOURCE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}.") from error
