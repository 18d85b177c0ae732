"""Bytes to text."""

from __future__ import annotations

import codecs
import re
import unicodedata

from semmem.checks import storable
from semmem.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_SIGNS = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_DECLARED = re.compile(rb"""<meta[^>]{0,200}charset\s*=\s*["']?([\w-]{2,20})""", re.IGNORECASE)
_HIGH_BYTES = re.compile(rb"[\x80-\xff]+")
_LINE_ENDS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,40}m")
_TYPOGRAPHY = str.maketrans(
    {"\ufeff": "", "\u00ad": "", "\u00a0": " "}
    | {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st"}
)


def decode(data: bytes, name: str) -> str:
    text = _decode(data)
    if text is None or looks_binary(text):
        raise InputError(f"{name} is binary, not text; convert it to text, HTML or PDF first.")
    return text


def looks_binary(text: str) -> bool:
    sample = text[:20_000].rstrip("\x1a")
    return len(_BINARY_SIGNS.findall(sample)) > max(len(sample) // 50, len(sample) > 20)


def normalize(text: str) -> str:
    """One spelling for line ends, accents and ligatures, and no terminal colours."""
    text = _LINE_ENDS.sub("\n", _COLOUR_CODE.sub("", storable(text)))
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY))


def _decode(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return _attempt(data, encoding) or _attempt(data[len(mark) :], "cp1252")
    if data.count(0) > len(data) // 8:
        odd_zeros = data[1::2].count(0) > data[::2].count(0)
        wide = _attempt(data, "utf-16-le" if odd_zeros else "utf-16-be")
        return wide if wide and " " in wide else None
    # Valid UTF-8 is no accident, so it outranks whatever a page declares.
    if (text := _attempt(data, "utf-8")) is not None:
        return text
    lenient = data.decode(errors="replace")
    broken = lenient.count("\ufffd")
    if len(lenient) - len(lenient.encode("ascii", "ignore")) > 5 * broken:
        return lenient  # UTF-8 that was cut short or has a stray byte
    return _legacy(data)


def _legacy(data: bytes) -> str | None:
    declared = _DECLARED.search(data[:5000])
    charset = declared[1].decode().lower() if declared else ""
    runs = _HIGH_BYTES.findall(data[:200_000])
    western = sum(map(len, runs)) < 1.6 * len(runs)  # accents come singly; other scripts in runs
    plausible = charset.startswith(("windows-125", "iso-8859-")) or not western
    is_default = charset in ("", "iso-8859-1", "latin1", "windows-1252") or "utf" in charset
    if plausible and not is_default and (text := _attempt(data, charset)):
        return text
    # Detection cannot tell the Western code pages apart on little text; this is the likely one.
    if western and (text := _attempt(data, "cp1252")):
        return text
    from charset_normalizer import from_bytes

    best = from_bytes(data, preemptive_behaviour=False).best()
    return None if best is None else str(best)


def _attempt(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except (UnicodeError, LookupError):
        return None
