"""The lines that occur once or twice among many alike.

Lines are sorted into a tree by their words, from the left. Where most go the same few ways, one
that goes its own way is odd. Where they go all ways, that word is a value, and is passed over.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from semmem.context.digests.output import Output

_MANY = 8
_FEW = 2
# The share of lines that must go a common way, for the others to stand out.
_MOST = 0.7
_DEEPEST = 10
# A number, a path, an address or an identifier.
_VALUE = re.compile(r"[\d/\\@=]|\w[._]\w")


class _Group(NamedTuple):
    words: list[str]
    positions: list[int]


def odd_lines(output: Output) -> dict[int, float]:
    """The odd lines' positions, and how many usual lines there are for each odd one beside it."""
    groups = [
        _Group(output.body(positions[0]).split(maxsplit=_DEEPEST), positions)
        for positions in output.alike.values()
    ]
    return dict(_odd(groups, 0))


def _odd(groups: Sequence[_Group], depth: int) -> Iterator[tuple[int, float]]:
    if depth == _DEEPEST or len(groups) < 2:
        return
    by_word: dict[str, list[_Group]] = {}
    for group in groups:
        by_word.setdefault(group.words[depth] if depth < len(group.words) else "", []).append(group)
    ways: dict[str, list[_Group]] = {}
    for word, members in by_word.items():
        ways.setdefault("0" if _VALUE.search(word) else word, []).extend(members)
    sizes = {word: sum(len(group.positions) for group in way) for word, way in ways.items()}
    usual = sum(size for size in sizes.values() if size >= _MANY)
    if usual < _MOST * sum(sizes.values()):
        yield from _odd(groups, depth + 1)
        return
    rare = [way for word, way in ways.items() if sizes[word] <= _FEW]
    for way in rare:
        yield from ((group.positions[0], usual / len(rare)) for group in way)
    for word, way in ways.items():
        if sizes[word] > _MANY:
            yield from _odd(way, depth + 1)
