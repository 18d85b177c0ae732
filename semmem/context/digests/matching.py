"""Which texts of a result match the query, by BM25 among themselves."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from semmem.text.terms import fold, is_loose, terms

_MOST_MATCHES = 300
# A term that more lines than this may hold is looked for only in the first and the last of them.
_MOST_LINES_A_TERM = 1_000
_FEW = 10
_REACH = 1_000


def best_matches(
    asked: set[str], texts: Sequence[str], terms_of_each: Iterable[Iterable[str]]
) -> list[int]:
    """The positions of the matching texts, best first. A text's terms may include its heading's."""
    if not asked:
        return []
    held = [*map(asked.intersection, terms_of_each)]
    counts = Counter(term for found in held for term in found)
    weights = {
        term: math.log(1 + (len(held) - count + 0.5) / (count + 0.5)) / (1 + is_loose(term))
        for term, count in counts.items()
    }
    own = [math.fsum(map(weights.__getitem__, found)) for found in held]
    # A term in the text itself counts twice.
    for at in sorted(range(len(own)), key=lambda at: -own[at])[: 5 * _MOST_MATCHES]:
        if held[at]:
            own[at] += math.fsum(map(weights.__getitem__, held[at] & set(terms(texts[at]))))
    scores = {
        at: score / (1 + len(texts[at]) / 2_000) + 0.2 * max(own[max(at - 1, 0) : at + 2])
        for at, score in enumerate(own)
        if score
    }
    return sorted(scores, key=lambda at: -scores[at])[:_MOST_MATCHES]


def matching_lines(asked: set[str], lines: Sequence[str]) -> dict[int, int]:
    """The positions of the matching lines, best first, each with the offset of its rarest term.

    Finding a line's terms is slow, so only lines that hold the start of an asked term are read.
    """
    if not asked:
        return {}
    folded = [fold(line).casefold() for line in lines]
    # A stem's last letter may not be the word's, and "_" stands for any joiner.
    stems = {max(term.split("_"), key=len) for term in asked}
    starts = sorted({stem[:-1] if len(stem) > 3 and stem.isalpha() else stem for stem in stems})
    holders = {start: [at for at, line in enumerate(folded) if start in line] for start in starts}
    # A query is often the command itself, whose words are on most lines and tell none apart.
    rare = [start for start in starts if len(holders[start]) <= max(len(lines) / 2, _FEW)]
    offsets: dict[int, int] = {}
    for start in sorted(rare, key=lambda start: len(holders[start])):
        half = _MOST_LINES_A_TERM // 2
        for at in (*holders[start][:half], *holders[start][-half:]):
            offsets.setdefault(at, folded[at].find(start))
    near = {at: lines[at][max(o - _REACH, 0) : o + _REACH] for at, o in offsets.items()}
    texts = [near.get(at, "") for at in range(len(lines))]
    ranked = best_matches(asked, texts, (terms(text) if text else () for text in texts))
    return {at: offsets[at] for at in ranked}
