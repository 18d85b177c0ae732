"""Grouping facts by meaning, and naming the groups, with no model."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from semmem.models.embedders.protocol import Vectors, unit
from semmem.text.names import words
from semmem.text.terms import STOP_WORDS

_MOST_GROUPS = 60
_ROUNDS = 20
_WORDS_IN_A_NAME = 3


def cluster(vectors: Vectors) -> list[list[int]]:
    """Spherical k-means. Groups of row indexes, largest first, each sorted by centrality."""
    wanted = min(max(round(math.sqrt(len(vectors) / 2)), 1), _MOST_GROUPS)
    centres = _spread_centres(vectors, wanted)
    for _ in range(_ROUNDS):
        nearest = (vectors @ centres.T).argmax(axis=1)
        centres = unit(np.array([vectors[nearest == n].sum(axis=0) for n in np.unique(nearest)]))
    cosines = vectors @ centres.T
    nearest, order = cosines.argmax(axis=1), np.argsort(-cosines.max(axis=1), kind="stable")
    groups = (order[nearest[order] == n].tolist() for n in np.unique(nearest))
    return sorted(groups, key=len, reverse=True)


def names_for(groups: Sequence[Sequence[str]]) -> list[str]:
    """Name each group of texts by the words that are common in it and rare in the others."""
    counts = [Counter(word for text in group for word in _content_words(text)) for group in groups]
    spread = Counter(word for count in counts for word in count)

    def name(count: Counter[str]) -> str:
        best = sorted(count, key=lambda w: -count[w] * math.log(1 + len(groups) / spread[w]) ** 2)
        return " ".join(best[:_WORDS_IN_A_NAME]) or "other"

    return [*map(name, counts)]


def slug_for(name: str, taken: Iterable[str]) -> str:
    """Only letters, digits and hyphens, so it is safe as a file's name."""
    slug = "-".join(words(name))[:40].strip("-") or "topic"
    used = set(taken)
    candidates = (slug, *(f"{slug}-{n}" for n in range(2, len(used) + 3)))
    return next(each for each in candidates if each not in used)


def _content_words(text: str) -> Iterable[str]:
    usable = (w for w in words(text) if 2 < len(w) <= 20 and w.isalpha() and w not in STOP_WORDS)
    return dict.fromkeys(usable)


def _spread_centres(vectors: Vectors, count: int) -> Vectors:
    """k-means++, seeded, so that the same facts give the same topics."""
    random = np.random.default_rng(0)
    chosen = [int(random.integers(len(vectors)))]
    distance = np.full(len(vectors), np.inf)
    while len(chosen) < count:
        distance = np.minimum(distance, np.maximum(1 - vectors @ vectors[chosen[-1]], 1e-9))
        chosen.append(int(random.choice(len(vectors), p=distance**2 / (distance**2).sum())))
    return vectors[chosen]
