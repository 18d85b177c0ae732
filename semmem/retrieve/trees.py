"""Boosted decision trees, evaluated for all candidates at once with NumPy.

A split that goes right rules out the leaves of its left subtree; the leftmost remaining leaf is
the one reached. A leaf's value is divided among the score parts by the features on its path.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from semmem.store.db.protocol import Ids

if TYPE_CHECKING:  # the line scorer uses the trees, and none of ranking
    from semmem.retrieve.features import Features
    from semmem.retrieve.keywords import Scores

PARTS = ("meaning", "keywords", "neighbours", "source", "names", "form")
MOST_LEAVES = 16
SHIPPED = Path(__file__).with_name("scorer.npz")


def probability(log_odds: Scores) -> Scores:
    chances: Scores = 1 / (1 + np.exp(-log_odds.clip(-60, 60)))
    return chances


@dataclass(frozen=True)
class Trees:
    names: NDArray[np.str_]
    # Shape (split, tree): the feature's index in `names`, and the highest value that goes left.
    features: Ids
    thresholds: NDArray[np.float32]
    # Shape (split, tree): a bitmask of the leaves in the split's left subtree.
    left_leaves: NDArray[np.uint16]
    # Shape (tree, leaf, part): leaf values in log-odds.
    values: NDArray[np.float32]
    bias: Scores

    @cached_property
    def _distinct_splits(self) -> tuple[Ids, NDArray[np.float32], Ids]:
        """Many splits are alike: the distinct features and thresholds, and which each split has."""
        splits = [
            *zip(self.features.ravel().tolist(), self.thresholds.ravel().tolist(), strict=True)
        ]
        numbers = {split: number for number, split in enumerate(dict.fromkeys(splits))}
        tested, thresholds = zip(*numbers, strict=True)
        which = np.reshape([numbers[split] for split in splits], self.features.shape)
        return np.array(tested), np.array(thresholds, np.float32)[:, None], which

    def leaves(self, features: Features, count: int) -> Ids:
        """The leaf reached, with shape (tree, candidate). Leaves are numbered across all trees."""
        table = as_table(features, self.names.tolist(), count)
        tested, thresholds, which = self._distinct_splits
        goes_right = (table[tested] > thresholds).take(which, axis=0)
        ruled_out = np.bitwise_or.reduce(goes_right * self.left_leaves[..., None], axis=0)
        first = np.bitwise_count(ruled_out ^ (ruled_out + 1)) - 1
        leaves: Ids = first + np.arange(len(first))[:, None] * MOST_LEAVES
        return leaves

    def total(self, leaves: Ids, weights: Scores) -> Scores:
        """Each candidate's log-odds, with each part scaled by its entry in `weights`."""
        by_leaf = np.einsum("tlp,p->tl", self.values, weights)
        total: Scores = by_leaf.take(leaves).sum(axis=0) + self.bias
        return total

    def parts(self, leaves: Ids) -> Scores:
        """Log-odds with shape (candidate, part), without the bias."""
        by_leaf = self.values.reshape(-1, self.values.shape[-1])
        parts: Scores = by_leaf[leaves].sum(axis=0, dtype=float)
        return parts


def as_table(features: Features, names: list[str], count: int) -> NDArray[np.float32]:
    table = np.empty((len(names), count), np.float32)
    for at, name in enumerate(names):
        table[at] = features[name]
    return table
