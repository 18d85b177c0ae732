"""Unicode normalisation, in time that grows in step with the text."""

import re
import unicodedata
from typing import Literal

# Python sorts a letter's combining marks in quadratic time, so a long run is taken in pieces. No
# language stacks 30 of them (UAX #15). The two kana signs count as letters, but decompose to marks.
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){30}")
_SHORT_TEXT = 200


def normalized(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    if len(text) <= _SHORT_TEXT:
        return unicodedata.normalize(form, text)
    pieces, start = [], 0
    for run in _MANY_MARKS.finditer(text):
        pieces.append(unicodedata.normalize(form, text[start : run.end()]))
        start = run.end()
    return "".join(pieces) + unicodedata.normalize(form, text[start:])
