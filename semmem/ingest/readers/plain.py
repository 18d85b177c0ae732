"""Plain text, with hard-wrapped lines joined again."""

import re
from collections.abc import Iterator
from itertools import pairwise

from semmem.ingest.blocks import Block

_PARAGRAPH_BREAK = re.compile(r"\n(?:[^\S\n]*\n)+")
_BULLET = re.compile(r"\s*(?:[-*+•▪◦]|\d{1,3}[.)]|\(?[a-z]\))\s")
_UNDERLINE = re.compile(r"([=*~^-])\1{2,}")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_SENTENCE_INSIDE = re.compile(r"[a-z][.!?] +[A-Z]|。")
_FIELD = re.compile(r"\s*[\w -]{1,24}:\s|\s*\[?\d{4}-\d\d-\d\d|\s*[|+>]")
_UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}"  # slow to compile, and seldom needed
_WIDEST_WRAP = 160
_LEVELS = "*=-~^"


def read_plain(text: str, page: int | None = None) -> list[Block]:
    blocks: list[Block] = []
    for paragraph in _PARAGRAPH_BREAK.split(text):
        lines = [line.rstrip() for line in paragraph.split("\n") if line.strip()]
        gap = "\n\n"
        if len(lines) > 1 and _UNDERLINE.fullmatch(lines[1]) and len(lines[0]) <= len(lines[1]) + 2:
            level = _LEVELS.index(lines[1][0]) + 1
            blocks.append(Block(lines[0].strip(), "heading", level=level, page=page))
            del lines[:2]
        if lines and lines[0].lstrip().startswith(">>> "):
            # Some lines of an example would mislead without the others.
            blocks.append(Block("\n".join(lines), "line", page=page))
            continue
        for line in _unwrapped(lines):
            blocks.append(Block(line, gap=gap, page=page))
            gap = "\n"
    return blocks


def _unwrapped(lines: list[str]) -> Iterator[str]:
    if not lines:
        return
    is_prose = _SENTENCE_END.search(lines[-1][-8:]) or any(map(_SENTENCE_INSIDE.search, lines))
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    pieces = [lines[0]]
    for line, following in pairwise(lines):
        if is_prose and _continues(line, following, width):
            pieces += [_joint(line, following.lstrip()), following.lstrip()]
        else:
            yield "".join(pieces)
            pieces = [following]
    yield "".join(pieces)


def _continues(line: str, following: str, width: int) -> bool:
    ended = _SENTENCE_END.search(line[-8:])
    if _BULLET.match(following) and (
        ended or _BULLET.match(line) or not following.lstrip()[0].isdigit()
    ):
        return False
    if _FIELD.match(following) and (ended or _FIELD.match(line)):
        return False
    next_word = following.split(maxsplit=1)[0]
    if next_word[0].islower() and not ended:
        return True
    # A wrapped line ends because the next word would not have fitted on it.
    is_full = len(line) + len(next_word) + 1 > 0.85 * width
    return is_full and 25 <= width <= _WIDEST_WRAP and not (ended and width > 100)


def _joint(line: str, following: str) -> str:
    if re.match(_UNSPACED, line[-1] + following[0]):
        return ""
    return "" if line[-1] == "-" and line[-2:-1].isalnum() else " "
