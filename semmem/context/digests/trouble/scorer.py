"""The trained line scorer: how likely each line is to explain a failure.

A linear model scores a line by its own tokens. Trees then weigh that against its neighbours, the
rest of the output and its form. `python -m training` fits both.
"""

import math
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from semmem.context.digests.trouble.features import Scored, tokens
from semmem.retrieve.keywords import Scores
from semmem.retrieve.scorer import probability
from semmem.retrieve.trees import Trees

SHIPPED = Path(__file__).with_name("line_scorer.npz")
PARTS = ("words", "signs", "form")
# The token that every line has, whose weight is the intercept.
EVERY_LINE = ""


@dataclass(frozen=True)
class LineScorer:
    weights: dict[str, float]
    trees: Trees

    def chances(self, lines: Scored) -> dict[int, float]:
        """The probability for each position."""
        if not lines.bodies:
            return {}
        features = lines.features(word_scores(self.weights, lines))
        leaves = self.trees.leaves(features, len(lines.bodies))
        found = probability(self.trees.total(leaves, np.ones(len(PARTS))))
        return dict(zip(lines.positions, found.tolist(), strict=True))

    def save(self, path: Path) -> None:
        weights = np.array([*self.weights.values()], np.float32)
        np.savez_compressed(path, tokens=[*self.weights], weights=weights, **asdict(self.trees))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = dict(file)
        weights = zip(arrays.pop("tokens").tolist(), arrays.pop("weights").tolist(), strict=True)
        return cls(dict(weights), Trees(**arrays))


@cache
def shipped() -> LineScorer:
    return LineScorer.load(SHIPPED)


def word_scores(weights: dict[str, float], lines: Scored) -> Scores:
    """Each line's log-odds by its own tokens."""
    # `fsum` gives the same sum in whatever order a set is read.
    by_body = {
        body: math.fsum(map(weights.__getitem__, weights.keys() & tokens(body)))
        for body in set(lines.bodies)
    }
    return np.array([by_body[body] for body in lines.bodies]) + weights[EVERY_LINE]
