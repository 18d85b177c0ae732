"""Which texts of a result match the query, by BM25 among themselves."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from semmem.text.terms import is_loose, terms

_MOST_MATCHES = 300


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
