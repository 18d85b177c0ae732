"""Which candidates deserve a place in a prompt, and in what order."""

import re
from collections import Counter

import numpy as np

from semmem.retrieve.keywords import SAME_CAPTURE, Scores
from semmem.retrieve.pool import Pool
from semmem.retrieve.scorer import Ranking
from semmem.store.db.protocol import Ids
from semmem.store.tables.occurrences import Occurrence
from semmem.text.templates import LineLayout

# The budget for which the thresholds are fitted.
USUAL_BUDGET = 500
# Facts are ordered by probability / tokens ** _PRICE_OF_LENGTH.
_PRICE_OF_LENGTH = 0.6
# A fragment is cheap, but says too little to be worth a place for that reason.
_SHORTEST_TOKENS = 25
# Each further log line of one template is worth this share of the one before, and a scrap this.
_REPEAT, _SCRAP = 0.5, 0.1
# A fact whose source has no word of the query is a scrap too, below this cosine.
_UNRELATED_COSINE = 0.1
# A fact below that cosine, with no word of the query, in a source that no candidate names, needs
# this share of the best's probability: more with no vector, when the scorer tells little apart.
# The fitted threshold alone would pad a small memory's answer with whatever else it holds.
_LEAST_FAR, _LEAST_UNEMBEDDED = 0.01, 0.1
_IMPORT = re.compile(r"import\b|from \S+ import |use \w+::|#include")
# A limit on work: any further facts follow by probability alone.
_MOST_REORDERED = 60


def is_weak(ranked: Ranking) -> bool:
    """Whether even the best candidates are probably no evidence."""
    chance = ranked.answerable
    least = ranked.weights.floor**3 * ranked.model.bars.weak
    return not ranked.pool.rows or bool(chance < least * (1 - chance))


def worth_showing(ranked: Ranking, budget: int, *, fill: bool) -> list[int]:
    """Positions in the pool: the best match, then the probable ones by value per token."""
    if not ranked.pool.rows:
        return []
    values, sizes = values_and_sizes(ranked)
    # A caller who offers a large budget would rather pay for a fact than miss it.
    strictness = 0 if fill else ranked.weights.floor / max(budget / USUAL_BUDGET, 1) ** 2
    is_probable = values / sizes >= strictness * ranked.model.bars.fact
    best, *rest = ranked.order
    chosen = [best, *(at for at in rest if is_probable[at])]
    first = _by_value(ranked.pool, np.array(chosen[:_MOST_REORDERED]), values, sizes)
    return first + chosen[_MOST_REORDERED:]


def _by_value(pool: Pool, among: Ids, values: Scores, sizes: Scores) -> list[int]:
    """The first stays first. A label or heading is paid once, so the facts under it get cheaper."""
    sources, sections = pool.sources.numbers[among], pool.sections.numbers[among]
    owners = [pool.row_captures[at] for at in among.tolist()]
    labels = np.array([_tokens(f"[S1] {each.title} {each.source[-60:]}") for each in owners])
    headings = np.array([_tokens(pool.rows[at].heading or "") for at in among.tolist()])
    values, sizes = values[among], sizes[among]
    order = [0]
    while len(order) < len(among):
        last = order[-1]
        values[last] = -1
        labels[sources == sources[last]] = 0
        headings[sections == sections[last]] = 0
        order.append(int((values / (sizes + labels + headings) ** _PRICE_OF_LENGTH).argmax()))
    positions: list[int] = among[order].tolist()
    return positions


def values_and_sizes(ranked: Ranking) -> tuple[Scores, Scores]:
    """With what must be shown beside it: each fact's probability over the best, and its tokens."""
    pool = ranked.pool
    chances = (ranked.chances / ranked.chances.max()).round(7).tolist()
    own = [_tokens(row.text) for row in pool.rows]
    values, sizes = [*chances], [*own]
    repeats = Counter[int]()
    is_unrelated = (pool.distances >= SAME_CAPTURE).all(axis=0) & (pool.cosines < _UNRELATED_COSINE)
    is_named = ranked.links.mentions[pool.sources.numbers].any(axis=1)
    is_far = ~pool.held.any(axis=0) & ~is_named & (pool.cosines < _UNRELATED_COSINE)
    least = np.where(np.isnan(pool.similarity), _LEAST_UNEMBEDDED, _LEAST_FAR)
    for at in ranked.order:
        row = pool.rows[at]
        cells = row.cells()
        if row.type == "line" and LineLayout.decode(row.layout).alike:
            values[at] *= _REPEAT ** repeats[row.id - row.twin]
            repeats[row.id - row.twin] += 1
        elif cells:
            sizes[at] = sum(_tokens(cell.value) for cell in cells)
        elif row.speaker or row.antecedent:
            together = [pool.positions[id_] for id_ in row.companions() if id_ in pool.positions]
            values[at] = sum(chances[each] for each in together)
            sizes[at] = sum(own[each] for each in together)
        if is_unrelated[at] or _is_scrap(row):
            values[at] *= _SCRAP
        if is_far[at] and values[at] < least[at]:
            values[at] = 0
        if row.type in ("prose", "code"):
            sizes[at] = max(sizes[at], _SHORTEST_TOKENS)
    return np.array(values), np.array(sizes)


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
