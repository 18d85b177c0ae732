"""Fitting the thresholds: each is the highest at which no set of held-out questions loses much."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks import reporting
from semmem.retrieve.keywords import Scores
from semmem.retrieve.relevance import USUAL_BUDGET, values_and_sizes, worth_showing
from semmem.retrieve.scorer import Bars, Ranking
from training.examples import Example

# A set may lose .01 against a filled budget. Some of that is kept back: new questions are harder.
_LOST_TO_FACT_BAR, _LOST_TO_WEAK_BAR = 0.002, 0.004
_FACT_BARS = np.array([0, *np.geomspace(1e-6, 1e-3, 19)])
_WEAK_BARS = np.array([0, *np.geomspace(1e-2, 3, 40)])


def evidence_shown(example: Example, ranking: Ranking) -> Scores:
    """A question's score under each of `_FACT_BARS`, and then in the budget of weak matches."""
    order = np.array(worth_showing(ranking, USUAL_BUDGET, fill=True))
    values, sizes = (each[order] for each in values_and_sizes(ranking))
    spent = sizes.cumsum()
    ways = [(spent <= USUAL_BUDGET) & (values / sizes >= bar) for bar in _FACT_BARS]
    ways.append(spent <= USUAL_BUDGET / 3)
    shown = [tuple(order[way & example.is_evidence[order]]) for way in ways]
    rows = example.pool.rows
    scores = {
        each: example.question.score(" ".join(rows[at].text for at in each)) for each in set(shown)
    }
    return np.array([scores[each] for each in shown])


def fitted(cases: Sequence[tuple[Example, Ranking]], odds: Sequence[float]) -> Bars:
    scores: dict[str, list[Scores]] = defaultdict(list)
    own: dict[str, list[float]] = defaultdict(list)
    off_topic: dict[str, list[float]] = defaultdict(list)
    for (example, ranking), each in zip(cases, odds, strict=True):
        name = example.set if example.condition == "plain" else example.condition
        if example.labels is None:
            off_topic[name].append(each)
        else:
            own[name].append(each)
            scores[name].append(evidence_shown(example, ranking))
    tables = {name: np.array(each) for name, each in scores.items()}
    to_facts = [(each[:, :1] - each[:, :-1]).mean(axis=0) for each in tables.values()]
    to_weak = [
        (each[:, 0] - each[:, -1]) @ np.less.outer(own[name], _WEAK_BARS) / len(each)
        for name, each in tables.items()
    ]
    bars = Bars(
        weak=float(_WEAK_BARS[np.max(to_weak, axis=0) <= _LOST_TO_WEAK_BAR].max()),
        fact=float(_FACT_BARS[np.max(to_facts, axis=0) <= _LOST_TO_FACT_BAR].max()),
    )
    columns = {
        "Evidence found": [each[:, 0] for each in tables.values()],
        "Marked weak": [np.less(own[name], bars.weak) for name in tables],
        "Off-topic: marked weak": [np.less(off_topic[name] or 0, bars.weak) for name in tables],
    }
    reporting.print_table(
        f"Held-out training questions, with {bars}",
        ["", *tables],
        [[label, *(f"{each.mean():.3f}" for each in row)] for label, row in columns.items()],
    )
    return bars
