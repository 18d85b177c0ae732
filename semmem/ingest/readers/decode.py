"""Bytes to text."""

import re

from semmem.checks import storable
from semmem.errors import InputError
from semmem.text.unicode import normalized

_BINARY_SIGNS = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_OTHER_BREAKS = re.compile("[\x0b\x0c\x85\u2028\u2029]")
_TERMINAL_CODES = (
    r"\x1b(?:(?:\(B\x1b)?\[[0-?]{0,60}[ -/]?[@-~]\x0f?"  # colours and cursor moves (ECMA-48)
    r"|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"  # window titles and links
    r"|[78=>])"
)
_TERMINAL_CODE = re.compile(_TERMINAL_CODES)
# A manual page makes a letter bold, or underlines it, by going back and typing over it.
_TYPED_OVER = re.compile(r"(.)\x08(?=\1)|_\x08")
# chardet takes these for signs of a binary file.
_TERMINAL_BYTES = re.compile(rf"{_TERMINAL_CODES}|(?<=[\n -~])[\x07\x08]+(?=[\n -~])".encode())
_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st"}
_TYPOGRAPHY = {"\ufeff": "", "\u00ad": "", "\u00a0": " "} | _LIGATURES
# Many times quicker than `str.translate`, which looks up every character.
_VARIANT = re.compile(f"[{''.join(_TYPOGRAPHY)}]")


def decode(data: bytes, name: str) -> str:
    import chardet

    # Scan the whole file, since its only non-ASCII character may be on the last line.
    encoding = chardet.detect(
        _TERMINAL_BYTES.sub(b"", data),
        max_bytes=len(data) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO,
        prefer_superset=True,
        exclude_encodings=("utf-7", "hz"),  # these would reinterpret plain ASCII
    )["encoding"]
    if encoding is None or looks_binary(text := data.decode(encoding, "replace")):
        raise InputError(f"{name} is binary, not text; convert it to text, HTML or PDF first.")
    return text


def looks_binary(text: str) -> bool:
    sample = _TERMINAL_CODE.sub("", text[:20_000]).rstrip("\x1a")
    return len(_BINARY_SIGNS.findall(sample)) > max(len(sample) // 50, len(sample) > 20)


def plain_lines(text: str) -> str:
    """Normalise line endings, strip terminal codes and a BOM, and replace unstorable characters."""
    return _without_codes(text).replace("\r\n", "\n").replace("\r", "\n")


def printed_lines(text: str) -> str:
    """As `plain_lines`, but only a line feed ends a line. A redrawn one shows its last drawing."""
    return "\n".join(map(_last_drawing, _without_codes(text).split("\n")))


def _without_codes(text: str) -> str:
    text = _TERMINAL_CODE.sub("", storable(text))
    if "\x08" in text:
        lines = text.split("\n")
        text = "\n".join(_TYPED_OVER.sub("", line) if "\x08" in line else line for line in lines)
    return text.removeprefix("\ufeff")


def _last_drawing(line: str) -> str:
    line = line.rstrip("\r")
    if "\r" not in line:
        return line
    drawings = line.split("\r")
    return next((each for each in reversed(drawings) if each.strip()), drawings[0])


def cell_text(text: str) -> str:
    """Apply `normalize`, and put a space for each line break or tab. Other spaces are kept."""
    parts = normalize(text).replace("\t", "\n").split("\n")
    return " ".join(filter(None, map(str.strip, parts)))


def normalize(text: str) -> str:
    """Apply `plain_lines`, then normalise accents, ligatures and spaces. Not for code."""
    text = _OTHER_BREAKS.sub("\n", plain_lines(text))
    if text.isascii():
        return text
    return normalized("NFC", _VARIANT.sub(lambda found: _TYPOGRAPHY[found[0]], text))
