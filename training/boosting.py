"""Fitting trees with LightGBM, and turning them into the arrays that semmem evaluates."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray

from semmem.retrieve.keywords import Scores
from semmem.retrieve.trees import MOST_LEAVES, PARTS, Trees

_SETTINGS = {
    "objective": "binary",
    "num_leaves": MOST_LEAVES - 1,
    "feature_fraction": 0.35,
    "lambda_l2": 20,
    "min_sum_hessian_in_leaf": 4,
    "max_bin": 63,
    "seed": 0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class Design(NamedTuple):
    """What differs between the models that are fitted here."""

    # Each feature's name begins with one of these and a dot.
    parts: Sequence[str]
    # More of a feature with such a prefix need not be better. All others may only raise a score.
    either_way: tuple[str, ...]
    settings: Mapping[str, float]


EVIDENCE = Design(
    PARTS,
    (
        "form.",
        "meaning.known",
        "meaning.agreement",
        "names.likeness",
        "meaning.like_the",
        "keywords.heading",
    ),
    {},
)


def fit(
    names: Sequence[str],
    table: NDArray[np.float32],
    labels: NDArray[np.bool_],
    weights: Scores,
    start: Scores,
    rounds: int,
    rate: float,
    design: Design = EVIDENCE,
) -> Trees:
    """`table` has a row for each feature, and `start` is the log-odds that the trees add to."""
    # The intercept is fitted first, so that no feature is credited with it.
    bias = 0.0
    for _ in range(30):
        chances = 1 / (1 + np.exp(-start - bias))
        step = weights @ (labels - chances) / (weights @ (chances * (1 - chances)))
        bias += float(np.clip(step, -1, 1))
    rising = [int(not name.startswith(design.either_way)) for name in names]
    settings = {
        **_SETTINGS,
        **design.settings,
        "learning_rate": rate,
        "monotone_constraints": rising,
    }
    data = lightgbm.Dataset(table.T, labels, weight=weights, init_score=start + bias)
    dumped = lightgbm.train(settings, data, rounds).dump_model()["tree_info"]
    shape = MOST_LEAVES - 2, len(dumped)
    trees = Trees(
        np.array(names),
        np.zeros(shape, np.int64),
        np.zeros(shape, np.float32),
        np.zeros(shape, np.uint16),
        np.zeros((len(dumped), MOST_LEAVES, len(design.parts)), np.float32),
        np.array(bias),
    )
    for number, tree in enumerate(dumped):
        root = tree["tree_structure"]
        trees.bias[...] += _value(root)
        _fill(trees, number, root, 0, dict.fromkeys(design.parts, 0.0))
    return trees


def _value(node: dict[str, Any]) -> float:
    return float(node.get("leaf_value", node.get("internal_value", 0)))


def _fill(
    trees: Trees, number: int, node: dict[str, Any], first: int, parts: dict[str, float]
) -> int:
    """Leaves are numbered from the left, from `first` on. Returns the next free number."""
    if "split_feature" not in node:
        trees.values[number, first] = [*parts.values()]
        return first + 1
    part = trees.names[node["split_feature"]].partition(".")[0]
    ends = [first]
    for child in (node["left_child"], node["right_child"]):
        credited = parts | {part: parts[part] + (_value(child) - _value(node))}
        ends.append(_fill(trees, number, child, ends[-1], credited))
    test = node["split_index"], number
    trees.features[test], trees.thresholds[test] = node["split_feature"], node["threshold"]
    trees.left_leaves[test] = (1 << ends[1]) - (1 << first)
    return ends[2]
