"""Which candidates deserve a place in a prompt, and in what order."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest

import numpy as np

from semmem.retrieve.keywords import SAME_CAPTURE
from semmem.retrieve.scorer import Ranking
from semmem.store.tables.occurrences import Occurrence
from semmem.text.templates import LineLayout

# The probability of having evidence below which matches are weak, by log(number of facts).
# A small memory has few chance matches, so a lower threshold is enough there.
_ANSWER_BAR = {math.log(300): 0.04, math.log(8_000): 0.15}
# Texts with no word in common and a cosine below this are treated as unrelated.
_UNRELATED_COSINE = 0.1
# The probability below which a fact of `_USUAL_TOKENS` is left out of `_USUAL_BUDGET`.
_FACT_BAR = 0.001
# If one sentence probably answers the question, the threshold rises by this much for each
# sentence taken from a source after the first few.
_RISE_WHEN_SETTLED, _FREE_IN_SOURCE = 0.1, 4
# The training questions share words with their evidence, so the scorer underrates paraphrases.
# The few nearest facts pass the threshold if their cosine is at least this share of the best.
_NEAREST, _NEAR_ENOUGH = 3, 0.7
_USUAL_BUDGET, _USUAL_TOKENS = 500, 35
# Facts are ordered by probability / tokens ** _PRICE_OF_LENGTH.
_PRICE_OF_LENGTH = 0.6
_TOKENS_PER_PLACE, _SHORTEST_TOKENS = 8, 25
# Each further log line of one template is worth this share of the one before.
_REPEAT = 0.5
# Multiplies the value of a scrap, and of a fact unrelated to the query.
_SCRAP = 0.1
_IMPORT = re.compile(r"import\b|from \S+ import |use \w+::|#include")
_MOST_REORDERED = 60
# The scorer is trained on English only, so its thresholds are lowered for other languages.
_ENGLISH = re.compile(r"\b(?:the|of|is|are|and|to|for|wh\w+|how|do|does|did)\b", re.IGNORECASE)
_TRUST_ELSEWHERE = 0.1


def worth_showing(ranked: Ranking, budget: int, *, fill: bool) -> list[int]:
    """Positions in the pool: the best match, then the probable ones by value per token."""
    pool, floor = ranked.pool, ranked.weights.floor
    if not pool.rows:
        return []
    values, sizes = _values_and_sizes(ranked)
    # A caller who offers a large budget would rather pay for a fact than miss it.
    strictness = 0 if fill else floor * _trust(ranked) / max(budget / _USUAL_BUDGET, 1) ** 2
    best, *rest = _probable(ranked, values, sizes, strictness)
    waiting, later = rest[:_MOST_REORDERED], rest[_MOST_REORDERED:]
    # A source's label is paid once, which makes its other facts cheaper.
    labels = {c.id: _tokens(f"{c.title} {c.source[-60:]}") + 3 for c in pool.captures.values()}
    owners, chosen = pool.capture_ids.tolist(), [best]

    def value_for_cost(at: int) -> float:
        return float(values[at] / (sizes[at] + labels[owners[at]]) ** _PRICE_OF_LENGTH)

    while waiting:
        labels[owners[chosen[-1]]] = 0
        chosen.append(max(waiting, key=value_for_cost))
        waiting.remove(chosen[-1])
    return chosen + later


def is_weak(ranked: Ranking) -> bool:
    """Whether even the best candidates are probably no evidence."""
    pool, floor = ranked.pool, ranked.weights.floor
    if not pool.rows:
        return True
    if not pool.keywords.terms and pool.cosines.max() < floor * _UNRELATED_COSINE:
        return True
    least = float(np.interp(math.log(max(pool.facts, 1)), [*_ANSWER_BAR], [*_ANSWER_BAR.values()]))
    return _odds(ranked.answerable) < floor**3 * _trust(ranked) * _odds(least)


def _trust(ranked: Ranking) -> float:
    return 1 if _ENGLISH.search(ranked.pool.query) else _TRUST_ELSEWHERE


def _probable(
    ranked: Ranking, values: list[float], sizes: list[float], strictness: float
) -> Iterator[int]:
    rows, (best, *rest) = ranked.pool.rows, ranked.order
    bar = _FACT_BAR * min(2 * values[best], 1)
    is_document = rows[best].type == "prose" and not rows[best].speaker
    step = _RISE_WHEN_SETTLED * ranked.settled**1.5 if is_document else 0
    given = Counter([rows[best].capture])
    yield best
    for at in rest:
        beyond = max(given[rows[at].capture] - _FREE_IN_SOURCE, 0)
        rise = step * beyond if rows[at].type == "prose" else 0
        if values[at] >= strictness * (bar + rise) * (sizes[at] / _USUAL_TOKENS) ** 0.5:
            given[rows[at].capture] += 1
            yield at


def _values_and_sizes(ranked: Ranking) -> tuple[list[float], list[float]]:
    pool = ranked.pool
    values, sizes = ranked.chances.round(7).tolist(), [_tokens(row.text) for row in pool.rows]
    nearness = np.asarray(ranked.features["meaning.relative"]).tolist()
    for at in nlargest(_NEAREST, ranked.order, key=nearness.__getitem__):
        if nearness[at] > _NEAR_ENOUGH:
            values[at] = max(values[at], 2 * _FACT_BAR)
    repeats: Counter[int] = Counter()
    whole = [*sizes]
    shares_a_word = (pool.distances < SAME_CAPTURE).any(axis=0)
    is_unrelated = ~shares_a_word & (pool.cosines < _UNRELATED_COSINE)
    for at in ranked.order:
        row = pool.rows[at]
        if _is_scrap(row) or is_unrelated[at]:
            values[at] *= _SCRAP
        if row.type == "line" and LineLayout.decode(row.layout).alike:
            values[at] *= _REPEAT ** repeats[row.id - row.twin]
            repeats[row.id - row.twin] += 1
        elif cells := row.cells():
            whole[at] = sum(_tokens(cell.value) for cell in cells)
        elif row.speaker or row.antecedent:
            whole[at] = sum(
                sizes[pool.positions[i]] for i in row.companions() if i in pool.positions
            )
        # A fragment is cheap, but says too little to be worth a place for that reason.
        if row.type in ("prose", "code"):
            whole[at] = max(whole[at], _SHORTEST_TOKENS)
        if row.heading and row.type != "row":
            whole[at] += _TOKENS_PER_PLACE
    return values, whole


def _is_scrap(row: Occurrence) -> bool:
    """A list of imports, or a stray label from a figure. No training set holds such evidence."""
    if row.type == "code":
        lines = row.text.split("\n")
        return 3 * sum(bool(_IMPORT.match(line)) for line in lines) >= len(lines) or (
            bool(_IMPORT.match(lines[0])) and bool(_IMPORT.match(lines[-1]))
        )
    return (
        row.page is not None and row.type == "prose" and " " not in row.text and row.text.isascii()
    )


def _tokens(text: str) -> float:
    return len(text.encode()) / 4.3 + 2


def _odds(chance: float) -> float:
    return chance / max(1 - chance, 1e-9)
