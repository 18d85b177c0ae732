"""Plain text. Wrapped prose is joined again, and any other paragraph is kept as it was typed."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from semmem.ingest.blocks import Block, Document
from semmem.ingest.readers.code import code_blocks
from semmem.ingest.readers.decode import normalize
from semmem.ingest.readers.lines import line_blocks
from semmem.ingest.readers.lists import DOTTED_LABEL, LABEL, item_starts
from semmem.ingest.readers.prose import printed_share
from semmem.ingest.readers.sniff import looks_like_code

_PARAGRAPH_BREAK = re.compile(r"(\n(?:[^\S\n]*\n)+)")
_BULLET = re.compile(r"\s*(?:[-*+•▪◦]|\d{1,3}[.)]|\(?[a-z]\))\s")
_UNDERLINE = re.compile(r"([=*~^-])\1{2,}")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*(?: *\[\d+\])?$")  # and a footnote's mark
_CLAUSE_END = re.compile(r"[;,](?: and| or| and/or)?$")
_SENTENCE_INSIDE = re.compile(r"[a-z][.!?] +[A-Z]|。")
_FIELD = re.compile(r"\s*[\w -]{1,24}:\s|\s*\[?\d{4}-\d\d-\d\d|\s*[|+>]")
_UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}"  # slow to compile, and seldom needed
_WIDEST_WRAP = 160
_LEVELS = "*=-~^"


def read(text: str, name: str) -> Document:
    return Document(plain_blocks(text), text)


def plain_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    line = 1
    for position, paragraph in enumerate(_PARAGRAPH_BREAK.split(text)):
        if position % 2 == 0 and paragraph.strip():
            blocks += _paragraph(paragraph, line)
        line += paragraph.count("\n")
    return blocks


def joined(lines: Sequence[str], first_line: int | None, gap: str = "\n\n") -> Block:
    """One paragraph from its wrapped lines."""
    pieces = [line + _joint(line, following) for line, following in pairwise(lines)]
    breaks = tuple(accumulate(map(len, pieces)))
    return Block("".join([*pieces, lines[-1]]), gap=gap, line=first_line, breaks=breaks)


def _paragraph(text: str, line: int) -> Iterator[Block]:
    lines = [each.rstrip() for each in normalize(text).split("\n") if each.strip()]
    line += len(text) - len(text.lstrip("\n"))
    start = 0
    for title, rule in zip(lines[::2], lines[1::2], strict=False):
        if not _UNDERLINE.fullmatch(rule) or len(title) > len(rule) + 2:
            break
        yield Block(title.strip(), "heading", level=_LEVELS.index(rule[0]) + 1, line=line + start)
        start += 2
    if start:
        lines, line, text = lines[start:], line + start, "\n".join(lines[start:])
    if not lines:
        return
    items = set(item_starts(lines))
    is_list = bool(items & {0, 1})
    if lines[0].lstrip().startswith(">>> ") or (
        len(lines) > 1 and not is_list and looks_like_code(lines)
    ):
        yield from code_blocks(text.strip("\n"), first_line=line)
    elif not is_list and printed_share(lines) > 0.4:
        yield from line_blocks(text.strip("\n"), line)
    else:
        gap = "\n\n"
        for group in _wrapped_together(lines, items):
            yield joined(group, line, gap)
            gap, line = "\n", line + len(group)


def _wrapped_together(lines: list[str], items: set[int]) -> Iterator[list[str]]:
    has_sentence = _SENTENCE_END.search(lines[-1][-8:]) or any(map(_SENTENCE_INSIDE.search, lines))
    is_prose = items or has_sentence or _is_one_clause(lines)
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    group = [lines[0]]
    for at, (line, following) in enumerate(pairwise(lines), 1):
        if is_prose and at not in items and _continues(line, following, width):
            group.append(following.lstrip())
        else:
            yield group
            group = [following]
    yield group


def _is_one_clause(lines: list[str]) -> bool:
    """Whether it is an item of a list that is one long sentence, and so has no full stop."""
    is_item = _BULLET.match(lines[0]) or LABEL.match(lines[0]) or DOTTED_LABEL.match(lines[0])
    return bool(is_item and _CLAUSE_END.search(lines[-1]))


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
    if re.match(_UNSPACED, line[-1:] + following[:1]):
        return ""
    return "" if line[-1:] == "-" and line[-2:-1].isalnum() else " "
