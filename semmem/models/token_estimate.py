"""A token count that needs no vocabulary, and errs high of o200k_base."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from semmem.language.terms import STOP_WORDS

_PIECE = re.compile(r" ?(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))|\d{1,3}| ?[^\x00-\x7f]|.", re.S | re.A)
_AWKWARD = re.compile(r"[^aeiouy](?=[^aeiouy]{2})|[aeiou](?=[aeiou]{2})|[jqxzkwv]")
_HAN = range(0x4E00, 0xA000)
_HANGUL = range(0xAC00, 0xD7A4)
# Latin, Greek, Cyrillic, Arabic, Devanagari, Thai, punctuation and kana letters in everyday use.
_COMMON = re.compile(
    "[\xa0-\u017f\u0391-\u03ce\u0410-\u044f\u0621-\u064a\u0901-\u094d"
    "\u0e01-\u0e4c\u2010-\u2026\u3001\u3002\u3041-\u30fc\uff0c]"
)


def estimate(text: str) -> int:
    guess = math.ceil(sum(map(_piece_tokens, _PIECE.findall(text))))
    return min(guess + 2, len(text.encode(errors="replace")))  # a token holds at least a byte


@lru_cache(maxsize=20_000)
def _piece_tokens(piece: str) -> float:
    word = piece.lstrip(" ")
    if not word.isascii():
        if _COMMON.match(word):
            return 1.3 if ord(word) < 0x3000 else 1.7
        if ord(word) in _HAN or ord(word) in _HANGUL:
            return 2.5 + len(piece) - 1
        return len(piece.encode(errors="replace"))
    if not word.isalpha() or word.lower() in STOP_WORDS:
        return 1
    if word.isupper():
        return 0.5 + 0.7 * len(word)
    # Letters that rarely stand together in words are split into more tokens.
    return (
        0.6
        + 0.3 * len(word)
        + 0.45 * len(_AWKWARD.findall(word.lower()))
        + max(len(word) - 12, 0) * 0.2
    )
