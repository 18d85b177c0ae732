"""The labels of a list's items, such as "(b)" or "iv.", by which other text refers to them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from string import ascii_lowercase

from semmem.ingest.blocks import Block

_ROMAN = r"(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})"
# The label of an item that is lettered, or numbered in brackets.
LABEL = re.compile(
    rf"\s*(?:\((?:[a-zA-Z]|\d{{1,2}}|(?i:{_ROMAN}))\)|(?:[a-zA-Z]|(?i:{_ROMAN}))\))\s"
)
# The same with a full stop, which at the start of a wrapped line may also be a name's initial.
DOTTED_LABEL = re.compile(rf"\s*(?:[a-z]|{_ROMAN})\.\s")
# As CSS, docutils and anydoc name a style, or as HTML's `type` does.
_STYLE = re.compile(r"(lower|upper)[-_]?(alpha|latin|roman)|^[aAiI]$")
_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def label(number: int, style: str) -> str:
    """The `number`th label in a style such as "lower-alpha" or "I". Any other style has digits."""
    named = _STYLE.search(style)
    is_roman = named and (named[2] == "roman" or style in ("i", "I"))
    if not named or not 0 < number <= (99 if is_roman else 26):
        return str(number)
    text = _TENS[number // 10] + _ONES[number % 10] if is_roman else ascii_lowercase[number - 1]
    return text.upper() if named[1] == "upper" or style.isupper() else text


def labelled(marker: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """An item's blocks, with its label before the first."""
    for block in blocks:
        is_first = marker and block.type == "prose"
        yield replace(block, text=f"{marker} {block.text}", breaks=()) if is_first else block
        marker = ""


def item_starts(lines: list[str]) -> list[int]:
    """The lines of a paragraph that open a lettered item. One alone may be a wrapped reference."""
    found = [at for at, line in enumerate(lines) if LABEL.match(line) or DOTTED_LABEL.match(line)]
    if len(found) < 2:
        return []
    is_introduced = found[0] == 0 or lines[found[0] - 1].rstrip().endswith((":", ".", "—", "-"))
    return found if is_introduced or len(found) > 2 else []
