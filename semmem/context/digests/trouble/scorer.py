"""The trained line scorer: how likely each line is to explain a failure.

A linear model scores a line by its own tokens. Trees then weigh that against its neighbours, the
rest of the output and its form. Another linear model says whether the run failed at all.
`python -m training` fits all three.
"""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from semmem.context.digests.trouble.features import Scored, tokens
from semmem.retrieve.trees import Trees, probability

if TYPE_CHECKING:
    from semmem.retrieve.keywords import Scores

SHIPPED = Path(__file__).with_name("line_scorer.npz")
PARTS = ("words", "signs", "form")
# The token that every line has, whose weight is the intercept.
EVERY_LINE = ""
_TO_PREVIOUS, _TO_NEXT, _MOST_GAIN = 0.2, 0.4, 3


class Verdict(NamedTuple):
    """The probability that a run failed, and by position that each line says why."""

    failed: float
    causes: dict[int, float]


@dataclass(frozen=True)
class LineScorer:
    weights: dict[str, float]
    trees: Trees
    # The weights of a run's summary in the log-odds that it failed, and then the intercept.
    failure: Scores

    def judge(self, lines: Scored) -> Verdict:
        if not lines.bodies:
            return Verdict(0, {})
        words = word_scores(self.weights, lines)
        leaves = self.trees.leaves(lines.features(words), len(words))
        causes = _spread(probability(self.trees.total(leaves, np.ones(len(PARTS))))).tolist()
        failed = probability(np.append(lines.summary(words), 1) @ self.failure)
        return Verdict(float(failed), dict(zip(lines.positions, causes, strict=True)))

    def save(self, path: Path) -> None:
        weights = np.array([*self.weights.values()], np.float32)
        own: dict[str, Any] = {
            "tokens": [*self.weights],
            "weights": weights,
            "failure": self.failure,
        }
        np.savez_compressed(path, **(asdict(self.trees) | own))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = dict(file)
        weights = zip(arrays.pop("tokens").tolist(), arrays.pop("weights").tolist(), strict=True)
        failure = arrays.pop("failure")
        return cls(dict(weights), Trees(**arrays), failure)


@cache
def shipped() -> LineScorer:
    return LineScorer.load(SHIPPED)


def word_scores(weights: dict[str, float], lines: Scored) -> Scores:
    """Each line's log-odds by its own tokens, scaled so that a long line does not say more."""

    def score(body: str) -> float:
        known = weights.keys() & tokens(body)
        # `fsum` gives the same sum in whatever order a set is read.
        return math.fsum(map(weights.__getitem__, known)) / math.sqrt(len(known) or 1)

    by_body = {body: score(body) for body in set(lines.bodies)}
    return np.array([by_body[body] + weights[EVERY_LINE] for body in lines.bodies])


def _spread(chances: Scores) -> Scores:
    """An explanation runs over several lines, so a line gains from those beside it."""
    beside = np.convolve(chances, [_TO_PREVIOUS, 0, _TO_NEXT])[1:-1]
    spread: Scores = chances + np.minimum(beside, _MOST_GAIN * chances) * (1 - chances)
    return spread
